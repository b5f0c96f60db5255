/* SPDX-License-Identifier: MIT */
/* From the nodes that ibnetdiscover shows to the sections that stand for them. */
#ifndef VSIM_CONTROL_PROFILE_DISCOVERY_FILL_H
#define VSIM_CONTROL_PROFILE_DISCOVERY_FILL_H

#include "emulator/control/profile/draft.h"
#include "emulator/control/profile/section_fill.h"

/* The nodes have their names. Adds at most a section for each. Returns 0, or -1 with @problem. */
int discovery_fill(struct draft *draft, const struct discovery *discovery,
		   const struct card_ids *cards, struct problem *problem);

#endif
