// SPDX-License-Identifier: MIT
#include "verbs/real/facts.h"

#include <poll.h>

#include "verbs/real/record.h"
#include "verbs/real/stock_call.h"

/* With IBV_QP_STATE in the mask, the stock library would write to the program's qp->state. */
static bool query(const struct ibv_qp *qp, struct ibv_qp_attr *attr, struct ibv_qp_init_attr *init)
{
	const int saved = errno;
	const int error = STOCK_VERB(ibv_query_qp, (struct ibv_qp *)qp, attr,
				     IBV_QP_CUR_STATE | IBV_QP_CAP, init);

	errno = saved;
	return !error;
}

struct ibv_qp_init_attr real_qp_blueprint(const struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init = { 0 };
	struct ibv_qp_attr attr;

	return query(qp, &attr, &init) ? init : (struct ibv_qp_init_attr){ 0 };
}

bool real_qp_has_failed(const struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	return !query(qp, &attr, &init) || attr.qp_state == IBV_QPS_ERR;
}

struct ibv_cq *real_srq_cq(const struct ibv_srq *srq)
{
	const struct record *record = record_find(srq);

	return record ? record->xrc_cq : NULL;
}

bool real_region_iova(const struct ibv_mr *mr, uint64_t *iova)
{
	const struct record *record = record_find(mr);

	*iova = record ? record->iova : 0;
	return record && record->pins_memory;
}

bool real_may_get_cq_event(const struct ibv_comp_channel *channel)
{
	const struct record *record = record_find(channel);
	struct pollfd readable = { .fd = channel->fd, .events = POLLIN };

	return (record && record->armings != record->cq_events_read) || poll(&readable, 1, 0);
}
