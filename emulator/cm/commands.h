/* SPDX-License-Identifier: MIT */
/* The commands that librdmacm writes to its channel. */
#ifndef VSIM_CM_COMMANDS_H
#define VSIM_CM_COMMANDS_H

#include "emulator/cm/cm.h"

/* Fills in @reply, which is zeroed, even if it fails. */
int cm_execute(struct cm *cm, const struct cm_request *request, struct cm_reply *reply);

#endif
