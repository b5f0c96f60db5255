/* SPDX-License-Identifier: MIT */
/*
 * Which ports the built-in manager tells a port of, and the paths between them. The manager is
 * wherever it is asked, so each part of a subnet that has come apart sees itself.
 */
#ifndef VSIM_MAD_SA_REACH_H
#define VSIM_MAD_SA_REACH_H

#include "emulator/hca/core/hca.h"

/* The devices' ports, and then port 0 of each switch. @port is NULL at first, and so is the end. */
struct fabric_port *subnet_port_after(struct subnet *subnet, const struct fabric_port *port);

/* Declares @each. */
#define for_each_subnet_port(each, subnet)                                     \
	for (struct fabric_port *each = subnet_port_after(subnet, NULL); each; \
	     each = subnet_port_after(subnet, each))

/* Whatever its state. NULL if there is none. */
struct fabric_port *subnet_find_gid(struct subnet *subnet, const union ibv_gid *gid);

/* A switch is in every partition. */
bool port_is_in_partition(const struct fabric_port *port, uint16_t pkey);

/* Whether working links join the two, and they share a partition. */
bool sa_shows(const struct port *requester, const struct fabric_port *port);

struct sa_path {
	uint16_t dlid;
	uint16_t pkey;
	enum ibv_mtu mtu;
	enum ibv_rate rate;
};

/*
 * Completes @path, whose DLID is one of those of @to, and whose P_Key is 0 for any. False unless
 * data can pass both ways now.
 */
bool sa_find_path(const struct fabric_port *from, const struct fabric_port *to,
		  struct sa_path *path);

#endif
