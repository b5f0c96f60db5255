// SPDX-License-Identifier: MIT
#include "tests/conformance/umad/support/agent.h"

#include <string.h>

#include "tests/support/verbs/deadline.h"
#include "tests/support/verbs/pattern.h"

/*
 * A cancelled thread's frames stay poisoned, and AddressSanitizer trips over them as it removes the
 * thread's signal stack. The second option is libverbsim's, whose own definition this one hides.
 */
const char *__asan_default_options(void);
__attribute__((visibility("default"))) const char *__asan_default_options(void)
{
	return "use_sigaltstack=0:verify_asan_link_order=0";
}

static void close_port(void *fd)
{
	umad_close_port(*(int *)fd);
}

int port_open(const char *device)
{
	int *fd = allocate_for_test(sizeof(*fd));

	*fd = umad_open_port(device, 1);
	require(*fd >= 0);
	defer(close_port, fd);
	return *fd;
}

struct umad_reg_attr server_attributes(void)
{
	return (struct umad_reg_attr){
		.mgmt_class = TEST_CLASS,
		.mgmt_class_version = 1,
		.method_mask = { 1 << UMAD_METHOD_GET | 1 << UMAD_METHOD_SET },
		.oui = TEST_OUI,
	};
}

struct agent agent_register(int fd, struct umad_reg_attr attributes)
{
	uint32_t id;

	assert_int_equal(umad_register2(fd, &attributes, &id), 0);
	return (struct agent){ fd, (int)id };
}

static struct agent open_with(const char *device, enum rmpp_user rmpp, bool serves)
{
	struct umad_reg_attr attributes = server_attributes();

	attributes.rmpp_version = rmpp != NO_RMPP;
	attributes.flags = rmpp == USER_RMPP ? UMAD_USER_RMPP : 0;
	if (!serves)
		attributes.method_mask[0] = 0;
	return agent_register(port_open(device), attributes);
}

struct agent client_open(const char *device, enum rmpp_user rmpp)
{
	return open_with(device, rmpp, false);
}

struct agent server_open(const char *device, enum rmpp_user rmpp)
{
	return open_with(device, rmpp, true);
}

struct message message_of_length(int length)
{
	ib_user_mad_t *umad = allocate_for_test(sizeof(*umad) + MAD_BYTES + (size_t)length);

	return (struct message){ umad, (void *)umad->data, umad->data + VENDOR_HEADERS, length };
}

static struct message make_request(int lid, uint32_t transaction, int data_length)
{
	const struct message request = message_of_length(VENDOR_HEADERS + data_length);
	const uint8_t oui[] = { TEST_OUI >> 16, TEST_OUI >> 8 & 0xff, TEST_OUI & 0xff };

	request.mad->mad_hdr = (struct umad_hdr){ .base_version = UMAD_BASE_VERSION,
						  .mgmt_class = TEST_CLASS,
						  .class_version = 1,
						  .method = UMAD_METHOD_GET,
						  .tid = htobe64(transaction) };
	memcpy(request.mad->oui, oui, sizeof(oui));
	fill_pattern(request.data, (size_t)data_length, transaction);
	umad_set_addr(request.umad, lid, 1, 0, (int)UMAD_QKEY);
	return request;
}

struct message request_to(int lid, uint32_t transaction)
{
	return make_request(lid, transaction, SEGMENT_DATA);
}

struct message long_request_to(int lid, uint32_t transaction, int data_length)
{
	const struct message request = make_request(lid, transaction, data_length);

	request.mad->rmpp_hdr.rmpp_rtime_flags = UMAD_RMPP_FLAG_ACTIVE;
	return request;
}

struct message response_to(struct message request, int data_length)
{
	const struct message response =
		data_length < 0 ? request_to(0, 0) : long_request_to(0, 0, data_length);

	response.umad->addr = request.umad->addr;
	response.mad->mad_hdr = request.mad->mad_hdr;
	response.mad->mad_hdr.method = UMAD_METHOD_GET_RESP;
	return response;
}

int try_to_send(struct agent agent, struct message message, int timeout_ms, int retries)
{
	return umad_send(agent.fd, agent.id, message.umad, message.length, timeout_ms, retries);
}

void send_message(struct agent agent, struct message message, int timeout_ms, int retries)
{
	if (try_to_send(agent, message, timeout_ms, retries))
		fail_test("umad_send: %s", strerror(errno));
}

struct message expect_message(struct agent agent, int status)
{
	struct message message = message_of_length(MAD_BYTES);
	int id = umad_recv(agent.fd, message.umad, &message.length, PATIENCE_MS);

	if (id == -ENOSPC) {
		message = message_of_length(message.length);
		id = umad_recv(agent.fd, message.umad, &message.length, 0);
	}
	assert_int_equal(id, agent.id);
	assert_int_equal(umad_status(message.umad), status);
	return message;
}

void assert_no_message(struct agent agent)
{
	struct message message = message_of_length(MAD_BYTES);

	assert_false(is_readable(agent.fd));
	assert_int_equal(umad_recv(agent.fd, message.umad, &message.length, 0), -EAGAIN);
}

uint32_t low_transaction(struct message message)
{
	return (uint32_t)be64toh(message.mad->mad_hdr.tid);
}
