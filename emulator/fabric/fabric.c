// SPDX-License-Identifier: MIT
#include "emulator/fabric/fabric.h"

#include <stdlib.h>

#include "common/clock.h"
#include "emulator/fabric/directed_route.h"

void fabric_init(struct fabric *fabric, fabric_deliver *deliver, fabric_export *export)
{
	list_init(&fabric->in_flight);
	list_init(&fabric->wires);
	fabric->deliver = deliver;
	fabric->export = export;
}

void fabric_cleanup(struct fabric *fabric)
{
	list_for_each(struct packet, packet, &fabric->in_flight, link)
		packet_free(packet);
	fabric_heal_all(fabric);
	payload_pool_free(&fabric->payloads);
}

struct cut *fabric_find_cut(const struct fabric_port *a, const struct fabric_port *b)
{
	list_for_each(struct cut, cut, &a->cuts, link) {
		if (cut->other == b)
			return cut;
	}
	return NULL;
}

static bool add_cut(struct fabric_port *port, struct fabric_port *other)
{
	struct cut *cut = malloc(sizeof(*cut));

	if (cut) {
		*cut = (struct cut){ .other = other, .made_at = clock_now() };
		list_append(&port->cuts, &cut->link);
	}
	return cut;
}

static void remove_cut(struct cut *cut)
{
	if (cut)
		list_remove(&cut->link);
	free(cut);
}

bool fabric_cut(struct fabric_port *a, struct fabric_port *b)
{
	if (fabric_find_cut(a, b) || (add_cut(a, b) && add_cut(b, a)))
		return true;
	fabric_heal(a, b);
	return false;
}

void fabric_heal(struct fabric_port *a, struct fabric_port *b)
{
	remove_cut(fabric_find_cut(a, b));
	remove_cut(fabric_find_cut(b, a));
}

void fabric_heal_all(struct fabric *fabric)
{
	for_each_subnet(subnet, &fabric->topology) {
		list_for_each(struct fabric_port, port, &subnet->ports, link) {
			list_for_each(struct cut, cut, &port->cuts, link)
				remove_cut(cut);
		}
	}
}

void fabric_set_gid(struct fabric *fabric, struct fabric_port *port, uint32_t index,
		    const struct gid_entry *entry)
{
	port->gids.entries[index] = *entry;
	fabric->gid_changes++;
	list_for_each(struct fabric_port, other, &port->subnet->ports, link)
		other->last_outside = (union ibv_gid){ 0 };
}

static bool has_or_will_have(const struct fabric_port *port, const union ibv_gid *address)
{
	for (uint32_t i = 0; i < port->gids.length; i++) {
		if (gid_equal(&port->gids.entries[i].gid, address) ||
		    gid_equal(&port->parked_gids[i].gid, address))
			return true;
	}
	return false;
}

bool fabric_is_outside(struct fabric_port *port, const union ibv_gid *address)
{
	if (!port->wire || gid_is_zero(address) || gid_is_multicast(address))
		return false;
	if (gid_equal(address, &port->last_outside))
		return true;
	list_for_each(const struct fabric_port, other, &port->subnet->ports, link) {
		if (other->roce && has_or_will_have(other, address))
			return false;
	}
	port->last_outside = *address;
	return true;
}

static bool share_subnet(const struct fabric_port *a, const struct fabric_port *b)
{
	return a->subnet == b->subnet && a->roce == b->roce;
}

/* All that data needs but a way through the forwarding tables. */
static bool is_open(const struct fabric_port *from, const struct fabric_port *to)
{
	return fabric_port_is_active(from) && to->end.state >= IBV_PORT_ARMED &&
	       share_subnet(from, to) && !fabric_find_cut(from, to) &&
	       (!from->roce || from->attached_to->island == to->attached_to->island);
}

static bool has_route(const struct fabric_port *from, const struct fabric_port *to)
{
	return from->roce ||
	       forwarding_follow(from, to->lid, &(struct trip){ .cargo = CARGO_DATA }).port == to;
}

bool fabric_are_linked(const struct fabric_port *a, const struct fabric_port *b)
{
	return is_open(a, b) && fabric_port_is_active(b) && has_route(a, b) && has_route(b, a);
}

bool fabric_try_port(struct fabric_port *port)
{
	if (!fabric_port_is_active(port))
		port->met_at = clock_now();
	return fabric_port_is_active(port);
}

void fabric_see_port(struct fabric_port *port)
{
	if (!fabric_port_is_active(port))
		port->seen_at = clock_now();
}

static void meet(struct fabric_port *a, struct fabric_port *b)
{
	struct cut *cut = fabric_find_cut(a, b);

	if (!share_subnet(a, b))
		return;
	fabric_try_port(a);
	fabric_try_port(b);
	if (a->attached_to != b->attached_to)
		a->subnet->met_at = clock_now();
	if (cut)
		cut->met_at = fabric_find_cut(b, a)->met_at = clock_now();
}

bool fabric_try_link(struct fabric_port *a, struct fabric_port *b)
{
	meet(a, b);
	return fabric_are_linked(a, b);
}

void fabric_try_address(struct fabric_port *sender, const union ibv_gid *address)
{
	list_for_each(struct fabric_port, port, &sender->subnet->ports, link) {
		if (!gid_is_zero(address) && has_or_will_have(port, address))
			meet(sender, port);
	}
}

/* For a packet that reaches nobody. What a manager or a monitor runs into tests no program. */
static void try_intended_link(const struct packet *packet)
{
	struct fabric_port *sender = packet->sender, *port;

	if (packet_is_management(packet))
		return;
	fabric_try_port(sender);
	port = sender->roce ? NULL : subnet_find_lid(sender->subnet, packet->envelope.dlid);
	if (sender->roce)
		fabric_try_address(sender, &packet->envelope.dgid);
	else if (port)
		meet(sender, port);
}

static struct fabric_port *owner_of_address(struct fabric_port *sender, const union ibv_gid *gid)
{
	if (sender->last_reached && is_open(sender, sender->last_reached) &&
	    fabric_port_find_gid(sender->last_reached, gid) >= 0)
		return sender->last_reached;
	list_for_each(struct fabric_port, port, &sender->subnet->ports, link) {
		if (is_open(sender, port) && fabric_port_find_gid(port, gid) >= 0) {
			sender->last_reached = port;
			return port;
		}
	}
	return NULL;
}

bool fabric_stops_at_router(const struct fabric_port *sender, const struct fabric_port *port,
			    const struct envelope *envelope)
{
	return envelope->roce && !router_passes(envelope) &&
	       gid_tables_are_apart(&sender->gids, &port->gids, &envelope->dgid);
}

static bool takes(const struct fabric_port *port, const struct fabric_port *sender,
		  const struct envelope *envelope)
{
	return !fabric_find_cut(sender, port) && !fabric_stops_at_router(sender, port, envelope) &&
	       (!envelope->global ||
		gid_table_find_version(&port->gids, &envelope->dgid, envelope->roce_v1) >= 0);
}

struct fabric_port *fabric_resolve(struct fabric_port *sender, const struct envelope *envelope)
{
	struct fabric_port *port = NULL;

	if (!sender->roce)
		port = forwarding_follow(sender, envelope->dlid,
					 &(struct trip){ .cargo = CARGO_DATA })
			       .port;
	else if (!gid_is_zero(&envelope->sgid))
		port = owner_of_address(sender, &envelope->dgid);
	return port && takes(port, sender, envelope) ? port : NULL;
}

static struct traffic load_of(const struct packet *packet)
{
	return (struct traffic){ 1, packet->payload.length,
				 envelope_is_multicast(&packet->envelope) };
}

/*
 * The built-in manager outlives any port. So whichever LID a port knows it by, the port's own
 * switch takes what is meant for it.
 */
static bool is_for_manager(const struct packet *packet, const struct mad *mad)
{
	const struct fabric_port *sender = packet->sender;

	if (!sender->subnet->has_manager || !sender->end.peer ||
	    packet->envelope.dlid != sender->sm_lid)
		return false;
	return mad_get(mad, MAD_CLASS) == CLASS_SUBN_ADM ||
	       (mad_get(mad, MAD_CLASS) == CLASS_SUBN_LID_ROUTED &&
		mad_get(mad, MAD_ATTRIBUTE) == ATTRIBUTE_SM_INFO &&
		!(mad_get(mad, MAD_METHOD) & METHOD_RESPONSE));
}

/* Such a datagram uses no link, so a program that reads its own port's counters moves none. */
static bool is_for_own_agent(const struct packet *packet)
{
	const struct mad *mad = packet_mad(packet);

	if (!mad || !packet->sender || !packet_is_management(packet) || is_for_manager(packet, mad))
		return false;
	if (packet_is_smp(packet) && mad_get(mad, MAD_CLASS) == CLASS_SUBN_DIRECTED_ROUTE)
		return !mad_get(mad, SMP_HOP_COUNT) &&
		       mad_get(mad, SMP_DR_SLID) == PERMISSIVE_LID &&
		       mad_get(mad, SMP_DR_DLID) == PERMISSIVE_LID;
	return fabric_port_has_lid(packet->sender, packet->envelope.dlid);
}

static void count(struct traffic *traffic, const struct link_end *end, const struct packet *packet)
{
	if (end->state != IBV_PORT_DOWN && !is_for_own_agent(packet))
		traffic_add(traffic, load_of(packet));
}

static void enqueue(struct fabric *fabric, struct packet *packet)
{
	if (fabric->tap)
		fabric->tap(fabric, packet);
	list_append(&fabric->in_flight, &packet->link);
}

void fabric_send(struct fabric *fabric, const struct packet *packet)
{
	struct packet *copy;

	if (!fabric_port_is_active(packet->sender) && !packet_is_smp(packet)) {
		packet->sender->end.unsent_packets++;
		try_intended_link(packet);
		return;
	}
	copy = packet->payload.length <= packet->sender->mtu ? packet_clone(packet) : NULL;
	if (!copy) {
		packet->sender->end.unsent_packets++;
		return;
	}
	count(&copy->sender->end.sent, &copy->sender->end, copy);
	if (fabric_is_outside(copy->sender, &copy->envelope.dgid)) {
		copy->crossing = TO_WIRE;
		copy->source_port = ROCE_V2_PORT;
	}
	enqueue(fabric, copy);
}

void fabric_import(struct fabric *fabric, const struct packet *packet)
{
	struct packet *copy = packet_clone(packet);

	if (copy)
		enqueue(fabric, copy);
}

static void arrive(struct fabric *fabric, struct fabric_port *port, const struct packet *packet)
{
	if (!port)
		return;
	if (packet->payload.length > port->mtu)
		port->long_packets++;
	else if (packet->tampering.corrupt)
		port->corrupt_packets++;
	else if (fabric->deliver(fabric, port, packet))
		count(&port->end.received, &port->end, packet);
}

/* A RoCE port takes only the versions that it has GIDs of. */
static bool hears_group(const struct fabric_port *port, const struct packet *packet)
{
	if (fabric_stops_at_router(packet->sender, port, &packet->envelope))
		return false;
	for (uint32_t i = 0; port->roce && i < port->gids.length; i++) {
		const struct gid_entry *entry = &port->gids.entries[i];

		if (!gid_entry_is_empty(entry) && entry->roce_v1 == packet->envelope.roce_v1)
			return true;
	}
	return !port->roce;
}

static bool is_flooded(const struct packet *packet, struct fabric_port *port)
{
	struct fabric_port *sender = packet->sender;

	meet(sender, port);
	return is_open(sender, port) && hears_group(port, packet) &&
	       (port->roce || port == sender ||
		forwarding_flood_reaches(port, packet->envelope.dlid));
}

static void flood(struct fabric *fabric, const struct packet *packet)
{
	forwarding_flood(packet->sender, packet->envelope.dlid, load_of(packet));
	list_for_each(struct fabric_port, port, &packet->sender->subnet->ports, link) {
		struct packet *copy = is_flooded(packet, port) ? packet_clone(packet) : NULL;

		if (copy) {
			copy->recipient = port;
			fabric_resume(fabric, copy);
		}
	}
}

/* With a load, the packet is really on its way, and gets a payload of its own to be changed in. */
static struct trip_end follow_directed(struct fabric *fabric, struct packet *packet,
				       struct traffic load)
{
	struct mad smp = *packet_mad(packet);
	struct envelope envelope = packet->envelope;
	struct trip_end end = directed_route_follow(packet->sender, &smp, &envelope, load);

	if (!load.packets || !end.port)
		return end;
	packet->envelope = envelope;
	payload_release(&packet->payload);
	if (payload_alloc(&fabric->payloads, MAD_SIZE, &packet->payload))
		memcpy(packet->payload.data, smp.bytes, MAD_SIZE);
	return end;
}

/* Where a datagram for QP 0 or QP 1 goes on InfiniBand. */
static struct fabric_port *follow_mad(struct fabric *fabric, struct packet *packet,
				      struct traffic load)
{
	const struct trip trip = { packet_is_smp(packet) ? CARGO_SMP : CARGO_DATA, load };
	const struct mad *mad = packet_mad(packet);
	struct trip_end end;

	if (is_for_manager(packet, mad))
		return forwarding_cross(&packet->sender->end, &trip).port;
	if (packet_is_smp(packet) && mad_get(mad, MAD_CLASS) == CLASS_SUBN_DIRECTED_ROUTE)
		end = follow_directed(fabric, packet, load);
	else
		end = forwarding_follow(packet->sender, packet->envelope.dlid, &trip);
	packet->in_port = end.last->number;
	return end.port && takes(end.port, packet->sender, &packet->envelope) ? end.port : NULL;
}

static bool goes_by_tables(const struct packet *packet)
{
	return packet->crossing == WITHIN_FABRIC && !packet->recipient && !packet->envelope.roce;
}

struct fabric_port *fabric_resolve_packet(struct fabric *fabric, const struct packet *packet)
{
	struct packet probe;

	if (!packet_mad(packet) || !goes_by_tables(packet))
		return fabric_resolve(packet->sender, &packet->envelope);
	probe = *packet;
	return follow_mad(fabric, &probe, (struct traffic){ 0 });
}

static struct fabric_port *destination_of(struct fabric *fabric, struct packet *packet)
{
	struct fabric_port *port = packet->recipient;

	if (packet->crossing != WITHIN_FABRIC)
		return port && fabric_try_port(port) ? port : NULL;
	if (port) {
		meet(packet->sender, port);
		return is_open(packet->sender, port) ? port : NULL;
	}
	port = fabric_resolve_packet(fabric, packet);
	if (port && fabric_port_is_active(port))
		return port;
	try_intended_link(packet);
	if (packet->sender->roce)
		fabric->on_stray(packet);
	return port;
}

/* Once the rules have let it pass: the switches count it, or its loss. */
static void pass_switches(struct fabric *fabric, struct packet *packet, bool arrives)
{
	if (packet_mad(packet))
		follow_mad(fabric, packet, load_of(packet));
	else if (!arrives || packet->sender->subnet->has_cables)
		forwarding_follow(packet->sender, packet->envelope.dlid,
				  &(struct trip){ CARGO_DATA, load_of(packet) });
}

static void carry(struct fabric *fabric, struct packet *packet)
{
	if (!packet->recipient && envelope_is_multicast(&packet->envelope)) {
		flood(fabric, packet);
	} else {
		struct fabric_port *destination = destination_of(fabric, packet);

		if (fabric->packet_hooks->intercept(fabric->packet_hooks, packet, destination))
			return;
		if (packet->crossing == TO_WIRE && fabric_port_is_active(packet->sender)) {
			fabric->export(packet);
			return;
		}
		if (goes_by_tables(packet))
			pass_switches(fabric, packet, destination);
		arrive(fabric, destination, packet);
	}
	packet_free(packet);
}

void fabric_drain(struct fabric *fabric)
{
	struct packet *packet;

	/* A command that runs between two packets leaves the rest to this loop. */
	if (fabric->draining)
		return;
	fabric->draining = true;
	fabric->packet_hooks->between_packets(fabric->packet_hooks);
	while ((packet = list_first(&fabric->in_flight, struct packet, link))) {
		struct list later;

		list_remove(&packet->link);
		list_move_all(&later, &fabric->in_flight);
		carry(fabric, packet);
		fabric->packet_hooks->between_packets(fabric->packet_hooks);
		list_append_all(&fabric->in_flight, &later);
	}
	fabric->draining = false;
}
