// SPDX-License-Identifier: MIT
#include "emulator/control/profile/discovery.h"

#include <ctype.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "emulator/control/config/switch_section.h"
#include "emulator/shared/shm/envelope.h"

#define MAX_NODES MAX_UNICAST_LID

struct reader {
	struct discovery *discovery;
	struct paste_warnings *warnings;
	unsigned int number; /* of the line */
	unsigned int switch_count;
	struct node_ids ids;	      /* for the next node */
	struct discovered_node *node; /* whose ports are being read, or NULL */
	unsigned int last_port;
	bool has_gap; /* something else has come since that port's line */
	struct problem cause;
};

_Static_assert(!offsetof(struct discovered_node, id), "an id stands for its node");

static int compare_ids(const void *left, const void *right)
{
	const struct node_id *a = left, *b = right;

	if (a->type != b->type)
		return a->type < b->type ? -1 : 1;
	return (a->guid > b->guid) - (a->guid < b->guid);
}

static unsigned int most_ports(struct node_id id)
{
	return id.type == NODE_SWITCH ? MAX_SWITCH_PORTS : MAX_PORTS;
}

struct discovered_node *discovery_node(struct discovery *discovery, struct node_id id,
				       struct problem *problem)
{
	struct discovered_node *const *found = tfind(&id, &discovery->by_id, compare_ids);
	struct discovered_node *node;

	if (found)
		return *found;
	if (discovery->count == MAX_NODES) {
		problem_set(problem, "a subnet has at most %d nodes", MAX_NODES);
		return NULL;
	}
	if (!discovery->nodes)
		discovery->nodes = calloc(MAX_NODES, sizeof(struct discovered_node *));
	node = calloc(1, sizeof(*node) + (most_ports(id) + 1) * sizeof(*node->ports));
	if (node)
		node->id = id;
	if (!node || !discovery->nodes || !tsearch(node, &discovery->by_id, compare_ids)) {
		free(node);
		problem_set(problem, "no memory for the paste");
		return NULL;
	}
	return discovery->nodes[discovery->count++] = node;
}

static struct discovered_node *find_node(struct reader *reader, struct node_id id)
{
	const size_t before = reader->discovery->count;
	struct discovered_node *node = discovery_node(reader->discovery, id, &reader->cause);

	reader->switch_count += id.type == NODE_SWITCH && reader->discovery->count > before;
	if (reader->switch_count <= MAX_SUBNET_SWITCHES)
		return node;
	problem_set(&reader->cause, "cables join at most %d switches", MAX_SUBNET_SWITCHES);
	return NULL;
}

static int begin_node(struct reader *reader, const struct discovery_line *line)
{
	struct discovered_node *node = find_node(reader, line->id);

	if (!node)
		return -1;
	if (line->port_count > most_ports(node->id))
		paste_warn(reader->warnings, reader->number, "only %u of its %u ports are kept",
			   most_ports(node->id), line->port_count);
	node->port_count = MAX(node->port_count, MIN(line->port_count, most_ports(node->id)));
	if (!node->line) {
		node->line = reader->number;
		node->ids = reader->ids;
		memcpy(node->description, line->description, DESCRIPTION_SIZE);
		node->ports[0].lid = line->near.lid ?: node->ports[0].lid;
		node->ports[0].lmc = line->near.lmc;
	}
	reader->node = node;
	reader->last_port = 0;
	reader->ids = (struct node_ids){ 0 };
	return 0;
}

/* Each cable is printed twice, so what one line has lost the other may give. */
static void note_end(struct discovered_node *node, uint8_t number, uint64_t guid, uint16_t lid,
		     struct link_speed speed)
{
	struct discovered_port *port = &node->ports[number];
	struct discovered_port *addressed = node_is_switch(node) ? node->ports : port;

	node->port_count = MAX(node->port_count, number);
	port->guid = port->guid ?: guid;
	addressed->lid = addressed->lid ?: lid;
	if (!port->speed.speed)
		port->speed = speed;
}

/* The line on which the port got a cable to some other place, or 0. */
static unsigned int contradiction(const struct discovered_port *port,
				  const struct discovered_node *peer, uint8_t peer_port)
{
	return port->peer && (port->peer != peer || port->peer_port != peer_port) ? port->line : 0;
}

static void connect_ports(struct reader *reader, struct discovered_node *far_node,
			  const struct discovery_line *line)
{
	struct discovered_node *node = reader->node;
	struct discovered_port *near = &node->ports[line->near.number];
	struct discovered_port *far = &far_node->ports[line->far.number];
	const unsigned int other = contradiction(near, far_node, line->far.number) ?:
					   contradiction(far, node, line->near.number);

	if (other) {
		paste_warn(reader->warnings, reader->number,
			   "this cable contradicts that on line %u, and is left out", other);
		return;
	}
	near->peer = far_node;
	near->peer_port = line->far.number;
	far->peer = node;
	far->peer_port = line->near.number;
	near->line = far->line = near->line ?: reader->number;
	near->lmc = line->near.lmc;
	note_end(node, line->near.number, line->near.guid, line->near.lid, line->speed);
	note_end(far_node, line->far.number, line->far.guid, line->far.lid, line->speed);
	if (!*far_node->alias)
		memcpy(far_node->alias, line->description, DESCRIPTION_SIZE);
}

static int add_port(struct reader *reader, const struct discovery_line *line)
{
	struct discovered_node *node = reader->node, *far_node;

	/* Where lines were cut out, these may be the ports of another node. */
	if (node && ((reader->has_gap && line->near.number <= reader->last_port) ||
		     (node_is_switch(node) && (line->near.guid || line->near.lid))))
		node = reader->node = NULL;
	if (!node) {
		paste_warn(reader->warnings, reader->number,
			   "no Switch or Ca line says whose port this is, so it is left out");
		return 0;
	}
	reader->last_port = line->near.number;
	reader->has_gap = false;
	if (line->near.number > most_ports(node->id) || line->far.number > most_ports(line->id)) {
		paste_warn(reader->warnings, reader->number,
			   "a device has at most %d ports, so this cable is left out", MAX_PORTS);
		return 0;
	}
	if (!compare_ids(&node->id, &line->id) && line->near.number == line->far.number) {
		paste_warn(reader->warnings, reader->number, "a loopback plug is left out");
		return 0;
	}
	far_node = find_node(reader, line->id);
	if (far_node)
		connect_ports(reader, far_node, line);
	return far_node ? 0 : -1;
}

static int take_line(struct reader *reader, const struct discovery_line *line)
{
	struct node_ids *ids = &reader->ids;

	switch (line->role) {
	case DISCOVERY_NODE:
		return begin_node(reader, line);
	case DISCOVERY_PORT:
		return add_port(reader, line);
	case DISCOVERY_ID:
		if (line->ids.vendor_id)
			*ids = line->ids;
		ids->device_id = line->ids.device_id ?: ids->device_id;
		ids->sys_image_guid = line->ids.sys_image_guid ?: ids->sys_image_guid;
		reader->node = NULL;
		return 0;
	case DISCOVERY_DAMAGED:
		paste_warn(reader->warnings, reader->number,
			   "this line of ibnetdiscover's is cut short or altered, and is left out");
		return 0;
	default:
		return 0;
	}
}

/* Cleaning would change the blanks and marks in a description, so a plain line is spared it. */
static bool is_plain(const char *line)
{
	for (const char *at = line; *at; at++) {
		if ((!isprint((unsigned char)*at) && *at != '\t') || strchr("\\^<", *at))
			return false;
	}
	return !strstr(line, "&quot;") && !strstr(line, "&nbsp;") && !strstr(line, "#01");
}

/* Returns 1 if all of @text is ibnetdiscover's, else 0, or -1 with the cause. */
static int take_text(struct reader *reader, char *text, bool is_unended)
{
	bool is_ours = true;

	if (!is_plain(text))
		paste_clean(text);
	while (text) {
		const char *part = strsep(&text, "\n");
		struct discovery_line line;

		discovery_read_line(part, is_unended && !text, &line);
		if (take_line(reader, &line))
			return -1;
		is_ours &= line.role != DISCOVERY_OTHER;
		reader->has_gap |= line.role <= DISCOVERY_DAMAGED && part[strspn(part, " \t>")];
	}
	return is_ours;
}

static void warn_of_strangers(const struct reader *reader)
{
	size_t count = 0;

	for_each_discovered(node, reader->discovery) {
		count += !node->line;
		if (!*node->description)
			memcpy(node->description, node->alias, DESCRIPTION_SIZE);
	}
	if (count)
		paste_warn(
			reader->warnings, 0,
			"ibnetdiscover's output is not whole: %zu of its nodes are known only from "
			"their neighbours, and may have more ports and cables",
			count);
}

int discovery_read(struct discovery *discovery, char *text, struct paste_warnings *warnings,
		   struct problem *problem)
{
	struct reader reader = { .discovery = discovery, .warnings = warnings };
	char *copy = malloc(strlen(text) + 1), *kept = text;
	int taken = 0;

	if (!copy)
		return problem_set(problem, "no memory for the paste");
	while (taken >= 0 && *text) {
		const size_t length = strcspn(text, "\r\n");
		const size_t whole = length + paste_newline_length(text + length);

		reader.number++;
		*(char *)mempcpy(copy, text, length) = '\0';
		taken = take_text(&reader, copy, whole == length);
		if (!taken)
			kept = (char *)memmove(kept, text, length) + length;
		if (whole > length)
			*kept++ = '\n';
		text += whole;
	}
	*kept = '\0';
	free(copy);
	if (taken < 0)
		return problem_set(problem, "%s:%u: %s", warnings->source, reader.number,
				   reader.cause.text);
	warn_of_strangers(&reader);
	return 0;
}

void discovery_free(struct discovery *discovery)
{
	tdestroy(discovery->by_id, free);
	free(discovery->nodes);
	*discovery = (struct discovery){ 0 };
}
