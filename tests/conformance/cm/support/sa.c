// SPDX-License-Identifier: MIT
#include "tests/conformance/cm/support/sa.h"

#include <stdio.h>
#include <string.h>

#include "tests/support/verbs/control.h"
#include "tests/support/verbs/test_case.h"
#include "tests/support/verbs/work.h"

#define GSI_QPN 1
#define SLOTS 16
#define SLOT_SIZE (sizeof(struct ibv_grh) + sizeof(struct umad_sa_packet))

static void post_slot(const struct endpoint *endpoint, uint64_t slot)
{
	struct ibv_sge sge = buffer_sge(endpoint->buffer, slot * SLOT_SIZE, SLOT_SIZE);

	assert_int_equal(try_post_receive(endpoint, slot, &sge, 1), 0);
}

static void make_datagram_qp(struct endpoint *endpoint)
{
	struct ibv_qp_init_attr blueprint = qp_blueprint(endpoint);
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT,
				    .port_num = TEST_PORT,
				    .qkey = UMAD_QKEY };

	endpoint_destroy_qp(endpoint);
	blueprint.qp_type = IBV_QPT_UD;
	endpoint->qp = ibv_create_qp(endpoint->pd, &blueprint);
	require(endpoint->qp);
	require(!ibv_modify_qp(endpoint->qp, &attr,
			       IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY));
	attr.qp_state = IBV_QPS_RTR;
	require(!ibv_modify_qp(endpoint->qp, &attr, IBV_QP_STATE));
	attr.qp_state = IBV_QPS_RTS;
	require(!ibv_modify_qp(endpoint->qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN));
}

static void close_client(void *object)
{
	struct sa_client *client = object;

	ibv_destroy_ah(client->manager);
	run_control("reset all");
}

struct sa_client *sa_open(enum test_device device)
{
	struct sa_client *client = allocate_for_test(sizeof(*client));
	struct endpoint *endpoint = endpoint_open(&(struct endpoint_options){ .device = device });
	const struct ibv_port_attr port = port_attributes(endpoint->context);
	struct ibv_ah_attr path = { .dlid = port.sm_lid, .sl = port.sm_sl, .port_num = TEST_PORT };

	make_datagram_qp(endpoint);
	for (uint64_t slot = 0; slot < SLOTS; slot++)
		post_slot(endpoint, slot);
	*client = (struct sa_client){ .endpoint = endpoint,
				      .manager = ibv_create_ah(endpoint->pd, &path),
				      .lid = port.lid };
	require(client->manager && !ibv_query_gid(endpoint->context, TEST_PORT, 0, &client->gid));
	defer(close_client, client);
	return client;
}

struct umad_sa_packet sa_request(uint8_t method, uint16_t attribute, uint64_t mask,
				 const void *record, size_t size)
{
	struct umad_sa_packet request = {
		.mad_hdr = { UMAD_BASE_VERSION, UMAD_CLASS_SUBN_ADM, UMAD_SA_CLASS_VERSION, method,
			     .attr_id = htobe16(attribute) },
		.comp_mask = htobe64(mask),
	};

	if (size)
		memcpy(request.data, record, size);
	return request;
}

void sa_send(struct sa_client *client, struct umad_sa_packet request)
{
	const struct endpoint *endpoint = client->endpoint;
	struct work work =
		work_at(endpoint, IBV_WR_SEND, sizeof(request), (struct remote_address){ 0 });
	struct ibv_send_wr wr = work_request(&work), *refused;

	request.mad_hdr.tid = htobe64(++client->transactions);
	memcpy(endpoint->buffer->bytes + SLOTS * SLOT_SIZE, &request, sizeof(request));
	work.sge[0] = buffer_sge(endpoint->buffer, SLOTS * SLOT_SIZE, sizeof(request));
	wr.wr.ud.ah = client->manager;
	wr.wr.ud.remote_qpn = GSI_QPN;
	wr.wr.ud.remote_qkey = UMAD_QKEY;
	assert_int_equal(ibv_post_send(endpoint->qp, &wr, &refused), 0);
	expect_completion(endpoint, &work, IBV_WC_SUCCESS);
}

struct umad_sa_packet sa_receive(const struct sa_client *client)
{
	const struct ibv_wc wc = next_completion(client->endpoint->recv_cq);
	struct umad_sa_packet packet;

	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	assert_int_equal(wc.byte_len, SLOT_SIZE);
	assert_int_equal(wc.src_qp, GSI_QPN);
	memcpy(&packet,
	       client->endpoint->buffer->bytes + wc.wr_id * SLOT_SIZE + sizeof(struct ibv_grh),
	       sizeof(packet));
	post_slot(client->endpoint, wc.wr_id);
	return packet;
}

uint16_t sa_ask(struct sa_client *client, uint8_t method, uint16_t attribute, uint64_t mask,
		void *record, size_t size)
{
	struct umad_sa_packet answer;

	sa_send(client, sa_request(method, attribute, mask, record, size));
	answer = sa_receive(client);
	assert_int_equal(be64toh(answer.mad_hdr.tid), client->transactions);
	assert_int_equal(answer.mad_hdr.method,
			 (method == UMAD_METHOD_SET ? UMAD_METHOD_GET : method) |
				 UMAD_METHOD_RESP_MASK);
	if (size && !answer.mad_hdr.status)
		memcpy(record, answer.data, size);
	return be16toh(answer.mad_hdr.status);
}

struct service_record register_service(struct sa_client *client, uint64_t id, const char *name)
{
	struct service_record record = {
		.id = htobe64(id), .gid = client->gid, .pkey = 0xffff, .lease = UINT32_MAX
	};

	snprintf(record.name, sizeof(record.name), "%s", name);
	assert_int_equal(sa_ask(client, UMAD_METHOD_SET, UMAD_SA_ATTR_SERVICE_REC,
				SERVICE_IDENTITY | SERVICE_LEASE | SERVICE_NAME, &record,
				sizeof(record)),
			 0);
	return record;
}
