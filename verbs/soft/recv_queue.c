// SPDX-License-Identifier: MIT
#include "verbs/soft/recv_queue.h"

static int post_one(struct recv_queue *queue, const struct ibv_recv_wr *wr)
{
	struct recv_wqe *wqe;

	if (wr->num_sge < 0)
		return EINVAL;
	if ((uint32_t)wr->num_sge > queue->ring.max_sge ||
	    queue->posted - load_acquire(&queue->retired) >= queue->capacity)
		return ENOMEM;
	wqe = recv_ring_wqe(&queue->ring, recv_ring_slot_at(&queue->ring, queue->posted++));
	wqe->wr_id = wr->wr_id;
	wqe->sge_count = (uint32_t)wr->num_sge;
	for (int i = 0; i < wr->num_sge; i++)
		wqe->sge[i] = wr->sg_list[i];
	return 0;
}

int recv_queue_post(struct recv_queue *queue, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad_wr)
{
	int error = 0;

	spin_lock(&queue->lock);
	for (; wr; wr = wr->next) {
		error = post_one(queue, wr);
		if (error) {
			*bad_wr = wr;
			break;
		}
	}
	store_release(&queue->ring.header->tail, queue->posted);
	spin_unlock(&queue->lock);
	return error;
}
