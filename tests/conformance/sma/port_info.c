// SPDX-License-Identifier: MIT
/* What a Set of PortInfo may do, and what verbs show afterwards. */
#include "tests/conformance/sma/support/smp.h"
#include "tests/support/verbs/control.h"
#include "tests/support/verbs/deadline.h"
#include "tests/support/verbs/events.h"

#define SECRET UINT64_C(0x1122334455667788)

static void states_follow_only_in_order(void **state)
{
	const struct manager *manager = manager_open();

	assert_int_equal(try_port_field(manager, FAR_DEVICE, 1, STATE, IBV_PORT_ACTIVE), INVALID);
	assert_int_equal(try_port_field(manager, FAR_DEVICE, 1, STATE, IBV_PORT_INIT), INVALID);
	set_port_field(manager, FAR_DEVICE, 1, STATE, IBV_PORT_ARMED);
	set_port_field(manager, FAR_DEVICE, 1, STATE, IBV_PORT_ACTIVE);
	assert_int_equal(port_attributes(device_open(SECOND_DEVICE)).state, IBV_PORT_ACTIVE);
	assert_int_equal(try_port_field(manager, FAR_DEVICE, 1, STATE, IBV_PORT_ARMED), INVALID);
	set_port_field(manager, FAR_DEVICE, 1, STATE, IBV_PORT_DOWN);
	assert_int_equal(port_field(manager, FAR_DEVICE, 1, STATE), IBV_PORT_INIT);
}

static void a_bad_value_changes_nothing(void **state)
{
	const struct manager *manager = manager_open();
	const struct attribute before = get(manager, FAR_DEVICE, UMAD_SM_ATTR_PORT_INFO, 1);
	struct attribute info = port_info(manager, FAR_DEVICE, 1);

	write_field(info.data, SM_SL, 3);
	write_field(info.data, test_parameter(state, 0), (uint64_t)test_parameter(state, 1));
	assert_int_equal(try_method(manager, UMAD_METHOD_SET, &info), INVALID);
	assert_memory_equal(info.data, before.data, sizeof(info.data));
}

static void verbs_show_what_is_set(void **state)
{
	const struct manager *manager = manager_open();
	struct ibv_context *context = device_open(SECOND_DEVICE);
	struct attribute info = port_info(manager, FAR_DEVICE, 1);
	struct ibv_port_attr attr;
	union ibv_gid gid;

	write_field(info.data, LMC, 3);
	write_field(info.data, SM_SL, 5);
	write_field(info.data, SUBNET_TIMEOUT, 12);
	write_field(info.data, NEIGHBOUR_MTU, IBV_MTU_1024);
	write_field(info.data, GID_PREFIX, SECRET);
	write_field(info.data, CLIENT_REREGISTER, 1);
	set(manager, info);
	expect_async_event(context, IBV_EVENT_LID_CHANGE);
	expect_async_event(context, IBV_EVENT_SM_CHANGE);
	expect_async_event(context, IBV_EVENT_GID_CHANGE);
	expect_async_event(context, IBV_EVENT_CLIENT_REREGISTER);
	attr = port_attributes(context);
	assert_int_equal(attr.lid, FAR_LID);
	assert_int_equal(attr.sm_lid, NEAR_LID);
	assert_int_equal(attr.lmc, 3);
	assert_int_equal(attr.sm_sl, 5);
	assert_int_equal(attr.subnet_timeout, 12);
	assert_int_equal(attr.active_mtu, IBV_MTU_1024);
	assert_int_equal(attr.port_cap_flags, port_field(manager, FAR_DEVICE, 1, CAPABILITIES));
	assert_int_equal(ibv_query_gid(context, TEST_PORT, 0, &gid), 0);
	assert_int_equal(be64toh(gid.global.subnet_prefix), SECRET);

	set(manager, port_info(manager, FAR_DEVICE, 1));
	assert_false(is_readable(context->async_fd));
}

static void reset_all_forgets_it(void **state)
{
	struct manager *manager = manager_open();
	const uint32_t port = test_parameter(state, 0) == FAR_DEVICE;
	const struct attribute before =
		get(manager, test_parameter(state, 0), UMAD_SM_ATTR_PORT_INFO, port);
	struct attribute info = port_info(manager, before.node, port);

	write_field(info.data, SM_SL, 5);
	write_field(info.data, SUBNET_TIMEOUT, 12);
	write_field(info.data, GID_PREFIX, SECRET);
	write_field(info.data, WIDTH_ENABLED, 1);
	write_field(info.data, OPERATIONAL_VLS, 1);
	write_field(info.data, M_KEY, SECRET);
	set(manager, info);
	run_control("reset all");
	info = get(manager, before.node, UMAD_SM_ATTR_PORT_INFO, port);
	assert_memory_equal(info.data, before.data, sizeof(info.data));
}

static void a_port_that_is_disabled_cannot_say_so(void **state)
{
	const struct manager *manager = manager_open();

	assert_int_equal(try_port_field(manager, FAR_DEVICE, 1, PHYSICAL_STATE, DISABLED),
			 UNANSWERED);
	assert_int_equal(port_attributes(device_open(SECOND_DEVICE)).phys_state, DISABLED);
	set_port_field(manager, THE_SWITCH, FAR_PORT, PHYSICAL_STATE, POLLING);
	assert_int_equal(port_field(manager, THE_SWITCH, FAR_PORT, PHYSICAL_STATE), POLLING);
}

static void only_polling_enables_a_port(void **state)
{
	const struct manager *manager = manager_open();

	set_port_field(manager, NEAR_DEVICE, 1, PHYSICAL_STATE, DISABLED);
	set_port_field(manager, NEAR_DEVICE, 1, STATE, IBV_PORT_DOWN);
	assert_int_equal(port_field(manager, NEAR_DEVICE, 1, PHYSICAL_STATE), DISABLED);
	set_port_field(manager, NEAR_DEVICE, 1, PHYSICAL_STATE, POLLING);
	assert_int_equal(port_field(manager, NEAR_DEVICE, 1, PHYSICAL_STATE), LINK_UP);
}

static void assert_link(struct ibv_context *context, int width, int speed)
{
	assert_int_equal(port_attributes(context).active_width, width);
	assert_int_equal(port_attributes(context).active_speed, speed);
}

static void a_link_trains_to_what_both_ends_enable(void **state)
{
	const struct manager *manager = manager_open();
	struct ibv_context *context = device_open(SECOND_DEVICE);

	set_port_field(manager, THE_SWITCH, FAR_PORT, WIDTH_ENABLED, 1);
	set_port_field(manager, FAR_DEVICE, 1, EXTENDED_SPEED_ENABLED, 30);
	assert_link(context, 2, 32);
	set_port_field(manager, THE_SWITCH, FAR_PORT, PHYSICAL_STATE, POLLING);
	assert_link(context, 1, 4);

	set_port_field(manager, FAR_DEVICE, 1, WIDTH_ENABLED, 2);
	set_port_field(manager, FAR_DEVICE, 1, EXTENDED_SPEED_ENABLED, 31);
	set_port_field(manager, THE_SWITCH, FAR_PORT, PHYSICAL_STATE, POLLING);
	assert_int_equal(port_attributes(context).phys_state, POLLING);
	set_port_field(manager, THE_SWITCH, FAR_PORT, WIDTH_ENABLED, 255);
	assert_int_equal(port_attributes(context).phys_state, LINK_UP);
	assert_link(context, 2, 32);
}

static void a_speed_from_a_command_outlasts_training(void **state)
{
	const struct manager *manager = manager_open();

	run_control("port set vsim1/1 speed 1xDDR");
	set_port_field(manager, THE_SWITCH, FAR_PORT, PHYSICAL_STATE, POLLING);
	assert_link(device_open(SECOND_DEVICE), 1, 2);
}

static void protect(struct manager *manager, int level, int lease_seconds)
{
	struct attribute info = port_info(manager, FAR_DEVICE, 1);

	write_field(info.data, M_KEY, SECRET);
	write_field(info.data, PROTECTION, (uint64_t)level);
	write_field(info.data, M_KEY_LEASE, (uint64_t)lease_seconds);
	set(manager, info);
}

static void the_m_key_guards_a_port(void **state)
{
	const int level = test_parameter(state, 0);
	struct manager *manager = manager_open();
	struct attribute info = port_info(manager, FAR_DEVICE, 1);

	protect(manager, level, 0);
	assert_int_equal(try_method(manager, UMAD_METHOD_SET, &info), UNANSWERED);
	assert_int_equal(try_method(manager, UMAD_METHOD_GET, &info), level < 2 ? 0 : UNANSWERED);
	assert_int_equal(read_field(info.data, M_KEY), level ? 0 : SECRET);
	manager->m_key = SECRET;
	assert_int_equal(port_field(manager, FAR_DEVICE, 1, M_KEY), SECRET);
	assert_int_equal(port_field(manager, FAR_DEVICE, 1, M_KEY_VIOLATIONS), level < 2 ? 1 : 2);
	set_port_field(manager, FAR_DEVICE, 1, M_KEY_VIOLATIONS, 0);
	assert_int_equal(port_field(manager, FAR_DEVICE, 1, M_KEY_VIOLATIONS), 0);
}

static void the_key_can_be_read_once_its_lease_is_over(void **state)
{
	const struct deadline deadline = deadline_start();
	struct manager *manager = manager_open();
	struct attribute info = port_info(manager, FAR_DEVICE, 1);

	run_control("timer-scale 0.02");
	protect(manager, 2, 1);
	assert_int_equal(try_method(manager, UMAD_METHOD_GET, &info), UNANSWERED);
	while (try_method(manager, UMAD_METHOD_GET, &info))
		keep_waiting(&deadline, "the lease to end");
	assert_int_equal(read_field(info.data, M_KEY), SECRET);
}

static void a_card_that_comes_back_has_no_m_key(void **state)
{
	struct manager *manager = manager_open();

	protect(manager, 2, 0);
	run_control("device fatal vsim1");
	run_control("device add vsim1");
	assert_int_equal(port_field(manager, FAR_DEVICE, 1, M_KEY), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(states_follow_only_in_order),
		TEST_WITH(a_bad_value_changes_nothing, LID, 0),
		TEST_WITH(a_bad_value_changes_nothing, LID, 0xc000),
		TEST_WITH(a_bad_value_changes_nothing, SM_LID, 0xffff),
		TEST_WITH(a_bad_value_changes_nothing, STATE, 9),
		TEST_WITH(a_bad_value_changes_nothing, PHYSICAL_STATE, LINK_UP),
		TEST_WITH(a_bad_value_changes_nothing, LINK_DOWN_DEFAULT, 3),
		TEST_WITH(a_bad_value_changes_nothing, NEIGHBOUR_MTU, 0),
		TEST_WITH(a_bad_value_changes_nothing, NEIGHBOUR_MTU, 6),
		TEST_WITH(a_bad_value_changes_nothing, OPERATIONAL_VLS, 4),
		TEST_WITH(a_bad_value_changes_nothing, WIDTH_ENABLED, 8),
		TEST_WITH(a_bad_value_changes_nothing, SPEED_ENABLED, 8),
		TEST_WITH(a_bad_value_changes_nothing, EXTENDED_SPEED_ENABLED, 4),
		TEST(verbs_show_what_is_set),
		TEST_WITH(reset_all_forgets_it, FAR_DEVICE),
		TEST_WITH(reset_all_forgets_it, THE_SWITCH),
		TEST(a_port_that_is_disabled_cannot_say_so),
		TEST(only_polling_enables_a_port),
		TEST(a_link_trains_to_what_both_ends_enable),
		TEST(a_speed_from_a_command_outlasts_training),
		TEST_WITH(the_m_key_guards_a_port, 0),
		TEST_WITH(the_m_key_guards_a_port, 1),
		TEST_WITH(the_m_key_guards_a_port, 2),
		TEST_WITH(the_m_key_guards_a_port, 3),
		TEST(the_key_can_be_read_once_its_lease_is_over),
		TEST(a_card_that_comes_back_has_no_m_key),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
