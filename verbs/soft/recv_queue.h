/* SPDX-License-Identifier: MIT */
/* The posting side of a receive ring. */
#ifndef VSIM_SOFT_RECV_QUEUE_H
#define VSIM_SOFT_RECV_QUEUE_H

#include "emulator/shared/recv_ring.h"
#include "verbs/soft/spinlock.h"

struct recv_queue {
	struct spinlock lock;
	struct recv_ring ring;
	uint32_t capacity;
	uint32_t posted;
	_Atomic uint32_t retired;
};

/* ibv_post_recv(), but for what depends on the owner's state. */
int recv_queue_post(struct recv_queue *queue, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr);

/* Frees the oldest slot. The lock of the queue's CQ is held. */
static inline void recv_queue_retire(struct recv_queue *queue)
{
	store_release(&queue->retired, load_relaxed(&queue->retired) + 1);
}

#endif
