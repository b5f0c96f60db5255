/* SPDX-License-Identifier: MIT */
/* Following a condition as the fabric runs. */
#ifndef VSIM_FAULT_VIGIL_H
#define VSIM_FAULT_VIGIL_H

#include "emulator/fault/condition.h"

struct vigil {
	struct list link;
	struct faults *faults;
	struct condition condition;
	/* Called once, before the next packet moves. NULL only to record how far it came. */
	void (*met)(struct vigil *vigil);

	uint64_t peak;
	uint64_t latest;
	uint64_t changes_seen;
	struct timer poll_timer;
};

/* The caller has filled in the condition and the callback. False if it is met already. */
bool vigil_start(struct faults *faults, struct vigil *vigil);

/* It need not be running. */
void vigil_stop(struct vigil *vigil);

/* The most that the condition has come to. Of QPs, only whether that is less, as much or more. */
uint64_t vigil_peak(struct vigil *vigil);

/* Before a rule goes, and its count with it. */
void vigils_note_hits(struct faults *faults);

void vigils_observe(struct faults *faults, const struct ledger_entry *entry);
void vigils_settle(struct faults *faults);
bool vigils_cover(const struct faults *faults, const struct qp *sender, const struct qp *receiver);

#endif
