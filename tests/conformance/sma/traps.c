// SPDX-License-Identifier: MIT
/* How agents tell a manager of changes. */
#include <string.h>

#include "tests/conformance/sma/support/traps.h"
#include "tests/conformance/transports/support/flow.h"
#include "tests/support/verbs/control.h"
#include "tests/support/verbs/deadline.h"

#define SIZE 32
#define MOST_SENDS 8

enum {
	NEW_CAPABILITIES = FIELD(128, 32),
	BAD_KEY = FIELD(128, 32),
};

static void repress(const struct manager *manager, ib_user_mad_t *trap)
{
	smp_of(trap)->method = UMAD_METHOD_TRAP_REPRESS;
	assert_int_equal(
		umad_send(manager->fd, manager->lid_agent, trap, sizeof(struct umad_smp), 0, 0), 0);
}

static bool fabric_is_idle(void)
{
	return strstr(run_control("activity"), "idle");
}

static void wait_until_idle(void)
{
	const struct deadline deadline = deadline_start();

	while (!fabric_is_idle())
		keep_waiting(&deadline, "an idle fabric");
}

static void a_switch_tells_of_a_link_until_it_is_repressed(void **state)
{
	const struct manager *manager = govern();
	struct attribute info = get(manager, THE_SWITCH, UMAD_SM_ATTR_SWITCH_INFO, 0);
	ib_user_mad_t *trap;

	assert_false(read_field(info.data, PORT_STATE_CHANGE));
	run_control("port down vsim1/1");
	trap = expect_trap(manager, 128, SWITCH_LID);
	smp_of(trap)->tid ^= htobe64(1);
	repress(manager, trap);
	assert_false(fabric_is_idle());
	smp_of(trap)->tid ^= htobe64(1);
	repress(manager, trap);
	wait_until_idle();

	info = get(manager, THE_SWITCH, UMAD_SM_ATTR_SWITCH_INFO, 0);
	assert_true(read_field(info.data, PORT_STATE_CHANGE));
	assert_int_equal(try_method(manager, UMAD_METHOD_SET, &info), 0);
	assert_false(read_field(info.data, PORT_STATE_CHANGE));
}

static void a_trap_is_sent_again_but_not_for_ever(void **state)
{
	const struct manager *manager = govern();
	uint64_t first;

	run_control("timer-scale 0.001");
	run_control("port down vsim1/1");
	first = smp_of(expect_trap(manager, 128, SWITCH_LID))->tid;
	for (int sends = 1; sends < MOST_SENDS; sends++)
		assert_int_equal(smp_of(expect_trap(manager, 128, SWITCH_LID))->tid, first);
	wait_until_idle();
	assert_false(is_readable(manager->fd));
}

static void no_trap_goes_to_a_port_with_no_manager(void **state)
{
	const struct manager *manager = manager_open();

	bring_up(manager);
	run_control("timer-scale 1000");
	run_control("port down vsim1/1");
	wait_until_idle();
	assert_false(is_readable(manager->fd));
}

static void a_port_tells_of_a_second_manager(void **state)
{
	const struct manager *manager = govern();
	int *issm = open_issm("vsim1");
	ib_user_mad_t *trap = expect_trap(manager, 144, FAR_LID);

	assert_true(read_field(smp_of(trap)->data, NEW_CAPABILITIES) & IBV_PORT_SM);
	close_issm(issm);
	trap = expect_trap(manager, 144, FAR_LID);
	assert_false(read_field(smp_of(trap)->data, NEW_CAPABILITIES) & IBV_PORT_SM);
	repress(manager, trap);
}

static void a_port_tells_once_of_bad_qkeys(void **state)
{
	const struct manager *manager = govern();
	const struct flow good = flow_open(IBV_QPT_UD);
	struct flow stray = good;
	ib_user_mad_t *trap;

	stray.remote_qkey ^= 1;
	assert_dropped(stray, good);
	trap = expect_trap(manager, 258, FAR_LID);
	assert_int_equal(read_field(smp_of(trap)->data, BAD_KEY), stray.remote_qkey);
	assert_dropped(stray, good);
	repress(manager, trap);
	assert_false(is_readable(manager->fd));

	set_port_field(manager, FAR_DEVICE, 1, QKEY_VIOLATIONS, 9);
	assert_int_equal(port_attributes(good.receiver->context).qkey_viol_cntr, 2);
	set_port_field(manager, FAR_DEVICE, 1, QKEY_VIOLATIONS, 0);
	assert_int_equal(port_attributes(good.receiver->context).qkey_viol_cntr, 0);
}

static void reset_all_leaves_a_live_managers_work(void **state)
{
	const struct manager *manager = govern();

	set_port_field(manager, FAR_DEVICE, 1, OPERATIONAL_VLS, 1);
	run_control("reset all");
	assert_int_equal(port_field(manager, FAR_DEVICE, 1, OPERATIONAL_VLS), 1);
	assert_flow_works(flow_open(IBV_QPT_RC), SIZE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_switch_tells_of_a_link_until_it_is_repressed),
		TEST(a_trap_is_sent_again_but_not_for_ever),
		TEST(no_trap_goes_to_a_port_with_no_manager),
		TEST(a_port_tells_of_a_second_manager),
		TEST(a_port_tells_once_of_bad_qkeys),
		TEST(reset_all_leaves_a_live_managers_work),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
