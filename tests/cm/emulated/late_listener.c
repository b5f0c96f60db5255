// SPDX-License-Identifier: MIT
/* A server that tells its client to connect, and only then listens. */
#include "tests/cm/support/call.h"
#include "tests/cm/support/fabric.h"

#define PORT 7471

/* So that no pause of the machine's outlasts the wait for the listener. */
#define SLOW_TIMERS 10

static void connect_before_listening(struct side *listener, bool is_bound)
{
	struct call call = { .listener = listener };

	scale_timers(SLOW_TIMERS);
	call.client = dial(route_to_port(RDMA_PS_TCP, PORT));
	assert_no_event(call.client->id->channel);

	if (!is_bound)
		assert_succeeds(rdma_bind_addr(listener->id, server_address(PORT)));
	assert_succeeds(rdma_listen(listener->id, 1));
	call_take_request(&call);
	call_accept(&call, NULL);
	assert_call_carries_data(&call);
}

static void request_waits_for_an_id_that_is_bound(void **state)
{
	connect_before_listening(side_open_bound(RDMA_PS_TCP, server_address(PORT)), true);
}

static void request_waits_for_an_id_that_has_yet_to_bind(void **state)
{
	connect_before_listening(side_open(RDMA_PS_TCP), false);
}

static void request_that_nobody_expects_is_rejected_at_once(void **state)
{
	struct side *client = route_to_port(RDMA_PS_TCP, PORT);

	side_open_bound(RDMA_PS_TCP, server_address(PORT + 1));
	side_open(RDMA_PS_UDP);
	/* A request that was held would outlast the test's patience. */
	scale_timers(1000);
	expect_failure(dial(client), RDMA_CM_EVENT_REJECTED, REJECT_INVALID_SERVICE_ID);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(request_waits_for_an_id_that_is_bound),
		TEST(request_waits_for_an_id_that_has_yet_to_bind),
		TEST(request_that_nobody_expects_is_rejected_at_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
