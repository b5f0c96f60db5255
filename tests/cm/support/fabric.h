/* SPDX-License-Identifier: MIT */
/* The connection manager's side of an emulated fabric. Not for portable tests. */
#ifndef VSIM_TESTS_CM_FABRIC_H
#define VSIM_TESTS_CM_FABRIC_H

#include <stddef.h>

/* Until the test ends, an unanswered message is given up after some 70 ms. */
void hasten_timers(void);
/* Waits until the status lists so many ids. */
void await_id_count(size_t count);

#endif
