/* SPDX-License-Identifier: MIT */
/* Numbering the ports of switches, and building a chassis where 254 numbers are too few. */
#ifndef VSIM_CONTROL_CONFIG_SWITCH_PORTS_H
#define VSIM_CONTROL_CONFIG_SWITCH_PORTS_H

#include "emulator/control/config/config_keys.h"
#include "emulator/control/config/switch_section.h"

/*
 * Gives a port to each InfiniBand port of @devices, and then to each end of a cable. All have their
 * switches by now. Adds the leaves of chassis to @list, with their cables. Returns 0, or -1 with
 * @problem.
 */
int switch_ports_assign(struct switch_list *list, struct device_section *devices, size_t count,
			struct problem *problem);

#endif
