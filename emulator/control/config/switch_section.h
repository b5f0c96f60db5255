/* SPDX-License-Identifier: MIT */
/* The [switch] sections of a configuration as they are written, and their keys. */
#ifndef VSIM_CONTROL_CONFIG_SWITCH_SECTION_H
#define VSIM_CONTROL_CONFIG_SWITCH_SECTION_H

#include "emulator/fabric/topology_spec.h"
#include "emulator/shared/text/problem.h"

#define MAX_SWITCHES 8192	 /* a fabric: one for each port that it can have */
#define MAX_SUBNET_SWITCHES 2048 /* routing takes the square of this */
#define MAX_CABLES 16384	 /* a fabric */
#define MAX_CHASSIS_PORTS 8192

enum switch_key {
	SWITCH_LINKS,
	SWITCH_PORTS,
	SWITCH_SPEED,
	SWITCH_CHASSIS,
	SWITCH_GUID,
	SWITCH_SYS_IMAGE_GUID,
	SWITCH_LID,
	SWITCH_NODE_DESC,
	SWITCH_VENDOR_ID,
	SWITCH_DEVICE_ID,
	SWITCH_SM,
	SWITCH_SM_DELAY,
	SWITCH_KEYS
};

/* A cable as one switch lists it. What is left out is 0. */
struct listed_cable {
	char far_name[MAX_NAME_SIZE];
	struct cable_spec spec; /* ends[0] is on the switch that lists it */
	unsigned int line;
	bool is_matched; /* the other switch lists it too */
	bool is_repeat;	 /* and that switch's entry stands for both */
};

struct switch_section {
	struct switch_spec spec;
	uint32_t index;
	unsigned int line;		 /* of its title; 0 if no section declares it */
	unsigned int lines[SWITCH_KEYS]; /* of each key, or 0 */
	size_t first_cable, cable_count; /* of those that it lists */
	uint32_t ports;
	struct link_speed speed;
	char chassis_name[MAX_NAME_SIZE];
};

struct switch_list {
	const char *path;
	void *by_name; /* a search tree */
	size_t count;
	struct switch_section *sections[MAX_SWITCHES];
	size_t cable_count;
	struct listed_cable *cables; /* room for each to be listed twice */
};

/* Declares @each. */
#define for_each_listed_cable(each, list)                \
	for (struct listed_cable *each = (list)->cables; \
	     each < (list)->cables + (list)->cable_count; each++)

/* @list is all zeros. False if memory ran out. Either way, switch_list_free() follows. */
bool switch_list_init(struct switch_list *list, const char *path);

/* NULL if there is none. */
struct switch_section *switch_list_find(const struct switch_list *list, const char *name);

/* Adds a switch with every default. @line is that of its title, or 0. NULL with @problem. */
struct switch_section *switch_list_add(struct switch_list *list, const char *name,
				       unsigned int line, struct problem *problem);

/* Sets a key of the last switch. Returns 0, or -1 with the cause in @problem. */
int switch_list_set_key(struct switch_list *list, const char *name, const char *value,
			unsigned int line, struct problem *problem);

void switch_list_free(struct switch_list *list);

#endif
