// SPDX-License-Identifier: MIT
#include "emulator/fabric/topology.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

static void connect_ends(struct link_end *a, struct link_end *b)
{
	a->peer = b;
	b->peer = a;
}

static bool build_switch(struct topology *topology, struct fabric_switch *made,
			 const struct switch_spec *spec)
{
	struct subnet *subnet = &topology->subnets[spec->subnet];
	struct fabric_port *port = &made->management;

	made->spec = *spec;
	made->chassis = &topology->switches[spec->chassis];
	made->island = made;
	if (!subnet->switch_count++) {
		list_init(&subnet->switches);
		list_init(&subnet->ports);
		subnet->has_manager = !spec->lacks_manager;
	}
	list_append(&subnet->switches, &made->subnet_link);
	port->end = (struct link_end){ .of_switch = made, .state = IBV_PORT_ACTIVE };
	port->attached_to = made->chassis;
	port->subnet = subnet;
	port->mtu = MAX_MTU;
	port->gids.length = 1;
	port->gids.entries[0].gid.global.subnet_prefix = htobe64(LINK_LOCAL_PREFIX);
	port->gids.entries[0].gid.global.interface_id = htobe64(spec->guid);
	list_init(&port->cuts);
	made->ends = calloc(spec->port_count + 1U, sizeof(*made->ends));
	if (!made->ends)
		return false;
	for_each_end(end, made) {
		*end = (struct link_end){ .of_switch = made,
					  .state = IBV_PORT_DOWN,
					  .number = (uint8_t)(end - made->ends) };
	}
	return true;
}

bool topology_build(struct topology *topology, const struct topology_spec *spec)
{
	topology->switches = calloc(spec->switch_count, sizeof(*topology->switches));
	topology->subnets = calloc(spec->switch_count, sizeof(*topology->subnets));
	if (!topology->switches || !topology->subnets)
		return false;
	for (size_t i = 0; i < spec->switch_count; i++) {
		if (!build_switch(topology, &topology->switches[i], &spec->switches[i]))
			return false;
		topology->switch_count++;
	}
	for (size_t i = 0; i < spec->cable_count; i++) {
		struct link_end *end = topology_end(topology, spec->cables[i].ends[0]);

		connect_ends(end, topology_end(topology, spec->cables[i].ends[1]));
		fabric_port_at(end)->subnet->has_cables = true;
	}
	return true;
}

void topology_free(struct topology *topology)
{
	for (size_t i = 0; i < topology->switch_count; i++) {
		free(topology->switches[i].ends);
		free(topology->switches[i].ports_by_lid);
		free(topology->switches[i].masks_by_lid);
	}
	free(topology->switches);
	free(topology->subnets);
}

void topology_attach(struct topology *topology, struct fabric_port *port, struct attachment where)
{
	const struct fabric_switch *to = &topology->switches[where.switch_index];

	port->attached_to = to->chassis;
	port->subnet = to->management.subnet;
	port->end.state = IBV_PORT_DOWN;
	list_init(&port->cuts);
	list_append(&port->subnet->ports, &port->link);
	if (where.port)
		connect_ends(&port->end, topology_end(topology, where));
}

struct fabric_switch *topology_find_switch(const struct topology *topology, const char *name)
{
	for_each_switch(each, topology) {
		if (!strcmp(each->spec.name, name))
			return each;
	}
	return NULL;
}

struct fabric_port *subnet_find_lid(const struct subnet *subnet, uint16_t lid)
{
	list_for_each(struct fabric_port, port, &subnet->ports, link) {
		if (fabric_port_has_lid(port, lid))
			return port;
	}
	return NULL;
}

bool subnet_is_all_roce(const struct subnet *subnet)
{
	list_for_each(const struct fabric_port, phy, &subnet->ports, link) {
		if (!phy->roce)
			return false;
	}
	return !list_is_empty(&subnet->ports);
}
