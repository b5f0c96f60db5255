/* SPDX-License-Identifier: MIT */
/* The connection manager's side of an emulated fabric. Not for portable tests. */
#ifndef VSIM_TESTS_CM_FABRIC_H
#define VSIM_TESTS_CM_FABRIC_H

#include <stddef.h>
#include <sys/types.h>

/* An unanswered message is then given up after some 70 ms. */
#define HASTY 0.001

/* Lasts until the test ends. */
void scale_timers(double factor);
/* Waits until the status lists so many ids. */
void await_id_count(size_t count);
/* Waits until /proc shows that state, such as 'T', for the main thread. */
void await_state(pid_t pid, char wanted);

#endif
