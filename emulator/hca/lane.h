/* SPDX-License-Identifier: MIT */
/* The HCA's hold on the direct path: keeping up with what it did, and taking it back. */
#ifndef VSIM_HCA_LANE_H
#define VSIM_HCA_LANE_H

#include "emulator/hca/qp.h"
#include "emulator/shared/lane_layout.h"

/* It lasts as long as its receiver, which may open it again for the same sender or another. */
struct lane {
	struct list receiver_link;
	struct list sender_link; /* while open */
	struct qp *receiver;
	struct qp *sender; /* NULL while closed */
	struct block *block;
	struct lane_header *header;
	uint64_t counted[TALLIES];
	uint32_t id;	/* in the fabric */
	uint32_t index; /* in the receiver's context */
	uint32_t cells;
	uint32_t stragglers;
};

/* An open lane between the two, or NULL if memory ran out or the old one is not yet safe. */
struct lane *lane_open(struct qp *sender, struct qp *receiver);

/* Nothing is committed through it after this. A copy under way becomes a straggler. */
void lane_close(struct lane *lane);

/* Brings PSNs and counters up to date with the QP's lanes, or with all. */
void lanes_count_qp(struct qp *qp);
void lanes_count_all(struct hca *hca);

/* Before the HCA sends for @qp: counts, and closes a lane whose poster gave up half-way. */
void lanes_prepare_to_send(struct qp *qp);

void lanes_close_qp(struct qp *qp);
void lanes_close_context(struct context *context);
void lanes_close_all(struct hca *hca);

/* After a key of @context has been revoked: closes the lanes whose posters may be using it. */
void lanes_close_busy(struct context *context);

/* The library has let go of them. */
void lanes_free(struct qp *receiver);

#endif
