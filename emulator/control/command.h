/* SPDX-License-Identifier: MIT */
/* A control command, parsed. Names in it have not yet been looked up. */
#ifndef VSIM_CONTROL_COMMAND_H
#define VSIM_CONTROL_COMMAND_H

#include <infiniband/verbs.h>
#include <stdbool.h>

#include "emulator/shared/capacity.h"
#include "emulator/shared/problem.h"

enum command_kind {
	COMMAND_STATUS,
	COMMAND_EVENTS,
	COMMAND_PORT_DOWN,
	COMMAND_PORT_UP,
	COMMAND_PORT_FLAP,
	COMMAND_PORT_SET,
	COMMAND_DEVICE_FATAL,
	COMMAND_DEVICE_REMOVE,
	COMMAND_DEVICE_ADD,
	COMMAND_QP_FATAL,
	COMMAND_CQ_ERROR,
	COMMAND_SRQ_ERROR,
	COMMAND_PATH_AUTO,
	COMMAND_PATH_PACKET,
	COMMAND_TIMER_SCALE,
};

/* [NODE:]DEV[/PORT] */
struct place {
	char node[MAX_NAME_SIZE];
	char device[MAX_NAME_SIZE]; /* empty if no place was given */
	uint8_t port;		    /* 0 for any */
	bool has_node;
};

enum cq_role {
	CQ_EITHER,
	CQ_SEND,
	CQ_RECV,
};

/* Parts that are empty or zero match everything. */
struct match {
	struct place on;
	struct place to;
	char node[MAX_NAME_SIZE];
	char process[MAX_NAME_SIZE];
	uint32_t qp_num;
	enum cq_role cq;
};

enum port_setting {
	SETTING_LID,
	SETTING_SM_LID,
	SETTING_MTU,
	SETTING_PKEY,
	SETTING_GID,
};

struct command {
	enum command_kind kind;
	struct place place;
	union {
		bool json;
		double timer_scale;
		struct match match;
		struct {
			uint64_t down_ns;
			uint64_t period_ns;
			uint64_t times;
		} flap;
		struct {
			enum port_setting setting;
			uint32_t index;
			uint32_t value;
			union ibv_gid gid;
		} set;
	};
};

/* Returns 0, or -1 with @problem. */
int command_parse(const char *text, struct command *command, struct problem *problem);

#endif
