/* SPDX-License-Identifier: MIT */
/* When the built-in subnet manager routes. */
#ifndef VSIM_HCA_PORTS_SWEEP_H
#define VSIM_HCA_PORTS_SWEEP_H

#include "emulator/hca/core/hca.h"

/* Fills in the tables of @subnet now. False if memory ran out. */
bool sweep_now(struct hca *hca, struct subnet *subnet);

/* After a cable has gone down or up: sweeps once the subnet's sm_delay has passed. */
void sweep_soon(struct hca *hca, struct subnet *subnet);

/* Whether a program is a subnet manager there, and so owns the LIDs, P_Keys and tables. */
bool subnet_has_outside_manager(const struct subnet *subnet);

#endif
