// SPDX-License-Identifier: MIT
#include "tests/comp/race.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define DEFAULT_ROUNDS 100000
#define FEWEST_ROUNDS 100 /* gives each lane some */
#define MAX_RACERS 64
#define DAWDLE_SCALES 8
#define SHORTEST_DAWDLE_NS 32U

static struct racer racers[MAX_RACERS];
static unsigned int racer_count;

static uint64_t seed(void)
{
	const char *text = getenv("VERBSIM_TEST_SEED");

	return text ? strtoull(text, NULL, 0) : 1;
}

int race_rounds(void)
{
	const char *text = getenv("VERBSIM_TEST_ROUNDS");
	char *rest;
	long rounds;

	if (!text)
		return DEFAULT_ROUNDS;
	rounds = strtol(text, &rest, 10);
	if (*rest || rounds < FEWEST_ROUNDS || rounds > INT_MAX) {
		fprintf(stderr, "VERBSIM_TEST_ROUNDS must be a number from %d to %d\n",
			FEWEST_ROUNDS, INT_MAX);
		_exit(EXIT_FAILURE);
	}
	return (int)rounds;
}

void race_fail(const char *file, int line, const char *expected)
{
	fprintf(stderr, "%s:%d: with VERBSIM_TEST_SEED=%" PRIu64 ", not true: %s\n", file, line,
		seed(), expected);
	_exit(EXIT_FAILURE);
}

static void *run_racer(void *object)
{
	struct racer *racer = object;

	racer->run(racer);
	return NULL;
}

void race_enter(void (*run)(struct racer *racer), void *lane)
{
	struct racer *racer = &racers[racer_count];

	require(racer_count < MAX_RACERS);
	racer->run = run;
	racer->lane = lane;
	racer->random = seed() * MAX_RACERS + racer_count++;
	require(pthread_create(&racer->thread, NULL, run_racer, racer) == 0);
}

static bool ends_soon(const struct racer *racer)
{
	struct timespec limit;

	clock_gettime(CLOCK_REALTIME, &limit);
	limit.tv_sec += PATIENCE_SECONDS;
	return pthread_timedjoin_np(racer->thread, NULL, &limit) == 0;
}

/* Changes with each choice of the racer or its rivals. Some racers make none themselves. */
static uint64_t sign_of_life(const struct racer *racer)
{
	uint64_t sum = 0;

	for (const struct racer *rival = racers; rival < racers + racer_count; rival++) {
		if (rival->lane == racer->lane)
			sum += rival->random;
	}
	return sum;
}

void race_finish(void)
{
	for (const struct racer *racer = racers; racer < racers + racer_count; racer++) {
		for (uint64_t before = sign_of_life(racer); !ends_soon(racer);
		     before = sign_of_life(racer)) {
			bool lane_is_making_progress = sign_of_life(racer) != before;

			race_check(lane_is_making_progress);
		}
	}
	racer_count = 0;
}

/* A linear congruential generator with Knuth's constants, whose high bits are the good ones. */
unsigned int race_choose(struct racer *racer, unsigned int choices)
{
	uint64_t next = atomic_load_explicit(&racer->random, memory_order_relaxed);

	next = next * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	atomic_store_explicit(&racer->random, next, memory_order_relaxed);
	return (unsigned int)(next >> 33) % choices;
}

void race_dawdle(struct racer *racer)
{
	unsigned int longest = SHORTEST_DAWDLE_NS << race_choose(racer, DAWDLE_SCALES);
	uint64_t end = monotonic_ns() + race_choose(racer, longest);

	while (monotonic_ns() < end)
		continue;
}
