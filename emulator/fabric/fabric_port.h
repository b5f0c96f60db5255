/* SPDX-License-Identifier: MIT */
/* The ends of links, and the ports at which packets start and end. */
#ifndef VSIM_FABRIC_FABRIC_PORT_H
#define VSIM_FABRIC_FABRIC_PORT_H

#include <string.h>

#include "common/list.h"
#include "emulator/fabric/gid_table.h"
#include "emulator/shared/shm/envelope.h"

/* What a device's port shows until a subnet manager has reached it. A switch shows 0. */
#define UNASSIGNED_LID PERMISSIVE_LID

struct traffic {
	uint64_t packets;
	uint64_t bytes;	    /* of payload */
	uint64_t multicast; /* of those packets */
};

/* How many of a port's performance counters can move; see emulator/mad/pma/port_counters.h. */
#define MOVING_PORT_COUNTERS 13

/* Any port of a device or a switch. */
struct link_end {
	struct link_end *peer;		 /* NULL on RoCE, on a switch's port 0, and with no cable */
	struct fabric_switch *of_switch; /* NULL on a device */
	struct cable *cable;		 /* if both ends are on switches */
	/* A switch's port that leads to a device keeps none of its own: see link_traffic_in(). */
	struct traffic sent;
	struct traffic received;
	uint64_t unsent_packets;   /* for its state, the MTU, or a rule that drops */
	uint64_t unrouted_packets; /* that came in here, and the switch had no entry for */
	uint32_t times_downed;
	enum ibv_port_state state;
	uint8_t number;
	bool disabled; /* by a management datagram */
	uint64_t counts_at_reset[MOVING_PORT_COUNTERS];
};

/* A device's port, or port 0 of a switch. */
struct fabric_port {
	struct link_end end;
	struct list link;		   /* among the subnet's ports, if it is a device's */
	struct fabric_switch *attached_to; /* the whole chassis */
	struct subnet *subnet;
	uint16_t lid; /* 0 on RoCE */
	uint16_t sm_lid;
	uint8_t lmc;
	uint8_t sm_sl;
	uint8_t subnet_timeout;
	bool roce;
	uint32_t mtu; /* in bytes */
	struct gid_table gids;
	struct gid_entry
		parked_gids[MAX_GIDS]; /* that a flap has taken away, and will bring back */
	uint64_t corrupt_packets;      /* that arrived, and were discarded */
	uint64_t long_packets;	       /* likewise, for exceeding the MTU */
	struct list cuts;
	uint64_t met_at;		  /* when something last found it down, by clock_now() */
	uint64_t seen_at;		  /* the same for a program that only read its state */
	struct fabric_port *last_reached; /* spares RoCE a search for each packet */
	union ibv_gid last_outside;	  /* the same for an address that no port has */
	struct wire *wire;		  /* its way to other hosts, or NULL */
};

/* Whether it sends more than subnet management packets. */
static inline bool fabric_port_is_active(const struct fabric_port *port)
{
	return port->end.state == IBV_PORT_ACTIVE;
}

static inline bool lid_is_unicast(uint16_t lid)
{
	return lid && lid <= MAX_UNICAST_LID;
}

static inline bool fabric_port_has_lid(const struct fabric_port *port, uint16_t lid)
{
	return lid_is_unicast(port->lid) && lid && !((port->lid ^ lid) >> port->lmc);
}

/* Which of the port's LIDs @dlid is. 0 for a multicast LID. */
static inline uint8_t fabric_port_path_bits(const struct fabric_port *port, uint16_t dlid)
{
	return lid_is_unicast(dlid) ? (uint8_t)(dlid & ((1U << port->lmc) - 1)) : 0;
}

/* -1 if the port lacks it. */
static inline int fabric_port_find_gid(const struct fabric_port *port, const union ibv_gid *gid)
{
	return gid_table_find(&port->gids, gid);
}

static inline bool link_leads_to_device(const struct link_end *end)
{
	return end->peer && !end->peer->of_switch;
}

static inline struct traffic link_traffic_in(const struct link_end *end)
{
	return link_leads_to_device(end) ? end->peer->sent : end->received;
}

static inline struct traffic link_traffic_out(const struct link_end *end)
{
	return link_leads_to_device(end) ? end->peer->received : end->sent;
}

/* Undoes what management datagrams have disabled, at both ends. The link has yet to follow. */
static inline void link_enable(struct link_end *end)
{
	end->disabled = false;
	if (end->peer)
		end->peer->disabled = false;
}

static inline void link_clear_counters(struct link_end *end)
{
	end->sent = end->received = (struct traffic){ 0 };
	end->unsent_packets = end->unrouted_packets = end->times_downed = 0;
	memset(end->counts_at_reset, 0, sizeof(end->counts_at_reset));
}

static inline void traffic_add(struct traffic *total, struct traffic more)
{
	total->packets += more.packets;
	total->bytes += more.bytes;
	total->multicast += more.multicast;
}

#endif
