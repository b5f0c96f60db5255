/* SPDX-License-Identifier: MIT */
/* From nodes' descriptions to the names of a configuration's switches, hosts and devices. */
#ifndef VSIM_CONTROL_PROFILE_DISCOVERY_NAMES_H
#define VSIM_CONTROL_PROFILE_DISCOVERY_NAMES_H

#include "emulator/control/profile/profile.h"

/*
 * Names each node of @profile's discovery, or says why it is left out, and sorts them. The other
 * devices of @profile become nodes too. Returns 0, or -1 with @problem.
 */
int discovery_name_nodes(struct profile *profile, struct paste_warnings *warnings,
			 struct problem *problem);

/* Whether the node is one of verbsim's own, whose names and order follow its rules. */
bool node_is_emulated(const struct discovered_node *node);

/* Makes @name one that no switch has, by a number at its end. */
void discovery_free_switch_name(const struct discovery *discovery, char name[MAX_NAME_SIZE]);

#endif
