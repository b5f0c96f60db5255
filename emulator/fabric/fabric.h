/* SPDX-License-Identifier: MIT */
/*
 * The network between the ports. Switches carry packets in order: on InfiniBand by their forwarding
 * tables, and on RoCE to whichever port has the GID. A packet is dropped if a port on its way is
 * not in the state for it, or if the two ports are cut from each other. Packets for another host
 * leave by a wire (wire.h).
 *
 * Sending only queues a packet, and fabric_drain() delivers. A port or cut is "met" when traffic or
 * a program runs into it, so that a run can warn of a fault that tested nothing.
 */
#ifndef VSIM_FABRIC_FABRIC_H
#define VSIM_FABRIC_FABRIC_H

#include "emulator/fabric/packet.h"
#include "emulator/fabric/topology.h"

/* Each of the two ports has one in its list. */
struct cut {
	struct list link;
	struct fabric_port *other;
	uint64_t made_at;
	uint64_t met_at;
};

struct fabric;

/* The packet is the fabric's again afterwards. False for a multicast that nobody there wants. */
typedef bool fabric_deliver(struct fabric *fabric, struct fabric_port *port,
			    const struct packet *packet);

/* Takes over a packet for another host. */
typedef void fabric_export(struct packet *packet);

/* How faults reach the packets. */
struct packet_hooks {
	/* True if it has taken the packet, which would now reach @destination, or nobody. */
	bool (*intercept)(struct packet_hooks *hooks, struct packet *packet,
			  struct fabric_port *destination);
	void (*between_packets)(struct packet_hooks *hooks);
};

struct fabric {
	struct packet_hooks *packet_hooks;
	/* Sees each packet as it leaves its port or the wire, before any fault. May be NULL. */
	void (*tap)(struct fabric *fabric, struct packet *packet);
	/* Learns of each unicast RoCE packet that reaches no port. */
	void (*on_stray)(const struct packet *packet);
	bool draining;
	struct topology topology;
	struct list in_flight;
	struct payload_pool payloads;
	fabric_deliver *deliver;
	fabric_export *export;
	struct list wires;
	uint64_t gid_changes;
};

/* @fabric is zeroed. */
void fabric_init(struct fabric *fabric, fabric_deliver *deliver, fabric_export *export);
void fabric_cleanup(struct fabric *fabric);

/* Stops all packets between two ports, which both stay up. False if memory ran out. */
bool fabric_cut(struct fabric_port *a, struct fabric_port *b);
void fabric_heal(struct fabric_port *a, struct fabric_port *b);
void fabric_heal_all(struct fabric *fabric);

/* The one in the list of @a, or NULL. */
struct cut *fabric_find_cut(const struct fabric_port *a, const struct fabric_port *b);

void fabric_set_gid(struct fabric *fabric, struct fabric_port *port, uint32_t index,
		    const struct gid_entry *entry);

/* Whether @port reaches @address over its wire: it has one, and no port of its subnet is meant. */
bool fabric_is_outside(struct fabric_port *port, const union ibv_gid *address);

/* Whether data can pass between the two now, both ways. */
bool fabric_are_linked(const struct fabric_port *a, const struct fabric_port *b);

/* The same for traffic, which meets the ports that are down and the cut that are in its way. */
bool fabric_try_link(struct fabric_port *a, struct fabric_port *b);

/* Tries the link to each port that has @address, or has parked it. */
void fabric_try_address(struct fabric_port *sender, const union ibv_gid *address);

/* Whether @port is active, for traffic or a program, which meets it if it is not. */
bool fabric_try_port(struct fabric_port *port);

/* A program reads the state of @port. */
void fabric_see_port(struct fabric_port *port);

/* Whether a RoCE packet from @sender would have to cross the router to @port, and may not. */
bool fabric_stops_at_router(const struct fabric_port *sender, const struct fabric_port *port,
			    const struct envelope *envelope);

/* The port that a unicast data packet would reach now, or NULL. */
struct fabric_port *fabric_resolve(struct fabric_port *sender, const struct envelope *envelope);

/* The same for any unicast packet from a port of this fabric. */
struct fabric_port *fabric_resolve_packet(struct fabric *fabric, const struct packet *packet);

/* Queues a copy of @packet. Nothing is delivered before fabric_drain(). */
void fabric_send(struct fabric *fabric, const struct packet *packet);

/* The same for a packet from the wire, which has its recipient. */
void fabric_import(struct fabric *fabric, const struct packet *packet);

/* Puts a packet that the hooks took back on its way. */
static inline void fabric_resume(struct fabric *fabric, struct packet *packet)
{
	list_append(&fabric->in_flight, &packet->link);
}

/*
 * Delivers until nothing is in flight. The answers to a packet come before the next packet, so
 * their order does not depend on how requests were batched.
 */
void fabric_drain(struct fabric *fabric);

#endif
