/* SPDX-License-Identifier: MIT */
/*
 * Requests that come just before their listener. perftest and qperf tell the client to connect, and
 * only then listen. On a card the client's own set-up takes long enough to hide that; here a busy
 * machine would lose the race now and then.
 */
#ifndef VSIM_CM_EARLY_H
#define VSIM_CM_EARLY_H

#include "emulator/cm/arrival.h"

/*
 * For a request that found no listener. If a program may be about to listen for it, returns true,
 * and soon gives the request to @take again.
 */
bool cm_hold_early(const struct arrival *arrival, void (*take)(const struct arrival *arrival));

/* Whether it repeats a request that is held, which could else reach the listener twice. */
bool cm_holds_copy_of(const struct arrival *arrival);

void cm_drop_early(struct cm *cm);

#endif
