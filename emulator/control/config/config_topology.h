/* SPDX-License-Identifier: MIT */
/* The switches that a configuration names, and where each port is plugged in. */
#ifndef VSIM_CONTROL_CONFIG_CONFIG_TOPOLOGY_H
#define VSIM_CONTROL_CONFIG_CONFIG_TOPOLOGY_H

#include "emulator/control/config/config_keys.h"

/* Every port has its switch's name and its LID by now. Returns 0, or -1 with @problem. */
int config_settle_topology(struct topology_spec *topology, struct device_section *sections,
			   size_t count, struct problem *problem);

#endif
