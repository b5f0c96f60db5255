// SPDX-License-Identifier: MIT
#include "emulator/hca/send_queue.h"

#include "emulator/hca/lane.h"
#include <stdlib.h>

#define SEND_OPS(last, only)                                      \
	{                                                         \
		PACKET_SEND_FIRST, PACKET_SEND_MIDDLE, last, only \
	}
#define WRITE_OPS(last, only)                                       \
	{                                                           \
		PACKET_WRITE_FIRST, PACKET_WRITE_MIDDLE, last, only \
	}

static const struct work_kind kinds[] = {
	[IBV_WR_SEND] = { IS_SEND, IBV_WC_SEND, SEND_OPS(PACKET_SEND_LAST, PACKET_SEND_ONLY) },
	[IBV_WR_SEND_WITH_IMM] = { IS_SEND, IBV_WC_SEND,
				   SEND_OPS(PACKET_SEND_LAST_IMM, PACKET_SEND_ONLY_IMM) },
	[IBV_WR_RDMA_WRITE] = { IS_WRITE, IBV_WC_RDMA_WRITE,
				WRITE_OPS(PACKET_WRITE_LAST, PACKET_WRITE_ONLY) },
	[IBV_WR_RDMA_WRITE_WITH_IMM] = { IS_WRITE, IBV_WC_RDMA_WRITE,
					 WRITE_OPS(PACKET_WRITE_LAST_IMM, PACKET_WRITE_ONLY_IMM) },
	[IBV_WR_RDMA_READ] = { IS_READ, IBV_WC_RDMA_READ, { .only = PACKET_READ_REQUEST } },
	[IBV_WR_ATOMIC_CMP_AND_SWP] = { IS_ATOMIC,
					IBV_WC_COMP_SWAP,
					{ .only = PACKET_COMPARE_SWAP } },
	[IBV_WR_ATOMIC_FETCH_AND_ADD] = { IS_ATOMIC,
					  IBV_WC_FETCH_ADD,
					  { .only = PACKET_FETCH_ADD } },
};

static const struct work_kind unknown_kind;

struct buffer work_buffer(const struct qp *qp, const struct work *work, uint32_t access)
{
	return (struct buffer){ qp->pd, work->sge, work->wqe.sge_count, access };
}

static bool is_well_formed(const struct qp *qp, const struct send_wqe *wqe)
{
	if (wqe->flags & IBV_SEND_INLINE)
		return !wqe->sge_count && wqe->inline_length <= qp->attr.cap.max_inline_data;
	return !wqe->inline_length && wqe->sge_count <= qp->attr.cap.max_send_sge;
}

static enum ibv_wc_status measure(struct work *work)
{
	uint64_t length = work->wqe.inline_length;

	if (!work->kind->trait || (work_has_response(work) && (work->wqe.flags & IBV_SEND_INLINE)))
		return IBV_WC_LOC_QP_OP_ERR;
	for (uint32_t i = 0; i < work->wqe.sge_count; i++)
		length += work->sge[i].length;
	if (length > MAX_MESSAGE_SIZE ||
	    (work->kind->trait == IS_ATOMIC && length != sizeof(uint64_t)))
		return IBV_WC_LOC_LEN_ERR;
	work->length = (uint32_t)length;
	return IBV_WC_SUCCESS;
}

int send_queue_fetch(struct qp *qp, struct work **result)
{
	struct requester *requester = &qp->requester;
	uint32_t tail = load_acquire(&qp->header->send_tail);
	const struct send_wqe *slot = send_ring_slot(&requester->ring, requester->fetched);
	struct send_wqe wqe;
	struct work *work;
	size_t extra = 0;
	bool well_formed;

	if (tail == requester->fetched)
		return ENOENT;
	if (tail - requester->finished > requester->ring.depth ||
	    comes_before(tail, requester->fetched))
		return EPROTO;
	if (!oldest_work(qp))
		lanes_prepare_to_send(qp);
	wqe = *slot;
	pin_copy();
	well_formed = is_well_formed(qp, &wqe);
	if (well_formed)
		extra = wqe.inline_length + wqe.sge_count * sizeof(struct ibv_sge);
	work = malloc(sizeof(*work) + extra);
	if (!work)
		return ENOMEM;

	*work = (struct work){ .wqe = wqe, .kind = &unknown_kind };
	memcpy(work->sge, slot + 1, extra);
	if (well_formed && wqe.opcode < ARRAY_SIZE(kinds))
		work->kind = &kinds[wqe.opcode];
	work->error = measure(work);
	work->first_psn = requester->next_psn;
	work->packets = packets_for(work->length, qp_mtu(qp));
	requester->next_psn = work_end_psn(work);
	requester->fetched++;
	list_append(&requester->works, &work->link);
	*result = work;
	return 0;
}

static void forget(struct qp *qp, struct work *work)
{
	struct requester *requester = &qp->requester;

	if (requester->cursor == work) {
		requester->cursor = list_next(&requester->works, work, link);
		requester->cursor_psn = work_end_psn(work);
	}
	requester->reads_in_flight -= work->awaits_response;
	list_remove(&work->link);
	free(work);
}

void send_queue_complete(struct qp *qp, enum ibv_wc_status status)
{
	struct work *work = oldest_work(qp);
	bool wanted = status != IBV_WC_SUCCESS || (work->wqe.flags & IBV_SEND_SIGNALED);
	struct cqe cqe = {
		.wr_id = work->wqe.wr_id,
		.owner = qp->object.handle,
		.retire = work->wqe.sequence,
		.qp_num = qp->number,
		.byte_len = work_has_response(work) ? work->length : 0,
		.queue = CQE_SEND,
		.status = (uint8_t)status,
		.opcode = (uint8_t)work->kind->completion,
	};

	forget(qp, work);
	placement_reset(&qp->requester.response);
	if (wanted)
		cq_push(qp->send_cq, &cqe, false);
	store_release(&qp->header->send_head, ++qp->requester.finished);
}

void send_queue_flush(struct qp *qp)
{
	struct work *work;

	/* One ring's worth, so that a program that keeps posting cannot keep the HCA here. */
	for (uint32_t i = 0; i < qp->requester.ring.depth; i++) {
		if (!oldest_work(qp) && send_queue_fetch(qp, &work))
			return;
		send_queue_complete(qp, IBV_WC_WR_FLUSH_ERR);
	}
}

void send_queue_discard(struct qp *qp)
{
	struct requester *requester = &qp->requester;

	list_for_each(struct work, work, &requester->works, link)
		forget(qp, work);
	placement_reset(&requester->response);
	requester->fetched = requester->finished = load_acquire(&qp->header->send_tail);
	store_release(&qp->header->send_head, requester->finished);
}
