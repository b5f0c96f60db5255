/* SPDX-License-Identifier: MIT */
/*
 * Bringing the HCA up, and running it. The HCA is one thread that works in rounds: a program's
 * doorbell schedules its QPs, each scheduled QP gets a turn, the fabric delivers the packets, and
 * then timers expire. Between rounds, programs create, modify and destroy objects (lifecycle.h).
 */
#ifndef VSIM_HCA_LIFECYCLE_RUN_H
#define VSIM_HCA_LIFECYCLE_RUN_H

#include "emulator/hca/core/context.h"

/* NULL with errno. */
struct hca *hca_create(const struct device_spec *specs, size_t count,
		       const struct topology_spec *topology);

/* Every process has been detached. */
void hca_destroy(struct hca *hca);

/* Comes before whatever may change the answer to a query. See published.h. */
void hca_will_change(struct hca *hca);

/* Leaves @value at @place, a PUBLISHED() one, for the library to repeat. */
#define PUBLISH(hca, place, value) ((place)->answer = (value), hca_stamp(hca, &(place)->stamp))
void hca_stamp(struct hca *hca, _Atomic uint64_t *stamp);

/* Schedules the QPs that have been posted to. */
void hca_answer_doorbell(struct context *context);

/* Gives each QP with work a turn and delivers the packets; only then does it look at timers. */
void hca_run(struct hca *hca);

/* hca_run(), if it is needed by now. */
void hca_catch_up(struct hca *hca);

/* When hca_run() is next needed, on clock_now()'s scale: 0 for at once, UINT64_MAX for never. */
uint64_t hca_next_work(const struct hca *hca);

#endif
