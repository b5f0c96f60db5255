/* SPDX-License-Identifier: MIT */
/* A configuration's switches, once its devices are known. Each returns 0, or -1 with @problem. */
#ifndef VSIM_CONTROL_CONFIG_CONFIG_TOPOLOGY_H
#define VSIM_CONTROL_CONFIG_CONFIG_TOPOLOGY_H

#include "emulator/control/config/config_keys.h"
#include "emulator/control/config/switch_section.h"

/* Adds the switches that only @devices name, and plugs every port and cable in. */
int config_plug_in(struct switch_list *list, struct device_section *devices, size_t count,
		   struct problem *problem);

/* Gives the switches their GUIDs and LIDs, beside those of @devices, and the cables speeds. */
int config_settle_topology(struct topology_spec *topology, struct switch_list *list,
			   const struct device_section *devices, size_t count,
			   struct problem *problem);

#endif
