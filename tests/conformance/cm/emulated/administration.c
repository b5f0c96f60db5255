// SPDX-License-Identifier: MIT
/* The built-in manager's records, and how rdma_cm shares them. It needs leaves.ini. */
#include <infiniband/sa.h>
#include <infiniband/umad_sa_mcm.h>
#include <string.h>

#include "tests/conformance/cm/support/call.h"
#include "tests/conformance/cm/support/sa.h"
#include "tests/support/verbs/control.h"

#define PORT 7471
#define SHORT_TIMEOUT_MS 20
#define NO_RECORDS SA_STATUS(UMAD_SA_STATUS_NO_RECORDS)
#define INVALID SA_STATUS(UMAD_SA_STATUS_REQ_INVALID)

enum {
	BY_GIDS = 3 << 2,
	BY_LIDS = 3 << 4,
	BY_PKEY = 1 << 13,
	BY_MTU = 3 << 16,
	BY_RATE = 3 << 18,
};

#define MEMBER_IDENTITY                                                \
	(UMAD_SA_MCM_COMP_MASK_MGID | UMAD_SA_MCM_COMP_MASK_PORT_GID | \
	 UMAD_SA_MCM_COMP_MASK_JOIN_STATE)
#define MEMBER_CREATION                                                                \
	(MEMBER_IDENTITY | UMAD_SA_MCM_COMP_MASK_QKEY | UMAD_SA_MCM_COMP_MASK_TCLASS | \
	 UMAD_SA_MCM_COMP_MASK_PKEY | UMAD_SA_MCM_COMP_MASK_SL | UMAD_SA_MCM_COMP_MASK_FLOW_LABEL)

/* What rdma_cm makes of 239.1.1.1 in the UDP port space. */
static const union ibv_gid mgid = { .raw = { 0xff, 0x12, 0x40, 0x01, 0xff, 0xff, [12] = 0x0f, 1, 1,
					     1 } };

static uint8_t exactly(uint8_t value)
{
	return umad_sa_set_rate_mtu_or_life(UMAD_SA_SELECTOR_EXACTLY, value);
}

static uint16_t get_path(struct sa_client *client, uint64_t mask, struct ibv_path_record *path)
{
	return sa_ask(client, UMAD_METHOD_GET, UMAD_SA_ATTR_PATH_REC, mask, path, sizeof(*path));
}

static struct ibv_path_record between(const struct sa_client *from, const struct sa_client *to)
{
	return (struct ibv_path_record){ .sgid = from->gid, .dgid = to->gid };
}

static void path_has_the_slowest_link_and_the_smaller_mtu(void **state)
{
	struct sa_client *near = sa_open(FIRST_DEVICE), *far = sa_open(SECOND_DEVICE);
	struct ibv_path_record path = between(near, far), own = between(near, near);
	struct ibv_path_record by_lids = { .slid = htobe16(near->lid), .dlid = htobe16(far->lid) };
	const struct ibv_sa_path_rec *resolved;

	run_control("port set vsim1/1 mtu 1024");
	assert_int_equal(get_path(near, BY_GIDS, &path), 0);
	assert_int_equal(be16toh(path.dlid), far->lid);
	assert_int_equal(path.mtu, exactly(IBV_MTU_1024));
	assert_int_equal(path.rate, exactly(IBV_RATE_56_GBPS));
	assert_int_equal(get_path(far, BY_LIDS, &by_lids), 0);
	assert_memory_equal(&by_lids, &path, sizeof(path));
	assert_int_equal(get_path(near, BY_GIDS, &own), 0);
	assert_int_equal(own.rate, exactly(IBV_RATE_100_GBPS));

	resolved = route_to_port(RDMA_PS_TCP, PORT)->id->route.path_rec;
	assert_int_equal(resolved->mtu, IBV_MTU_1024);
	assert_int_equal(resolved->rate, IBV_RATE_56_GBPS);
}

static void selectors_lower_a_path_or_rule_it_out(void **state)
{
	/* The code of 60 Gb/s is below that of 56, and that of 25 above it. */
	static const struct {
		uint64_t mask;
		uint8_t selector, asked, given;
	} cases[] = {
		{ BY_RATE, UMAD_SA_SELECTOR_GREATER_THAN, IBV_RATE_25_GBPS, IBV_RATE_56_GBPS },
		{ BY_RATE, UMAD_SA_SELECTOR_GREATER_THAN, IBV_RATE_60_GBPS, 0 },
		{ BY_RATE, UMAD_SA_SELECTOR_LESS_THAN, IBV_RATE_40_GBPS, IBV_RATE_30_GBPS },
		{ BY_RATE, UMAD_SA_SELECTOR_EXACTLY, IBV_RATE_10_GBPS, IBV_RATE_10_GBPS },
		{ BY_RATE, UMAD_SA_SELECTOR_EXACTLY, IBV_RATE_100_GBPS, 0 },
		{ BY_RATE, UMAD_SA_SELECTOR_LARGEST_AVAIL, 0, IBV_RATE_56_GBPS },
		{ BY_MTU, UMAD_SA_SELECTOR_LESS_THAN, IBV_MTU_2048, IBV_MTU_1024 },
		{ BY_MTU, UMAD_SA_SELECTOR_LESS_THAN, IBV_MTU_256, 0 },
		{ BY_MTU, UMAD_SA_SELECTOR_GREATER_THAN, IBV_MTU_4096, 0 },
	};
	struct sa_client *near = sa_open(FIRST_DEVICE), *far = sa_open(SECOND_DEVICE);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct ibv_path_record path = between(near, far);
		uint8_t *field = cases[i].mask == BY_RATE ? &path.rate : &path.mtu;

		*field = umad_sa_set_rate_mtu_or_life(cases[i].selector, cases[i].asked);
		assert_int_equal(get_path(near, BY_GIDS | cases[i].mask, &path),
				 cases[i].given ? 0 : NO_RECORDS);
		if (cases[i].given)
			assert_int_equal(*field, exactly(cases[i].given));
	}
}

static void path_needs_a_partition_with_a_full_member(void **state)
{
	struct sa_client *near = sa_open(FIRST_DEVICE), *far = sa_open(SECOND_DEVICE);
	struct ibv_path_record path = between(near, far);

	path.pkey = htobe16(0x8005);
	run_control("port set vsim0/1 pkey 1 0x0005");
	assert_int_equal(get_path(near, BY_GIDS | BY_PKEY, &path), NO_RECORDS);
	run_control("port set vsim1/1 pkey 1 0x0005");
	assert_int_equal(get_path(near, BY_GIDS | BY_PKEY, &path), NO_RECORDS);
	run_control("port set vsim1/1 pkey 1 0x8005");
	assert_int_equal(get_path(near, BY_GIDS | BY_PKEY, &path), 0);
	assert_int_equal(be16toh(path.pkey), 0x8005);
}

static void fault_takes_the_path_from_queries_and_from_rdma_cm(void **state)
{
	static const char *const faults[] = {
		"port down vsim1/1",
		"port set vsim1/1 state init",
		"port set vsim1/1 state armed",
		"switch down spine",
		"link cut vsim0/1 vsim1/1",
		"port set vsim1/1 pkey 0 0x8005",
	};
	struct sa_client *near = sa_open(FIRST_DEVICE), *far = sa_open(SECOND_DEVICE);
	struct side *client = side_open(RDMA_PS_TCP);
	struct ibv_path_record path = between(near, far);

	resolve_address(client, client_address(0), server_address(PORT));
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		run_control("%s", faults[i]);
		assert_int_equal(get_path(near, BY_GIDS, &path), NO_RECORDS);
		assert_succeeds(rdma_resolve_route(client->id, SHORT_TIMEOUT_MS));
		expect_failure(client, RDMA_CM_EVENT_ROUTE_ERROR, -ETIMEDOUT);
		run_control("reset all");
		assert_int_equal(get_path(near, BY_GIDS, &path), 0);
	}
}

static void reset_all(void *unused)
{
	run_control("reset all");
}

static void route_passes_over_a_dead_port_with_the_same_gid(void **state)
{
	struct side *client = side_open(RDMA_PS_TCP);

	defer(reset_all, NULL);
	run_control("port set vsim0/1 gid 0 fe80::99");
	run_control("port set vsim1/1 gid 0 fe80::99");
	run_control("port down vsim0/1");
	resolve_address(client, server_address(0), server_address(PORT));
	resolve_route(client);
}

static void port_that_is_not_active_resolves_and_joins_nothing(void **state)
{
	struct side *side = side_open_bound(RDMA_PS_UDP, client_address(0));

	defer(reset_all, NULL);
	run_control("port set vsim0/1 state %s",
		    test_parameter(state, 0) == IBV_PORT_INIT ? "init" : "armed");
	assert_succeeds(rdma_resolve_addr(side->id, NULL, server_address(PORT), SHORT_TIMEOUT_MS));
	expect_failure(side, RDMA_CM_EVENT_ADDR_ERROR, -ETIMEDOUT);
	assert_fails_with(rdma_join_multicast(side->id, ip_address("239.1.1.1", 0), NULL),
			  EADDRNOTAVAIL);
}

static struct umad_sa_mcmember_record member_record(const struct sa_client *client)
{
	struct umad_sa_mcmember_record record = { .qkey = htobe32(RDMA_UDP_QKEY),
						  .pkey = 0xffff,
						  .scope_state =
							  UMAD_SA_MCM_JOIN_STATE_FULL_MEMBER };

	memcpy(record.mgid, &mgid, sizeof(mgid));
	memcpy(record.portgid, &client->gid, sizeof(client->gid));
	return record;
}

/* Returns the status, or else the group's LID. */
static uint16_t on_member(struct sa_client *client, uint8_t method, uint64_t mask,
			  struct umad_sa_mcmember_record record)
{
	return sa_ask(client, method, UMAD_SA_ATTR_MCMEMBER_REC, mask, &record, sizeof(record)) ?:
		       be16toh(record.mlid);
}

static uint16_t look_for_member(struct sa_client *client)
{
	return on_member(client, UMAD_METHOD_GET, MEMBER_IDENTITY, member_record(client));
}

static struct side *joined_at(struct sockaddr *address, uint16_t *lid)
{
	struct side *side = side_open_bound(RDMA_PS_UDP, address);

	side_join(side, "239.1.1.1");
	*lid = expect_event(side, RDMA_CM_EVENT_MULTICAST_JOIN)->param.ud.ah_attr.dlid;
	return side;
}

static void rdma_cm_and_requests_share_a_group(void **state)
{
	struct sa_client *near = sa_open(FIRST_DEVICE), *far = sa_open(SECOND_DEVICE);
	const uint16_t made =
		on_member(near, UMAD_METHOD_SET, MEMBER_CREATION, member_record(near));
	uint16_t lid;
	struct side *first = joined_at(server_address(0), &lid);
	struct side *second = joined_at(server_address(0), &lid);

	assert_int_equal(lid, made);
	side_destroy(first);
	assert_int_equal(look_for_member(far), made);
	run_control("reset all");
	assert_int_equal(look_for_member(near), NO_RECORDS);
	assert_int_equal(look_for_member(far), made);
	side_destroy(second);
	assert_int_equal(
		on_member(far, UMAD_METHOD_GET, UMAD_SA_MCM_COMP_MASK_MGID, member_record(far)),
		NO_RECORDS);
}

static void join_and_leave_are_checked(void **state)
{
	struct sa_client *near = sa_open(FIRST_DEVICE), *far = sa_open(SECOND_DEVICE);
	struct umad_sa_mcmember_record other = member_record(far);
	uint16_t lid;

	assert_int_equal(on_member(near, UMAD_METHOD_SET, MEMBER_IDENTITY, member_record(near)),
			 SA_STATUS(UMAD_SA_STATUS_INSUF_COMPS));
	lid = on_member(near, UMAD_METHOD_SET, MEMBER_CREATION, member_record(near));
	assert_in_range(lid, 0xc001, 0xfffe);
	other.qkey++;
	assert_int_equal(on_member(far, UMAD_METHOD_SET, MEMBER_CREATION, other), INVALID);
	assert_int_equal(on_member(far, UMAD_SA_METHOD_DELETE, MEMBER_IDENTITY, other), INVALID);
	assert_int_equal(
		on_member(far, UMAD_SA_METHOD_DELETE, MEMBER_IDENTITY, member_record(near)),
		INVALID);
	assert_int_equal(on_member(far, UMAD_METHOD_SET, MEMBER_IDENTITY, other), lid);
	assert_int_equal(
		on_member(near, UMAD_SA_METHOD_DELETE, MEMBER_IDENTITY, member_record(near)), lid);
	assert_int_equal(look_for_member(near), NO_RECORDS);
	run_control("port down vsim1/1");
	run_control("port up vsim1/1");
	assert_int_equal(look_for_member(far), NO_RECORDS);
}

static void member_loses_its_group_with_the_partition(void **state)
{
	uint16_t lid;
	struct side *member = joined_at(server_address(0), &lid);

	defer(reset_all, NULL);
	run_control("port set vsim1/1 pkey 1 0x8005");
	assert_no_event(member->id->channel);
	run_control("port set vsim1/1 pkey 0 0x8006");
	expect_failure(member, RDMA_CM_EVENT_MULTICAST_ERROR, -ENETRESET);
}

static uint16_t on_service(struct sa_client *client, uint8_t method, uint64_t mask,
			   struct service_record *record)
{
	return sa_ask(client, method, UMAD_SA_ATTR_SERVICE_REC, mask, record, sizeof(*record));
}

static void service_lasts_until_it_is_deleted_or_its_lease_ends(void **state)
{
	struct sa_client *near = sa_open(FIRST_DEVICE), *far = sa_open(SECOND_DEVICE);
	struct service_record kept = register_service(far, 1, "kept");
	struct service_record leased = register_service(far, 2, "leased");
	struct service_record found = { .name = "kept" };

	assert_int_equal(on_service(near, UMAD_METHOD_GET, 0, &found),
			 SA_STATUS(UMAD_SA_STATUS_TOO_MANY_RECORDS));
	leased.lease = 0;
	assert_int_equal(
		on_service(far, UMAD_METHOD_SET, SERVICE_IDENTITY | SERVICE_LEASE, &leased), 0);
	assert_int_equal(on_service(near, UMAD_METHOD_GET, SERVICE_NAME, &leased), NO_RECORDS);
	assert_int_equal(on_service(near, UMAD_METHOD_GET, SERVICE_NAME, &found), 0);
	assert_memory_equal(&found, &kept, sizeof(kept));
	assert_int_equal(on_service(far, UMAD_SA_METHOD_DELETE, SERVICE_IDENTITY, &kept), 0);
	assert_int_equal(on_service(near, UMAD_METHOD_GET, 0, &found), NO_RECORDS);
}

static void expect_report(const struct sa_client *client, uint8_t trap, const union ibv_gid *gid)
{
	const struct umad_sa_packet report = sa_receive(client);

	assert_int_equal(report.mad_hdr.method, UMAD_METHOD_REPORT);
	assert_int_equal(report.data[5], trap);
	assert_memory_equal(&report.data[16], gid, sizeof(*gid));
}

static void subscriber_hears_of_ports_and_groups(void **state)
{
	struct sa_client *near = sa_open(FIRST_DEVICE), *far = sa_open(SECOND_DEVICE);
	/* InformInfo: any issuer, generic, subscribe, any type and trap, any producer. */
	uint8_t info[] = { [16] = 0xff, 0xff, [22] = 1,	   1,	 0xff, 0xff,
			   0xff,	0xff, [33] = 0xff, 0xff, 0xff };
	uint16_t lid;

	assert_int_equal(
		sa_ask(near, UMAD_METHOD_SET, UMAD_ATTR_INFORM_INFO, 0, info, sizeof(info)), 0);
	assert_int_equal(sa_ask(far, UMAD_METHOD_GET, UMAD_SA_ATTR_INFORM_INFO_REC, 0, NULL, 0), 0);
	joined_at(server_address(0), &lid);
	expect_report(near, 66, &mgid);
	run_control("port down vsim1/1");
	expect_report(near, 65, &far->gid);
	expect_report(near, 67, &mgid);
	run_control("port up vsim1/1");
	expect_report(near, 64, &far->gid);
	info[23] = 0;
	assert_int_equal(
		sa_ask(near, UMAD_METHOD_SET, UMAD_ATTR_INFORM_INFO, 0, info, sizeof(info)), 0);
	assert_int_equal(sa_ask(far, UMAD_METHOD_GET, UMAD_SA_ATTR_INFORM_INFO_REC, 0, NULL, 0),
			 NO_RECORDS);
}

static void what_is_not_served_gets_a_status(void **state)
{
	struct sa_client *client = sa_open(FIRST_DEVICE);
	struct umad_sa_packet old = sa_request(UMAD_METHOD_GET, UMAD_SA_ATTR_NODE_REC, 0, NULL, 0);

	assert_int_equal(sa_ask(client, UMAD_METHOD_GET, UMAD_SA_ATTR_TRACE_REC, 0, NULL, 0),
			 UMAD_STATUS_ATTR_NOT_SUPPORTED);
	assert_int_equal(sa_ask(client, UMAD_METHOD_SET, UMAD_SA_ATTR_NODE_REC, 0, NULL, 0),
			 UMAD_STATUS_ATTR_NOT_SUPPORTED);
	assert_int_equal(
		sa_ask(client, UMAD_SA_METHOD_GET_MULTI, UMAD_SA_ATTR_PATH_REC, 0, NULL, 0),
		UMAD_STATUS_METHOD_NOT_SUPPORTED);
	old.mad_hdr.class_version = 1;
	sa_send(client, old);
	assert_int_equal(be16toh(sa_receive(client).mad_hdr.status), UMAD_STATUS_BAD_VERSION);
}

static void tables_that_nobody_acknowledges_are_bounded(void **state)
{
	struct sa_client *client = sa_open(FIRST_DEVICE);
	const struct umad_sa_packet request =
		sa_request(UMAD_SA_METHOD_GET_TABLE, UMAD_SA_ATTR_NODE_REC, 0, NULL, 0);
	const struct deadline deadline = deadline_start();
	struct ibv_path_record path = between(client, client);
	struct umad_sa_packet answer;

	sa_send(client, request);
	for (answer = sa_receive(client); !answer.mad_hdr.status; answer = sa_receive(client)) {
		keep_waiting(&deadline, "a refusal");
		sa_send(client, request);
	}
	assert_int_equal(be16toh(answer.mad_hdr.status), SA_STATUS(UMAD_SA_STATUS_NO_RESOURCES));
	assert_int_equal(get_path(sa_open(SECOND_DEVICE), BY_GIDS, &path), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(path_has_the_slowest_link_and_the_smaller_mtu),
		TEST(selectors_lower_a_path_or_rule_it_out),
		TEST(path_needs_a_partition_with_a_full_member),
		TEST(fault_takes_the_path_from_queries_and_from_rdma_cm),
		TEST(route_passes_over_a_dead_port_with_the_same_gid),
		TEST_WITH(port_that_is_not_active_resolves_and_joins_nothing, IBV_PORT_INIT),
		TEST_WITH(port_that_is_not_active_resolves_and_joins_nothing, IBV_PORT_ARMED),
		TEST(rdma_cm_and_requests_share_a_group),
		TEST(join_and_leave_are_checked),
		TEST(member_loses_its_group_with_the_partition),
		TEST(service_lasts_until_it_is_deleted_or_its_lease_ends),
		TEST(subscriber_hears_of_ports_and_groups),
		TEST(what_is_not_served_gets_a_status),
		TEST(tables_that_nobody_acknowledges_are_bounded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
