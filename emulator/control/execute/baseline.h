/* SPDX-License-Identifier: MIT */
/*
 * The baseline is all that commands can change, as it was when the fabric had started. It is taken
 * before the first change, and again on the command "baseline". "reset all" returns to it.
 */
#ifndef VSIM_CONTROL_EXECUTE_BASELINE_H
#define VSIM_CONTROL_EXECUTE_BASELINE_H

#include "emulator/hca/core/hca.h"
#include "emulator/shared/text/problem.h"

/* Both return 0, or -1 with @problem if memory ran out. */
int baseline_take(struct hca *hca, struct problem *problem);

/* Takes one if there is none. It comes before anything that may change the fabric. */
int baseline_ensure(struct hca *hca, struct problem *problem);

/* Undoes only what differs, with the events of those changes. Then it clears every count. */
int baseline_restore(struct hca *hca, struct problem *problem);

void baseline_free(struct hca *hca);

#endif
