/* SPDX-License-Identifier: MIT */
/* A device's port: what it shows, and what commands and subnet managers set. link.h has its states.
 */
#ifndef VSIM_HCA_PORTS_PORT_H
#define VSIM_HCA_PORTS_PORT_H

#include "emulator/hca/ports/port_gids.h"

#define DEFAULT_PKEY 0xffff

/* Its link is down until links_start(). */
void port_init(struct port *port, struct device *device, uint8_t number);

/* PortInfo's two masks, which verbs show too. Those that a configuration gives stay as given. */
uint32_t port_capabilities(const struct port *port);
uint16_t port_capabilities2(const struct port *port);

void port_query(const struct port *port, struct port_reply *reply);

/* These three end any flapping, and undo what the others have done. */
void port_plug(struct port *port, bool plugged);

/* From INIT to ACTIVE. With no manager, it also does for the port what a manager would. */
void port_set_state(struct port *port, enum ibv_port_state state);

/* Goes down now, and then once in every period. */
void port_flap(struct port *port, const struct flap *flap);

/*
 * As when a bond changes its active link. Linux takes the bond's addresses from the GID table and
 * enters them again (roce_gid_mgmt.c), and tells the ids that are bound to it (cma.c). The port
 * stays as it is, and its GIDs keep their indexes.
 */
void port_fail_over(struct port *port);

/* Follows a change in the state of its switch or interface. */
void port_follow_link(struct port *port);

/* Follows a change in the device's state, with no event. */
void port_follow_device(struct port *port);

/* Whether another port has it, in the subnet or from the built-in manager. */
bool port_lid_is_taken(const struct port *port, uint16_t lid);

void port_set_lid(struct port *port, uint16_t lid, uint8_t lmc);
void port_set_sm_lid(struct port *port, uint16_t lid);
void port_set_mtu(struct port *port, enum ibv_mtu mtu);
void port_set_pkeys(struct port *port, uint32_t first, const uint16_t *pkeys, uint32_t count);

/* The first entry for the partition of @pkey, or -1. */
int port_find_pkey(const struct port *port, uint16_t pkey);

void port_clear_counters(struct port *port);

bool netdev_has_address(const struct netdev_state *netdev, const union ibv_gid *address);

/* The state of its interface when the fabric starts, which raises no event. */
void port_adopt_netdev(struct port *port, const struct netdev_state *netdev);

/* Applies only what has changed, so what a control command has set stays until then. */
void port_follow_netdev(struct port *port, const struct netdev_state *netdev);

/* The address by which host names and ssh know any port. */
union ibv_gid port_main_address(const struct port *port);

#endif
