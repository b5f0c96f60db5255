// SPDX-License-Identifier: MIT
/* With sm = none, on two leaves. */
#include "tests/conformance/sma/support/smp.h"
#include "tests/diagnostics/explain/support/mistake.h"
#include "tests/support/verbs/events.h"

static void activate_by_hand(void)
{
	steer("port set vsim0/1 state active");
	steer("port set vsim1/1 state active");
}

static void assert_unconfigured(struct ibv_context *context)
{
	const struct ibv_port_attr attr = port_attributes(context);

	assert_int_equal(attr.state, IBV_PORT_INIT);
	assert_int_equal(attr.phys_state, 5);
	assert_int_equal(attr.lid, 0xffff);
	assert_int_equal(attr.sm_lid, 0);
}

static void one_key_leaves_the_whole_subnet_in_init(void **state)
{
	steer("reset all");
	assert_unconfigured(device_open(FIRST_DEVICE));
	assert_unconfigured(device_open(SECOND_DEVICE));
}

static void commands_can_do_a_managers_work(void **state)
{
	struct ibv_context *context;

	steer("reset all");
	context = device_open(SECOND_DEVICE);
	activate_by_hand();
	expect_async_event(context, IBV_EVENT_LID_CHANGE);
	expect_async_event(context, IBV_EVENT_PORT_ACTIVE);
	assert_transfer_works(pair_open_connected(NULL), IBV_WR_SEND, SIZE);
	steer("port set vsim1/1 lid 500");
	assert_transfer_works(pair_open_connected(NULL), IBV_WR_SEND, SIZE);
	steer("reset all");
	assert_unconfigured(context);
}

static void an_armed_port_receives_at_a_new_lid(void **state)
{
	steer("reset all");
	steer("port set vsim0/1 state active");
	steer("port set vsim1/1 state armed");
	steer("port set vsim1/1 lid 500");
	assert_flow_works(flow_open(IBV_QPT_UD), SIZE);
}

/* No command and no event comes with the change, to close the first message's direct route. */
static void an_armed_port_that_is_disabled_stops_receiving(void **state)
{
	const struct manager *manager = manager_open();
	struct flow there, back;

	steer("port set vsim0/1 lid %d", NEAR_LID); /* as the Set below has it */
	activate_by_hand();
	there = flow_open(IBV_QPT_UD);
	back = flow_between(there.receiver, there.sender);
	steer("port set vsim0/1 state armed");
	assert_flow_works(back, SIZE);
	set_port_field(manager, NEAR_DEVICE, 1, PHYSICAL_STATE, DISABLED);
	assert_unreachable(back);
}

static void a_card_that_comes_back_has_lost_its_lid(void **state)
{
	activate_by_hand();
	steer("device fatal vsim1");
	steer("device add vsim1");
	assert_unconfigured(device_open(SECOND_DEVICE));
}

static void nobody_brings_a_port_back(bool wrong)
{
	struct pair pair = pair_open_impatient();
	struct work work = work_for(pair, IBV_WR_RDMA_WRITE, SIZE);

	activate_by_hand();
	pair_connect(pair);
	steer("port down vsim0/1");
	steer(wrong ? "port up vsim0/1" : "port set vsim0/1 state active");
	work_fails(pair, &work, IBV_WC_RETRY_EXC_ERR, "port-inactive",
		   "its own port vsim0/1 is in INIT, and waits for a subnet manager (sm = none)");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		/* First, since it goes by all that the fabric has explained. */
		MISTAKE(nobody_brings_a_port_back),
		TEST(one_key_leaves_the_whole_subnet_in_init),
		TEST(commands_can_do_a_managers_work),
		TEST(an_armed_port_receives_at_a_new_lid),
		TEST(an_armed_port_that_is_disabled_stops_receiving),
		TEST(a_card_that_comes_back_has_lost_its_lid),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
