/* SPDX-License-Identifier: MIT */
/* The cables between switches, and what commands can change of those and of the switches. */
#ifndef VSIM_HCA_PORTS_CABLE_H
#define VSIM_HCA_PORTS_CABLE_H

#include "emulator/hca/core/hca.h"

/* Builds the switches too. Returns 0 or ENOMEM; cables_free() follows either way. */
int cables_lay(struct hca *hca, const struct topology_spec *spec);
void cables_free(struct hca *hca);

/* Also ends any flapping. Plugging it in heals a cut, and enables both of its ports. */
void cable_plug(struct cable *cable, bool plugged);
void cable_flap(struct cable *cable, const struct flap *flap);

void cable_cut(struct cable *cable);

/* A cable that is also unplugged stays down. */
void cables_heal_all(struct hca *hca);

void switches_clear_counters(struct hca *hca);

/* Declares @each. */
#define for_each_cable(each, hca) \
	for (struct cable *each = (hca)->cables; each < (hca)->cables + (hca)->cable_count; each++)

#endif
