// SPDX-License-Identifier: MIT
/* rdma_cm as a client of opensm. tests/clients/managers starts that, and passes its process id. */
#include <infiniband/sa.h>
#include <infiniband/umad_sa_mcm.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "tests/conformance/cm/support/call.h"
#include "tests/conformance/cm/support/datagram.h"
#include "tests/conformance/cm/support/fabric.h"
#include "tests/conformance/cm/support/sa.h"
#include "tests/support/verbs/control.h"

#define PORT 7471
#define GROUP "239.1.1.1"
#define PARTITION_SL 3
#define OPENSM_LIFETIME 18

static pid_t manager;

static void resume_manager(void *unused)
{
	kill(manager, SIGCONT);
}

/* Its other threads run on until the main one has had a CPU to take the signal. */
static void stop_manager(void)
{
	defer(resume_manager, NULL);
	require(!kill(manager, SIGSTOP));
	await_state(manager, 'T');
}

static void connection_takes_the_managers_path(void **state)
{
	const struct call call = call_established();
	const struct ibv_sa_path_rec *path = call.client->id->route.path_rec;

	assert_int_equal(path->packet_life_time, OPENSM_LIFETIME);
	assert_int_equal(path->rate, IBV_RATE_56_GBPS);
	assert_int_equal(qp_attributes(call.client->endpoint).ah_attr.sl, PARTITION_SL);
	assert_int_equal(qp_attributes(call.server->endpoint).ah_attr.sl, PARTITION_SL);
	assert_call_carries_data(&call);
}

static struct side *start_joining(struct sockaddr *address, enum rdma_port_space space,
				  const char *group)
{
	struct side *side = side_open_bound(space, address);

	side_join(side, group);
	return side;
}

static struct rdma_ud_param *joined(const struct side *side)
{
	return &expect_event(side, RDMA_CM_EVENT_MULTICAST_JOIN)->param.ud;
}

/* opensm answers a join before it writes the switches' tables, so the first copies are lost. */
static void group_is_like_the_broadcast_group_and_crosses_the_spine(void **state)
{
	struct side *sender = start_joining(client_address(0), RDMA_PS_IPOIB, GROUP);
	struct side *member = start_joining(server_address(0), RDMA_PS_IPOIB, GROUP);
	struct rdma_ud_param *group = joined(sender);
	const struct deadline deadline = deadline_start();
	struct ibv_wc wc;

	side_create_qp(sender);
	side_create_qp(member);
	assert_int_equal(joined(member)->ah_attr.dlid, group->ah_attr.dlid);
	assert_int_equal(group->ah_attr.sl, PARTITION_SL);
	assert_int_equal(group->ah_attr.static_rate, IBV_RATE_20_GBPS);
	post_receive(member->endpoint);
	while (!ibv_poll_cq(member->endpoint->recv_cq, 1, &wc)) {
		keep_waiting(&deadline, "a multicast datagram");
		send_datagram(sender, group, 1);
	}
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
}

static bool has_member(struct sa_client *client, const struct rdma_ud_param *group)
{
	struct umad_sa_mcmember_record record = { 0 };

	memcpy(record.mgid, &group->ah_attr.grh.dgid, sizeof(record.mgid));
	memcpy(record.portgid, &client->gid, sizeof(record.portgid));
	return !sa_ask(client, UMAD_METHOD_GET, UMAD_SA_ATTR_MCMEMBER_REC,
		       UMAD_SA_MCM_COMP_MASK_MGID | UMAD_SA_MCM_COMP_MASK_PORT_GID, &record,
		       sizeof(record));
}

static void last_id_of_a_port_leaves(void **state)
{
	struct sa_client *client = sa_open(SECOND_DEVICE);
	struct side *first = start_joining(server_address(0), RDMA_PS_UDP, "239.1.1.2");
	struct side *second = start_joining(server_address(0), RDMA_PS_UDP, "239.1.1.2");
	const struct rdma_ud_param *group = joined(second);
	const struct deadline deadline = deadline_start();

	side_destroy(first);
	assert_true(has_member(client, group));
	side_destroy(second);
	while (has_member(client, group))
		keep_waiting(&deadline, "the port to leave");
}

static void remove_rule(void *unused)
{
	run_control("fault del lossy");
}

static void lost_query_is_repeated(void **state)
{
	struct side *client = side_open(RDMA_PS_TCP);

	resolve_address(client, server_address(0), client_address(PORT));
	run_control("fault add lossy drop op mad on vsim1 times 2");
	defer(remove_rule, NULL);
	assert_succeeds(rdma_resolve_route(client->id, 1000));
	expect_event(client, RDMA_CM_EVENT_ROUTE_RESOLVED);
	run_control("expect hits lossy 2");
}

static void path_that_the_manager_lacks_is_invalid(void **state)
{
	struct side *client = side_open(RDMA_PS_TCP);

	run_control("port set vsim2/1 gid 0 fe80::99");
	resolve_address(client, client_address(0), ip_address("127.0.0.3", PORT));
	assert_succeeds(rdma_resolve_route(client->id, PATIENCE_MS));
	expect_failure(client, RDMA_CM_EVENT_ROUTE_ERROR, -EINVAL);
}

static void silent_manager_times_out_all_but_a_group_that_the_port_is_in(void **state)
{
	struct side *member = start_joining(server_address(0), RDMA_PS_UDP, GROUP);
	struct side *client = side_open(RDMA_PS_TCP);

	joined(member);
	stop_manager();
	scale_timers(0.02);
	resolve_address(client, client_address(0), server_address(PORT));
	assert_succeeds(rdma_resolve_route(client->id, 2000));
	expect_failure(client, RDMA_CM_EVENT_ROUTE_ERROR, -ETIMEDOUT);
	expect_failure(start_joining(client_address(0), RDMA_PS_UDP, GROUP),
		       RDMA_CM_EVENT_MULTICAST_ERROR, -ETIMEDOUT);
	joined(start_joining(server_address(0), RDMA_PS_UDP, GROUP));
}

static void ids_may_go_while_they_wait(void **state)
{
	struct side *client = side_open(RDMA_PS_TCP), *waiting;

	resolve_address(client, client_address(0), server_address(PORT));
	stop_manager();
	assert_succeeds(rdma_resolve_route(client->id, PATIENCE_MS));
	side_destroy(client);
	side_destroy(start_joining(client_address(0), RDMA_PS_UDP, "239.1.1.3"));
	waiting = start_joining(client_address(0), RDMA_PS_UDP, "239.1.1.3");
	resume_manager(NULL);
	joined(waiting);
}

static void another_manager_alone_costs_no_group(void **state)
{
	struct side *member = start_joining(server_address(0), RDMA_PS_UDP, GROUP);
	const uint16_t sm_lid = port_attributes(member->id->verbs).sm_lid;

	joined(member);
	run_control("port set vsim1/1 sm-lid 99");
	run_control("port set vsim1/1 sm-lid %u", sm_lid);
	assert_no_event(member->id->channel);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(connection_takes_the_managers_path),
		TEST(group_is_like_the_broadcast_group_and_crosses_the_spine),
		TEST(last_id_of_a_port_leaves),
		TEST(lost_query_is_repeated),
		TEST(another_manager_alone_costs_no_group),
		/* SIGCONT makes opensm sweep, which would undo the SM LID of the test above. */
		TEST(ids_may_go_while_they_wait),
		TEST(path_that_the_manager_lacks_is_invalid),
		TEST(silent_manager_times_out_all_but_a_group_that_the_port_is_in),
	};

	manager = argc == 2 ? (pid_t)strtol(argv[1], NULL, 10) : 0;
	return manager > 0 ? cmocka_run_group_tests(tests, NULL, NULL) : EXIT_FAILURE;
}
