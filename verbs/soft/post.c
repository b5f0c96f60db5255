// SPDX-License-Identifier: MIT
/* Posting to a QP. */
#include "verbs/soft/direct.h"

#define KNOWN_FLAGS (IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED | IBV_SEND_INLINE)

static bool is_atomic(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
}

static int check_inline(const struct soft_qp *qp, const struct ibv_send_wr *wr)
{
	uint64_t length = 0;

	if (wr->opcode == IBV_WR_RDMA_READ || is_atomic(wr->opcode))
		return EINVAL;
	for (int i = 0; i < wr->num_sge; i++)
		length += wr->sg_list[i].length;
	return length > qp->cap.max_inline_data ? ENOMEM : 0;
}

/* @ahead requests of its list come before it. */
static int check_send(const struct soft_qp *qp, const struct ibv_send_wr *wr, uint32_t ahead)
{
	if ((unsigned int)wr->opcode > IBV_WR_ATOMIC_FETCH_AND_ADD)
		return (unsigned int)wr->opcode <= IBV_WR_DRIVER1 ? EOPNOTSUPP : EINVAL;
	if (wr->num_sge < 0 || (wr->send_flags & IBV_SEND_IP_CSUM))
		return EINVAL;
	if ((uint32_t)wr->num_sge > qp->cap.max_send_sge ||
	    qp->sends_posted + ahead - load_acquire(&qp->sends_retired) >= qp->cap.max_send_wr)
		return ENOMEM;
	return wr->send_flags & IBV_SEND_INLINE ? check_inline(qp, wr) : 0;
}

static void write_data(struct send_wqe *wqe, const struct ibv_send_wr *wr)
{
	struct ibv_sge *sge = (void *)(wqe + 1);

	for (int i = 0; i < wr->num_sge; i++) {
		const struct ibv_sge *piece = &wr->sg_list[i];

		if (!(wr->send_flags & IBV_SEND_INLINE)) {
			sge[wqe->sge_count++] = *piece;
		} else if (piece->length) {
			memcpy((char *)sge + wqe->inline_length, (void *)(uintptr_t)piece->addr,
			       piece->length);
			wqe->inline_length += piece->length;
		}
	}
}

static void write_to_ring(struct soft_qp *qp, const struct ibv_send_wr *wr)
{
	struct send_wqe *wqe = send_ring_slot(&qp->send_ring, qp->ring_tail++);

	*wqe = (struct send_wqe){
		.wr_id = wr->wr_id,
		.sequence = qp->sends_posted++,
		.opcode = (uint8_t)wr->opcode,
		.flags = (uint8_t)((wr->send_flags & KNOWN_FLAGS) |
				   (qp->signal_all ? IBV_SEND_SIGNALED : 0)),
		.immediate = wr->imm_data,
	};
	if (is_atomic(wr->opcode)) {
		wqe->remote_address = wr->wr.atomic.remote_addr;
		wqe->rkey = wr->wr.atomic.rkey;
		wqe->compare_add = wr->wr.atomic.compare_add;
		wqe->swap = wr->wr.atomic.swap;
	} else {
		wqe->remote_address = wr->wr.rdma.remote_addr;
		wqe->rkey = wr->wr.rdma.rkey;
	}
	write_data(wqe, wr);
}

static int check_state(const struct soft_qp *qp, enum ibv_qp_state earliest)
{
	if (context_has_failed(qp->context))
		return EIO;
	return load_acquire(&qp->header->state) < earliest ? EINVAL : 0;
}

int soft_post_send(struct ibv_qp *ibv_qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad_wr)
{
	struct soft_qp *qp = to_soft_qp(ibv_qp);
	struct ibv_send_wr *end = wr;
	uint32_t count = 0;
	bool for_hca;
	int error;

	spin_lock(&qp->send_lock);
	error = check_state(qp, IBV_QPS_RTS);
	while (end && !error && !(error = check_send(qp, end, count))) {
		end = end->next;
		count++;
	}
	wr = direct_post(qp, wr, count);
	for_hca = wr != end;
	for (; wr != end; wr = wr->next)
		write_to_ring(qp, wr);
	if (for_hca)
		store_release(&qp->header->send_tail, qp->ring_tail);
	spin_unlock(&qp->send_lock);

	if (for_hca)
		context_ring(qp->context, qp->handle);
	if (error)
		*bad_wr = end;
	return error;
}

int soft_post_recv(struct ibv_qp *ibv_qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	struct soft_qp *qp = to_soft_qp(ibv_qp);
	int error = check_state(qp, IBV_QPS_INIT);

	if (error) {
		*bad_wr = wr;
		return error;
	}
	error = recv_queue_post(&qp->receives, wr, bad_wr);
	/* Either this sees ERR, or the flush that follows ERR sees the receives. */
	full_fence();
	if (load_relaxed(&qp->header->state) == IBV_QPS_ERR)
		context_ring(qp->context, qp->handle);
	return error;
}
