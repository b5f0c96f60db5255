// SPDX-License-Identifier: MIT
/* With sm_delay = 1h. Packets to vsim1 cross spine1, and those to vsim0 cross spine2. */
#include <verbsim/verbsim.h>

#include "tests/diagnostics/explain/support/mistake.h"

static void reset_all(void *unused)
{
	assert_int_equal(vsim_control("reset all"), 0);
}

static void a_spine_takes_only_the_paths_that_crossed_it(void **state)
{
	const bool is_first = test_parameter(state, 0) == 1;
	struct flow there = flow_open(IBV_QPT_UD);
	struct flow back = flow_between(there.receiver, there.sender);

	defer(reset_all, NULL);
	assert_flow_works(there, SIZE);
	assert_flow_works(back, SIZE);
	steer("switch down spine%d", test_parameter(state, 0));
	assert_flow_works(is_first ? back : there, SIZE);
	assert_unreachable(is_first ? there : back);
}

/* Both waits are on the fabric's timers: 36 ms for the manager, and 88 ms for each retry. */
static void retries_outlast_the_manager(void **state)
{
	struct pair pair = pair_open(NULL);
	struct work work = work_for(pair, IBV_WR_RDMA_WRITE, SIZE);

	defer(reset_all, NULL);
	pair.requester->link.timeout = 31;
	pair_connect(pair);
	steer("timer-scale 0.00001");
	steer("switch down spine1");
	post_and_expect(pair.requester, &work, IBV_WC_SUCCESS);
}

static void a_port_has_its_routes_once_it_is_active(void **state)
{
	defer(reset_all, NULL);
	steer("switch down leaf2");
	steer("port set vsim0/1 lid 20"); /* which makes the manager route now, without that leaf */
	steer("switch up leaf2");
	assert_transfer_works(pair_open_connected(NULL), IBV_WR_SEND, SIZE);
}

static void answers_cross_a_failed_cable(bool wrong)
{
	struct pair pair = pair_open_impatient();
	struct work work = work_for(pair, IBV_WR_RDMA_WRITE, SIZE);

	pair_connect(pair);
	if (wrong)
		steer_and_undo("link cut leaf1 spine2", "link heal leaf1 spine2");
	work_fails(
		pair, &work, IBV_WC_RETRY_EXC_ERR, "no-route",
		"the route from vsim1/1 to vsim0/1 (LID 1) crosses spine2/1, whose state is down");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		/* First, since it goes by all that the fabric has explained. */
		MISTAKE(answers_cross_a_failed_cable),
		TEST_WITH(a_spine_takes_only_the_paths_that_crossed_it, 1),
		TEST_WITH(a_spine_takes_only_the_paths_that_crossed_it, 2),
		TEST(a_port_has_its_routes_once_it_is_active),
		TEST(retries_outlast_the_manager),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
