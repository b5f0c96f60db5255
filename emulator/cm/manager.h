/* SPDX-License-Identifier: MIT */
/* Giving an HCA its connection manager. */
#ifndef VSIM_CM_MANAGER_H
#define VSIM_CM_MANAGER_H

#include "emulator/cm/cm.h"

/* False if memory ran out. */
bool cm_start(struct hca *hca);

/* Every channel has been closed. */
void cm_stop(struct hca *hca);

#endif
