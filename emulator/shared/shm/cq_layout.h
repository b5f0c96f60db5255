/* SPDX-License-Identifier: MIT */
/*
 * A CQ's shared state. A producer first draws a ticket, which reserves room and fixes the
 * completion's place in the order; then it writes to a ring that it alone writes to.
 */
#ifndef VSIM_SHARED_SHM_CQ_LAYOUT_H
#define VSIM_SHARED_SHM_CQ_LAYOUT_H

#include <infiniband/verbs.h>

#include "emulator/shared/shm/layout.h"

enum cqe_queue {
	CQE_SEND,
	CQE_RECV,
	CQE_SRQ,
};

struct cqe {
	uint64_t wr_id;
	uint64_t timestamp;
	uint32_t ticket;
	uint32_t owner;	 /* the handle of the QP or SRQ */
	uint32_t retire; /* what polling frees: sends up to this sequence, or this receive slot */
	uint32_t qp_num;
	uint32_t byte_len;
	__be32 immediate;
	uint32_t src_qp;
	uint16_t slid;
	uint16_t pkey_index;
	uint8_t queue;	/* enum cqe_queue */
	uint8_t status; /* enum ibv_wc_status */
	uint8_t opcode; /* enum ibv_wc_opcode */
	uint8_t flags;	/* enum ibv_wc_flags */
	uint8_t sl;
	uint8_t dlid_path_bits;
	uint8_t dma_fault; /* a LOC_PROT_ERR with a good key, which has its own vendor_err */
};

/*
 * The HCA's cq_push() publishes an entry by releasing ring_tail, which earliest_source() acquires.
 * The consumer gives room back by releasing ring_head to cq_push(), and polled to cq_settled().
 * cq_admit_lanes() releases marked_lanes to lanes_refresh().
 */
struct cq_header {
	OWN_LINE _Atomic uint32_t tickets;

	OWN_LINE _Atomic uint32_t polled;
	_Atomic uint32_t ring_head;

	OWN_LINE _Atomic uint32_t ring_tail; /* of the HCA's ring */

	OWN_LINE _Atomic uint32_t capacity;
	_Atomic uint32_t forgiven; /* tickets that will never be used */
	_Atomic uint32_t failed;
	_Atomic uint32_t awaiting_arm; /* completions that the HCA holds until it is armed */
	_Atomic uint64_t marked_lanes; /* the offset of a struct pending_set, once it has lanes */

	OWN_LINE _Atomic uint64_t arming; /* see cq_notify.h */
	_Atomic uint32_t batch;
	_Atomic uint32_t stamp; /* when it last fired, on its channel's clock */
};

static inline uint32_t cq_ring_depth(uint32_t capacity)
{
	return (uint32_t)round_up_pow2(capacity);
}

/* Tickets that no longer take up room. */
static inline uint32_t cq_settled(struct cq_header *cq)
{
	return load_acquire(&cq->polled) + load_relaxed(&cq->forgiven);
}

/*
 * False if the CQ is full. @settled is the caller's memory of cq_settled(), which spares it the
 * consumer's cache line while there is plenty of room. @intent, unless NULL, shows each ticket
 * before the attempt to draw it.
 */
static inline bool cq_draw_ticket_openly(struct cq_header *cq, uint32_t *settled, uint32_t *ticket,
					 _Atomic uint32_t *intent)
{
	uint32_t capacity = load_relaxed(&cq->capacity);

	/* Bounded, so that nobody can keep the HCA here. */
	for (unsigned int attempt = 0; attempt < 1U << 16; attempt++) {
		/* Ahead of cq_settled(), or a late ticket could make the CQ seem full. */
		*ticket = load_acquire(&cq->tickets);
		if (intent)
			store_relaxed(intent, *ticket);
		if (*ticket - *settled >= capacity) {
			*settled = cq_settled(cq);
			if ((int32_t)(*ticket - *settled) >= (int32_t)capacity)
				return false;
		}
		if (atomic_compare_exchange_strong(&cq->tickets, ticket, *ticket + 1))
			return true;
	}
	return false;
}

static inline bool cq_draw_ticket(struct cq_header *cq, uint32_t *settled, uint32_t *ticket)
{
	return cq_draw_ticket_openly(cq, settled, ticket, NULL);
}

#endif
