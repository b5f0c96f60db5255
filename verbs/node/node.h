/* SPDX-License-Identifier: MIT */
/* The node that this process is on, and the fabric's other nodes. */
#ifndef VSIM_NODE_NODE_H
#define VSIM_NODE_NODE_H

#include "emulator/shared/port_list.h"

/* NULL on the default node, and outside a fabric. */
const char *node_own_name(void);

/* The ports as they are now. Returns false, silently, if no fabric answers. */
bool node_fetch_ports(struct port_list *list);

/* The ports as first seen, which serves for names and addresses. Empty if no fabric answers. */
const struct port_list *node_known_ports(void);

#endif
