// SPDX-License-Identifier: MIT
#include "emulator/fabric/fabric.h"

#include <stdio.h>
#include <stdlib.h>

void fabric_init(struct fabric *fabric, fabric_deliver *deliver)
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

int fabric_port_find_gid(const struct fabric_port *port, const union ibv_gid *gid)
{
	for (int i = 0; i < MAX_GIDS && !gid_is_zero(gid); i++) {
		if (gid_equal(&port->gids[i], gid))
			return i;
	}
	return -1;
}

bool fabric_are_linked(const struct fabric_port *a, const struct fabric_port *b)
{
	return a->up && b->up && a->attached_to == b->attached_to && a->roce == b->roce;
}

static struct fabric_port *owner_of_address(struct fabric_port *sender, const union ibv_gid *gid)
{
	if (sender->last_reached && sender->last_reached->up &&
	    fabric_port_find_gid(sender->last_reached, gid) >= 0)
		return sender->last_reached;
	list_for_each(struct fabric_port, port, &sender->attached_to->ports, link) {
		if (fabric_are_linked(sender, port) && fabric_port_find_gid(port, gid) >= 0) {
			sender->last_reached = port;
			return port;
		}
	}
	return NULL;
}

struct fabric_port *fabric_resolve(struct fabric *fabric, struct fabric_port *sender,
				   const struct envelope *envelope)
{
	struct fabric_port *port = NULL;

	if (sender->roce && !gid_is_zero(&envelope->sgid))
		port = owner_of_address(sender, &envelope->dgid);
	else if (!sender->roce && envelope->dlid <= MAX_UNICAST_LID)
		port = fabric->by_lid[envelope->dlid];
	if (!port || !fabric_are_linked(sender, port))
		return NULL;
	return !envelope->global || fabric_port_find_gid(port, &envelope->dgid) >= 0 ? port : NULL;
}

static void count(struct traffic *traffic, const struct packet *packet)
{
	traffic->packets++;
	traffic->bytes += packet->payload.length;
}

void fabric_send(struct fabric *fabric, const struct packet *packet)
{
	struct packet *copy = packet->sender->up && packet->payload.length <= packet->sender->mtu ?
				      packet_clone(packet) :
				      NULL;

	if (!copy)
		return;
	count(&copy->sender->sent, copy);
	list_append(&fabric->in_flight, &copy->link);
}

static void arrive(struct fabric *fabric, struct fabric_port *port, const struct packet *packet)
{
	if (port && packet->payload.length <= port->mtu && fabric->deliver(port, packet))
		count(&port->received, packet);
}

static void flood(struct fabric *fabric, const struct packet *packet)
{
	list_for_each(struct fabric_port, port, &packet->sender->attached_to->ports, link) {
		if (fabric_are_linked(packet->sender, port))
			arrive(fabric, port, packet);
	}
}

void fabric_drain(struct fabric *fabric)
{
	struct packet *packet;

	while ((packet = list_first(&fabric->in_flight, struct packet, link))) {
		list_remove(&packet->link);
		if (envelope_is_multicast(&packet->envelope))
			flood(fabric, packet);
		else
			arrive(fabric, fabric_resolve(fabric, packet->sender, &packet->envelope),
			       packet);
		packet_free(packet);
	}
}
