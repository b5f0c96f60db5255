// SPDX-License-Identifier: MIT
#include "emulator/hca/qp_create.h"

#include "emulator/hca/completer.h"
#include "emulator/hca/lane.h"
#include "emulator/hca/qp_state.h"

static uint32_t queue_capacity(uint32_t wanted, uint32_t limit)
{
	uint32_t capacity = wanted ? (uint32_t)round_up_pow2(wanted) : 0;

	return capacity < limit ? capacity : limit;
}

static bool fit_capacities(const struct device_spec *spec, struct ibv_qp_cap *cap)
{
	uint32_t max_wr = (uint32_t)spec->attr.max_qp_wr, max_sge = (uint32_t)spec->attr.max_sge;

	if (cap->max_send_wr > max_wr || cap->max_recv_wr > max_wr || cap->max_send_sge > max_sge ||
	    cap->max_recv_sge > max_sge || cap->max_inline_data > spec->max_inline_data)
		return false;
	cap->max_send_wr = queue_capacity(cap->max_send_wr, max_wr);
	cap->max_recv_wr = queue_capacity(cap->max_recv_wr, max_wr);
	return true;
}

/* One block holds the header and both rings. An idle QP touches only its first page. */
static uint64_t send_ring_start(const struct ibv_qp_cap *cap)
{
	return sizeof(struct qp_header) + recv_ring_size(cap->max_recv_wr, cap->max_recv_sge);
}

int qp_create(struct context *context, const struct qp_request *request, struct qp **result)
{
	struct pd *pd = object_find(context, OBJECT_PD, request->pd);
	struct cq *send_cq = object_find(context, OBJECT_CQ, request->send_cq);
	struct cq *recv_cq = object_find(context, OBJECT_CQ, request->recv_cq);
	struct ibv_qp_cap cap = request->cap;
	struct qp *qp;

	if (request->type != IBV_QPT_RC)
		return EOPNOTSUPP;
	if (!pd || !send_cq || !recv_cq)
		return ENOENT;
	if (send_cq->failed || recv_cq->failed || !fit_capacities(&context->device->spec, &cap))
		return EINVAL;
	qp = object_create(context, OBJECT_QP, sizeof(*qp),
			   send_ring_start(&cap) + send_ring_size(&cap));
	if (!qp)
		return ENOMEM;
	if (!table_insert(&context->hca->qps, qp, MAX_QPN - FIRST_QPN, &qp->number)) {
		object_free(&qp->object);
		return ENOMEM;
	}

	qp->number += FIRST_QPN;
	qp->hca = context->hca;
	qp->type = request->type;
	qp->transport = TRANSPORT_RC;
	qp->attr.cap = cap;
	qp->pd = pd;
	qp->send_cq = send_cq;
	qp->recv_cq = recv_cq;
	pd->object.users++;
	send_cq->object.users++;
	recv_cq->object.users++;

	qp->header = object_shared(&qp->object);
	qp->receives = recv_ring_view(qp->header + 1, cap.max_recv_wr, cap.max_recv_sge);
	qp->requester.ring = send_ring_view((char *)qp->header + send_ring_start(&cap), &cap);
	qp->requester.timer.expire = completer_timer_expired;
	list_init(&qp->run_link);
	list_init(&qp->lanes_in);
	list_init(&qp->lanes_out);
	list_init(&qp->requester.works);
	list_init(&qp->responder.backlog);
	*result = qp;
	return 0;
}

void qp_describe(const struct qp *qp, struct qp_reply *reply)
{
	uint64_t start = qp->object.block->offset;

	*reply = (struct qp_reply){
		.recv_ring = start + sizeof(struct qp_header),
		.send_ring = start + send_ring_start(&qp->attr.cap),
		.qp_num = qp->number,
		.cap = qp->attr.cap,
	};
}

void qp_stop(struct object *object)
{
	struct qp *qp = container_of(object, struct qp, object);

	qp_discard_work(qp);
	table_remove(&qp->hca->qps, qp->number - FIRST_QPN);
	qp->pd->object.users--;
	qp->send_cq->object.users--;
	qp->recv_cq->object.users--;
}

void qp_cleanup(struct object *object)
{
	lanes_free(container_of(object, struct qp, object));
}
