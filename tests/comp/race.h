/* SPDX-License-Identifier: MIT */
/*
 * Seeded races between threads. A round ends only when each of its wake-ups has arrived, so no
 * later one can hide a loss. $VERBSIM_TEST_SEED replaces the seed, which fixes each thread's
 * choices and delays but not the scheduler's.
 */
#ifndef VSIM_TESTS_COMP_RACE_H
#define VSIM_TESTS_COMP_RACE_H

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "tests/comp/fixtures.h"

/* One thread's part. It must use race_check(), since cmocka is not thread-safe. */
struct racer {
	void (*run)(struct racer *racer);
	void *lane;		 /* what it shares with its rivals */
	_Atomic uint64_t random; /* also its sign of life */
	pthread_t thread;
};

#define race_check(condition) ((condition) ? (void)0 : race_fail(__FILE__, __LINE__, #condition))
_Noreturn void race_fail(const char *file, int line, const char *expected);

/* For the whole race: $VERBSIM_TEST_ROUNDS, which ci/soak sets, or else about a second's worth. */
int race_rounds(void);

void race_enter(void (*run)(struct racer *racer), void *lane);
/* Waits for every racer. Fails if a lane stops making choices, as after a lost wake-up. */
void race_finish(void);

unsigned int race_choose(struct racer *racer, unsigned int choices);
/* Spins for up to a few system calls' time, and mostly for far less. */
void race_dawdle(struct racer *racer);

/* Takes a turn that sem_post() gave. */
#define race_await(turn) race_check(sem_wait(turn) == 0)

#endif
