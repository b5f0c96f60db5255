// SPDX-License-Identifier: MIT
#include "emulator/control/config/config_topology.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SWITCH_GUID_BASE UINT64_C(0x0200000100000000) /* locally administered */
#define SWITCH_VENDOR_ID 0x020000
#define SWITCH_DEVICE_ID 2

static struct switch_spec *add_switch(struct topology_spec *topology, const char *name)
{
	const uint32_t index = (uint32_t)topology->switch_count++;
	struct switch_spec *made = &topology->switches[index];

	*made = (struct switch_spec){ .guid = SWITCH_GUID_BASE + index + 1,
				      .vendor_id = SWITCH_VENDOR_ID,
				      .device_id = SWITCH_DEVICE_ID,
				      .chassis = index,
				      .subnet = index };
	snprintf(made->name, sizeof(made->name), "%s", name);
	snprintf(made->node_desc, sizeof(made->node_desc), "%s", name);
	return made;
}

static struct switch_spec *switch_named(struct topology_spec *topology, const char *name)
{
	for (size_t i = 0; i < topology->switch_count; i++) {
		if (!strcmp(topology->switches[i].name, name))
			return &topology->switches[i];
	}
	return add_switch(topology, name);
}

static struct attachment next_port(struct topology_spec *topology, struct switch_spec *of)
{
	return (struct attachment){ (uint32_t)(of - topology->switches), ++of->port_count };
}

static struct switch_spec *add_leaf(struct topology_spec *topology, struct switch_spec *chassis)
{
	char name[2 * MAX_NAME_SIZE];
	struct switch_spec *leaf;

	snprintf(name, sizeof(name), "%.*s.L%u", MAX_NAME_SIZE - (int)sizeof(".L254"),
		 chassis->name, chassis->port_count + 1U);
	leaf = add_switch(topology, name);
	leaf->chassis = chassis->chassis;
	leaf->subnet = chassis->subnet;
	topology->cables[topology->cable_count++] =
		(struct cable_spec){ { next_port(topology, chassis), next_port(topology, leaf) },
				     DEFAULT_LINK_SPEED };
	return leaf;
}

/* A switch that needs more ports than it can have keeps its own for its leaves. */
static void plug_in(struct topology_spec *topology, struct switch_spec *chassis,
		    struct device_section *sections, size_t count, size_t needed)
{
	struct switch_spec *leaf =
		needed > MAX_SWITCH_PORTS ? add_leaf(topology, chassis) : chassis;

	for (struct device_section *section = sections; section < sections + count; section++) {
		for (uint8_t i = 0; !section->spec.roce && i < section->spec.attr.phys_port_cnt;
		     i++) {
			struct attachment *attachment = &section->spec.ports[i].attachment;

			if (attachment->switch_index != chassis->chassis)
				continue;
			if (leaf->port_count == MAX_SWITCH_PORTS)
				leaf = add_leaf(topology, chassis);
			*attachment = next_port(topology, leaf);
		}
	}
}

/* After the ports', so that those count from 1. */
static void assign_lids(struct topology_spec *topology, const struct device_section *sections,
			size_t count)
{
	bool taken[MAX_UNICAST_LID + 1] = { false };
	uint16_t lid = 0;

	for (const struct device_section *section = sections; section < sections + count;
	     section++) {
		for (uint8_t i = 0; !section->spec.roce && i < section->spec.attr.phys_port_cnt;
		     i++)
			taken[section->spec.ports[i].lid] = true;
	}
	for (size_t i = 0; i < topology->switch_count; i++) {
		while (taken[++lid])
			;
		topology->switches[i].lid = lid;
	}
}

int config_settle_topology(struct topology_spec *topology, struct device_section *sections,
			   size_t count, struct problem *problem)
{
	const size_t most = 2 * count * MAX_PORTS;
	size_t *needed = calloc(most, sizeof(*needed));
	size_t named;

	topology->switches = calloc(most, sizeof(*topology->switches));
	topology->cables = calloc(most, sizeof(*topology->cables));
	if (!needed || !topology->switches || !topology->cables) {
		free(needed);
		return problem_set(problem, "no memory for the switches");
	}
	for (struct device_section *section = sections; section < sections + count; section++) {
		for (uint8_t i = 0; i < section->spec.attr.phys_port_cnt; i++) {
			struct port_spec *port = &section->spec.ports[i];
			struct switch_spec *to = switch_named(topology, port->switch_name);

			port->attachment.switch_index = to->chassis;
			needed[to->chassis] += !section->spec.roce;
			to->lacks_manager |= section->lacks_manager;
			if (section->sm_delay_ns > to->sm_delay_ns)
				to->sm_delay_ns = section->sm_delay_ns;
		}
	}
	named = topology->switch_count;
	for (size_t i = 0; i < named; i++)
		plug_in(topology, &topology->switches[i], sections, count, needed[i]);
	assign_lids(topology, sections, count);
	free(needed);
	return 0;
}
