// SPDX-License-Identifier: MIT
/* The device whose holder is its port's subnet manager. */
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <unistd.h>

#include "tests/conformance/umad/support/agent.h"
#include "tests/support/verbs/blocked_call.h"
#include "tests/support/verbs/control.h"
#include "tests/support/verbs/deadline.h"
#include "tests/support/verbs/device.h"
#include "tests/support/verbs/peer.h"

/* The first port shows IsSM for the built-in manager. */
#define ISSM "/dev/infiniband/issm1"

static bool is_sm(struct ibv_context *context)
{
	return port_attributes(context).port_cap_flags & IBV_PORT_SM;
}

/* The descriptor, or a negative errno value. */
static int open_and_wait(void *unused)
{
	const int fd = open(ISSM, O_RDWR);

	return fd < 0 ? -errno : fd;
}

static void the_port_shows_is_sm_until_the_last_close(void **state)
{
	struct ibv_context *context = device_open_named(SERVER_DEVICE);
	char path[PATH_MAX];
	int fd, copy;

	assert_int_equal(umad_get_issm_path(SERVER_DEVICE, 1, path, sizeof(path)), 0);
	assert_string_equal(path, ISSM);
	fd = open(ISSM, O_PATH);
	assert_false(is_sm(context));
	close(fd);
	fd = open(ISSM, O_RDWR | O_NONBLOCK);
	assert_true(is_sm(context));
	assert_fails_with(open(ISSM, O_RDWR | O_NONBLOCK), EAGAIN);
	assert_fails_with(read(fd, path, sizeof(path)), EINVAL);
	copy = dup(fd);
	close(fd);
	assert_true(is_sm(context));
	close(copy);
	assert_false(is_sm(context));
}

static void hold_issm(struct peer *parent, void *unused)
{
	require(open_and_wait(NULL) >= 0);
	peer_meet(parent);
	pause();
}

static void a_second_open_waits_for_the_holders_death(void **state)
{
	struct peer *holder = peer_start(hold_issm, NULL);
	struct ibv_context *context = device_open_named(SERVER_DEVICE);
	struct blocked_call *second;
	int fd;

	peer_meet(holder);
	second = blocked_call_start(open_and_wait, NULL);
	run_control("status");
	assert_false(blocked_call_has_returned(second));
	peer_kill(holder);
	fd = blocked_call_finish(second);
	require(fd >= 0);
	assert_true(is_sm(context));
	close(fd);
	assert_false(is_sm(context));
}

static void await_files(size_t count)
{
	const struct deadline deadline = deadline_start();

	for (;;) {
		json_t *own = json_array_get(json_object_get(fabric_status(), "processes"), 0);

		if (json_array_size(json_object_get(own, "mad_files")) == count)
			return;
		keep_waiting(&deadline, "the issm files");
	}
}

static void *open_on_thread(void *unused)
{
	open_and_wait(NULL);
	return NULL;
}

static void a_cancelled_open_gives_up_its_turn(void **state)
{
	const int fd = open_and_wait(NULL);
	pthread_t waiter;

	require(!pthread_create(&waiter, NULL, open_on_thread, NULL));
	await_files(2);
	require(!pthread_cancel(waiter) && !pthread_join(waiter, NULL));
	close(fd);
	assert_int_equal(close(open(ISSM, O_RDWR | O_NONBLOCK)), 0);
}

static sigjmp_buf before_open;

static void jump_out(int number)
{
	siglongjmp(before_open, 1);
}

static int open_until_signalled(void *thread_id)
{
	*(_Atomic pid_t *)thread_id = gettid();
	return sigsetjmp(before_open, true) ? -EINTR : open_and_wait(NULL);
}

static void an_open_that_a_handler_jumps_out_of_gives_up_its_turn(void **state)
{
	const int fd = open_and_wait(NULL);
	const struct deadline deadline = deadline_start();
	_Atomic pid_t waiter;
	struct blocked_call *second = blocked_call_start(open_until_signalled, &waiter);

	signal(SIGUSR1, jump_out);
	await_files(2);
	while (!is_asleep(waiter))
		keep_waiting(&deadline, "the open to wait for its turn");
	require(!tgkill(getpid(), waiter, SIGUSR1));
	assert_int_equal(blocked_call_finish(second), -EINTR);
	close(fd);
	assert_int_equal(close(open(ISSM, O_RDWR | O_NONBLOCK)), 0);
}

static void a_device_that_comes_back_has_no_holder(void **state)
{
	const int fd = open_and_wait(NULL);
	struct blocked_call *second = blocked_call_start(open_and_wait, NULL);

	await_files(2);
	run_control("device remove " SERVER_DEVICE);
	assert_int_equal(blocked_call_finish(second), -EIO);
	run_control("device add " SERVER_DEVICE);
	assert_false(is_sm(device_open_named(SERVER_DEVICE)));
	close(fd);
}

static void roce_has_none(void **state)
{
	assert_int_equal(access("/dev/infiniband/umad2", F_OK), 0);
	assert_fails_with(access("/dev/infiniband/issm2", F_OK), ENOENT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_port_shows_is_sm_until_the_last_close),
		TEST(a_second_open_waits_for_the_holders_death),
		TEST(a_cancelled_open_gives_up_its_turn),
		TEST(an_open_that_a_handler_jumps_out_of_gives_up_its_turn),
		TEST(a_device_that_comes_back_has_no_holder),
		TEST(roce_has_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
