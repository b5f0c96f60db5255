/* SPDX-License-Identifier: MIT */
/*
 * Whether a program that is a subnet manager is at work. A cluster's manager routes round a failed
 * link well within a QP's retries, but here it may have to share a CPU with the whole job. So ACK
 * time-outs, address resolution and the repetition of traps wait while it is running or waiting for
 * a CPU. One that sleeps or is stopped holds nothing up.
 */
#ifndef VSIM_MAD_SMA_MANAGER_WATCH_H
#define VSIM_MAD_SMA_MANAGER_WATCH_H

#include "emulator/mad/core/mad_layer.h"

/* Any SMP that an agent takes. A manager's are those from a port with IsSM. */
void manager_note_smp(const struct mad_arrival *arrival);
void manager_note_trap(struct hca *hca, const struct subnet *subnet);

bool manager_is_at_work(struct hca *hca, const struct subnet *subnet);

/* As in struct mad_hooks. */
bool manager_may_connect(const struct port *a, const struct port *b);

#endif
