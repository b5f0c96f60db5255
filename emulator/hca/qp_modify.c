// SPDX-License-Identifier: MIT
#include "emulator/hca/qp_modify.h"

#include "emulator/hca/lane.h"
#include "emulator/hca/qp_state.h"

#define STATES (IBV_QPS_ERR + 1)
#define MAX_TIMER_CODE 31
#define MAX_RETRIES 7
#define MAX_SL 15
#define QP_ACCESS                                                                    \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ | \
	 IBV_ACCESS_REMOTE_ATOMIC | IBV_ACCESS_MW_BIND | IBV_ACCESS_OPTIONAL_RANGE)

#define LIVE_OPTIONS                                                                       \
	(IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_MIN_RNR_TIMER | IBV_QP_ALT_PATH | \
	 IBV_QP_PATH_MIG_STATE)

struct transition {
	bool legal;
	uint32_t required;
	uint32_t optional;
};

static const struct transition transitions[STATES][STATES] = {
	[IBV_QPS_RESET][IBV_QPS_INIT] = { true,
					  IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS,
					  0 },
	[IBV_QPS_INIT][IBV_QPS_INIT] = { true, 0,
					 IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS },
	[IBV_QPS_INIT][IBV_QPS_RTR] = { true,
					IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
						IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
						IBV_QP_MIN_RNR_TIMER,
					IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX },
	[IBV_QPS_RTR][IBV_QPS_RTS] = { true,
				       IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
					       IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC,
				       LIVE_OPTIONS },
	[IBV_QPS_RTS][IBV_QPS_RTS] = { true, 0, LIVE_OPTIONS },
};

static bool is_legal(enum ibv_qp_state from, uint32_t to, uint32_t mask)
{
	struct transition transition;

	if (to >= STATES)
		return false;
	transition = transitions[from][to];
	if (to == IBV_QPS_RESET || (to == IBV_QPS_ERR && from != IBV_QPS_RESET))
		transition.legal = true;
	return transition.legal && (mask & transition.required) == transition.required &&
	       !(mask & ~(transition.required | transition.optional | IBV_QP_STATE));
}

static void merge(struct ibv_qp_attr *into, const struct ibv_qp_attr *from, uint32_t mask)
{
#define FIELD(bit, name)                                                                         \
	{                                                                                        \
		bit, offsetof(struct ibv_qp_attr, name), sizeof(((struct ibv_qp_attr *)0)->name) \
	}
	static const struct {
		uint32_t bit;
		size_t offset;
		size_t size;
	} fields[] = {
		FIELD(IBV_QP_STATE, qp_state),
		FIELD(IBV_QP_ACCESS_FLAGS, qp_access_flags),
		FIELD(IBV_QP_PKEY_INDEX, pkey_index),
		FIELD(IBV_QP_PORT, port_num),
		FIELD(IBV_QP_AV, ah_attr),
		FIELD(IBV_QP_PATH_MTU, path_mtu),
		FIELD(IBV_QP_TIMEOUT, timeout),
		FIELD(IBV_QP_RETRY_CNT, retry_cnt),
		FIELD(IBV_QP_RNR_RETRY, rnr_retry),
		FIELD(IBV_QP_RQ_PSN, rq_psn),
		FIELD(IBV_QP_SQ_PSN, sq_psn),
		FIELD(IBV_QP_MAX_QP_RD_ATOMIC, max_rd_atomic),
		FIELD(IBV_QP_MAX_DEST_RD_ATOMIC, max_dest_rd_atomic),
		FIELD(IBV_QP_MIN_RNR_TIMER, min_rnr_timer),
		FIELD(IBV_QP_DEST_QPN, dest_qp_num),
	};
#undef FIELD

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		if (mask & fields[i].bit)
			memcpy((char *)into + fields[i].offset,
			       (const char *)from + fields[i].offset, fields[i].size);
	}
}

static bool is_valid_address(const struct port *port, const struct ibv_ah_attr *address)
{
	if (address->port_num != port->number || address->sl > MAX_SL)
		return false;
	return !address->is_global || (address->grh.sgid_index < MAX_GIDS &&
				       !gid_is_zero(&port->wire.gids[address->grh.sgid_index]));
}

/* @attr is what the QP would have afterwards. */
static bool are_valid(struct device *device, const struct ibv_qp_attr *attr, uint32_t mask)
{
	const struct ibv_device_attr *limits = &device->spec.attr;
	const struct port *port = port_find(device, attr->port_num);

	if (attr->qp_state == IBV_QPS_RESET || attr->qp_state == IBV_QPS_ERR)
		return true;
	if (!port || ((mask & IBV_QP_AV) && !is_valid_address(port, &attr->ah_attr)))
		return false;
	if ((mask & IBV_QP_PATH_MTU) &&
	    (attr->path_mtu < IBV_MTU_256 || attr->path_mtu > IBV_MTU_4096))
		return false;
	return attr->pkey_index < limits->max_pkeys && !(attr->qp_access_flags & ~QP_ACCESS) &&
	       attr->dest_qp_num <= PSN_MASK && attr->timeout <= MAX_TIMER_CODE &&
	       attr->min_rnr_timer <= MAX_TIMER_CODE && attr->retry_cnt <= MAX_RETRIES &&
	       attr->rnr_retry <= MAX_RETRIES &&
	       attr->max_rd_atomic <= limits->max_qp_init_rd_atom &&
	       attr->max_dest_rd_atomic <= limits->max_qp_rd_atom;
}

static void start_sending(struct requester *requester, const struct ibv_qp_attr *attr)
{
	requester_set_psn(requester, attr->sq_psn & PSN_MASK);
	requester->retries_left = attr->retry_cnt;
	requester->rnr_retries_left = attr->rnr_retry;
}

static void apply(struct qp *qp, const struct ibv_qp_attr *attr, uint32_t mask)
{
	lanes_close_qp(qp);
	qp->attr = *attr;
	if (mask & IBV_QP_RQ_PSN)
		qp->responder.expected_psn = attr->rq_psn & PSN_MASK;
	if (mask & IBV_QP_SQ_PSN)
		start_sending(&qp->requester, attr);

	if (attr->qp_state == IBV_QPS_ERR) {
		qp_enter_error(qp);
		return;
	}
	qp_set_state(qp, attr->qp_state);
	if (attr->qp_state == IBV_QPS_RESET) {
		qp_discard_work(qp);
		qp->attr = (struct ibv_qp_attr){ .cap = attr->cap };
		qp->responder.expected_psn = 0;
		start_sending(&qp->requester, &qp->attr);
	}
}

int qp_modify(struct qp *qp, const struct ibv_qp_attr *attr, uint32_t mask)
{
	struct ibv_qp_attr next = qp->attr;

	merge(&next, attr, mask);
	if (!is_legal(qp->attr.qp_state, next.qp_state, mask) ||
	    ((mask & IBV_QP_CUR_STATE) && attr->cur_qp_state != qp->attr.qp_state) ||
	    !are_valid(qp->object.context->device, &next, mask))
		return EINVAL;
	if (mask & (IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE))
		return EOPNOTSUPP;
	apply(qp, &next, mask);
	return 0;
}

void qp_query(struct qp *qp, struct ibv_qp_attr *attr)
{
	lanes_count_qp(qp);
	*attr = qp->attr;
	attr->cur_qp_state = attr->qp_state;
	attr->sq_psn = qp->requester.unsent_psn;
	attr->rq_psn = qp->responder.expected_psn;
}
