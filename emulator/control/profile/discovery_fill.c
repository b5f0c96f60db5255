// SPDX-License-Identifier: MIT
#include "emulator/control/profile/discovery_fill.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "emulator/control/config/config_values.h"
#include "emulator/control/config/switch_section.h"
#include "emulator/control/profile/discovery_names.h"
#include "emulator/control/profile/filler.h"

struct writer {
	const struct discovery *discovery;
	const struct card_ids *cards;
	struct draft *draft;
	struct section *section; /* that is being written */
	size_t cable_count;
	char spare_switch[MAX_NAME_SIZE]; /* for the ports that have no cable */
	bool taken_lids[MAX_UNICAST_LID + 1];
};

/* Left out if it is @usual. */
static void add_description(struct section *section, const char *description, const char *usual)
{
	char copy[NODE_DESC_SIZE + 1], *text;
	bool changed = strlen(description) > NODE_DESC_SIZE;

	snprintf(copy, sizeof(copy), "%.*s", NODE_DESC_SIZE, description);
	text = config_trim(copy);
	for (char *at = text; *at; at++) {
		if (!isprint((unsigned char)*at) || *at == '"') {
			*at = '_';
			changed = true;
		}
	}
	if (*text && strcmp(text, usual) != 0)
		section_set(section, "node_desc", "\"%s\"", text);
	if (changed)
		section_comment(section, "node_desc is cut, or has _ for what it cannot hold");
}

static void add_guids(struct section *section, const struct discovered_node *node)
{
	const uint64_t image = node->ids.sys_image_guid;

	section_set(section, "node_guid", "%s", profile_guid_text(node->id.guid).text);
	if (image && (image != node->id.guid || node->pasted))
		section_set(section, "sys_image_guid", "%s", profile_guid_text(image).text);
}

/* Gives 0, which takes a free one, for a LID that cannot be kept. */
static uint16_t claim_lid(struct writer *writer, const struct discovered_port *port,
			  unsigned int number)
{
	if (port->lmc)
		section_comment(writer->section, "not kept: lmc %u of port %u (it has one LID)",
				port->lmc, number);
	if (lid_is_assigned(port->lid) && !writer->taken_lids[port->lid]) {
		writer->taken_lids[port->lid] = true;
		return port->lid;
	}
	section_comment(writer->section, "not kept: lid %u of port %u (%s)", port->lid, number,
			lid_is_assigned(port->lid) ?
				"another port has it" :
				"it gets a free one; for no subnet manager, add --set sm=none");
	return 0;
}

/* verbsim builds a large switch from leaves that have its system image. */
static const struct discovered_node *chassis_of(const struct discovered_node *node)
{
	for (unsigned int i = 1; node_is_emulated(node) && i <= node->port_count; i++) {
		const struct discovered_node *peer = node->ports[i].peer;

		if (peer && peer != node && node_is_switch(peer) &&
		    peer->ids.sys_image_guid == peer->id.guid &&
		    node->ids.sys_image_guid == peer->id.guid)
			return peer;
	}
	return NULL;
}

static void note_speed_missing(struct section *section, unsigned int number)
{
	section_comment(section, "not kept: the speed of port %u (it is not shown)", number);
}

/* A cable between switches is listed once, by the one with the lower GUID. */
static void add_switch_port(struct writer *writer, const struct discovered_node *node,
			    unsigned int number)
{
	const struct discovered_port *port = &node->ports[number];
	const struct discovered_node *peer = port->peer;
	char key[sizeof("port 4294967295")];

	if (peer->left_out)
		section_comment(writer->section, "not kept: \"%s\" on port %u (%s)",
				peer->description, number, peer->left_out);
	if (!node_is_switch(peer) || peer->id.guid < node->id.guid ||
	    (peer == node && port->peer_port < number))
		return;
	snprintf(key, sizeof(key), "port %u", number);
	section_set(writer->section, key, "%s/%u%s%s", peer->name, port->peer_port,
		    port->speed.speed ? " " : "",
		    port->speed.speed ? link_speed_name(port->speed).text : "");
	if (!port->speed.speed)
		note_speed_missing(writer->section, number);
	writer->cable_count++;
}

static void add_switch(struct writer *writer, const struct discovered_node *node)
{
	struct section *section = draft_add(writer->draft, "switch", "", node->name);
	const struct discovered_node *chassis = chassis_of(node);
	uint16_t lid;

	writer->section = section;
	section->remark = node->is_name_made_up ? "its description does not name it alone" : NULL;
	add_description(section, node->description, node->name);
	add_guids(section, node);
	if (node->ids.vendor_id)
		section_set(section, "vendor_id", "%#x", node->ids.vendor_id);
	if (node->ids.device_id)
		section_set(section, "device_id", "%#x", node->ids.device_id);
	lid = claim_lid(writer, &node->ports[0], 0);
	if (lid)
		section_set(section, "lid", "%u", lid);
	if (node->port_count)
		section_set(section, "ports", "%u", node->port_count);
	if (chassis)
		section_set(section, "chassis", "%s", chassis->name);
	for (unsigned int i = 1; i <= node->port_count; i++) {
		if (node->ports[i].peer)
			add_switch_port(writer, node, i);
	}
}

struct port_lists {
	struct port_list switches, guids, lids, speeds, states;
};

/* Two adapters that are cabled back to back get a switch of their own between them. */
static void add_place(struct writer *writer, const struct discovered_node *node,
		      unsigned int number, struct port_list *switches)
{
	const struct discovered_port *port = &node->ports[number];
	const struct discovered_node *peer = port->peer;
	char text[2 * MAX_NAME_SIZE];

	if (node_is_switch(peer)) {
		snprintf(text, sizeof(text), "%s/%u", peer->name, port->peer_port);
	} else {
		snprintf(text, sizeof(text), "cable%u", port->line);
		discovery_free_switch_name(writer->discovery, text);
		section_comment(
			writer->section,
			"not kept: port %u is cabled straight to \"%s\" (a switch stands in for the cable)",
			number, peer->description);
	}
	port_list_append(switches, ", ", text);
}

static void add_device_port(struct writer *writer, const struct discovered_node *node,
			    unsigned int number, struct port_lists *lists)
{
	const struct discovered_port *port = &node->ports[number];
	char lid[sizeof("65535")];

	if (port->peer)
		add_place(writer, node, number, &lists->switches);
	else
		port_list_append(&lists->switches, ", ", writer->spare_switch);
	if (port->peer && !port->speed.speed)
		note_speed_missing(writer->section, number);
	snprintf(lid, sizeof(lid), "%u", port->peer ? claim_lid(writer, port, number) : 0);
	port_list_append(&lists->lids, ", ", lid);
	port_list_append(&lists->guids, ", ",
			 port->guid ? profile_guid_text(port->guid).text : "auto");
	port_list_append(
		&lists->speeds, ", ",
		link_speed_name(port->speed.speed ? port->speed : DEFAULT_LINK_SPEED).text);
	port_list_append(&lists->states, ", ", port->peer ? "active" : "down");
	lists->states.is_needed |= !port->peer;
	lists->speeds.is_needed |= port->speed.speed != 0;
}

static void add_device_ports(struct writer *writer, const struct discovered_node *node)
{
	struct section *section = writer->section;
	struct port_lists lists = { 0 };
	uint64_t count = 1;

	if (node->pasted && !profile_number(node->pasted, 0, "ports", &count))
		count = node->pasted->last_port;
	count = MIN(MAX(MAX(count, 1), node->port_count), MAX_PORTS);
	for (unsigned int i = 1; i <= count; i++)
		add_device_port(writer, node, i, &lists);
	if (count > 1 || node->pasted)
		section_set(section, "ports", "%u", (unsigned int)count);
	section_set(section, "switch", "%s", lists.switches.text);
	section_set(section, "port_guid", "%s", lists.guids.text);
	section_set(section, "port_lid", "%s", lists.lids.text);
	if (lists.speeds.is_needed)
		section_set(section, "speed", "%s", lists.speeds.text);
	if (lists.states.is_needed)
		section_set(section, "state", "%s", lists.states.text);
}

static void add_ids(struct writer *writer, const struct discovered_node *node)
{
	const struct card_id *card =
		card_ids_match(writer->cards, node->ids.vendor_id, node->ids.device_id);

	if (card) {
		section_set(writer->section, "card", "%s", card->name);
		return;
	}
	if (node->ids.vendor_id)
		section_set(writer->section, "vendor_id", "%#x", node->ids.vendor_id);
	if (node->ids.device_id)
		section_set(writer->section, "vendor_part_id", "%u", node->ids.device_id);
}

/* Where other tools show the device too, ibnetdiscover has the last word on its ports. */
static int add_device(struct writer *writer, const struct discovered_node *node,
		      struct problem *problem)
{
	struct section *section = draft_add(writer->draft, "device", node->host, node->name);
	char usual[2 * MAX_NAME_SIZE];

	writer->section = section;
	section->remark = node->is_name_made_up ? "its description does not name its host" : NULL;
	if (node->pasted) {
		section_fill(section, node->pasted, writer->cards, false);
		if (draft_make_loadable(writer->draft, writer->draft->count - 1, problem))
			return -1;
	} else {
		add_ids(writer, node);
	}
	if (!node->line && !node->port_count) {
		section->remark = "ibnetdiscover does not show it, so it is on no switch of those";
		section_set(section, "switch", "%s", writer->spare_switch);
		return 0;
	}
	if (node->pasted || section_has(section, "card"))
		section_set(section, "link", "infiniband");
	snprintf(usual, sizeof(usual), "%s%s%s", node->host, *node->host ? " " : "", node->name);
	add_description(section, node->description, usual);
	add_guids(section, node);
	add_device_ports(writer, node);
	return 0;
}

int discovery_fill(struct draft *draft, const struct discovery *discovery,
		   const struct card_ids *cards, struct problem *problem)
{
	struct writer writer = { discovery, cards, draft, .spare_switch = "elsewhere" };

	discovery_free_switch_name(discovery, writer.spare_switch);
	for_each_discovered(node, discovery) {
		if (node_is_switch(node))
			add_switch(&writer, node);
	}
	if (writer.cable_count > MAX_CABLES)
		return problem_set(problem,
				   "it has %zu cables between switches, and the most is %d",
				   writer.cable_count, MAX_CABLES);
	for_each_discovered(node, discovery) {
		if (!node_is_switch(node) && !node->left_out && add_device(&writer, node, problem))
			return -1;
	}
	return 0;
}
