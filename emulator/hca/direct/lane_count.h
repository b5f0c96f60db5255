/* SPDX-License-Identifier: MIT */
/* Adding what posters have tallied in their lanes to the HCA's PSNs and counters. */
#ifndef VSIM_HCA_DIRECT_LANE_COUNT_H
#define VSIM_HCA_DIRECT_LANE_COUNT_H

#include "emulator/hca/core/qp.h"
#include "emulator/shared/shm/lane_layout.h"

struct tallied {
	uint64_t requests;
	uint64_t packets;
	uint64_t bytes;
};

/* What a route's packets would have been like. */
struct lane_path {
	struct destination destination; /* of a datagram */
	struct envelope envelope;
	uint32_t mtu;
	uint8_t dlid_path_bits;
};

/* A lane lasts as long as its receiver, which may open it again for the same sender or another. */
struct lane {
	struct list receiver_link;
	struct list sender_link; /* while open */
	struct qp *receiver;
	struct qp *sender; /* NULL while closed */
	struct block *block;
	struct lane_header *header;
	struct tallied counted[TALLIES];
	uint32_t id;	/* in the fabric */
	uint32_t index; /* in the receiver's context */
	uint32_t cells;
	uint32_t stragglers;
	struct lane_path path; /* of the latest route that was granted on it */
	bool has_other_paths;  /* datagrams reach the receiver by other addresses too */
};

void lane_start_counting(struct lane *lane);

/* These bring PSNs, the ports' traffic and the HCA's counters up to date. @lane is open. */
void lane_count(struct lane *lane);
void lanes_count_qp(struct qp *qp);
void lanes_count_all(struct hca *hca);
void count_direct_completions(struct qp *qp);

#endif
