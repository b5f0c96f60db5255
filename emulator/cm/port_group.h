/* SPDX-License-Identifier: MIT */
/*
 * An InfiniBand port's place in a multicast group, as Linux's multicast.c keeps it. The subnet
 * manager knows only ports, so the ids of one port share a join, and the last of them leaves.
 */
#ifndef VSIM_CM_PORT_GROUP_H
#define VSIM_CM_PORT_GROUP_H

#include "emulator/cm/cm.h"

/* Raises MULTICAST_JOIN, with @path as the way to the group. */
void membership_report(struct cm_membership *membership, struct path *path);

/* Ends in an event. A zero @mgid asks for a new group. */
void port_group_join(struct cm_membership *membership, union ibv_gid mgid);
void port_group_leave(struct cm_membership *membership);

/* Rows of struct management. A member that is told has to leave and join again. */
void port_groups_lose(struct management *management, const struct port *port);
void port_groups_follow_pkeys(struct management *management, const struct port *port);

/* Those of @device, or of all if that is NULL. Neither members nor a manager are told. */
void port_groups_drop(struct cm *cm, const struct device *device);

#endif
