/* SPDX-License-Identifier: MIT */
/* From what [switch] sections list to the cables that there are, and the subnets that they make. */
#ifndef VSIM_CONTROL_CONFIG_CONFIG_CABLES_H
#define VSIM_CONTROL_CONFIG_CONFIG_CABLES_H

#include "emulator/control/config/switch_section.h"

/*
 * Finds the switch at the far end of each cable, drops the second mention of one that both ends
 * list, and gives each switch its subnet and chassis. @list has every switch that a device names.
 * Returns 0, or -1 with @problem.
 */
int config_join_switches(struct switch_list *list, struct problem *problem);

#endif
