// SPDX-License-Identifier: MIT
#include "emulator/hca/recv_queue.h"

#include "emulator/hca/lane.h"

/* A running poster keeps a reservation for a few dozen instructions. */
#define PATIENT_ATTEMPTS 256
#define ALL_ATTEMPTS 4096

static void end_reservation(struct qp *qp, uint64_t taken)
{
	struct recv_header *header = qp->receives.header;
	struct lane *lane = table_get(&qp->hca->lanes, recv_holder(taken) - recv_holder_for(0));

	if (lane && lane->sender && lane->receiver->receives.header == header)
		lane_close(lane);
	else
		atomic_compare_exchange_strong(&header->taken, &taken, (uint32_t)taken);
}

bool recv_queue_take(struct qp *qp)
{
	const struct recv_ring *ring = &qp->receives;
	struct responder *responder = &qp->responder;

	for (unsigned int attempt = 0; !responder->has_receive && attempt < ALL_ATTEMPTS;
	     attempt++) {
		uint64_t taken = load_acquire(&ring->header->taken);
		uint32_t position = (uint32_t)taken;

		if (recv_holder(taken)) {
			if (attempt >= PATIENT_ATTEMPTS)
				end_reservation(qp, taken);
			continue;
		}
		if (!comes_before(position, load_acquire(&ring->header->tail)))
			break;
		recv_ring_read(ring, recv_ring_slot_at(ring, position), &responder->receive);
		responder->has_receive = atomic_compare_exchange_strong(
			&ring->header->taken, &taken, (uint32_t)(position + 1));
	}
	return responder->has_receive;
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
