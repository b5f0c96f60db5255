// SPDX-License-Identifier: MIT
#include "emulator/hca/recv_queue.h"

bool recv_queue_take(struct qp *qp)
{
	const struct recv_ring *ring = &qp->receives;
	uint32_t position;

	if (qp->responder.has_receive)
		return true;
	position = (uint32_t)load_acquire(&ring->header->taken);
	if (!comes_before(position, load_acquire(&ring->header->tail)))
		return false;
	recv_ring_read(ring, recv_ring_slot_at(ring, position), &qp->responder.receive);
	store_release(&ring->header->taken, (uint32_t)(position + 1));
	qp->responder.has_receive = true;
	return true;
}

void recv_queue_complete(struct qp *qp, struct cqe cqe, bool solicited)
{
	cqe.wr_id = qp->responder.receive.wr_id;
	cqe.retire = qp->responder.receive.slot;
	cqe.owner = qp->object.handle;
	cqe.qp_num = qp->number;
	cqe.queue = CQE_RECV;
	qp->responder.has_receive = false;
	cq_push(qp->recv_cq, &cqe, solicited);
}

void recv_queue_fail(struct qp *qp, enum ibv_wc_status status)
{
	recv_queue_complete(qp, (struct cqe){ .status = (uint8_t)status }, false);
}

void recv_queue_flush(struct qp *qp)
{
	/* One ring's worth, so that a program that keeps posting cannot keep the HCA here. */
	for (uint32_t i = 0; i < qp->receives.depth && recv_queue_take(qp); i++)
		recv_queue_fail(qp, IBV_WC_WR_FLUSH_ERR);
}

void recv_queue_discard(struct qp *qp)
{
	struct recv_header *header = qp->receives.header;

	qp->responder.has_receive = false;
	store_release(&header->taken, load_acquire(&header->tail));
}
