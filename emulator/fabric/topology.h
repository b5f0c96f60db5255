/* SPDX-License-Identifier: MIT */
/* The switches, what is plugged into them, and the subnets that they make up. */
#ifndef VSIM_FABRIC_TOPOLOGY_H
#define VSIM_FABRIC_TOPOLOGY_H

#include "emulator/fabric/fabric_port.h"
#include "emulator/fabric/topology_spec.h"

#define NO_PORT 0xff

/* The switches that cables join, whether or not those work. Subnets never reach each other. */
struct subnet {
	struct list switches;
	struct list ports; /* of devices */
	uint32_t switch_count;
	uint64_t floods;  /* how many multicast packets it has carried */
	uint64_t met_at;  /* when something last tried to get from one switch to another */
	bool has_manager; /* the built-in one */
	bool has_cables;  /* between switches */
	bool has_tables;  /* a management datagram has written a forwarding table */
};

/* A row of the multicast forwarding table. */
struct port_mask {
	uint16_t positions[16]; /* port N is bit N % 16 of position N / 16 */
};

struct fabric_switch {
	struct switch_spec spec;
	struct list subnet_link;
	struct fabric_switch *chassis; /* itself, unless it is a leaf of a larger one */
	struct fabric_port management; /* port 0 */
	struct link_end *ends;	       /* by number, from 1 */
	uint8_t *ports_by_lid;	       /* the linear forwarding table; see forwarding.h */
	uint32_t lid_count;
	uint16_t lid_top; /* LinearFDBTop */
	struct port_mask *masks_by_lid;
	uint32_t mask_count;
	uint64_t last_flood;
	uint32_t hops;			    /* from where routing.c is searching */
	struct fabric_switch *next_found;   /* in that search */
	const struct fabric_switch *island; /* the same for all that working links join */
	bool down;			    /* set only on a chassis */
	bool port_state_change;		    /* as in SwitchInfo */
};

struct topology {
	struct fabric_switch *switches;
	struct subnet *subnets; /* at the index of their first switch */
	size_t switch_count;
};

/* Declares @each. */
#define for_each_switch(each, topology)                         \
	for (struct fabric_switch *each = (topology)->switches; \
	     each < (topology)->switches + (topology)->switch_count; each++)

/* Declares @each. */
#define for_each_subnet(each, topology)                                     \
	for (struct subnet *each = (topology)->subnets;                     \
	     each < (topology)->subnets + (topology)->switch_count; each++) \
		if (each->switch_count)

/* Declares @each, for all ports but port 0. */
#define for_each_end(each, of)                                                                   \
	for (struct link_end *each = (of)->ends + 1; each <= (of)->ends + (of)->spec.port_count; \
	     each++)

/* Every link is down at first. False if memory ran out. */
bool topology_build(struct topology *topology, const struct topology_spec *spec);
void topology_free(struct topology *topology);

/* Plugs a device's port in. */
void topology_attach(struct topology *topology, struct fabric_port *port, struct attachment where);

/* NULL if there is none. */
struct fabric_switch *topology_find_switch(const struct topology *topology, const char *name);

/* The device's port in @subnet that answers to @lid, or NULL. */
struct fabric_port *subnet_find_lid(const struct subnet *subnet, uint16_t lid);

/* False if it has no devices. */
bool subnet_is_all_roce(const struct subnet *subnet);

/* NULL if it has no such port. */
static inline struct link_end *switch_end(struct fabric_switch *of, uint32_t number)
{
	if (!number)
		return &of->management.end;
	return number <= of->spec.port_count ? &of->ends[number] : NULL;
}

static inline struct link_end *topology_end(const struct topology *topology, struct attachment at)
{
	return &topology->switches[at.switch_index].ends[at.port];
}

/* Where a packet ends that comes in at @end and goes no further. */
static inline struct fabric_port *fabric_port_at(const struct link_end *end)
{
	return end->of_switch ? &end->of_switch->management :
				container_of(end, struct fabric_port, end);
}

#endif
