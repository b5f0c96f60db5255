/* SPDX-License-Identifier: MIT */
/* A call that should block, made on a thread of its own. */
#ifndef VSIM_TESTS_VERBS_BLOCKED_CALL_H
#define VSIM_TESTS_VERBS_BLOCKED_CALL_H

#include <stdbool.h>
#include <sys/types.h>

struct blocked_call;

/* For a thread of any process. */
bool is_asleep(pid_t thread_id);

/* Returns once the thread sleeps. @function must not use cmocka, which is not thread-safe. */
struct blocked_call *blocked_call_start(int (*function)(void *argument), void *argument);
bool blocked_call_has_returned(const struct blocked_call *call);
/* Waits for the function, and returns what it did. */
int blocked_call_finish(struct blocked_call *call);

#endif
