/* SPDX-License-Identifier: MIT */
/* A link's width and speed, such as 4xNDR. It is only reported, and slows no traffic down. */
#ifndef VSIM_FABRIC_LINK_SPEED_H
#define VSIM_FABRIC_LINK_SPEED_H

#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdint.h>

#include "emulator/shared/text/problem.h"

/* Each has one bit set, as active_width and active_speed_ex have in struct ibv_port_attr. */
struct link_speed {
	uint16_t width;
	uint16_t speed;
};

#define LINK_WIDTH_4X 2
#define LINK_WIDTH_2X 16
#define LINK_SPEED_FDR10 8
#define LINK_SPEED_FDR 16
#define LINK_SPEED_EDR 32
#define LINK_SPEED_HDR 64
#define LINK_SPEED_NDR 128 /* the last that fits active_speed */
#define LINK_SPEED_XDR 256

#define DEFAULT_LINK_SPEED ((struct link_speed){ LINK_WIDTH_4X, LINK_SPEED_EDR })

struct link_speed_name {
	char text[sizeof("12xFDR10")];
};

/* Returns 0, or -1 with @problem. */
int link_speed_parse(const char *text, struct link_speed *link, struct problem *problem);

/* As link_speed_parse() reads it. */
struct link_speed_name link_speed_name(struct link_speed link);

/* Gives every width at every speed in turn, from @index 0. False past the last. */
bool link_speed_at(unsigned int index, struct link_speed *link);

unsigned int link_lanes(struct link_speed link);

/* Such as "NDR". */
const char *link_generation(struct link_speed link);

/* Of all lanes together, in Mb/s, as the kernel rounds it. */
uint32_t link_megabits(struct link_speed link);

/* The bits of CapabilityMask2 that a port needs for @link. */
uint16_t link_capabilities2(struct link_speed link);

/* The highest rate of a path record that @megabits can carry. */
enum ibv_rate path_rate_within(uint32_t megabits);

/* 0 for a code that stands for no rate. */
uint32_t path_rate_megabits(enum ibv_rate rate);

#endif
