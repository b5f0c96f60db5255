// SPDX-License-Identifier: MIT
/* A server that tells its client to connect, and only then listens. */
#include "tests/cm/support/call.h"
#include "tests/cm/support/fabric.h"

#define PORT 7471

/* So that no pause of the machine's outlasts the wait for the listener. */
#define SLOW_TIMERS 10

static struct side *dial_early(void)
{
	struct side *client;

	scale_timers(SLOW_TIMERS);
	client = dial(route_to_port(RDMA_PS_TCP, PORT));
	assert_no_event(client->id->channel);
	return client;
}

static void listen_and_serve(struct side *client, struct side *listener)
{
	struct call call = { .listener = listener, .client = client };

	if (!side_port(listener))
		assert_succeeds(rdma_bind_addr(listener->id, server_address(PORT)));
	assert_succeeds(rdma_listen(listener->id, 1));
	call_take_request(&call);
	call_accept(&call, NULL);
	assert_call_carries_data(&call);
}

static void request_waits_for_an_id_that_is_bound(void **state)
{
	struct side *listener = side_open_bound(RDMA_PS_TCP, server_address(PORT));

	listen_and_serve(dial_early(), listener);
}

static void request_waits_for_an_id_that_has_yet_to_bind(void **state)
{
	struct side *listener = side_open(RDMA_PS_TCP);

	listen_and_serve(dial_early(), listener);
}

static void request_waits_for_a_channel_that_has_no_id_yet(void **state)
{
	struct rdma_event_channel *channel = channel_open();
	struct side *client = dial_early();

	listen_and_serve(client, side_open_on(channel, RDMA_PS_TCP));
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
		TEST(request_waits_for_a_channel_that_has_no_id_yet),
		TEST(request_that_nobody_expects_is_rejected_at_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
