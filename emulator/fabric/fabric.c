// SPDX-License-Identifier: MIT
#include "emulator/fabric/fabric.h"

#include <stdio.h>
#include <stdlib.h>

void fabric_init(struct fabric *fabric,
		 void (*deliver)(struct fabric_port *, const struct packet *))
{
	list_init(&fabric->switches);
	list_init(&fabric->in_flight);
	fabric->deliver = deliver;
}

void fabric_cleanup(struct fabric *fabric)
{
	list_for_each(struct packet, packet, &fabric->in_flight, link)
		packet_free(packet);
	list_for_each(struct fabric_switch, each, &fabric->switches, link)
		free(each);
	payload_pool_free(&fabric->payloads);
}

static struct fabric_switch *switch_named(struct fabric *fabric, const char *name)
{
	struct fabric_switch *made;

	list_for_each(struct fabric_switch, each, &fabric->switches, link) {
		if (!strcmp(each->name, name))
			return each;
	}
	made = malloc(sizeof(*made));
	if (!made)
		return NULL;
	snprintf(made->name, sizeof(made->name), "%s", name);
	list_init(&made->ports);
	list_append(&fabric->switches, &made->link);
	return made;
}

bool fabric_attach(struct fabric *fabric, struct fabric_port *port, const char *switch_name)
{
	port->attached_to = switch_named(fabric, switch_name);
	if (!port->attached_to)
		return false;
	list_append(&port->attached_to->ports, &port->link);
	return true;
}

bool fabric_set_lid(struct fabric *fabric, struct fabric_port *port, uint16_t lid)
{
	if (fabric->by_lid[lid] && fabric->by_lid[lid] != port)
		return false;
	fabric->by_lid[port->lid] = NULL;
	fabric->by_lid[lid] = port;
	port->lid = lid;
	return true;
}

bool gid_is_zero(const union ibv_gid *gid)
{
	return !gid->global.subnet_prefix && !gid->global.interface_id;
}

int fabric_port_find_gid(const struct fabric_port *port, const union ibv_gid *gid)
{
	for (int i = 0; i < MAX_GIDS && !gid_is_zero(gid); i++) {
		if (!memcmp(&port->gids[i], gid, sizeof(*gid)))
			return i;
	}
	return -1;
}

struct fabric_port *fabric_resolve(struct fabric *fabric, const struct fabric_port *sender,
				   const struct route *route)
{
	struct fabric_port *port =
		route->dlid <= MAX_UNICAST_LID ? fabric->by_lid[route->dlid] : NULL;

	if (!port || !sender->up || !port->up || port->attached_to != sender->attached_to)
		return NULL;
	if (route->global && fabric_port_find_gid(port, &route->dgid) < 0)
		return NULL;
	return port;
}

static void count(struct traffic *traffic, const struct packet *packet)
{
	traffic->packets++;
	traffic->bytes += packet->payload.length;
}

void fabric_send(struct fabric *fabric, const struct packet *packet)
{
	struct packet *copy = packet->sender->up ? packet_clone(packet) : NULL;

	if (!copy)
		return;
	count(&copy->sender->sent, copy);
	list_append(&fabric->in_flight, &copy->link);
}

void fabric_drain(struct fabric *fabric)
{
	struct packet *packet;

	while ((packet = list_first(&fabric->in_flight, struct packet, link))) {
		struct fabric_port *port = fabric_resolve(fabric, packet->sender, &packet->route);

		list_remove(&packet->link);
		if (port) {
			count(&port->received, packet);
			fabric->deliver(port, packet);
		}
		packet_free(packet);
	}
}
