// SPDX-License-Identifier: MIT
#include "emulator/hca/queues/recv_queue.h"

#include <assert.h>

#include "emulator/hca/core/event.h"
#include "emulator/hca/core/srq.h"
#include "emulator/hca/core/trace_record.h"
#include "emulator/hca/direct/lane.h"
#include "emulator/hca/queues/completion_hold.h"

/* A running poster keeps a reservation for a few dozen instructions. */
#define PATIENT_ATTEMPTS 256
#define ALL_ATTEMPTS 4096

#define HELD_BY_HCA ((uint64_t)UINT32_MAX << 32)

static void end_reservation(struct qp *qp, uint64_t taken)
{
	struct recv_header *header = qp->receives.header;
	struct lane *lane = table_get(&qp->hca->lanes, recv_holder(taken) - recv_holder_for(0));

	if (lane && lane->sender && lane->receiver->receives.header == header)
		lane_close(lane);
	else
		atomic_compare_exchange_strong(&header->taken, &taken, (uint32_t)taken);
}

bool recv_queue_reserve(struct qp *qp)
{
	const struct recv_ring *ring = &qp->receives;
	struct responder *responder = &qp->responder;

	for (unsigned int attempt = 0; attempt < ALL_ATTEMPTS; attempt++) {
		uint64_t taken = load_acquire(&ring->header->taken);
		uint32_t position = (uint32_t)taken;

		if (recv_holder(taken)) {
			if (attempt >= PATIENT_ATTEMPTS)
				end_reservation(qp, taken);
			/* Closing a lane may have handed the responder a receive. */
			if (responder->has_receive)
				return false;
		} else if (!comes_before(position, load_acquire(&ring->header->tail))) {
			return false;
		} else if (atomic_compare_exchange_strong(&ring->header->taken, &taken,
							  HELD_BY_HCA | position)) {
			recv_ring_read(ring, recv_ring_slot_at(ring, position),
				       &responder->receive);
			responder->reserved_position = position;
			responder->has_receive = true;
			return true;
		}
	}
	return false;
}

void recv_queue_commit(struct qp *qp)
{
	struct recv_header *header = qp->receives.header;
	struct srq *srq = qp->srq;

	assert(qp->responder.has_receive);
	if (srq && srq->limit &&
	    load_acquire(&header->tail) - qp->responder.reserved_position <= srq->limit) {
		srq->limit = 0;
		store_relaxed(&header->limit, 0);
		event_on_object(&srq->object, IBV_EVENT_SRQ_LIMIT_REACHED, srq->number);
	}
}

void recv_queue_move_on(struct qp *qp)
{
	store_release(&qp->receives.header->taken, (uint32_t)(qp->responder.reserved_position + 1));
}

void recv_queue_put_back(struct qp *qp)
{
	qp->responder.has_receive = false;
	store_release(&qp->receives.header->taken, qp->responder.reserved_position);
}

bool recv_queue_take(struct qp *qp)
{
	if (!qp->responder.has_receive && recv_queue_reserve(qp)) {
		recv_queue_commit(qp);
		recv_queue_move_on(qp);
	}
	return qp->responder.has_receive;
}

struct buffer recv_queue_buffer(const struct qp *qp)
{
	const struct receive *receive = &qp->responder.receive;

	return (struct buffer){
		.pd = qp->srq ? qp->srq->pd : qp->pd,
		.sge = receive->sge,
		.sge_count = receive->sge_count,
		.access = KEY_LOCAL | IBV_ACCESS_LOCAL_WRITE,
	};
}

struct cqe recv_completion_for(const struct qp *qp, const struct packet *packet, uint32_t length)
{
	unsigned int traits = packet_traits(packet);
	struct cqe cqe = {
		.opcode = (traits & IS_SEND) ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM,
		.byte_len = length,
		.slid = packet->envelope.slid,
		.sl = envelope_reported_sl(&packet->envelope),
		.dlid_path_bits = fabric_port_path_bits(&qp_port(qp)->phy, packet->envelope.dlid),
	};

	if (traits & (HAS_IMMEDIATE | HAS_INVALIDATE)) {
		cqe.flags = (traits & HAS_IMMEDIATE) ? IBV_WC_WITH_IMM : IBV_WC_WITH_INV;
		cqe.immediate = packet->immediate;
	}
	return cqe;
}

void recv_queue_complete(struct qp *qp, struct cqe cqe, bool solicited)
{
	assert(qp->responder.has_receive);
	cqe.wr_id = qp->responder.receive.wr_id;
	cqe.retire = qp->responder.receive.slot;
	cqe.owner = qp->srq ? qp->srq->object.handle : qp->object.handle;
	cqe.qp_num = qp->number;
	cqe.queue = qp->srq ? CQE_SRQ : CQE_RECV;
	qp->responder.has_receive = false;
	TRACE(qp->hca, .kind = TRACE_RECEIVE_DONE, .qp = qp, .cqe = &cqe);
	completion_report(qp, qp->recv_cq, &cqe, cqe.byte_len, solicited);
}

void recv_queue_fail(struct qp *qp, enum outcome outcome)
{
	const struct cqe cqe = { .status = (uint8_t)outcome_reports[outcome].status };

	recv_queue_complete(qp, cqe, false);
}

void recv_queue_flush(struct qp *qp)
{
	if (qp->responder.has_receive)
		recv_queue_fail(qp, OUTCOME_FLUSHED);
	/* One ring's worth, so that a program that keeps posting cannot keep the HCA here. */
	for (uint32_t i = 0;
	     qp_has_receive_queue(qp) && i < qp->receives.depth && recv_queue_take(qp); i++)
		recv_queue_fail(qp, OUTCOME_FLUSHED);
}

void recv_queue_discard(struct qp *qp)
{
	struct recv_header *header = qp->receives.header;

	/* The library purges this completion, and so gets the SRQ's slot back. */
	if (qp->srq && qp->responder.has_receive)
		recv_queue_fail(qp, OUTCOME_FLUSHED);
	qp->responder.has_receive = false;
	if (qp_has_receive_queue(qp))
		store_release(&header->taken, load_acquire(&header->tail));
}
