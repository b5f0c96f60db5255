// SPDX-License-Identifier: MIT
#include "tests/memory/support/custom_qp.h"

#include <string.h>

#include "tests/verbs/support/test_case.h"

struct ibv_qp_init_attr_ex extended_blueprint(const struct endpoint *endpoint,
					      enum ibv_qp_type type, uint64_t send_ops)
{
	return (struct ibv_qp_init_attr_ex){
		.send_cq = endpoint->send_cq,
		.recv_cq = endpoint->recv_cq,
		.cap = endpoint->cap,
		.qp_type = type,
		.comp_mask = IBV_QP_INIT_ATTR_PD | (send_ops ? IBV_QP_INIT_ATTR_SEND_OPS_FLAGS : 0),
		.pd = endpoint->pd,
		.send_ops_flags = send_ops,
	};
}

static void drop_qp(void *object)
{
	struct endpoint *endpoint = object;

	if (endpoint->qp)
		endpoint_destroy_qp(endpoint);
}

void replace_qp(struct endpoint *endpoint, struct ibv_qp_init_attr_ex blueprint)
{
	drop_qp(endpoint);
	endpoint->qp = ibv_create_qp_ex(endpoint->context, &blueprint);
	if (!endpoint->qp)
		fail_test("cannot create an extended QP: %s", strerror(errno));
	defer(drop_qp, endpoint);
	endpoint->cap = blueprint.cap;
}

static void replace_cq(struct endpoint *endpoint, struct ibv_cq **cq,
		       struct ibv_cq_init_attr_ex attr)
{
	assert_int_equal(ibv_destroy_cq(*cq), 0);
	attr.cqe = 2 * endpoint->cap.max_send_wr;
	attr.cq_context = endpoint;
	attr.channel = endpoint->channel;
	*cq = ibv_cq_ex_to_cq(ibv_create_cq_ex(endpoint->context, &attr));
	require(*cq);
}

void use_extended_cqs(struct endpoint *endpoint, struct ibv_cq_init_attr_ex attr)
{
	drop_qp(endpoint);
	replace_cq(endpoint, &endpoint->send_cq, attr);
	replace_cq(endpoint, &endpoint->recv_cq, attr);
}

static void destroy_cq(void *cq)
{
	assert_int_equal(ibv_destroy_cq(cq), 0);
}

struct ibv_cq *keep_cq(struct ibv_cq *cq)
{
	require(cq);
	defer(destroy_cq, cq);
	return cq;
}

static void destroy_srq(void *srq)
{
	assert_int_equal(ibv_destroy_srq(srq), 0);
}

struct ibv_srq *srq_create(struct ibv_pd *pd, uint32_t depth)
{
	struct ibv_srq *srq = ibv_create_srq(
		pd, &(struct ibv_srq_init_attr){ .attr = { .max_wr = depth, .max_sge = 1 } });

	require(srq);
	defer(destroy_srq, srq);
	return srq;
}

int transport_mask(enum ibv_qp_type type, enum ibv_qp_state state)
{
	static const int common[] = {
		[IBV_QPS_INIT] = IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT,
		[IBV_QPS_RTR] = IBV_QP_STATE,
		[IBV_QPS_RTS] = IBV_QP_STATE | IBV_QP_SQ_PSN,
	};
	static const int connected[IBV_QPS_RTS + 1] = {
		[IBV_QPS_INIT] = IBV_QP_ACCESS_FLAGS,
		[IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN,
	};
	static const int reliable[] = {
		[IBV_QPS_RTR] = IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
		[IBV_QPS_RTS] = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				IBV_QP_MAX_QP_RD_ATOMIC,
	};

	if (type == IBV_QPT_UD)
		return common[state] | (state == IBV_QPS_INIT ? IBV_QP_QKEY : 0);
	return common[state] | connected[state] | (type == IBV_QPT_RC ? reliable[state] : 0);
}

static void activate_requester(struct pair pair)
{
	struct endpoint_address remote = endpoint_address(pair.responder);

	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
		struct transition step = transition_to(pair.requester, state, &remote);

		step.attr.qkey = DATAGRAM_QKEY;
		step.mask = transport_mask(pair.requester->qp->qp_type, state);
		assert_int_equal(try_transition(pair.requester, step), 0);
	}
}

void pair_activate(struct pair pair)
{
	activate_requester(pair_reversed(pair));
	activate_requester(pair);
}

struct ibv_ah_attr pair_path(struct pair pair)
{
	struct endpoint_address remote = endpoint_address(pair.responder);

	return transition_to(pair.requester, IBV_QPS_RTR, &remote).attr.ah_attr;
}

static void destroy_ah(void *ah)
{
	assert_int_equal(ibv_destroy_ah(ah), 0);
}

struct ibv_ah *pair_address_handle(struct pair pair)
{
	struct ibv_ah_attr path = pair_path(pair);
	struct ibv_ah *ah = ibv_create_ah(pair.requester->pd, &path);

	require(ah);
	defer(destroy_ah, ah);
	return ah;
}
