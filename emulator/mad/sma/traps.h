/* SPDX-License-Identifier: MIT */
/*
 * The traps by which agents tell a subnet manager of a change. Each is sent again until the manager
 * represses it. The built-in manager needs none, and none is sent while no program is a manager.
 */
#ifndef VSIM_MAD_SMA_TRAPS_H
#define VSIM_MAD_SMA_TRAPS_H

#include "emulator/mad/core/mad_layer.h"

/* These three are rows of struct mad_hooks. */
void trap_link_changed(struct hca *hca, struct link_end *end);
void trap_capabilities_changed(struct port *port);
void trap_bad_key(struct port *port, const struct packet *packet, enum key_violation key);

void trap_bad_m_key(const struct mad_arrival *arrival);

void trap_repress(const struct mad_arrival *arrival);
void traps_cancel_all(struct hca *hca);

#endif
