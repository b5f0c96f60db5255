// SPDX-License-Identifier: MIT
/* A port that is down at each step of a connection's life. */
#include "tests/conformance/cm/support/call.h"
#include "tests/conformance/cm/support/fabric.h"
#include "tests/support/verbs/control.h"

#define PORT 7471
#define SHORT_TIMEOUT_MS 20

static struct ibv_context *server_device(void)
{
	return side_open_bound(RDMA_PS_TCP, server_address(0))->id->verbs;
}

static void expect_no_address(const struct side *side, struct sockaddr *address)
{
	uint64_t start = monotonic_ns();

	assert_succeeds(rdma_resolve_addr(side->id, NULL, address, SHORT_TIMEOUT_MS));
	expect_failure(side, RDMA_CM_EVENT_ADDR_ERROR, -ETIMEDOUT);
	assert_true(monotonic_ns() - start >= SHORT_TIMEOUT_MS * UINT64_C(1000000));
}

static void unknown_address_times_out_and_the_id_can_try_another(void **state)
{
	struct side *client = side_open(RDMA_PS_TCP);

	expect_no_address(client, ip_address("198.51.100.77", PORT));
	resolve_address(client, NULL, server_address(PORT));
	resolve_route(client);
	call_between(client, listen_at(RDMA_PS_TCP, server_address(PORT)));
}

static void address_of_a_downed_port_times_out(void **state)
{
	struct side *client = side_open_bound(RDMA_PS_TCP, client_address(0));

	take_port_down(server_device());
	expect_no_address(client, server_address(PORT));
}

static void address_resolves_if_its_port_returns_in_time(void **state)
{
	struct side *client = side_open_bound(RDMA_PS_TCP, client_address(0));
	struct ibv_context *device = server_device();

	take_port_down(device);
	assert_succeeds(rdma_resolve_addr(client->id, NULL, server_address(PORT), PATIENCE_MS / 2));
	bring_port_up(device);
	expect_event(client, RDMA_CM_EVENT_ADDR_RESOLVED);
}

static void route_to_a_downed_port_times_out_and_can_be_tried_again(void **state)
{
	struct side *client = side_open(RDMA_PS_TCP);
	struct ibv_context *device = server_device();

	resolve_address(client, client_address(0), server_address(PORT));
	take_port_down(device);
	assert_succeeds(rdma_resolve_route(client->id, SHORT_TIMEOUT_MS));
	expect_failure(client, RDMA_CM_EVENT_ROUTE_ERROR, -ETIMEDOUT);
	bring_port_up(device);
	resolve_route(client);
}

static void id_may_go_while_it_resolves(void **state)
{
	struct side *client = side_open(RDMA_PS_TCP);
	struct side *later = side_open_on(client->id->channel, RDMA_PS_TCP);
	struct sockaddr *nowhere = ip_address("198.51.100.77", PORT);

	assert_succeeds(rdma_resolve_addr(client->id, NULL, nowhere, SHORT_TIMEOUT_MS));
	side_destroy(client);
	expect_no_address(later, nowhere);
}

static void unanswered_request_is_unreachable(void **state)
{
	struct call call = call_prepare(test_parameter(state, 0));

	take_port_down(call.listener->id->verbs);
	scale_timers(HASTY);
	assert_succeeds(rdma_connect(call.client->id, NULL));
	expect_failure(call.client, RDMA_CM_EVENT_UNREACHABLE, -ETIMEDOUT);
	assert_false(is_readable(call.listener->id->channel->fd));
}

static void unanswered_reply_is_unreachable(void **state)
{
	struct call call = call_requested();

	take_port_down(call.client->id->verbs);
	scale_timers(HASTY);
	side_create_qp(call.server);
	assert_succeeds(rdma_accept(call.server->id, NULL));
	expect_failure(call.server, RDMA_CM_EVENT_UNREACHABLE, -ETIMEDOUT);
}

static void unanswered_disconnection_times_out(void **state)
{
	struct call call = call_established();

	take_port_down(call.server->id->verbs);
	scale_timers(HASTY);
	assert_succeeds(rdma_disconnect(call.client->id));
	expect_failure(call.client, RDMA_CM_EVENT_DISCONNECTED, -ETIMEDOUT);
	expect_event(call.client, RDMA_CM_EVENT_TIMEWAIT_EXIT);
}

static void outage_alone_ends_no_connection(void **state)
{
	struct call call = call_established();

	take_port_down(call.server->id->verbs);
	bring_port_up(call.server->id->verbs);
	assert_no_event(call.client->id->channel);
	assert_no_event(call.server->id->channel);
	assert_call_carries_data(&call);
}

/* Long enough for a busy machine to bring the port back before the tries are spent. */
#define BRISK 0.05

static void lost_request_is_repeated(void **state)
{
	struct call call = call_prepare(test_parameter(state, 0));

	scale_timers(BRISK);
	take_port_down(call.listener->id->verbs);
	assert_succeeds(rdma_connect(call.client->id, NULL));
	bring_port_up(call.listener->id->verbs);
	call_take_request(&call);
	call_accept(&call, NULL);
}

static void lost_reply_is_repeated(void **state)
{
	struct call call = call_requested();

	scale_timers(BRISK);
	side_create_qp(call.server);
	take_port_down(call.client->id->verbs);
	assert_succeeds(rdma_accept(call.server->id, NULL));
	bring_port_up(call.client->id->verbs);
	expect_event(call.client, RDMA_CM_EVENT_ESTABLISHED);
	expect_event(call.server, RDMA_CM_EVENT_ESTABLISHED);
	assert_call_carries_data(&call);
}

static void lost_confirmation_is_repeated(void **state)
{
	struct call call = call_requested();

	scale_timers(BRISK);
	side_create_qp(call.server);
	assert_succeeds(rdma_accept(call.server->id, NULL));
	take_port_down(call.server->id->verbs);
	expect_event(call.client, RDMA_CM_EVENT_ESTABLISHED);
	assert_false(is_readable(call.server->id->channel->fd));
	bring_port_up(call.server->id->verbs);
	expect_event(call.server, RDMA_CM_EVENT_ESTABLISHED);
	assert_no_event(call.client->id->channel);
}

static void lost_answer_to_a_disconnection_is_repeated(void **state)
{
	struct call call = call_established();

	scale_timers(BRISK);
	assert_succeeds(rdma_disconnect(call.client->id));
	expect_event(call.server, RDMA_CM_EVENT_DISCONNECTED);
	take_port_down(call.client->id->verbs);
	side_destroy(call.server);
	bring_port_up(call.client->id->verbs);
	expect_event(call.client, RDMA_CM_EVENT_DISCONNECTED);
}

static void slow_server_gets_longer_than_a_silent_one(void **state)
{
	const int longer_than_all_tries_ms = 100 * 1000;
	struct side *clock = side_open(RDMA_PS_TCP);
	struct call call;

	scale_timers(0.004);
	call = call_requested();
	assert_succeeds(rdma_resolve_addr(clock->id, NULL, ip_address("198.51.100.77", PORT),
					  longer_than_all_tries_ms));
	expect_failure(clock, RDMA_CM_EVENT_ADDR_ERROR, -ETIMEDOUT);
	call_accept(&call, NULL);
	assert_no_event(call.listener->id->channel);
}

static void member_is_told_once_and_may_join_again(void **state)
{
	struct side *member = side_open_bound(RDMA_PS_UDP, server_address(0));
	struct sockaddr *group = ip_address("239.1.1.1", 0);

	assert_succeeds(rdma_join_multicast(member->id, group, NULL));
	expect_event(member, RDMA_CM_EVENT_MULTICAST_JOIN);
	for (int outage = 0; outage < 2; outage++) {
		take_port_down(member->id->verbs);
		bring_port_up(member->id->verbs);
	}
	expect_failure(member, RDMA_CM_EVENT_MULTICAST_ERROR, -ENETRESET);
	assert_no_event(member->id->channel);
	assert_succeeds(rdma_leave_multicast(member->id, group));
	assert_succeeds(rdma_join_multicast(member->id, group, NULL));
	expect_event(member, RDMA_CM_EVENT_MULTICAST_JOIN);
	assert_succeeds(rdma_leave_multicast(member->id, group));
}

static void join_on_a_downed_port_ends_in_an_error_event(void **state)
{
	struct side *member = side_open_bound(RDMA_PS_UDP, server_address(0));
	struct sockaddr *group = ip_address("239.1.1.1", 0);

	take_port_down(member->id->verbs);
	assert_succeeds(rdma_join_multicast(member->id, group, NULL));
	expect_failure(member, RDMA_CM_EVENT_MULTICAST_ERROR, -ENETRESET);
	assert_succeeds(rdma_leave_multicast(member->id, group));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(unknown_address_times_out_and_the_id_can_try_another),
		TEST(address_of_a_downed_port_times_out),
		TEST(address_resolves_if_its_port_returns_in_time),
		TEST(route_to_a_downed_port_times_out_and_can_be_tried_again),
		TEST(id_may_go_while_it_resolves),
		TEST_WITH(unanswered_request_is_unreachable, RDMA_PS_TCP),
		TEST_WITH(unanswered_request_is_unreachable, RDMA_PS_UDP),
		TEST(unanswered_reply_is_unreachable),
		TEST(unanswered_disconnection_times_out),
		TEST(outage_alone_ends_no_connection),
		TEST_WITH(lost_request_is_repeated, RDMA_PS_TCP),
		TEST_WITH(lost_request_is_repeated, RDMA_PS_UDP),
		TEST(lost_reply_is_repeated),
		TEST(lost_confirmation_is_repeated),
		TEST(lost_answer_to_a_disconnection_is_repeated),
		TEST(slow_server_gets_longer_than_a_silent_one),
		TEST(member_is_told_once_and_may_join_again),
		TEST(join_on_a_downed_port_ends_in_an_error_event),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
