// SPDX-License-Identifier: MIT
/* Registering agents, and which of them gets a request. */
#include <sys/ioctl.h>

#include "tests/conformance/umad/support/agent.h"

#define AGENTS_IN_FILE 32
#define OUIS_IN_CLASS 8
#define UNSUPPORTED 0x0c

/* The kernel's header clashes with libibumad's, which drops the flags that come back. */
struct ib_user_mad_reg_req2 {
	uint32_t id, qpn, class_and_version, flags;
	uint32_t rest[6];
};

static int try_to_register(int fd, struct umad_reg_attr attributes)
{
	uint32_t id;

	return umad_register2(fd, &attributes, &id);
}

static void unsound_registrations_are_refused(void **state)
{
	const struct umad_reg_attr unsound[] = {
		{ .mgmt_class = 0x50, .mgmt_class_version = 1 },
		{ .mgmt_class = UMAD_CLASS_PERF_MGMT, .mgmt_class_version = 0x83 },
		{ .mgmt_class = UMAD_CLASS_PERF_MGMT, .mgmt_class_version = 1, .rmpp_version = 1 },
		{ .mgmt_class = UMAD_CLASS_SUBN_ADM, .mgmt_class_version = 2, .rmpp_version = 2 },
		{ .flags = UMAD_USER_RMPP },
		/* The kernel's connection manager has this one. */
		{ .mgmt_class = UMAD_CLASS_CM,
		  .mgmt_class_version = 2,
		  .method_mask = { 1 << UMAD_METHOD_SEND } },
	};
	struct ib_user_mad_reg_req2 flagged = { .qpn = 1, .flags = 0x80 };
	const int fd = port_open(CLIENT_DEVICE);
	uint8_t no_oui[3] = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(unsound); i++)
		assert_int_equal(try_to_register(fd, unsound[i]), EINVAL);
	assert_fails_with(umad_register_oui(fd, TEST_CLASS, 0, no_oui, NULL), EINVAL);
	assert_fails_with(ioctl(fd, IB_USER_MAD_REGISTER_AGENT2, &flagged), EINVAL);
	assert_int_equal(flagged.flags, UMAD_USER_RMPP);
	assert_fails_with(umad_unregister(fd, 0), EINVAL);
	assert_fails_with(umad_unregister(fd, -1), EINVAL);
}

static void roce_has_no_qp_0(void **state)
{
	const int fd = port_open("roce0");

	assert_fails_with(umad_register(fd, UMAD_CLASS_SUBN_LID_ROUTED, 1, 0, NULL),
			  EPROTONOSUPPORT);
	assert_int_equal(umad_register(fd, UMAD_CLASS_PERF_MGMT, 1, 0, NULL), 0);
}

static void a_file_has_32_agents_and_reuses_the_lowest_id(void **state)
{
	const int fd = port_open(CLIENT_DEVICE);

	for (int i = 0; i < AGENTS_IN_FILE; i++)
		assert_int_equal(umad_register(fd, UMAD_CLASS_PERF_MGMT, 1, 0, NULL), i);
	assert_fails_with(umad_register(fd, UMAD_CLASS_PERF_MGMT, 1, 0, NULL), ENOMEM);
	assert_int_equal(umad_unregister(fd, 7), 0);
	assert_int_equal(umad_register(fd, UMAD_CLASS_PERF_MGMT, 1, 0, NULL), 7);
}

static void a_method_has_one_agent_on_a_port(void **state)
{
	const int first = umad_open_port(SERVER_DEVICE, 1), second = port_open(SERVER_DEVICE);
	struct umad_reg_attr overlapping = server_attributes();

	agent_register(first, server_attributes());
	overlapping.method_mask[0] = 1 << UMAD_METHOD_SET | 1 << UMAD_METHOD_TRAP;
	assert_int_equal(try_to_register(second, overlapping), EINVAL);
	agent_register(port_open(CLIENT_DEVICE), overlapping);
	umad_close_port(first);
	agent_register(second, overlapping);
}

static void a_class_has_8_ouis(void **state)
{
	struct umad_reg_attr attributes = server_attributes();
	const int fd = port_open(SERVER_DEVICE);

	for (attributes.oui = 1; attributes.oui <= OUIS_IN_CLASS; attributes.oui++)
		agent_register(fd, attributes);
	assert_int_equal(try_to_register(fd, attributes), ENOMEM);
}

static void version_method_and_oui_choose_the_agent(void **state)
{
	const struct agent client = client_open(CLIENT_DEVICE, NO_RMPP);
	const int fd = port_open(SERVER_DEVICE);
	struct umad_reg_attr attributes[4];
	struct message requests[4];
	struct agent servers[4];

	for (uint32_t i = 0; i < ARRAY_SIZE(servers); i++) {
		attributes[i] = server_attributes();
		requests[i] = request_to(SERVER_LID, i);
	}
	attributes[1].mgmt_class_version = requests[1].mad->mad_hdr.class_version = 2;
	attributes[2].oui++;
	requests[2].mad->oui[2]++;
	attributes[3].method_mask[0] = 0;
	attributes[3].method_mask[1] = 1;
	requests[3].mad->mad_hdr.method = 64;
	for (size_t i = 0; i < ARRAY_SIZE(servers); i++)
		servers[i] = agent_register(fd, attributes[i]);
	for (size_t i = 0; i < ARRAY_SIZE(servers); i++) {
		send_message(client, requests[i], 0, 0);
		assert_int_equal(low_transaction(expect_message(servers[i], 0)), i);
	}
}

static void a_request_with_no_agent_is_refused(void **state)
{
	const struct agent client = client_open(CLIENT_DEVICE, NO_RMPP);
	const struct agent server = server_open(SERVER_DEVICE, NO_RMPP);

	assert_int_equal(umad_unregister(server.fd, server.id), 0);
	send_message(client, request_to(SERVER_LID, 1), ENDLESS_MS, 0);
	assert_int_equal(be16toh(expect_message(client, 0).mad->mad_hdr.status), UNSUPPORTED);
	assert_no_message(server);
	assert_fails_with(try_to_send(server, request_to(SERVER_LID, 1), 0, 0), EIO);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(unsound_registrations_are_refused),
		TEST(roce_has_no_qp_0),
		TEST(a_file_has_32_agents_and_reuses_the_lowest_id),
		TEST(a_method_has_one_agent_on_a_port),
		TEST(a_class_has_8_ouis),
		TEST(version_method_and_oui_choose_the_agent),
		TEST(a_request_with_no_agent_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
