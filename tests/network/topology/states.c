// SPDX-License-Identifier: MIT
/* What a port shows, raises and passes in each logical state, under the built-in manager. */
#include "tests/diagnostics/explain/support/mistake.h"
#include "tests/support/verbs/events.h"

#define PHYSICAL_LINK_UP 5

static const char *const names[] = { [IBV_PORT_INIT] = "init", [IBV_PORT_ARMED] = "armed" };

static void bring_up(void *unused)
{
	steer("port up vsim0/1");
	steer("port up vsim1/1");
}

static void hold(enum test_device device, enum ibv_port_state state)
{
	defer(bring_up, NULL);
	steer("port set vsim%d/1 state %s", device, names[state]);
}

static void expect_return(struct ibv_context *context)
{
	expect_async_event(context, IBV_EVENT_CLIENT_REREGISTER);
	expect_async_event(context, IBV_EVENT_PORT_ACTIVE);
	assert_int_equal(port_attributes(context).state, IBV_PORT_ACTIVE);
}

static void only_leaving_and_entering_active_raise_events(void **state)
{
	struct endpoint *endpoint = endpoint_open(NULL);
	struct ibv_context *context = endpoint->context;
	const uint16_t lid = port_attributes(context).lid;

	hold(FIRST_DEVICE, IBV_PORT_INIT);
	expect_async_event(context, IBV_EVENT_PORT_ERR);
	assert_int_equal(port_attributes(context).state, IBV_PORT_INIT);
	assert_int_equal(port_attributes(context).phys_state, PHYSICAL_LINK_UP);
	assert_int_equal(port_attributes(context).lid, lid);
	hold(FIRST_DEVICE, IBV_PORT_ARMED);
	assert_int_equal(port_attributes(context).state, IBV_PORT_ARMED);
	steer("port set vsim0/1 state active");
	expect_return(context);
	assert_no_async_event(endpoint);
}

static void a_held_port_returns_to_its_state_with_its_switch(void **state)
{
	struct ibv_context *context = device_open(FIRST_DEVICE);

	hold(FIRST_DEVICE, IBV_PORT_INIT);
	expect_async_event(context, IBV_EVENT_PORT_ERR);
	steer("switch down switch0");
	assert_int_equal(port_attributes(context).state, IBV_PORT_DOWN);
	steer("switch up switch0");
	assert_int_equal(port_attributes(context).state, IBV_PORT_INIT);
	steer("port up vsim0/1");
	expect_return(context);
}

/* The first message opens a direct route, which the change has to close. */
static void traffic_stops(void **state)
{
	struct flow flow = flow_create(test_parameter(state, 0), NULL);

	shorten_retries(flow.sender);
	flow_connect(flow);
	assert_flow_works(flow, SIZE);
	hold(test_parameter(state, 1), test_parameter(state, 2));
	assert_unreachable(flow);
}

static void an_armed_port_receives(void **state)
{
	struct flow flow = flow_open(test_parameter(state, 0));

	hold(SECOND_DEVICE, IBV_PORT_ARMED);
	assert_flow_works(flow, SIZE);
	assert_int_equal(port_attributes(flow.receiver->context).state, IBV_PORT_ARMED);
}

static void peer_is_armed_and_cannot_answer(bool wrong)
{
	struct pair pair = pair_open_impatient();
	struct work work = work_for(pair, IBV_WR_RDMA_WRITE, SIZE);

	pair_connect(pair);
	if (wrong)
		steer_and_undo("port set vsim1/1 state armed", "port up vsim1/1");
	work_fails(pair, &work, IBV_WC_RETRY_EXC_ERR, "port-inactive",
		   "the peer's port vsim1/1 is in ARMED");
}

/* Switches come after the ports, so the default fabric's has LID 3. */
static void a_port_may_take_the_lid_of_its_switch(void **state)
{
	steer_and_undo("port set vsim1/1 lid 3", "port set vsim1/1 lid 2");
	assert_transfer_works(pair_open_connected(NULL), IBV_WR_SEND, SIZE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		/* First, since it goes by all that the fabric has explained. */
		MISTAKE(peer_is_armed_and_cannot_answer),
		TEST(only_leaving_and_entering_active_raise_events),
		TEST(a_held_port_returns_to_its_state_with_its_switch),
		TEST_WITH(traffic_stops, IBV_QPT_RC, FIRST_DEVICE, IBV_PORT_INIT),
		TEST_WITH(traffic_stops, IBV_QPT_RC, FIRST_DEVICE, IBV_PORT_ARMED),
		TEST_WITH(traffic_stops, IBV_QPT_RC, SECOND_DEVICE, IBV_PORT_INIT),
		TEST_WITH(traffic_stops, IBV_QPT_UD, FIRST_DEVICE, IBV_PORT_ARMED),
		TEST_WITH(traffic_stops, IBV_QPT_UD, SECOND_DEVICE, IBV_PORT_INIT),
		TEST_WITH(an_armed_port_receives, IBV_QPT_UD),
		TEST_WITH(an_armed_port_receives, IBV_QPT_UC),
		TEST(a_port_may_take_the_lid_of_its_switch),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
