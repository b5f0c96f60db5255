// SPDX-License-Identifier: MIT
/* Two leaves under two spines, on either link, where a way round a fault is found at once. */
#include "tests/diagnostics/explain/support/mistake.h"
#include "tests/support/verbs/events.h"

enum fault {
	SWITCH,
	ALL_CABLES,
	ONE_CABLE,
	FLAP
};

static void set_spine(enum fault fault, int spine, bool works)
{
	if (fault == SWITCH)
		steer("switch %s spine%d", works ? "up" : "down", spine);
	else if (fault == ALL_CABLES)
		steer("link %s leaf1 spine%d", works ? "heal" : "cut", spine);
	else if (fault == ONE_CABLE)
		steer("port %s spine%d/2", works ? "up" : "down", spine);
	else if (works)
		steer("reset");
	else
		steer("port flap spine%d/1 for 1h", spine);
}

static void mend_all(void *unused)
{
	for (int spine = 1; spine <= 2; spine++) {
		steer("switch up spine%d", spine);
		steer("link heal leaf1 spine%d", spine);
		steer("link heal leaf2 spine%d", spine);
	}
}

static void either_spine_is_enough_and_none_is_not(void **state)
{
	const enum fault fault = test_parameter(state, 1);
	struct flow flow = flow_create(test_parameter(state, 0), NULL);

	defer(mend_all, NULL);
	shorten_retries(flow.sender);
	flow_connect(flow);
	for (int spine = 1; spine <= 2; spine++) {
		set_spine(fault, spine, false);
		assert_flow_works(flow, SIZE);
		set_spine(fault, spine, true);
		assert_flow_works(flow, SIZE);
	}
	set_spine(fault, 1, false);
	set_spine(fault, 2, false);
	assert_unreachable(flow);
	assert_no_async_event(flow.sender);
	set_spine(fault, 2, true);
	assert_flow_works(flow_open(test_parameter(state, 0)), SIZE);
}

static void a_multicast_arrives_once_whatever_the_ways(void **state)
{
	struct flow unicast = flow_open(IBV_QPT_UD);
	const struct group group = numbered_group(unicast.receiver, 1);
	struct flow flow = flow_to_group(unicast.sender, group, unicast.receiver);
	uint64_t first, second;

	defer(mend_all, NULL);
	join(flow.receiver, group);
	first = flow_receive(flow);
	second = flow_receive(flow);
	expect_message(flow, first, flow_send(flow, SIZE));
	assert_next_message_gets(unicast, second);
	steer("switch down spine1");
	assert_flow_works(flow, SIZE);
	steer("switch down spine2");
	assert_unreachable(flow);
}

static void the_subnet_is_split(bool wrong)
{
	struct pair pair = pair_open_impatient();
	struct work work = work_for(pair, IBV_WR_RDMA_WRITE, SIZE);
	const bool is_roce =
		port_attributes(pair.requester->context).link_layer == IBV_LINK_LAYER_ETHERNET;

	pair_connect(pair);
	steer_and_undo("link cut leaf1 spine1", "link heal leaf1 spine1");
	if (wrong)
		steer_and_undo("link cut leaf2 spine2", "link heal leaf2 spine2");
	work_fails(
		pair, &work, IBV_WC_RETRY_EXC_ERR, "no-route", "%s",
		is_roce ?
			"no working links lead from switch leaf1 to leaf2" :
			"the route from vsim0/1 to vsim1/1 (LID 2) ends at switch leaf1, whose table has no entry for that LID");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		/* First, since it goes by all that the fabric has explained. */
		MISTAKE(the_subnet_is_split),
		TEST_WITH(either_spine_is_enough_and_none_is_not, IBV_QPT_RC, SWITCH),
		TEST_WITH(either_spine_is_enough_and_none_is_not, IBV_QPT_UD, ALL_CABLES),
		TEST_WITH(either_spine_is_enough_and_none_is_not, IBV_QPT_UC, ONE_CABLE),
		TEST_WITH(either_spine_is_enough_and_none_is_not, IBV_QPT_RC, FLAP),
		TEST(a_multicast_arrives_once_whatever_the_ways),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
