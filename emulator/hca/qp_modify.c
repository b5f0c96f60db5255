// SPDX-License-Identifier: MIT
#include "emulator/hca/qp_modify.h"

#include "emulator/hca/address.h"
#include "emulator/hca/lane.h"
#include "emulator/hca/migration.h"
#include "emulator/hca/qp_state.h"
#include "emulator/hca/qp_transitions.h"
#include "emulator/hca/srq.h"

#define MAX_TIMER_CODE 31
#define MAX_RETRIES 7

/* Programs pass a region's flags here, and cards ignore those that mean nothing to a QP. */
#define QP_ACCESS (((IBV_ACCESS_HUGETLB << 1) - 1) | IBV_ACCESS_OPTIONAL_RANGE)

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
		FIELD(IBV_QP_QKEY, qkey),
		FIELD(IBV_QP_EN_SQD_ASYNC_NOTIFY, en_sqd_async_notify),
		FIELD(IBV_QP_ALT_PATH, alt_ah_attr),
		FIELD(IBV_QP_ALT_PATH, alt_port_num),
		FIELD(IBV_QP_ALT_PATH, alt_pkey_index),
		FIELD(IBV_QP_ALT_PATH, alt_timeout),
		FIELD(IBV_QP_PATH_MIG_STATE, path_mig_state),
	};
#undef FIELD

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		if (mask & fields[i].bit)
			memcpy((char *)into + fields[i].offset,
			       (const char *)from + fields[i].offset, fields[i].size);
	}
}

static bool is_valid_path(struct device *device, const struct ibv_ah_attr *address,
			  uint8_t port_num)
{
	return address->port_num == port_num && address_is_valid(device, address);
}

static bool is_valid_migration(struct device *device, const struct ibv_qp_attr *attr, uint32_t mask)
{
	if ((mask & IBV_QP_ALT_PATH) &&
	    (device->spec.roce || !is_valid_path(device, &attr->alt_ah_attr, attr->alt_port_num) ||
	     attr->alt_pkey_index >= device->spec.attr.max_pkeys ||
	     attr->alt_timeout > MAX_TIMER_CODE))
		return false;
	return attr->path_mig_state == IBV_MIG_MIGRATED ||
	       ((unsigned int)attr->path_mig_state <= IBV_MIG_ARMED && attr->alt_port_num);
}

/* @attr is what the QP would have afterwards. */
static bool are_valid(struct device *device, const struct ibv_qp_attr *attr, uint32_t mask)
{
	const struct ibv_device_attr *limits = &device->spec.attr;

	if (attr->qp_state == IBV_QPS_RESET || attr->qp_state == IBV_QPS_ERR)
		return true;
	if (!port_find(device, attr->port_num) || !is_valid_migration(device, attr, mask) ||
	    ((mask & IBV_QP_AV) && !is_valid_path(device, &attr->ah_attr, attr->port_num)))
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

static void reset(struct qp *qp)
{
	qp_set_state(qp, IBV_QPS_RESET);
	qp_discard_work(qp);
	qp_device(qp)->responder_resources -= qp->attr.max_dest_rd_atomic;
	qp->attr = (struct ibv_qp_attr){ .cap = qp->attr.cap };
	qp->responder.expected_psn = 0;
	requester_set_psn(&qp->requester, 0);
}

static void apply(struct qp *qp, const struct ibv_qp_attr *attr, uint32_t mask)
{
	enum ibv_qp_state from = qp->attr.qp_state;
	bool migrates = qp->attr.path_mig_state == IBV_MIG_ARMED &&
			attr->path_mig_state == IBV_MIG_MIGRATED;

	lanes_close_qp(qp);
	qp_device(qp)->responder_resources +=
		attr->max_dest_rd_atomic - qp->attr.max_dest_rd_atomic;
	qp->attr = *attr;
	qp->migration_refused = false;
	if (mask & IBV_QP_RQ_PSN)
		qp->responder.expected_psn = attr->rq_psn & PSN_MASK;
	if (mask & IBV_QP_SQ_PSN)
		requester_set_psn(&qp->requester, attr->sq_psn & PSN_MASK);
	if (mask & IBV_QP_RETRY_CNT)
		qp->requester.retries_left = attr->retry_cnt;
	if (mask & IBV_QP_RNR_RETRY)
		qp->requester.rnr_retries_left = attr->rnr_retry;
	if (migrates)
		migration_switch(qp);
	/* Requests that were flushed had been given PSNs. */
	if (from == IBV_QPS_SQE)
		requester_set_psn(&qp->requester, qp->requester.unsent_psn);
	if (from == IBV_QPS_RTS && attr->qp_state == IBV_QPS_SQD) {
		qp->attr.sq_draining = true;
		qp->attr.en_sqd_async_notify =
			(mask & IBV_QP_EN_SQD_ASYNC_NOTIFY) && attr->en_sqd_async_notify;
	}
	qp_set_state(qp, attr->qp_state);
	if (attr->qp_state >= IBV_QPS_RTS)
		qp_schedule(qp);
}

/* An XRC receive QP only borrows its queues, a message at a time. */
static bool has_failed_queue(const struct qp *qp)
{
	return !qp->xrc_domain && (qp->send_cq->failed || (qp->recv_cq && qp->recv_cq->failed) ||
				   (qp->srq && qp->srq->failed));
}

int qp_modify(struct qp *qp, const struct ibv_qp_attr *attr, uint32_t mask)
{
	struct device *device = qp_device(qp);
	struct ibv_qp_attr next = qp->attr;

	mask = without_ignored_attributes(qp->type, mask);
	merge(&next, attr, mask);
	if (!transition_is_legal(qp->type, qp->attr.qp_state, next.qp_state, mask) ||
	    ((mask & IBV_QP_CUR_STATE) && attr->cur_qp_state != qp->attr.qp_state) ||
	    !are_valid(device, &next, mask))
		return EINVAL;
	if (next.qkey & CONTROLLED_QKEY)
		return EPERM;
	if (device->responder_resources + next.max_dest_rd_atomic - qp->attr.max_dest_rd_atomic >
	    (uint32_t)device->spec.attr.max_res_rd_atom)
		return ENOMEM;

	if (next.qp_state == IBV_QPS_RESET)
		reset(qp);
	else if (next.qp_state == IBV_QPS_ERR)
		qp_enter_error(qp);
	else if (has_failed_queue(qp))
		return EIO;
	else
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
