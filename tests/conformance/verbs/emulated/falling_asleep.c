// SPDX-License-Identifier: MIT
/* The HCA polls for a short while after work. It then sleeps, and loses nothing in between. */
#include "tests/support/verbs/blocked_call.h"
#include "tests/support/verbs/control.h"
#include "tests/support/verbs/deadline.h"
#include "tests/support/verbs/pattern.h"
#include "tests/support/verbs/test_case.h"
#include "tests/support/verbs/work.h"

#define ROUNDS 1500
#define LONGEST_PAUSE_NS 150000 /* some three times as long as the HCA stays awake */
#define MANY_CONTEXTS 40	/* more than it polls */

static void compute_for_a_while(uint64_t *random)
{
	const uint64_t end = monotonic_ns() + random_below(random, LONGEST_PAUSE_NS);

	while (monotonic_ns() < end)
		;
}

static void every_call_is_answered(void **state)
{
	struct ibv_context *context = device_open(FIRST_DEVICE);
	uint64_t random = 1;

	for (int i = 0; i < ROUNDS; i++) {
		struct ibv_cq *cq = ibv_create_cq(context, 1 + i, NULL, NULL, 0);

		assert_non_null(cq);
		assert_in_range(cq->cqe, 1 + i, 2 * (2 + i));
		compute_for_a_while(&random);
		assert_int_equal(ibv_destroy_cq(cq), 0);
	}
}

/* Atomics always go through the HCA. */
static void every_doorbell_is_answered(void **state)
{
	const struct pair pair = pair_open_connected(NULL);
	uint64_t random = 2;

	for (int i = 0; i < ROUNDS; i++) {
		struct work work = work_for(pair, IBV_WR_ATOMIC_FETCH_AND_ADD, ATOMIC_SIZE);

		compute_for_a_while(&random);
		post_and_expect(pair.requester, &work, IBV_WC_SUCCESS);
	}
}

static void doorbells_of_many_contexts_are_answered(void **state)
{
	struct work works[MANY_CONTEXTS];
	struct pair pairs[MANY_CONTEXTS];

	for (int i = 0; i < MANY_CONTEXTS; i++)
		pairs[i] = pair_open_connected(NULL);
	for (int round = 0; round < 20; round++) {
		for (int i = 0; i < MANY_CONTEXTS; i++) {
			works[i] = work_for(pairs[i], IBV_WR_ATOMIC_FETCH_AND_ADD, ATOMIC_SIZE);
			post(pairs[i].requester, &works[i]);
		}
		for (int i = 0; i < MANY_CONTEXTS; i++)
			expect_completion(pairs[i].requester, &works[i], IBV_WC_SUCCESS);
	}
}

static void idle_hca_sleeps(void **state)
{
	const pid_t hca = (pid_t)json_integer_value(json_object_get(fabric_status(), "pid"));
	const struct pair pair = pair_open_connected(NULL);
	struct work work = work_for(pair, IBV_WR_ATOMIC_FETCH_AND_ADD, ATOMIC_SIZE);
	const struct deadline deadline = deadline_start();

	post_and_expect(pair.requester, &work, IBV_WC_SUCCESS);
	while (!is_asleep(hca))
		keep_waiting(&deadline, "the HCA to sleep");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(every_call_is_answered),
		TEST(every_doorbell_is_answered),
		TEST(doorbells_of_many_contexts_are_answered),
		TEST(idle_hca_sleeps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
