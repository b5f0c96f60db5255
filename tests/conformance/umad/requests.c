// SPDX-License-Identifier: MIT
/* Single datagrams: their addresses, responses, retries and time-outs. */
#include <infiniband/umad_sm.h>
#include <sched.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/conformance/umad/support/agent.h"
#include "tests/support/verbs/control.h"
#include "tests/support/verbs/deadline.h"
#include "tests/support/verbs/device.h"
#include "tests/support/verbs/pattern.h"
#include "tests/support/verbs/peer.h"

#define PERMISSIVE_LID 0xffff
#define NS_PER_MS UINT64_C(1000000)

static struct agent client, server;

static void reset_fabric(void *unused)
{
	run_control("reset all");
}

static void open_both(void)
{
	client = client_open(CLIENT_DEVICE, NO_RMPP);
	server = server_open(SERVER_DEVICE, NO_RMPP);
}

/* Returns the request as the server got it. */
static struct message exchange(struct message request)
{
	struct message got, response;

	send_message(client, request, ENDLESS_MS, 0);
	got = expect_message(server, 0);
	send_message(server, response_to(got, -1), 0, 0);
	response = expect_message(client, 0);
	assert_int_equal(response.mad->mad_hdr.tid, got.mad->mad_hdr.tid);
	assert_pattern(response.data, SEGMENT_DATA, 0);
	return got;
}

static void a_request_comes_with_its_source(void **state)
{
	struct message request, got;

	open_both();
	request = request_to(SERVER_LID, 7);
	/* The kernel replaces the Q_Key. */
	umad_set_addr(request.umad, SERVER_LID, 1, 3, 0);
	got = exchange(request);
	assert_int_equal(got.length, MAD_BYTES);
	assert_int_equal(got.umad->length, umad_size() + MAD_BYTES);
	assert_int_equal(be16toh(got.umad->addr.lid), 1);
	assert_int_equal(be32toh(got.umad->addr.qpn), 1);
	assert_int_equal(got.umad->addr.sl, 3);
	assert_false(got.umad->addr.grh_present);
	assert_pattern(got.data, SEGMENT_DATA, 7);
}

static void a_short_request_is_padded(void **state)
{
	struct message request = request_to(SERVER_LID, 1);

	open_both();
	request.length = VENDOR_HEADERS;
	assert_memory_equal(exchange(request).data, (uint8_t[SEGMENT_DATA]){ 0 }, SEGMENT_DATA);
}

static void each_agent_has_its_own_transactions(void **state)
{
	const struct agent other = client_open(CLIENT_DEVICE, NO_RMPP);
	const struct message request = request_to(SERVER_LID, 5);
	struct message first;

	open_both();
	request.mad->mad_hdr.tid = htobe64(UINT64_C(0xdeadbeef00000005));
	send_message(other, request, ENDLESS_MS, 0);
	first = expect_message(server, 0);
	assert_int_equal(low_transaction(first), 5);
	assert_int_not_equal(exchange(request).mad->mad_hdr.tid, first.mad->mad_hdr.tid);
	assert_no_message(other);
}

static void only_an_awaited_response_is_delivered(void **state)
{
	open_both();
	send_message(server, response_to(exchange(request_to(SERVER_LID, 1)), -1), 0, 0);
	send_message(client, request_to(SERVER_LID, 2), 0, 0);
	send_message(server, response_to(expect_message(server, 0), -1), 0, 0);
	assert_no_message(client);
}

static void a_transaction_under_way_cannot_be_repeated(void **state)
{
	const struct message request = request_to(SERVER_LID, 1);
	struct message response;

	open_both();
	send_message(client, request, ENDLESS_MS, 0);
	assert_fails_with(try_to_send(client, request, ENDLESS_MS, 0), EINVAL);
	response = response_to(expect_message(server, 0), -1);
	send_message(server, response, ENDLESS_MS, 0);
	assert_fails_with(try_to_send(server, response, 0, 0), EINVAL);
	umad_set_addr(response.umad, NOBODYS_LID, 1, 0, 0);
	send_message(server, response, 0, 0);
	send_message(client, request, ENDLESS_MS, 0);
}

/* timer-scale leaves the sender's own choice of time alone. */
static void a_silent_server_gets_every_retry(void **state)
{
	const int retries = 2;
	struct message failed;
	uint64_t start;

	defer(reset_fabric, NULL);
	run_control("timer-scale 0.01");
	open_both();
	start = monotonic_ns();
	send_message(client, request_to(SERVER_LID, 9), BRIEF_MS, retries);
	failed = expect_message(client, ETIMEDOUT);
	require(monotonic_ns() - start >= NS_PER_MS * BRIEF_MS * (retries + 1));
	assert_int_equal(failed.length, sizeof(struct umad_hdr));
	assert_int_equal(be16toh(failed.umad->addr.lid), SERVER_LID);
	for (int i = 0; i <= retries; i++) {
		const struct message got = expect_message(server, 0);

		assert_memory_equal(got.mad, failed.mad, sizeof(struct umad_hdr));
		send_message(server, response_to(got, -1), 0, 0);
	}
	assert_no_message(server);
	assert_no_message(client);
}

static uint64_t ms_until_time_out(int lid, int timeout_ms)
{
	const uint64_t start = monotonic_ns();

	send_message(client, request_to(lid, 1), timeout_ms, 0);
	expect_message(client, ETIMEDOUT);
	return (monotonic_ns() - start) / NS_PER_MS;
}

/* Otherwise it would race with the wait of the same length that libibmad makes by itself. */
static void a_time_out_comes_a_little_late(void **state)
{
	const int timeout_ms = 160, late_ms = 14;

	open_both();
	require(ms_until_time_out(NOBODYS_LID, timeout_ms) >= (uint64_t)(timeout_ms + late_ms));
	/* This starts a step of program time, and the next request comes near its end. */
	send_message(client, request_to(SERVER_LID, 2), timeout_ms, 0);
	usleep(timeout_ms / 5 * 1000);
	client = client_open(CLIENT_DEVICE, NO_RMPP);
	require(ms_until_time_out(SERVER_LID, timeout_ms) >= (uint64_t)(timeout_ms + late_ms));
}

static void a_delay_counts_towards_the_time_out(void **state)
{
	const struct deadline deadline = deadline_start();

	defer(reset_fabric, NULL);
	run_control("fault add slow delay 99ms op mad");
	open_both();
	/* A busy machine can make any one of them late. */
	while (ms_until_time_out(SERVER_LID, 100) >= 160)
		keep_waiting(&deadline, "a time-out that the delay has not put off");
}

#define STARVED_TIMEOUT_MS 500
#define STARVATION_MS 600

static void keep_to_cpu(const int *cpu)
{
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(*cpu, &only);
	require(!sched_setaffinity(0, sizeof(only), &only));
}

static void hog_cpu(struct peer *parent, void *cpu)
{
	keep_to_cpu(cpu);
	peer_meet(parent);
	for (;;)
		;
}

/* Beside the hog it gets a sixtieth of a CPU, and it is runnable until told to answer. */
static void answer_with_low_priority(struct peer *parent, void *cpu)
{
	struct message request;

	server = server_open(SERVER_DEVICE, NO_RMPP);
	keep_to_cpu(cpu);
	peer_meet(parent);
	request = expect_message(server, 0);
	require(!setpriority(PRIO_PROCESS, 0, PRIO_MAX - 1));
	while (!is_readable(parent->socket))
		;
	send_message(server, response_to(request, -1), 0, 0);
	pause();
}

static void a_server_that_waits_for_a_cpu_is_not_late(void **state)
{
	int cpu = sched_getcpu();
	struct peer *starved = peer_start(answer_with_low_priority, &cpu), *hog;

	peer_meet(starved);
	hog = peer_start(hog_cpu, &cpu);
	peer_meet(hog);
	client = client_open(CLIENT_DEVICE, NO_RMPP);
	send_message(client, request_to(SERVER_LID, 1), STARVED_TIMEOUT_MS, 0);
	usleep(STARVATION_MS * 1000);
	peer_kill(hog);
	peer_tell(starved, "", 1);
	expect_message(client, 0);
}

static void a_retry_makes_up_for_a_loss(void **state)
{
	defer(reset_fabric, NULL);
	run_control("fault add lost drop op mad times 2");
	open_both();
	send_message(client, request_to(SERVER_LID, 1), BRIEF_MS, 100000);
	send_message(server, response_to(expect_message(server, 0), -1), 0, 0);
	expect_message(client, 0);
	run_control("expect hits lost 2");
}

static void what_reaches_nobody_times_out(void **state)
{
	struct message lost[4];

	open_both();
	for (uint32_t i = 0; i < ARRAY_SIZE(lost); i++)
		lost[i] = request_to(i ? SERVER_LID : NOBODYS_LID, i);
	umad_set_pkey(lost[1].umad, UINT16_MAX);
	umad_set_addr(lost[2].umad, SERVER_LID, 0, 0, 0);
	lost[3].mad->mad_hdr.base_version = 2;
	for (uint32_t i = 0; i < ARRAY_SIZE(lost); i++) {
		send_message(client, lost[i], BRIEF_MS, 0);
		assert_int_equal(low_transaction(expect_message(client, ETIMEDOUT)), i);
	}
	assert_no_message(server);
}

static void unregistering_cancels_requests(void **state)
{
	struct message got;

	open_both();
	send_message(client, request_to(SERVER_LID, 1), ENDLESS_MS, 0);
	got = expect_message(server, 0);
	assert_int_equal(umad_unregister(client.fd, client.id), 0);
	assert_int_equal(agent_register(client.fd, server_attributes()).id, client.id);
	send_message(server, response_to(got, -1), 0, 0);
	assert_no_message(client);
}

static void each_port_has_its_own_index_of_a_pkey(void **state)
{
	const struct message request = request_to(SERVER_LID, 1);

	defer(reset_fabric, NULL);
	run_control("port set vsim0/1 pkey 1 0x8005");
	run_control("port set vsim1/1 pkey 2 0x8005");
	open_both();
	umad_set_pkey(request.umad, 1);
	assert_int_equal(umad_get_pkey(exchange(request).umad), 2);
}

static void limited_members_do_not_reach_each_other(void **state)
{
	const struct message request = request_to(SERVER_LID, 1);

	defer(reset_fabric, NULL);
	run_control("port set vsim0/1 pkey 1 0x0005");
	run_control("port set vsim1/1 pkey 1 0x0005");
	open_both();
	umad_set_pkey(request.umad, 1);
	send_message(client, request, 0, 0);
	assert_no_message(server);
	run_control("port set vsim1/1 pkey 2 0x8005");
	assert_int_equal(umad_get_pkey(exchange(request).umad), 2);
}

static void a_switch_answers_in_the_requests_partition(void **state)
{
	const json_t *first = json_array_get(json_object_get(fabric_status(), "switches"), 0);
	const struct message request =
		request_to((int)json_integer_value(json_object_get(first, "lid")), 1);

	defer(reset_fabric, NULL);
	run_control("port set vsim0/1 pkey 1 0x0005");
	client = client_open(CLIENT_DEVICE, NO_RMPP);
	umad_set_pkey(request.umad, 1);
	send_message(client, request, ENDLESS_MS, 0);
	assert_int_equal(umad_get_pkey(expect_message(client, 0).umad), 1);
	/* An empty entry. */
	umad_set_pkey(request.umad, 2);
	send_message(client, request, BRIEF_MS, 0);
	expect_message(client, ETIMEDOUT);
}

static struct agent smp_client_open(const char *device)
{
	return agent_register(
		port_open(device),
		(struct umad_reg_attr){ UMAD_CLASS_SUBN_DIRECTED_ROUTE, .mgmt_class_version = 1 });
}

/* For the sender's own port, until it is given a path. */
static struct message directed_get(uint16_t attribute)
{
	const struct message request = message_of_length(MAD_BYTES);

	*(struct umad_smp *)request.mad = (struct umad_smp){
		.base_version = UMAD_BASE_VERSION,
		.mgmt_class = UMAD_CLASS_SUBN_DIRECTED_ROUTE,
		.class_version = 1,
		.method = UMAD_METHOD_GET,
		.attr_id = htobe16(attribute),
		.dr_slid = PERMISSIVE_LID,
		.dr_dlid = PERMISSIVE_LID,
	};
	umad_set_addr(request.umad, PERMISSIVE_LID, 0, 0, 0);
	return request;
}

static void set_lids(const char *device, uint8_t lid, uint8_t lmc)
{
	enum {
		LID_LOW_BYTE = 17,
		STATE = 32,
		PHYSICAL_STATE,
		LMC
	}; /* in PortInfo */
	const struct message request = directed_get(UMAD_SM_ATTR_PORT_INFO);
	const struct agent manager = smp_client_open(device);
	struct umad_smp *smp = (struct umad_smp *)request.mad;

	send_message(manager, request, ENDLESS_MS, 0);
	memcpy(smp->data, ((struct umad_smp *)expect_message(manager, 0).mad)->data,
	       sizeof(smp->data));
	smp->method = UMAD_METHOD_SET;
	smp->data[LID_LOW_BYTE] = lid;
	smp->data[STATE] = smp->data[PHYSICAL_STATE] = 0;
	smp->data[LMC] = lmc;
	send_message(manager, request, ENDLESS_MS, 0);
	assert_int_equal(be16toh(expect_message(manager, 0).mad->mad_hdr.status),
			 UMAD_SMP_DIRECTION);
}

static void path_bits_choose_among_a_ports_lids(void **state)
{
	const struct message request = request_to(0x43, 1);
	struct message got;

	defer(reset_fabric, NULL);
	set_lids(CLIENT_DEVICE, 0x20, 2);
	set_lids(SERVER_DEVICE, 0x40, 2);
	open_both();
	request.umad->addr.path_bits = 2;
	got = exchange(request);
	assert_int_equal(be16toh(got.umad->addr.lid), 0x22);
	assert_int_equal(got.umad->addr.path_bits, 3);
}

static void a_grh_leads_back_to_its_sender(void **state)
{
	const bool roce = test_parameter(state, 0);
	const char *from = roce ? "roce0" : CLIENT_DEVICE, *to = roce ? "roce1" : SERVER_DEVICE;
	const struct message request = request_to(roce ? 0 : SERVER_LID, 1);
	const uint8_t index = roce ? roce_gid_index() : 0;
	union ibv_gid source, destination;
	struct message got;

	client = client_open(from, NO_RMPP);
	server = server_open(to, NO_RMPP);
	require(!ibv_query_gid(device_open_named(from), 1, index, &source));
	require(!ibv_query_gid(device_open_named(to), 1, index, &destination));
	if (roce)
		assert_fails_with(try_to_send(client, request, 0, 0), EINVAL);
	request.umad->addr.grh_present = 1;
	request.umad->addr.gid_index = index;
	request.umad->addr.hop_limit = 1;
	request.umad->addr.traffic_class = 32;
	memcpy(request.umad->addr.gid, destination.raw, sizeof(destination));
	got = exchange(request);
	assert_true(got.umad->addr.grh_present);
	assert_int_equal(got.umad->addr.gid_index, index);
	assert_int_equal(got.umad->addr.traffic_class, 32);
	assert_memory_equal(got.umad->addr.gid, source.raw, sizeof(source));
	request.umad->addr.gid_index = UINT8_MAX;
	assert_fails_with(try_to_send(client, request, 0, 0), EINVAL);
}

static void a_directed_route_must_start_at_its_port(void **state)
{
	const struct message request = directed_get(UMAD_SM_ATTR_NODE_INFO);
	struct umad_smp *smp = (struct umad_smp *)request.mad;

	client = smp_client_open(CLIENT_DEVICE);
	smp->hop_cnt = 1;
	smp->initial_path[1] = 2;
	assert_fails_with(try_to_send(client, request, ENDLESS_MS, 0), EINVAL);
	smp->initial_path[1] = 1;
	smp->hop_cnt = UMAD_SMP_MAX_HOPS;
	assert_fails_with(try_to_send(client, request, ENDLESS_MS, 0), EINVAL);
	smp->hop_cnt = 1;
	send_message(client, request, ENDLESS_MS, 0);
	/* So a program's own wait for a device's answer cannot run out on a slow machine. */
	assert_true(is_readable(client.fd));
	assert_int_equal(be16toh(expect_message(client, 0).mad->mad_hdr.status),
			 UMAD_SMP_DIRECTION);
}

static void only_its_own_port_answers_a_request_that_does_not_wait(void **state)
{
	const struct message request = directed_get(UMAD_SM_ATTR_NODE_INFO);
	struct umad_smp *smp = (struct umad_smp *)request.mad;

	client = smp_client_open(CLIENT_DEVICE);
	send_message(client, request, 0, 0);
	assert_int_equal(expect_message(client, 0).mad->mad_hdr.method, UMAD_METHOD_GET_RESP);
	smp->hop_cnt = smp->initial_path[1] = 1;
	send_message(client, request, 0, 0);
	assert_no_message(client);
}

/* As those of ibping's server do under a flood. */
static void many_responses_may_wait_for_their_time_outs(void **state)
{
	struct message response;

	open_both();
	send_message(client, request_to(SERVER_LID, 1), 0, 0);
	response = response_to(expect_message(server, 0), -1);
	for (uint32_t i = 0; i < 20000; i++) {
		response.mad->mad_hdr.tid = htobe64(i);
		send_message(server, response, ENDLESS_MS, 0);
	}
	assert_fails_with(try_to_send(server, response, ENDLESS_MS, 0), EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_request_comes_with_its_source),
		TEST(a_short_request_is_padded),
		TEST(each_agent_has_its_own_transactions),
		TEST(only_an_awaited_response_is_delivered),
		TEST(a_transaction_under_way_cannot_be_repeated),
		TEST(a_silent_server_gets_every_retry),
		TEST(a_time_out_comes_a_little_late),
		TEST(a_delay_counts_towards_the_time_out),
		TEST(a_server_that_waits_for_a_cpu_is_not_late),
		TEST(a_retry_makes_up_for_a_loss),
		TEST(what_reaches_nobody_times_out),
		TEST(unregistering_cancels_requests),
		TEST(each_port_has_its_own_index_of_a_pkey),
		TEST(limited_members_do_not_reach_each_other),
		TEST(a_switch_answers_in_the_requests_partition),
		TEST(path_bits_choose_among_a_ports_lids),
		TEST_WITH(a_grh_leads_back_to_its_sender, false),
		TEST_WITH(a_grh_leads_back_to_its_sender, true),
		TEST(many_responses_may_wait_for_their_time_outs),
		TEST(a_directed_route_must_start_at_its_port),
		TEST(only_its_own_port_answers_a_request_that_does_not_wait),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
