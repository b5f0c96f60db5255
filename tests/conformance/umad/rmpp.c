// SPDX-License-Identifier: MIT
/* Messages of many datagrams. An agent that does RMPP itself shows what the kernel's part sends. */
#include "tests/conformance/umad/support/agent.h"
#include "tests/support/verbs/control.h"
#include "tests/support/verbs/deadline.h"
#include "tests/support/verbs/pattern.h"

#define WINDOW 64
#define VENDOR_PAYLOAD 4 /* the OUI counts as payload */
#define SEGMENT_PAYLOAD (VENDOR_PAYLOAD + SEGMENT_DATA)

enum {
	DATA = 1,
	ACK,
	STOP,
	ABORT
};
enum {
	ACTIVE = 1,
	FIRST = 2,
	LAST = 4
};

enum {
	INCONSISTENT_FIRST = 120,
	BAD_TYPE,
	WINDOW_TOO_SMALL,
	SEGMENT_TOO_BIG,
	ILLEGAL_STATUS,
	UNSUPPORTED_VERSION,
};

static struct agent client, server;

static void open_both(enum rmpp_user client_rmpp, enum rmpp_user server_rmpp)
{
	client = client_open(CLIENT_DEVICE, client_rmpp);
	server = server_open(SERVER_DEVICE, server_rmpp);
}

static void reset_fabric(void *unused)
{
	run_control("reset all");
}

/* @last_word is a payload's length, or a window's end. */
static void send_part(struct agent agent, struct message message, uint8_t type, uint8_t flags,
		      uint32_t segment, uint32_t last_word)
{
	message.mad->rmpp_hdr = (struct umad_rmpp_hdr){
		.rmpp_version = UMAD_RMPP_VERSION,
		.rmpp_type = type,
		.rmpp_rtime_flags = ACTIVE | flags,
		.seg_num = htobe32(segment),
		.paylen_newwin = htobe32(last_word),
	};
	send_message(agent, message, 0, 0);
}

static struct message expect_part(struct agent agent, uint8_t type, uint8_t flags, uint32_t segment,
				  uint32_t last_word)
{
	const struct message part = expect_message(agent, 0);

	assert_int_equal(part.mad->rmpp_hdr.rmpp_version, UMAD_RMPP_VERSION);
	assert_int_equal(part.mad->rmpp_hdr.rmpp_type, type);
	assert_int_equal(part.mad->rmpp_hdr.rmpp_rtime_flags, ACTIVE | flags);
	assert_int_equal(be32toh(part.mad->rmpp_hdr.seg_num), segment);
	assert_int_equal(be32toh(part.mad->rmpp_hdr.paylen_newwin), last_word);
	return part;
}

static void expect_abort(struct agent agent, uint8_t status)
{
	assert_int_equal(expect_part(agent, ABORT, 0, 0, 0).mad->rmpp_hdr.rmpp_status, status);
}

static struct message expect_data(struct agent agent, int length, uint64_t seed)
{
	const struct message message = expect_message(agent, 0);

	assert_int_equal(message.length, VENDOR_HEADERS + length);
	assert_pattern(message.data, (size_t)length, seed);
	return message;
}

static void messages_of_any_length_go_both_ways(void **state)
{
	const int lengths[] = {
		0, 1, SEGMENT_DATA, SEGMENT_DATA + 1, (WINDOW + 1) * SEGMENT_DATA, 1 << 20
	};

	open_both(KERNEL_RMPP, KERNEL_RMPP);
	for (uint32_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		send_message(client, long_request_to(SERVER_LID, i, lengths[i]), ENDLESS_MS, 0);
		send_message(server, response_to(expect_data(server, lengths[i], i), lengths[i]), 0,
			     0);
		expect_data(client, lengths[i], 0);
	}
	assert_no_message(client);
	assert_no_message(server);
}

static void a_short_buffer_gets_the_first_segment_and_the_length(void **state)
{
	struct message got = message_of_length(MAD_BYTES - 1);

	open_both(KERNEL_RMPP, KERNEL_RMPP);
	send_message(client, long_request_to(SERVER_LID, 1, 1000), 0, 0);
	assert_int_equal(umad_recv(server.fd, got.umad, &got.length, PATIENCE_MS), -EINVAL);
	got.length = MAD_BYTES;
	assert_int_equal(umad_recv(server.fd, got.umad, &got.length, PATIENCE_MS), -ENOSPC);
	assert_int_equal(got.length, VENDOR_HEADERS + 1000);
	assert_pattern(got.data, SEGMENT_DATA, 1);
	expect_data(server, 1000, 1);
}

static void a_message_survives_a_bad_link(void **state)
{
	const int length = 3 * WINDOW * SEGMENT_DATA;

	defer(reset_fabric, NULL);
	run_control("seed 1");
	run_control("fault add lost drop 5%% op mad");
	run_control("fault add twice duplicate 10%% op mad");
	open_both(KERNEL_RMPP, KERNEL_RMPP);
	send_message(client, long_request_to(SERVER_LID, 1, length), BRIEF_MS, 100000);
	expect_data(server, length, 1);
	assert_no_message(server);
	run_control("expect hits lost 2");
}

static void a_sender_keeps_to_the_window(void **state)
{
	struct message ack;

	open_both(KERNEL_RMPP, USER_RMPP);
	send_message(client, long_request_to(SERVER_LID, 1, 3 * SEGMENT_DATA + 10), ENDLESS_MS, 0);
	ack = response_to(
		expect_part(server, DATA, FIRST, 1, 3 * SEGMENT_PAYLOAD + VENDOR_PAYLOAD + 10), -1);
	assert_no_message(server);
	send_part(server, ack, ACK, 0, 1, 3);
	assert_pattern(expect_part(server, DATA, 0, 2, 0).data, SEGMENT_DATA, 1 + SEGMENT_DATA);
	expect_part(server, DATA, 0, 3, 0);
	send_part(server, ack, ACK, 0, 1, 2);
	assert_no_message(server);
	send_part(server, ack, ACK, 0, 3, 10);
	expect_part(server, DATA, LAST, 4, VENDOR_PAYLOAD + 10);
	/* The transfer now turns round, for the response. */
	send_part(server, ack, ACK, 0, 4, 10);
	expect_part(server, ACK, 0, 0, 1);
}

static void a_sender_with_no_ack_times_out(void **state)
{
	open_both(KERNEL_RMPP, USER_RMPP);
	send_message(client, long_request_to(SERVER_LID, 1, 2 * SEGMENT_DATA), BRIEF_MS, 1);
	expect_message(client, ETIMEDOUT);
	for (int i = 0; i < 2; i++)
		expect_part(server, DATA, FIRST, 1, 2 * SEGMENT_PAYLOAD);
	assert_no_message(server);
}

static void an_acknowledged_request_is_not_tried_again(void **state)
{
	open_both(KERNEL_RMPP, KERNEL_RMPP);
	send_message(client, long_request_to(SERVER_LID, 1, 2 * SEGMENT_DATA), BRIEF_MS, INT32_MAX);
	expect_message(client, ETIMEDOUT);
	expect_data(server, 2 * SEGMENT_DATA, 1);
}

static void a_bad_ack_aborts_the_transfer(void **state)
{
	struct message ack;

	open_both(KERNEL_RMPP, USER_RMPP);
	send_message(client, long_request_to(SERVER_LID, 1, 2 * SEGMENT_DATA), ENDLESS_MS, 0);
	ack = response_to(expect_message(server, 0), -1);
	send_part(server, ack, ACK, 0, 2, (uint32_t)test_parameter(state, 0));
	expect_abort(server, (uint8_t)test_parameter(state, 1));
	send_part(server, ack, ACK, 0, 1, 5);
	assert_no_message(server);
	assert_no_message(client);
}

static void a_receiver_can_stop_the_transfer(void **state)
{
	struct message answer;

	open_both(KERNEL_RMPP, USER_RMPP);
	send_message(client, long_request_to(SERVER_LID, 1, 2 * SEGMENT_DATA), ENDLESS_MS, 0);
	answer = response_to(expect_message(server, 0), -1);
	answer.mad->rmpp_hdr =
		(struct umad_rmpp_hdr){ UMAD_RMPP_VERSION, STOP, ACTIVE, .rmpp_status = 1 };
	send_message(server, answer, 0, 0);
	send_part(server, answer, ACK, 0, 1, 5);
	assert_no_message(server);
}

static void send_segment(uint8_t flags, uint32_t number, uint32_t payload)
{
	const struct message segment = request_to(SERVER_LID, 1);

	fill_pattern(segment.data, SEGMENT_DATA, (uint64_t)(number - 1) * SEGMENT_DATA);
	send_part(client, segment, DATA, flags, number, payload);
}

static void a_receiver_sorts_segments_and_repeats_its_ack(void **state)
{
	open_both(USER_RMPP, KERNEL_RMPP);
	send_segment(0, 2, 0);
	assert_no_message(client);
	send_segment(FIRST, 1, 0);
	expect_part(client, ACK, 0, 1, 1 + WINDOW);
	send_segment(LAST, 2 + WINDOW, SEGMENT_PAYLOAD);
	send_segment(LAST, 4, VENDOR_PAYLOAD + 5);
	send_segment(0, 2, 0);
	send_segment(0, 2, 0);
	assert_no_message(client);
	assert_no_message(server);
	send_segment(0, 3, 0);
	expect_part(client, ACK, 0, 4, 1 + WINDOW);
	expect_data(server, 3 * SEGMENT_DATA + 5, 0);
	send_segment(FIRST, 1, 0);
	expect_part(client, ACK, 0, 4, 1 + WINDOW);
	assert_no_message(server);
}

static void bad_headers_are_answered_with_an_abort(void **state)
{
	const struct {
		struct umad_rmpp_hdr header;
		uint8_t status;
	} cases[] = {
		{ { 2, DATA, ACTIVE | FIRST, .seg_num = htobe32(1) }, UNSUPPORTED_VERSION },
		{ { 1, 5, ACTIVE, .seg_num = htobe32(1) }, BAD_TYPE },
		{ { 1, DATA, ACTIVE, .seg_num = htobe32(1) }, INCONSISTENT_FIRST },
		{ { 1, DATA, ACTIVE | FIRST, .seg_num = htobe32(2) }, INCONSISTENT_FIRST },
		{ { 1, DATA, ACTIVE | FIRST, 1, .seg_num = htobe32(1) }, ILLEGAL_STATUS },
		{ { 1, ABORT, ACTIVE, .rmpp_status = 1 }, ILLEGAL_STATUS },
	};
	const struct message request = request_to(SERVER_LID, 1);

	open_both(USER_RMPP, KERNEL_RMPP);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		request.mad->rmpp_hdr = cases[i].header;
		send_message(client, request, 0, 0);
		expect_abort(client, cases[i].status);
	}
	assert_no_message(server);
}

static void only_an_rmpp_message_may_be_long(void **state)
{
	struct message message = long_request_to(SERVER_LID, 1, SEGMENT_DATA + 1);

	open_both(KERNEL_RMPP, USER_RMPP);
	assert_fails_with(try_to_send(server, message, 0, 0), EINVAL);
	message.mad->rmpp_hdr.rmpp_rtime_flags = 0;
	assert_fails_with(try_to_send(client, message, 0, 0), EINVAL);
	message = request_to(SERVER_LID, 1);
	message.mad->mad_hdr.mgmt_class = UMAD_CLASS_PERF_MGMT;
	assert_fails_with(try_to_send(client, message, 0, 0), EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(messages_of_any_length_go_both_ways),
		TEST(a_short_buffer_gets_the_first_segment_and_the_length),
		TEST(a_message_survives_a_bad_link),
		TEST(a_sender_keeps_to_the_window),
		TEST(a_sender_with_no_ack_times_out),
		TEST(an_acknowledged_request_is_not_tried_again),
		TEST_WITH(a_bad_ack_aborts_the_transfer, 1, WINDOW_TOO_SMALL),
		TEST_WITH(a_bad_ack_aborts_the_transfer, 5, SEGMENT_TOO_BIG),
		TEST(a_receiver_can_stop_the_transfer),
		TEST(a_receiver_sorts_segments_and_repeats_its_ack),
		TEST(bad_headers_are_answered_with_an_abort),
		TEST(only_an_rmpp_message_may_be_long),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
