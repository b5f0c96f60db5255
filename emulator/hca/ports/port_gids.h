/* SPDX-License-Identifier: MIT */
/* Filling and changing a port's GID table, as Linux's roce_gid_mgmt.c does. */
#ifndef VSIM_HCA_PORTS_PORT_GIDS_H
#define VSIM_HCA_PORTS_PORT_GIDS_H

#include "emulator/hca/core/hca.h"
#include "emulator/shared/socket/message.h"

/* A program that has read the event must find the change in force on the direct path too. */
void port_announce(struct port *port, enum ibv_event_type type);

/* The subnet manager has forgotten its multicast groups. */
void port_lose_groups(const struct port *port);

struct port_interface {
	const char *name;
	uint32_t index;
};

/* @which is the interface of a GID entry. */
struct port_interface port_interface(const struct port *port, uint8_t which);

/* The default GID, and on RoCE the configured addresses. */
void port_init_gids(struct port *port);

void port_query_gids(const struct port *port, struct gid_reply gids[MAX_GIDS]);

/* How many addresses its table has room for. */
static inline uint32_t port_address_room(const struct port *port)
{
	return port->phy.gids.length / port->phy.gids.defaults - 1;
}

/* Whether @index is one for RoCE v1 in a table that nothing has disturbed. */
bool port_index_is_v1(const struct port *port, uint32_t index);

/* Enters @address in @table, a copy of the port's own: each version at the lowest free index. */
void port_place_address(const struct port *port, struct gid_table *table, struct gid_entry address);

/* Each entry that changes raises IBV_EVENT_GID_CHANGE. */
void port_set_gid(struct port *port, uint32_t index, const struct gid_entry *entry);
void port_set_gids(struct port *port, const struct gid_table *table);

/* A host drops an interface's addresses with its link. The default GID stays. */
void port_park_gids(struct port *port);

/* The old entries are still referred to, so each comes back at the next index that is free. */
void port_unpark_gids(struct port *port);

#endif
