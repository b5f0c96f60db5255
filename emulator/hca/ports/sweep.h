/* SPDX-License-Identifier: MIT */
/* When the built-in subnet manager routes. */
#ifndef VSIM_HCA_PORTS_SWEEP_H
#define VSIM_HCA_PORTS_SWEEP_H

#include "emulator/hca/core/hca.h"

/* Fills in the tables of @subnet now. False if memory ran out. */
bool sweep_now(struct hca *hca, struct subnet *subnet);

/* After a cable has gone down or up: sweeps once the subnet's sm_delay has passed. */
void sweep_soon(struct hca *hca, struct subnet *subnet);

/* Cuts that delay short. */
void sweep_if_pending(struct hca *hca, struct subnet *subnet);

/* Whether a program is a subnet manager there, and so owns the LIDs, P_Keys and tables. */
bool subnet_has_outside_manager(const struct subnet *subnet);

/*
 * Tools find a manager by the IsSM bit of a port. The built-in one shows it on the port that has
 * its LID, and where that port cannot, on the subnet's first switch. NULL with no such manager.
 */
const struct fabric_port *subnet_manager_port(const struct subnet *subnet);
bool port_shows_built_in_manager(const struct port *port);

#endif
