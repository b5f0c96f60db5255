// SPDX-License-Identifier: MIT
#include "tests/conformance/cm/support/sa.h"

#include <infiniband/umad.h>
#include <stdio.h>
#include <string.h>

#include "tests/support/verbs/control.h"
#include "tests/support/verbs/deadline.h"
#include "tests/support/verbs/test_case.h"

#define GSI_QPN 1

struct datagram {
	uint8_t header[sizeof(struct ib_user_mad)];
	struct umad_sa_packet packet;
};

static void close_client(void *object)
{
	const struct sa_client *client = object;

	umad_close_port(client->fd);
	run_control("reset all");
}

struct sa_client *sa_open(enum test_device device)
{
	struct sa_client *client = allocate_for_test(sizeof(*client));
	struct ibv_context *context = device_open(device);
	const struct ibv_port_attr port = port_attributes(context);
	struct umad_reg_attr agent = { .mgmt_class = UMAD_CLASS_SUBN_ADM,
				       .mgmt_class_version = UMAD_SA_CLASS_VERSION,
				       .method_mask = { 1 << UMAD_METHOD_REPORT } };

	*client = (struct sa_client){
		.fd = umad_open_port(ibv_get_device_name(context->device), TEST_PORT),
		.lid = port.lid,
		.sm_lid = port.sm_lid,
	};
	require(client->fd >= 0 && !ibv_query_gid(context, TEST_PORT, 0, &client->gid));
	defer(close_client, client);
	assert_int_equal(umad_register2(client->fd, &agent, &client->agent), 0);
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
	struct datagram datagram = { .packet = request };

	datagram.packet.mad_hdr.tid = htobe64(++client->transactions);
	umad_set_addr(&datagram, client->sm_lid, GSI_QPN, 0, (int)UMAD_QKEY);
	assert_int_equal(umad_send(client->fd, (int)client->agent, &datagram, sizeof(request),
				   PATIENCE_MS, 0),
			 0);
}

struct umad_sa_packet sa_receive(const struct sa_client *client)
{
	struct datagram datagram;
	int length = sizeof(datagram.packet);

	assert_int_equal(umad_recv(client->fd, &datagram, &length, PATIENCE_MS), client->agent);
	assert_int_equal(umad_status(&datagram), 0);
	return datagram.packet;
}

uint16_t sa_ask(struct sa_client *client, uint8_t method, uint16_t attribute, uint64_t mask,
		void *record, size_t size)
{
	struct umad_sa_packet answer;

	sa_send(client, sa_request(method, attribute, mask, record, size));
	answer = sa_receive(client);
	assert_int_equal((uint32_t)be64toh(answer.mad_hdr.tid), client->transactions);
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
