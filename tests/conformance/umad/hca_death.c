// SPDX-License-Identifier: MIT
/* What libibumad sees when the HCA process is killed. */
#include <signal.h>

#include "tests/conformance/umad/support/agent.h"
#include "tests/support/verbs/blocked_call.h"
#include "tests/support/verbs/control.h"

static int receive_with_no_limit(void *fd)
{
	char record[sizeof(ib_user_mad_t) + MAD_BYTES] __attribute__((aligned(8))) = { 0 };

	return umad_recv(*(int *)fd, record, &(int){ MAD_BYTES }, -1);
}

static void waiters_wake_and_calls_fail(void **state)
{
	const json_int_t pid = json_integer_value(json_object_get(fabric_status(), "pid"));
	struct agent server = server_open(SERVER_DEVICE, NO_RMPP);
	struct blocked_call *reader = blocked_call_start(receive_with_no_limit, &server.fd);

	require(pid > 1 && kill((pid_t)pid, SIGKILL) == 0);
	assert_int_equal(blocked_call_finish(reader), -EIO);
	assert_fails_with(try_to_send(server, request_to(1, 1), 0, 0), EIO);
	assert_fails_with(umad_unregister(server.fd, server.id), EIO);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(waiters_wake_and_calls_fail),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
