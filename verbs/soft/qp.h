/* SPDX-License-Identifier: MIT */
#ifndef VSIM_SOFT_QP_H
#define VSIM_SOFT_QP_H

#include "emulator/shared/send_ring.h"
#include "verbs/soft/context.h"
#include "verbs/soft/recv_queue.h"

/* The types of a QP's events all differ modulo this. */
#define QP_EVENT_SLOTS 8

/* Spaces out tries at something that has not been working, counting in posts. */
struct backoff {
	uint32_t interval;
	uint32_t posts;
};

struct soft_qp {
	struct ibv_qp qp;
	struct soft_context *context;
	struct qp_header *header;
	struct ibv_qp_cap cap;
	uint32_t handle; /* these two are safe from the program */
	uint32_t number;
	uint32_t domain;
	bool signal_all;

	struct spinlock send_lock;
	struct send_ring send_ring;
	uint32_t ring_tail;
	uint32_t sends_posted;
	_Atomic uint32_t sends_retired;
	struct route *route;
	struct backoff asking;
	struct backoff draining;
	uint32_t send_cq_settled;

	struct recv_queue receives;
	struct list lanes; /* under the receive CQ's lock */
	struct async_entry events[QP_EVENT_SLOTS];
};

static inline struct soft_qp *to_soft_qp(const struct ibv_qp *qp)
{
	return container_of(qp, struct soft_qp, qp);
}

int soft_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr);
int soft_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);

#endif
