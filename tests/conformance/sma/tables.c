// SPDX-License-Identifier: MIT
/* The tables that a manager sets, and how they govern traffic. */
#include "tests/conformance/sma/support/smp.h"
#include "tests/conformance/transports/support/flow.h"
#include "tests/support/verbs/deadline.h"
#include "tests/support/verbs/events.h"

#define SIZE 32
#define GROUP_LID 0xc021

static void a_request_for_what_is_not_there_fails(void **state)
{
	const struct manager *manager = manager_open();
	struct attribute attribute = { test_parameter(state, 0),
				       (uint16_t)test_parameter(state, 1),
				       (uint32_t)test_parameter(state, 2),
				       { 0 } };

	assert_int_equal(try_method(manager, UMAD_METHOD_GET, &attribute),
			 test_parameter(state, 3));
	assert_int_equal(try_method(manager, UMAD_METHOD_SET, &attribute),
			 test_parameter(state, 3));
}

static void node_info_cannot_be_set(void **state)
{
	const struct manager *manager = manager_open();
	struct attribute info = get(manager, FAR_DEVICE, UMAD_SM_ATTR_NODE_INFO, 0);

	assert_int_equal(try_method(manager, UMAD_METHOD_SET, &info), UNSUPPORTED);
}

static void a_table_keeps_what_is_set(void **state)
{
	const struct manager *manager = manager_open();
	const uint32_t modifier = (uint32_t)test_parameter(state, 2),
		       other = (uint32_t)test_parameter(state, 3);
	struct attribute table = get(manager, test_parameter(state, 0),
				     (uint16_t)test_parameter(state, 1), modifier);

	table.data[1] = 2;
	set(manager, table);
	assert_int_equal(get(manager, table.node, table.id, modifier).data[1], 2);
	assert_int_not_equal(get(manager, table.node, table.id, other).data[1], 2);
}

static void a_guid_becomes_a_gid(void **state)
{
	const struct manager *manager = manager_open();
	struct ibv_context *context = device_open(SECOND_DEVICE);
	struct attribute block = get(manager, FAR_DEVICE, UMAD_SM_ATTR_GUID_INFO, 0);
	const uint64_t own = read_field(block.data, FIELD(0, 64));
	union ibv_gid first, third;

	write_field(block.data, FIELD(0, 64), 1);
	write_field(block.data, FIELD(128, 64), 77);
	set(manager, block);
	expect_async_event(context, IBV_EVENT_GID_CHANGE);
	assert_int_equal(ibv_query_gid(context, TEST_PORT, 0, &first), 0);
	assert_int_equal(ibv_query_gid(context, TEST_PORT, 2, &third), 0);
	assert_int_equal(be64toh(first.global.interface_id), own);
	assert_int_equal(be64toh(third.global.interface_id), 77);
	assert_int_equal(third.global.subnet_prefix, first.global.subnet_prefix);
}

static struct flow working_flow(const struct manager *manager, enum ibv_qp_type type)
{
	struct flow flow;

	bring_up(manager);
	flow = flow_create(type, NULL);
	shorten_retries(flow.sender);
	flow_connect(flow);
	assert_flow_works(flow, SIZE);
	return flow;
}

static void traffic_obeys_the_pkey_table(void **state)
{
	const struct manager *manager = manager_open();
	const struct flow flow = working_flow(manager, IBV_QPT_RC);
	struct attribute block = get(manager, FAR_DEVICE, UMAD_SM_ATTR_PKEY_TABLE, 0);

	write_field(block.data, FIELD(0, 32), 0x80018002);
	set(manager, block);
	expect_async_event(flow.receiver->context, IBV_EVENT_PKEY_CHANGE);
	assert_false(is_readable(flow.receiver->context->async_fd));
	assert_unreachable(flow);
	assert_int_not_equal(port_attributes(flow.receiver->context).bad_pkey_cntr, 0);
}

static void traffic_obeys_the_linear_table(void **state)
{
	const struct manager *manager = manager_open();
	const struct flow flow = working_flow(manager, IBV_QPT_RC);

	set_route(manager, FAR_LID, (uint8_t)test_parameter(state, 0));
	assert_unreachable(flow);
}

static void traffic_obeys_the_tables_top(void **state)
{
	const struct manager *manager = manager_open();
	const struct flow flow = working_flow(manager, IBV_QPT_RC);
	struct attribute info = get(manager, THE_SWITCH, UMAD_SM_ATTR_SWITCH_INFO, 0);

	write_field(info.data, LINEAR_TOP, 0xc000);
	assert_int_equal(try_method(manager, UMAD_METHOD_SET, &info), INVALID);
	write_field(info.data, LINEAR_TOP, FAR_LID - 1);
	set(manager, info);
	assert_unreachable(flow);
}

static void traffic_obeys_the_multicast_table(void **state)
{
	const struct manager *manager = manager_open();
	const struct flow unicast = working_flow(manager, IBV_QPT_UD);
	const struct group group = { .gid.raw = { 0xff, 0x12, [15] = 1 }, .lid = GROUP_LID };
	const struct flow flow = flow_to_group(unicast.sender, group, unicast.receiver);
	struct attribute block = get(manager, THE_SWITCH, UMAD_SM_ATTR_MCAST_FT, 1);

	assert_int_equal(ibv_attach_mcast(flow.receiver->qp, &group.gid, group.lid), 0);
	assert_dropped(flow, unicast);
	write_field(block.data, FIELD(16, 16), 1 << FAR_PORT);
	set(manager, block);
	assert_flow_works(flow, SIZE);
	assert_int_equal(ibv_detach_mcast(flow.receiver->qp, &group.gid, group.lid), 0);
}

static void a_datagram_shows_its_path_bits(void **state)
{
	struct flow flow = working_flow(manager_open(), IBV_QPT_UD);
	struct ibv_ah_attr address = { .dlid = FAR_LID + 3,
				       .src_path_bits = 2,
				       .port_num = TEST_PORT };
	struct ibv_wc wc;

	flow.ah = ibv_create_ah(flow.sender->pd, &address);
	require(flow.ah);
	for (int i = 0; i < 2; i++) {
		wc = assert_flow_works(flow, SIZE);
		assert_int_equal(wc.slid, NEAR_LID + 2);
		assert_int_equal(wc.dlid_path_bits, 3);
	}
	assert_int_equal(ibv_destroy_ah(flow.ah), 0);
}

static void connect_by(struct endpoint *own, const struct endpoint *peer, int own_bits,
		       int peer_bits)
{
	const struct endpoint_address remote = endpoint_address(peer);
	struct transition transition;

	advance_qp(own, IBV_QPS_INIT, &remote);
	transition = transition_to(own, IBV_QPS_RTR, &remote);
	transition.attr.ah_attr.src_path_bits = (uint8_t)own_bits;
	transition.attr.ah_attr.dlid += peer_bits;
	assert_int_equal(try_transition(own, transition), 0);
	advance_qp(own, IBV_QPS_RTS, &remote);
}

static void a_connection_takes_only_its_peers_path_bits(void **state)
{
	const int expected_bits = test_parameter(state, 0);
	struct flow flow;

	bring_up(manager_open());
	flow = flow_create(IBV_QPT_RC, NULL);
	shorten_retries(flow.sender);
	connect_by(flow.sender, flow.receiver, 1, 2);
	connect_by(flow.receiver, flow.sender, 2, expected_bits);
	if (expected_bits == 1)
		assert_int_equal(assert_flow_works(flow, SIZE).dlid_path_bits, 2);
	else
		assert_unreachable(flow);
}

#define ABSENT(node, attribute, modifier, status)                                                  \
	TEST_WITH(a_request_for_what_is_not_there_fails, node, UMAD_SM_ATTR_##attribute, modifier, \
		  status)
#define KEPT(node, attribute, modifier, other) \
	TEST_WITH(a_table_keeps_what_is_set, node, UMAD_SM_ATTR_##attribute, modifier, other)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ABSENT(FAR_DEVICE, PORT_INFO, 2, INVALID),
		ABSENT(THE_SWITCH, PORT_INFO, 255, INVALID),
		ABSENT(THE_SWITCH, MLNX_EXT_PORT_INFO, 0x101, INVALID),
		ABSENT(FAR_DEVICE, GUID_INFO, 1, INVALID),
		ABSENT(THE_SWITCH, GUID_INFO, 0x20000000, INVALID),
		ABSENT(FAR_DEVICE, PKEY_TABLE, 2, INVALID),
		ABSENT(THE_SWITCH, PKEY_TABLE, 0x10000, INVALID),
		ABSENT(THE_SWITCH, SLVL_TABLE, 0xff01, INVALID),
		ABSENT(THE_SWITCH, SLVL_TABLE, 0x01ff, INVALID),
		ABSENT(FAR_DEVICE, VL_ARB_TABLE, 0x20001, INVALID),
		ABSENT(THE_SWITCH, LINEAR_FT, 768, INVALID),
		ABSENT(THE_SWITCH, MCAST_FT, 0x70000000, INVALID),
		ABSENT(THE_SWITCH, RANDOM_FT, 0, UNSUPPORTED),
		ABSENT(FAR_DEVICE, SWITCH_INFO, 0, UNSUPPORTED),
		ABSENT(FAR_DEVICE, LINEAR_FT, 0, UNSUPPORTED),
		TEST(node_info_cannot_be_set),
		KEPT(FAR_DEVICE, PKEY_TABLE, 1, 0),
		KEPT(THE_SWITCH, SLVL_TABLE, 0x0102, 0x0201),
		KEPT(FAR_DEVICE, VL_ARB_TABLE, 0x30001, 0x10001),
		KEPT(THE_SWITCH, LINEAR_FT, 767, 766),
		KEPT(THE_SWITCH, MCAST_FT, 511, 510),
		TEST(a_guid_becomes_a_gid),
		TEST(traffic_obeys_the_pkey_table),
		TEST_WITH(traffic_obeys_the_linear_table, NEAR_PORT),
		TEST_WITH(traffic_obeys_the_linear_table, 200),
		TEST(traffic_obeys_the_tables_top),
		TEST(traffic_obeys_the_multicast_table),
		TEST(a_datagram_shows_its_path_bits),
		TEST_WITH(a_connection_takes_only_its_peers_path_bits, 1),
		TEST_WITH(a_connection_takes_only_its_peers_path_bits, 0),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
