// SPDX-License-Identifier: MIT
#include "verbs/check/objects.h"

#include "verbs/check/capacity.h"
#include "verbs/check/peers.h"
#include "verbs/check/regions.h"
#include "verbs/check/sends.h"

static void set_up_cq(struct shadow *shadow, const struct ibv_cq *cq)
{
	struct shadow *channel = live_shadow_of(cq->channel);

	shadow->number = cq->handle;
	pthread_mutex_init(&shadow->cq.poll_lock, NULL);
	list_init(&shadow->cq.feeds);
	list_init(&shadow->cq.channel_link);
	if (channel)
		list_append(&channel->channel_cqs, &shadow->cq.channel_link);
}

static void set_up_srq(struct shadow *shadow, const struct ibv_srq *srq)
{
	shadow->number = srq->handle;
	shadow->srq.xrc_cq = live_shadow_of(device_srq_cq(srq));
	shadow->srq.has_unseen_cq = device_srq_cq(srq) && !shadow->srq.xrc_cq;
	capacity_add(shadow);
}

static void set_up_qp(struct shadow *shadow, const struct ibv_qp *qp)
{
	shadow->number = qp->qp_num;
	shadow->qp = (struct qp_shadow){
		.send_cq = live_shadow_of(qp->send_cq),
		.recv_cq = live_shadow_of(qp->recv_cq),
		.srq = live_shadow_of(qp->srq),
		.send_queue = device_send_queue(qp),
	};
	list_init(&shadow->qp.old_sends);
	list_init(&shadow->qp.new_sends);
	list_init(&shadow->qp.news_link);
	if (shadow->qp.srq && !shadow->qp.recv_cq) {
		shadow->qp.srq->srq.has_unseen_cq = true;
		requests_free(&shadow->qp.srq->receives);
	}
	/* An XRC receive QP has no queues, and may have many handles. */
	if (qp->send_cq)
		shadow_index(shadow);
	capacity_add(shadow);
}

void object_made(void *object, enum shadow_kind kind, struct shadow *context)
{
	struct shadow *shadow = shadow_add(object, kind, context);

	switch (shadow ? kind : SHADOW_NONE) {
	case SHADOW_CONTEXT:
		shadow->as_context.device = device_in_fabric(object);
		shadow->as_context.keeps_remains = device_keeps_remains(object);
		list_init(&shadow->as_context.objects);
		break;
	case SHADOW_MR:
		list_init(&shadow->region.pieces);
		region_describe(shadow);
		break;
	case SHADOW_CHANNEL:
		list_init(&shadow->channel_cqs);
		break;
	case SHADOW_CQ:
		set_up_cq(shadow, object);
		break;
	case SHADOW_SRQ:
		set_up_srq(shadow, object);
		break;
	case SHADOW_QP:
		set_up_qp(shadow, object);
		break;
	default:
		break;
	}
}

void qp_modified(struct shadow *shadow)
{
	const struct ibv_qp *qp = shadow->object;

	if (qp->state == IBV_QPS_RESET) {
		sends_forget(shadow, true);
		requests_free(&shadow->receives);
	} else if (qp->state == IBV_QPS_RTR || qp->state == IBV_QPS_RTS) {
		peers_compare(shadow);
	}
}

static void end(struct shadow *shadow)
{
	if (shadow->kind == SHADOW_MR)
		region_drop_requests(shadow);
	if (shadow->kind == SHADOW_CQ)
		list_remove(&shadow->cq.channel_link);
	if (shadow->kind == SHADOW_QP)
		sends_forget(shadow, true);
	if (shadow->kind == SHADOW_QP || shadow->kind == SHADOW_SRQ)
		capacity_remove(shadow);
	requests_free(&shadow->receives);
	shadow_bury(shadow);
}

void object_destroyed(struct shadow *shadow)
{
	/* A kind depends only on those before it. */
	for (enum shadow_kind kind = SHADOW_KINDS - 1;
	     shadow->kind == SHADOW_CONTEXT && kind > SHADOW_CONTEXT; kind--) {
		list_for_each(struct shadow, left, &shadow->as_context.objects, link) {
			if (left->kind == kind)
				end(left);
		}
	}
	end(shadow);
}
