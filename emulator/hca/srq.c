// SPDX-License-Identifier: MIT
#include "emulator/hca/srq.h"

#include "emulator/hca/completion.h"
#include "emulator/hca/event.h"
#include "emulator/hca/qp_state.h"

#define MAX_SRQ_NUMBER 0xffffff

static uint32_t depth_limit(const struct context *context)
{
	return (uint32_t)context->device->spec.attr.max_srq_wr;
}

int srq_create(struct context *context, const struct srq_request *request, struct srq **result)
{
	struct pd *pd = object_find(context, OBJECT_PD, request->pd);
	struct xrcd *xrcd = object_find(context, OBJECT_XRCD, request->xrcd);
	struct cq *cq = object_find(context, OBJECT_CQ, request->cq);
	uint32_t max_sge = request->attr.max_sge ? request->attr.max_sge : 1;
	struct srq *srq;

	if (!pd || (request->xrcd != NO_HANDLE && (!xrcd || !cq)))
		return ENOENT;
	if (!request->attr.max_wr || request->attr.max_wr > depth_limit(context) ||
	    max_sge > (uint32_t)context->device->spec.attr.max_srq_sge)
		return EINVAL;
	srq = object_create(context, OBJECT_SRQ, sizeof(*srq),
			    recv_ring_size(depth_limit(context), max_sge));
	if (!srq)
		return ENOMEM;
	if (!table_insert(&context->hca->srqs, srq, MAX_SRQ_NUMBER, &srq->number)) {
		object_free(&srq->object);
		return ENOMEM;
	}

	srq->number++;
	srq->ring = recv_ring_view(object_shared(&srq->object), depth_limit(context), max_sge);
	srq->capacity = queue_capacity(request->attr.max_wr, depth_limit(context));
	srq->pd = pd;
	pd->object.users++;
	if (xrcd) {
		srq->xrcd = xrcd;
		srq->cq = cq;
		xrcd->object.users++;
		cq->object.users++;
	}
	*result = srq;
	return 0;
}

void srq_describe(const struct srq *srq, struct srq_reply *reply)
{
	*reply = (struct srq_reply){
		.attr = { srq->capacity, srq->ring.max_sge, srq->limit },
		.depth = srq->ring.depth,
		.number = srq->number,
	};
}

int srq_modify(struct srq *srq, const struct modify_srq_request *request)
{
	uint32_t capacity = srq->capacity, limit = srq->limit,
		 most = depth_limit(srq->object.context);

	if (srq->failed)
		return EIO;
	if (request->mask & ~(uint32_t)(IBV_SRQ_MAX_WR | IBV_SRQ_LIMIT))
		return EINVAL;
	if (request->mask & IBV_SRQ_MAX_WR) {
		if (!request->attr.max_wr || request->attr.max_wr > most ||
		    request->attr.max_wr < request->outstanding)
			return EINVAL;
		capacity = queue_capacity(request->attr.max_wr, most);
	}
	if (request->mask & IBV_SRQ_LIMIT)
		limit = request->attr.srq_limit;
	if (limit > capacity)
		return EINVAL;
	srq->capacity = capacity;
	srq->limit = limit;
	store_release(&srq->ring.header->limit, limit);
	return 0;
}

/* An XRC QP uses an SRQ only for as long as a message lasts. */
static void evict_xrc_qps(struct srq *srq)
{
	list_for_each(struct qp, qp, &srq->xrcd->domain->qps, xrc_link) {
		const struct responder *responder = &qp->responder;

		if ((qp->srq == srq && responder->message) ||
		    (responder->reading && responder->xrc_srq == srq->number))
			qp_fail(qp, IBV_EVENT_QP_FATAL);
		if (qp->srq == srq) {
			qp->srq = NULL;
			qp->recv_cq = NULL;
		}
	}
}

void srq_fail(struct srq *srq)
{
	if (srq->failed)
		return;
	srq->failed = true;
	store_release(&srq->ring.header->failed, true);
	event_on_object(&srq->object, IBV_EVENT_SRQ_ERR, srq->number);
	if (srq->xrcd) {
		evict_xrc_qps(srq);
		return;
	}
	table_for_each(struct qp, qp, &srq->object.context->objects[OBJECT_QP]) {
		if (!qp->object.destroyed && qp->srq == srq && qp->attr.qp_state != IBV_QPS_RESET)
			qp_fail(qp, IBV_EVENT_QP_FATAL);
	}
}

void srq_stop(struct object *object)
{
	struct srq *srq = container_of(object, struct srq, object);

	table_remove(&object->context->hca->srqs, srq->number - 1);
	srq->pd->object.users--;
	if (srq->xrcd) {
		evict_xrc_qps(srq);
		completions_land_cq(srq->cq);
		srq->xrcd->object.users--;
		srq->cq->object.users--;
	}
}
