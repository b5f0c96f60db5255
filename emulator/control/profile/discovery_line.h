/* SPDX-License-Identifier: MIT */
/* The lines that ibnetdiscover prints. */
#ifndef VSIM_CONTROL_PROFILE_DISCOVERY_LINE_H
#define VSIM_CONTROL_PROFILE_DISCOVERY_LINE_H

#include "emulator/fabric/topology_spec.h"

#define DESCRIPTION_SIZE 128 /* a node name map may give more than a node can hold */

enum node_type {
	NODE_SWITCH = 'S',
	NODE_ADAPTER = 'H',
	NODE_ROUTER = 'R',
	NODE_UNSEEN = '?', /* an adapter that only other tools show */
};

struct node_id {
	enum node_type type;
	uint64_t guid;
};

/* The lines before a node's own. */
struct node_ids {
	uint64_t sys_image_guid;
	uint32_t vendor_id;
	uint16_t device_id;
};

enum discovery_role {
	DISCOVERY_OTHER,   /* not ibnetdiscover's */
	DISCOVERY_DAMAGED, /* a node's or a port's, but it cannot be read */
	DISCOVERY_ID,
	DISCOVERY_NODE,
	DISCOVERY_PORT,
};

/* What is not shown is 0. */
struct discovery_line {
	enum discovery_role role;
	struct node_ids ids; /* one of them */
	struct node_id id;   /* the node's own, or that at the far end of the port */
	unsigned int port_count;
	struct {
		uint64_t guid;
		uint16_t lid;
		uint8_t number, lmc;
	} near, far; /* a switch's own line gives its port 0 as the near one */
	struct link_speed speed;
	char description[DESCRIPTION_SIZE]; /* of the node that @id names */
};

/* Anything may come before ibnetdiscover's part of @text. @is_unended: it may be cut short. */
void discovery_read_line(const char *text, bool is_unended, struct discovery_line *line);

#endif
