/* SPDX-License-Identifier: MIT */
/* The switches' forwarding tables, and where they take an InfiniBand packet. */
#ifndef VSIM_FABRIC_FORWARDING_H
#define VSIM_FABRIC_FORWARDING_H

#include "emulator/fabric/topology.h"

#define FIRST_MULTICAST_LID (MAX_UNICAST_LID + 1)

/* By the built-in manager, or by commands where no program has been the manager. */
static inline bool subnet_is_routed_by_fabric(const struct subnet *subnet)
{
	return subnet->has_manager || !subnet->has_tables;
}

/* The table's entry, whatever its top. NO_PORT if there is none. */
static inline uint8_t forwarding_port(const struct fabric_switch *at, uint16_t lid)
{
	return lid < at->lid_count ? at->ports_by_lid[lid] : NO_PORT;
}

/* @lid is at most MAX_UNICAST_LID. False if memory ran out. */
bool forwarding_set_port(struct fabric_switch *at, uint16_t lid, uint8_t port);

/* For a multicast LID. */
struct port_mask forwarding_mask(const struct fabric_switch *at, uint16_t lid);
bool forwarding_set_mask(struct fabric_switch *at, uint16_t lid, const struct port_mask *mask);

/* Each is the least state of a port that sends such a packet. */
enum cargo {
	CARGO_PAST = IBV_PORT_NOP, /* traffic that has crossed already, and is only counted */
	CARGO_SMP = IBV_PORT_INIT,
	CARGO_DATA = IBV_PORT_ACTIVE,
};

struct trip {
	enum cargo cargo;
	struct traffic load; /* added to the counters on the way; zero to only look */
};

enum obstacle {
	OBSTACLE_NONE,
	OBSTACLE_STATE,	    /* @last does not send it, or does not receive it */
	OBSTACLE_NO_ENTRY,  /* in the table of the switch that it entered at @last */
	OBSTACLE_WRONG_LID, /* @last is not what it is addressed to */
	OBSTACLE_LOOP,
};

struct trip_end {
	struct fabric_port *port; /* that it reaches, or NULL */
	struct link_end *last;	  /* where it came in, or was lost */
	enum obstacle obstacle;
};

/* Takes a packet over one link. @port is then the device's port or the switch that it is at. */
struct trip_end forwarding_cross(struct link_end *out, const struct trip *trip);

struct trip_end forwarding_follow(const struct fabric_port *sender, uint16_t dlid,
				  const struct trip *trip);

/* Counts traffic of the direct path on the cables that it has crossed. */
static inline void forwarding_count(struct fabric_port *sender, uint16_t dlid, struct traffic load)
{
	if (sender->subnet->has_cables && !sender->roce)
		forwarding_follow(sender, dlid, &(struct trip){ CARGO_PAST, load });
}

/*
 * Spreads a multicast packet over the switches. It goes where the tables say if a program has
 * written those, and otherwise everywhere.
 */
void forwarding_flood(struct fabric_port *sender, uint16_t dlid, struct traffic load);

/* Whether the latest flood, which was for @dlid, leaves a switch towards the device's @port. */
bool forwarding_flood_reaches(const struct fabric_port *port, uint16_t dlid);

#endif
