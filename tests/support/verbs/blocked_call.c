// SPDX-License-Identifier: MIT
#include "tests/support/verbs/blocked_call.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/verbs/deadline.h"
#include "tests/support/verbs/test_case.h"

struct blocked_call {
	int (*function)(void *argument);
	void *argument;
	pthread_t thread;
	atomic_int thread_id;
	atomic_bool has_returned;
	bool is_joined;
	int result;
};

static void *make_call(void *object)
{
	struct blocked_call *call = object;

	call->thread_id = gettid();
	call->result = call->function(call->argument);
	call->has_returned = true;
	return NULL;
}

bool is_asleep(pid_t thread_id)
{
	char path[64];
	char line[512];
	bool asleep;
	FILE *file;

	(void)snprintf(path, sizeof(path), "/proc/%d/stat", thread_id);
	file = fopen(path, "re");
	if (!file)
		return false;
	asleep = fgets(line, sizeof(line), file) && strstr(line, ") S ");
	(void)fclose(file);
	return asleep;
}

static void release_call(void *object)
{
	struct blocked_call *call = object;

	if (call->is_joined)
		return;
	if (!call->has_returned) {
		print_error("a thread is stuck in objects that must now be destroyed\n");
		abort();
	}
	pthread_join(call->thread, NULL);
}

struct blocked_call *blocked_call_start(int (*function)(void *argument), void *argument)
{
	struct blocked_call *call = allocate_for_test(sizeof(*call));
	struct deadline deadline = deadline_start();

	call->function = function;
	call->argument = argument;
	require(pthread_create(&call->thread, NULL, make_call, call) == 0);
	defer(release_call, call);
	while (!call->thread_id || !is_asleep(call->thread_id)) {
		if (call->has_returned)
			fail_test("a call that should block returned %d", call->result);
		keep_waiting(&deadline, "a call to block");
	}
	return call;
}

bool blocked_call_has_returned(const struct blocked_call *call)
{
	return call->has_returned;
}

int blocked_call_finish(struct blocked_call *call)
{
	struct deadline deadline = deadline_start();

	while (!call->has_returned)
		keep_waiting(&deadline, "a blocked call to return");
	pthread_join(call->thread, NULL);
	call->is_joined = true;
	return call->result;
}
