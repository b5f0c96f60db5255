/* SPDX-License-Identifier: MIT */
/* The built-in manager as an agent of subnet administration, on port 0 of every switch. */
#ifndef VSIM_MAD_SA_AGENT_H
#define VSIM_MAD_SA_AGENT_H

#include "emulator/mad/core/mad_layer.h"

/* False if memory ran out. sa_stop() follows either way. */
bool sa_start(struct hca *hca);
void sa_stop(struct hca *hca);

bool sa_offer(const struct mad_arrival *arrival);

#endif
