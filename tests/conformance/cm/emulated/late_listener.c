// SPDX-License-Identifier: MIT
/* A request that arrives before its server listens, and what the server is doing meanwhile. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "tests/conformance/cm/support/call.h"
#include "tests/conformance/cm/support/fabric.h"
#include "tests/support/verbs/blocked_call.h"
#include "tests/support/verbs/control.h"
#include "tests/support/verbs/peer.h"

#define PORT 7471

/* A request that was held for as long as it can be would outlast the test's patience. */
#define SLOW_TIMERS 1000
#define STARVING_NICE 10
#define COMPUTATION_NS UINT64_C(30000000)

enum habit {
	IS_STARVED,
	IS_STARVED_WITH_NOTHING_OPEN,
	SLEEPS,
	IS_STOPPED,
	COMPUTES,
};

enum loss {
	CLIENT_GIVES_UP,
	DEVICE_IS_REMOVED,
};

/* In shared memory, so that the server need not sleep to learn of the request. */
struct race {
	enum rdma_port_space space;
	enum habit habit;
	struct side *listener;
	atomic_bool server_is_ready;
	atomic_bool request_is_sent;
};

static void unmap_race(void *race)
{
	munmap(race, sizeof(struct race));
}

static void restore_cpus(void *cpus)
{
	require(!sched_setaffinity(0, sizeof(cpu_set_t), cpus));
}

static void spin(struct peer *parent, void *unused)
{
	peer_meet(parent);
	for (;;)
		;
}

/* The test, and all that it starts, share one CPU with a busy loop until the test ends. */
static struct race *race_open(enum rdma_port_space space, enum habit habit)
{
	struct race *race = mmap(NULL, sizeof(*race), PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	cpu_set_t *all = allocate_for_test(sizeof(*all)), one;

	require(race != MAP_FAILED && !sched_getaffinity(0, sizeof(*all), all));
	defer(unmap_race, race);
	defer(restore_cpus, all);
	race->space = space;
	race->habit = habit;
	scale_timers(SLOW_TIMERS);
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	require(!sched_setaffinity(0, sizeof(one), &one));
	peer_meet(peer_start(spin, NULL));
	return race;
}

static uint64_t own_cpu_ns(void)
{
	struct timespec time;

	require(!clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time));
	return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static void compute(void)
{
	const uint64_t end = own_cpu_ns() + COMPUTATION_NS;

	while (own_cpu_ns() < end)
		;
}

static void stay_runnable_until_request(struct race *race)
{
	if (race->habit < SLEEPS)
		setpriority(PRIO_PROCESS, gettid(), STARVING_NICE);
	race->server_is_ready = true;
	while (!race->request_is_sent)
		sched_yield();
}

static void serve(struct peer *client, void *argument)
{
	struct race *race = argument;
	struct side *listener = NULL;

	if (race->habit != IS_STARVED_WITH_NOTHING_OPEN)
		listener = side_open_bound(race->space, server_address(PORT));
	if (race->habit == SLEEPS) {
		race->server_is_ready = true;
		peer_meet(client);
	}
	stay_runnable_until_request(race);
	if (race->habit == COMPUTES)
		compute();
	if (!listener)
		listener = side_open_bound(race->space, server_address(PORT));
	assert_succeeds(rdma_listen(listener->id, 1));
	if (race->habit < SLEEPS)
		expect_event(listener, RDMA_CM_EVENT_CONNECT_REQUEST);
	assert_no_event(listener->id->channel);
}

static void await_server(const struct race *race)
{
	const struct deadline deadline = deadline_start();

	while (!race->server_is_ready)
		keep_waiting(&deadline, "the server");
}

static struct side *prepare_client(const struct race *race)
{
	struct side *client = route_to_port(race->space, PORT);

	side_create_qp(client);
	await_server(race);
	return client;
}

static void send_request(struct race *race, const struct side *client)
{
	const int result = rdma_connect(client->id, NULL);

	race->request_is_sent = true;
	assert_succeeds(result);
}

static void expect_refusal(const struct side *client)
{
	if (client->id->ps == RDMA_PS_UDP)
		expect_failure(client, RDMA_CM_EVENT_UNREACHABLE, LOOKUP_UNSUPPORTED);
	else
		expect_failure(client, RDMA_CM_EVENT_REJECTED, REJECT_INVALID_SERVICE_ID);
}

/* The parent has opened nothing when it forks, so neither has the server. */
static void run_race(struct peer *runner, void *argument)
{
	const int *parameters = argument;
	struct race *race = race_open(parameters[0], parameters[1]);
	struct peer *server = peer_start(serve, race);
	const struct side *client = prepare_client(race);

	if (race->habit == SLEEPS)
		await_state(server->pid, 'S');
	if (race->habit == IS_STOPPED)
		peer_suspend(server);
	send_request(race, client);
	if (race->habit == SLEEPS)
		peer_meet(server);
	if (race->habit == IS_STOPPED)
		peer_resume(server);
	peer_join(server);
	if (race->habit >= SLEEPS)
		expect_refusal(client);
}

static void request_waits_for_a_server_that(void **state)
{
	peer_join(peer_start(run_race, *state));
}

static void request_does_not_wait_for_a_server_that(void **state)
{
	peer_join(peer_start(run_race, *state));
}

static void remove_rule(void *name)
{
	run_control("fault del %s", (const char *)name);
}

static void request_that_is_held_twice_reaches_the_server_once(void **state)
{
	run_control("fault add twice duplicate op cm");
	defer(remove_rule, (void *)"twice");
	peer_join(peer_start(run_race, *state));
}

static void continue_hca(void *pid)
{
	kill(*(pid_t *)pid, SIGCONT);
}

static int connect_id(void *id)
{
	return rdma_connect(id, NULL);
}

static void listen_on_cue(struct peer *client, void *argument)
{
	struct race *race = argument;
	const struct side *listener = side_open_bound(race->space, server_address(PORT));

	peer_meet(client);
	peer_meet(client);
	race->server_is_ready = true;
	assert_succeeds(rdma_listen(listener->id, 1));
	expect_event(listener, RDMA_CM_EVENT_CONNECT_REQUEST);
}

/*
 * The HCA is stopped until the request, and after it the server's call, wait for it. The parent has
 * opened nothing yet: on an inherited context, rdma_connect() would take two calls to the HCA.
 */
static void race_with_call(struct peer *runner, void *unused)
{
	struct race *race = race_open(RDMA_PS_TCP, SLEEPS);
	struct peer *server = peer_start(listen_on_cue, race);
	struct side *client = route_to_port(race->space, PORT);
	pid_t *hca = allocate_for_test(sizeof(*hca));
	struct blocked_call *connecting;

	side_create_qp(client);
	peer_meet(server);
	/* This comes last, since the HCA looks first at the socket that it has just served. */
	*hca = (pid_t)json_integer_value(json_object_get(fabric_status(), "pid"));
	defer(continue_hca, hca);
	require(*hca > 1 && !kill(*hca, SIGSTOP));
	await_state(*hca, 'T');
	connecting = blocked_call_start(connect_id, client->id);
	peer_meet(server);
	await_server(race);
	await_state(server->pid, 'S');
	continue_hca(hca);
	assert_int_equal(blocked_call_finish(connecting), 0);
	peer_join(server);
}

static void request_waits_for_a_server_that_is_inside_a_call(void **state)
{
	peer_join(peer_start(race_with_call, NULL));
}

static void listen_and_hear_nothing(struct peer *client, void *argument)
{
	struct race *race = argument;
	const struct side *listener = side_open_bound(race->space, wildcard_address(PORT));

	stay_runnable_until_request(race);
	assert_succeeds(rdma_listen(listener->id, 1));
	assert_false(is_readable(listener->id->channel->fd));
}

static void restore_device(void *unused)
{
	run_control("device add vsim1");
}

static void race_with_loss(struct peer *runner, void *argument)
{
	const int *loss = argument;
	struct race *race = race_open(RDMA_PS_TCP, IS_STARVED);
	struct peer *server = peer_start(listen_and_hear_nothing, race);
	struct side *client = prepare_client(race);

	assert_succeeds(rdma_connect(client->id, NULL));
	if (*loss == CLIENT_GIVES_UP)
		side_destroy(client);
	else
		run_control("device remove vsim1");
	race->request_is_sent = true;
	peer_join(server);
}

static void held_request_is_forgotten_when(void **state)
{
	if (test_parameter(state, 0) == DEVICE_IS_REMOVED)
		defer(restore_device, NULL);
	peer_join(peer_start(race_with_loss, *state));
}

static void *listen_in_thread(void *argument)
{
	struct race *race = argument;

	stay_runnable_until_request(race);
	return rdma_listen(race->listener->id, 1) ? race : NULL;
}

static void request_waits_for_another_thread_of_the_client(void **state)
{
	struct race *race = race_open(RDMA_PS_TCP, IS_STARVED);
	struct call call = { .listener = side_open_bound(race->space, server_address(PORT)) };
	pthread_t thread;
	void *failure;

	race->listener = call.listener;
	require(!pthread_create(&thread, NULL, listen_in_thread, race));
	call.client = prepare_client(race);
	send_request(race, call.client);
	require(!pthread_join(thread, &failure) && !failure);
	call_take_request(&call);
	call_accept(&call, NULL);
	assert_call_carries_data(&call);
}

static void request_does_not_wait_for_the_thread_that_sent_it(void **state)
{
	const struct race *race = race_open(test_parameter(state, 0), IS_STARVED);
	const struct side *listener = side_open_bound(race->space, server_address(PORT));
	const struct side *client = dial(route_to_port(race->space, PORT));

	assert_succeeds(rdma_listen(listener->id, 1));
	expect_refusal(client);
}

static void busy_loop_does_not_keep_a_request_waiting(void **state)
{
	expect_refusal(dial(route_to_port(race_open(RDMA_PS_TCP, COMPUTES)->space, PORT)));
}

static void sleep_as_if_in_a_call(struct peer *parent, void *unused)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	peer_meet(parent);
	pause();
}

static void sleeper_with_signals_blocked_does_not_keep_a_request_waiting(void **state)
{
	scale_timers(SLOW_TIMERS);
	peer_meet(peer_start(sleep_as_if_in_a_call, NULL));
	expect_refusal(dial(route_to_port(RDMA_PS_TCP, PORT)));
}

static void request_is_refused_within_the_call_if_nothing_else_runs(void **state)
{
	struct side *client = route_to_port(RDMA_PS_TCP, PORT);

	side_open_bound(RDMA_PS_TCP, server_address(PORT));
	assert_true(is_readable(dial(client)->id->channel->fd));
	expect_refusal(client);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST_WITH(request_waits_for_a_server_that, RDMA_PS_TCP, IS_STARVED),
		TEST_WITH(request_waits_for_a_server_that, RDMA_PS_UDP, IS_STARVED),
		TEST_WITH(request_waits_for_a_server_that, RDMA_PS_TCP,
			  IS_STARVED_WITH_NOTHING_OPEN),
		TEST_WITH(request_does_not_wait_for_a_server_that, RDMA_PS_TCP, SLEEPS),
		TEST_WITH(request_does_not_wait_for_a_server_that, RDMA_PS_UDP, SLEEPS),
		TEST_WITH(request_does_not_wait_for_a_server_that, RDMA_PS_TCP, IS_STOPPED),
		TEST_WITH(request_does_not_wait_for_a_server_that, RDMA_PS_TCP, COMPUTES),
		TEST_WITH(request_that_is_held_twice_reaches_the_server_once, RDMA_PS_TCP,
			  IS_STARVED),
		TEST_WITH(request_that_is_held_twice_reaches_the_server_once, RDMA_PS_UDP,
			  IS_STARVED),
		TEST(request_waits_for_a_server_that_is_inside_a_call),
		TEST(request_is_refused_within_the_call_if_nothing_else_runs),
		TEST(request_waits_for_another_thread_of_the_client),
		TEST_WITH(request_does_not_wait_for_the_thread_that_sent_it, RDMA_PS_TCP),
		TEST_WITH(request_does_not_wait_for_the_thread_that_sent_it, RDMA_PS_UDP),
		TEST(sleeper_with_signals_blocked_does_not_keep_a_request_waiting),
		TEST(busy_loop_does_not_keep_a_request_waiting),
		TEST_WITH(held_request_is_forgotten_when, CLIENT_GIVES_UP),
		TEST_WITH(held_request_is_forgotten_when, DEVICE_IS_REMOVED),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
