// SPDX-License-Identifier: MIT
/* What waits while a manager is at work. This process is the manager, and has a spinning thread. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/conformance/cm/support/call.h"
#include "tests/conformance/sma/support/traps.h"
#include "tests/conformance/transports/support/flow.h"
#include "tests/support/verbs/control.h"
#include "tests/support/verbs/deadline.h"

#define SIZE 32
#define NO_ROUTE 0xff
#define SHORT_TIMEOUT_MS 10

/* Several times as long as any wait that a test sets. */
#define REROUTING_US 200000

static atomic_bool is_working;
static pthread_t worker;

static void *spin(void *unused)
{
	while (is_working)
		;
	return NULL;
}

static void stop_working(void *unused)
{
	if (atomic_exchange(&is_working, false))
		pthread_join(worker, NULL);
}

static const struct manager *busy_manager(void)
{
	const struct manager *manager = govern();

	run_control("timer-scale 1");
	is_working = true;
	require(!pthread_create(&worker, NULL, spin, NULL));
	defer(stop_working, NULL);
	return manager;
}

static struct flow impatient_flow(void)
{
	const struct flow flow = flow_create(IBV_QPT_RC, NULL);

	shorten_retries(flow.sender);
	flow_connect(flow);
	return flow;
}

static void reroute_slowly(const struct manager *manager)
{
	usleep(REROUTING_US);
	set_route(manager, FAR_LID, FAR_PORT);
	stop_working(NULL);
}

static void retries_outlast_it(void **state)
{
	const struct manager *manager = busy_manager();
	const struct flow flow = impatient_flow();
	struct work work = flow_work(flow, IBV_WR_RDMA_WRITE, SIZE);

	set_route(manager, FAR_LID, NO_ROUTE);
	flow_post(flow, &work);
	reroute_slowly(manager);
	/* The retry, too, waits until this process sleeps. */
	run_control("wait completions SUCCESS 1");
	expect_completion(flow.sender, &work, IBV_WC_SUCCESS);
}

static struct side *start_resolving(void)
{
	struct side *client = side_open_bound(RDMA_PS_TCP, client_address(0));

	assert_succeeds(rdma_resolve_addr(client->id, NULL, server_address(0), SHORT_TIMEOUT_MS));
	return client;
}

static void address_resolution_outlasts_it(void **state)
{
	const struct manager *manager = busy_manager();
	struct side *client;

	set_route(manager, FAR_LID, NO_ROUTE);
	client = start_resolving();
	reroute_slowly(manager);
	expect_event(client, RDMA_CM_EVENT_ADDR_RESOLVED);
}

static void nothing_waits_for_it_while_the_peer_is_down(void **state)
{
	const struct manager *manager = busy_manager();
	const struct flow flow = impatient_flow();
	struct work work = flow_work(flow, IBV_WR_RDMA_WRITE, SIZE);
	const struct deadline deadline = deadline_start();
	struct side *client;

	run_control("port down vsim1/1");
	flow_post(flow, &work);
	client = start_resolving();
	/* Each datagram renews the manager's time. */
	while (!is_readable(client->id->channel->fd) ||
	       qp_attributes(flow.sender).qp_state != IBV_QPS_ERR) {
		keep_waiting(&deadline, "the time-outs");
		set_route(manager, FAR_LID, FAR_PORT);
	}
	expect_failure(client, RDMA_CM_EVENT_ADDR_ERROR, -ETIMEDOUT);
	expect_completion(flow.sender, &work, IBV_WC_RETRY_EXC_ERR);
}

static void set_port_as_a_tool(const struct manager *manager)
{
	const pid_t tool = fork();
	int status;

	require(tool >= 0);
	if (!tool)
		_exit(try_port_field(manager, FAR_DEVICE, 1, OPERATIONAL_VLS, 1));
	assert_int_equal(waitpid(tool, &status, 0), tool);
	assert_int_equal(status, 0);
}

static void a_trap_is_not_repeated_even_if_a_tool_has_used_its_port(void **state)
{
	const struct manager *manager = busy_manager();

	set_port_as_a_tool(manager);
	run_control("timer-scale 0.001");
	run_control("port down vsim1/1");
	expect_trap(manager, 128, SWITCH_LID);
	usleep(REROUTING_US);
	assert_false(is_readable(manager->fd));
	stop_working(NULL);
	expect_trap(manager, 128, SWITCH_LID);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(retries_outlast_it),
		TEST(address_resolution_outlasts_it),
		TEST(nothing_waits_for_it_while_the_peer_is_down),
		TEST(a_trap_is_not_repeated_even_if_a_tool_has_used_its_port),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
