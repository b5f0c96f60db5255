// SPDX-License-Identifier: MIT
#include "verbs/soft/qp.h"

#include "verbs/soft/async.h"
#include "verbs/soft/cq.h"
#include "verbs/soft/pd.h"
#include "verbs/soft/route.h"

static int check_init_attr(const struct ibv_pd *pd, const struct ibv_qp_init_attr *init)
{
	if (init->qp_type != IBV_QPT_RC || init->srq)
		return EOPNOTSUPP;
	if (!init->send_cq || init->send_cq->context != pd->context || !init->recv_cq ||
	    init->recv_cq->context != pd->context)
		return EINVAL;
	return 0;
}

static void adopt_queues(struct soft_qp *qp, const struct reply *reply)
{
	const struct ibv_qp_cap *cap = &reply->qp.cap;
	char *arena = qp->context->arena;

	qp->qp.handle = qp->handle = reply->handle;
	qp->qp.qp_num = qp->number = reply->qp.qp_num;
	qp->cap = *cap;
	qp->header = (void *)(arena + reply->offset);
	qp->send_ring = send_ring_view(arena + reply->qp.send_ring, cap);
	qp->receives.ring =
		recv_ring_view(arena + reply->qp.recv_ring, cap->max_recv_wr, cap->max_recv_sge);
	qp->receives.capacity = cap->max_recv_wr;
}

struct ibv_qp *soft_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *init)
{
	struct soft_context *context = to_soft_context(pd->context);
	struct request request = { .op = OP_CREATE_QP };
	struct reply reply;
	struct soft_qp *qp;
	int error = check_init_attr(pd, init);

	if (error)
		return fail_with(error);
	qp = malloc(sizeof(*qp));
	if (!qp)
		return NULL;
	*qp = (struct soft_qp){
		.qp = { .context = pd->context,
			.qp_context = init->qp_context,
			.pd = pd,
			.send_cq = init->send_cq,
			.recv_cq = init->recv_cq,
			.qp_type = init->qp_type,
			.mutex = PTHREAD_MUTEX_INITIALIZER,
			.cond = PTHREAD_COND_INITIALIZER },
		.context = context,
		.domain = to_soft_pd(pd)->domain,
		.signal_all = init->sq_sig_all,
		.send_cq_settled = cq_settled(to_soft_cq(init->send_cq)->bell.cq),
	};
	list_init(&qp->lanes);
	request.qp = (struct qp_request){
		.pd = pd->handle,
		.send_cq = init->send_cq->handle,
		.recv_cq = init->recv_cq->handle,
		.type = init->qp_type,
		.cap = init->cap,
	};
	error = context_create(context, &request, &reply, OBJECT_QP, &context->qps, qp);
	if (error) {
		free(qp);
		return fail_with(error);
	}
	adopt_queues(qp, &reply);
	to_soft_cq(init->send_cq)->queues++;
	to_soft_cq(init->recv_cq)->queues++;
	init->cap = qp->cap;
	return &qp->qp;
}

static void purge_completions(struct soft_qp *qp)
{
	cq_purge(to_soft_cq(qp->qp.send_cq), qp->number);
	if (qp->qp.recv_cq != qp->qp.send_cq)
		cq_purge(to_soft_cq(qp->qp.recv_cq), qp->number);
}

static int modify_in_hca(struct soft_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	struct request request = {
		.op = OP_MODIFY_QP,
		.handle = qp->qp.handle,
		.modify_qp = { *attr, (uint32_t)mask },
	};
	struct reply reply;

	return context_call(qp->context, &request, &reply, NULL);
}

/* No post may slip in between the HCA's emptying of the queues and ours. */
static int reset(struct soft_qp *qp, const struct ibv_qp_attr *attr, int mask)
{
	int error;

	spin_lock(&qp->send_lock);
	spin_lock(&qp->receives.lock);
	error = modify_in_hca(qp, attr, mask);
	if (!error) {
		purge_completions(qp);
		route_drop(qp);
		qp->asking = qp->draining = (struct backoff){ 0 };
		store_relaxed(&qp->sends_retired, qp->sends_posted);
		store_relaxed(&qp->receives.retired, qp->receives.posted);
	}
	spin_unlock(&qp->receives.lock);
	spin_unlock(&qp->send_lock);
	return error;
}

static void publish_state(struct ibv_qp *qp, enum ibv_qp_state state)
{
	pthread_mutex_lock(&qp->mutex);
	qp->state = state;
	pthread_mutex_unlock(&qp->mutex);
}

int soft_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask)
{
	bool moves = mask & IBV_QP_STATE;
	int error = moves && attr->qp_state == IBV_QPS_RESET ?
			    reset(to_soft_qp(qp), attr, mask) :
			    modify_in_hca(to_soft_qp(qp), attr, mask);

	if (error || !moves)
		return error;
	if (attr->qp_state == IBV_QPS_ERR)
		cq_deliver_pending(to_soft_cq(qp->recv_cq));
	publish_state(qp, attr->qp_state);
	return 0;
}

int soft_query_qp(struct ibv_qp *ibv_qp, struct ibv_qp_attr *attr, int mask,
		  struct ibv_qp_init_attr *init)
{
	struct request request = { .op = OP_QUERY_QP, .handle = ibv_qp->handle };
	const struct soft_qp *qp = to_soft_qp(ibv_qp);
	struct reply reply;
	int error = context_call(qp->context, &request, &reply, NULL);

	if (error)
		return error;
	*attr = reply.qp_attr;
	*init = (struct ibv_qp_init_attr){
		.qp_context = ibv_qp->qp_context,
		.send_cq = ibv_qp->send_cq,
		.recv_cq = ibv_qp->recv_cq,
		.cap = qp->cap,
		.qp_type = ibv_qp->qp_type,
		.sq_sig_all = qp->signal_all,
	};
	if (mask & IBV_QP_STATE)
		publish_state(ibv_qp, attr->qp_state);
	return 0;
}

static void forget_lanes(struct soft_qp *qp)
{
	struct soft_cq *cq = to_soft_cq(qp->qp.recv_cq);

	spin_lock(&cq->lock);
	lanes_forget_qp(&cq->lanes, qp);
	spin_unlock(&cq->lock);
}

int soft_destroy_qp(struct ibv_qp *ibv_qp)
{
	struct soft_qp *qp = to_soft_qp(ibv_qp);
	int error = context_destroy(qp->context, OBJECT_QP, ibv_qp->handle);

	if (error)
		return error;
	purge_completions(qp);
	await_acknowledgements(
		&ibv_qp->mutex, &ibv_qp->cond, &ibv_qp->events_completed,
		async_withdraw(qp->context, SUBJECT_QP, qp->handle, qp->events, QP_EVENT_SLOTS));
	context_forget(qp->context, &qp->context->qps, qp->handle);
	forget_lanes(qp);
	route_drop(qp);
	context_release(qp->context, OBJECT_QP, qp->handle);
	to_soft_cq(ibv_qp->send_cq)->queues--;
	to_soft_cq(ibv_qp->recv_cq)->queues--;
	free(qp);
	return 0;
}
