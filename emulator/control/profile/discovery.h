/* SPDX-License-Identifier: MIT */
/*
 * A fabric as ibnetdiscover prints it. discovery_line.c knows its lines, and discovery.c joins them
 * into nodes and cables. In InfiniBand's words, a node is a switch, a channel adapter or a router.
 * discovery_names.c gives each a configuration's name, and discovery_fill.c a section.
 */
#ifndef VSIM_CONTROL_PROFILE_DISCOVERY_H
#define VSIM_CONTROL_PROFILE_DISCOVERY_H

#include "emulator/control/profile/discovery_line.h"
#include "emulator/control/profile/paste_text.h"

struct discovered_port {
	struct discovered_node *peer; /* NULL with no cable */
	uint64_t guid;
	struct link_speed speed;
	unsigned int line;
	uint16_t lid; /* a switch's is on port 0 */
	uint8_t lmc;
	uint8_t peer_port;
};

/* What is not shown is 0. */
struct discovered_node {
	struct node_id id;
	struct node_ids ids;
	unsigned int port_count;
	unsigned int line; /* of its own entry; 0 if only its neighbours mention it */
	char description[DESCRIPTION_SIZE];
	char alias[DESCRIPTION_SIZE]; /* as neighbours show it, which a node name map changes */

	/* The names set these. */
	const struct profiled_device *pasted; /* other tools' account of the same device */
	const char *left_out;		      /* what it is, if the configuration lacks it */
	char host[MAX_NAME_SIZE];	      /* empty for the default node, and for a switch */
	char name[MAX_NAME_SIZE];
	bool is_name_made_up;

	struct discovered_port ports[]; /* by number, from 0 */
};

struct discovery {
	struct discovered_node **nodes;
	size_t count;
	void *by_id; /* a search tree */
};

/* Declares @each. */
#define for_each_discovered(each, discovery)                                                       \
	for (struct discovered_node **each##_at = (discovery)->nodes, *each;                       \
	     (size_t)(each##_at - (discovery)->nodes) < (discovery)->count && (each = *each##_at); \
	     each##_at++)

static inline bool node_is_switch(const struct discovered_node *node)
{
	return node->id.type == NODE_SWITCH;
}

/* Takes ibnetdiscover's lines out of @text, but for their ends. Returns 0, or -1 with @problem. */
int discovery_read(struct discovery *discovery, char *text, struct paste_warnings *warnings,
		   struct problem *problem);

/* Adds the node if it is new. NULL with @problem. */
struct discovered_node *discovery_node(struct discovery *discovery, struct node_id id,
				       struct problem *problem);

void discovery_free(struct discovery *discovery);

#endif
