/* SPDX-License-Identifier: MIT */
/* Acting on the datagrams that reach QP 1. */
#ifndef VSIM_CM_RECEIVE_H
#define VSIM_CM_RECEIVE_H

#include "emulator/cm/cm.h"

void cm_receive(struct management *management, struct port *port, const struct packet *packet);

#endif
