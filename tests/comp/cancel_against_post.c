// SPDX-License-Identifier: MIT
/*
 * Each round has one post and one cancel, of the entry or of the channel. A rival thread makes
 * one or both, and the waiter makes the other just before it waits.
 */
#include "tests/comp/race.h"

/* Enough to keep the cores awake, since waking one costs more than a round. */
#define LANES 4

enum share {
	RIVAL_POSTS,
	RIVAL_CANCELS,
	RIVAL_DOES_BOTH,
	SHARES
};

struct lane {
	struct vsim_comp_channel *channel;
	struct vsim_comp_entry *entry;
	struct vsim_comp_entry *spare; /* ends the wait for an entry that was cancelled in time */
	sem_t start;
	sem_t done;

	enum share share;
	bool cancels_entry;
	bool was_dropped;
};

static void post(struct racer *racer)
{
	struct lane *lane = racer->lane;

	race_dawdle(racer);
	race_check(vsim_comp_entry_post(lane->entry) == 0);
}

static void cancel(struct racer *racer)
{
	struct lane *lane = racer->lane;

	race_dawdle(racer);
	lane->was_dropped = lane->cancels_entry && vsim_comp_entry_cancel(lane->entry);
	if (lane->was_dropped)
		race_check(vsim_comp_entry_post(lane->spare) == 0);
	if (!lane->cancels_entry)
		race_check(vsim_comp_channel_cancel(lane->channel) == 0);
}

static void be_the_rival(struct racer *racer)
{
	struct lane *lane = racer->lane;

	for (int left = race_rounds() / LANES; left; left--) {
		race_await(&lane->start);
		if (lane->share != RIVAL_CANCELS)
			post(racer);
		if (lane->share != RIVAL_POSTS)
			cancel(racer);
		sem_post(&lane->done);
	}
}

/* NULL for a cancellation. */
static struct vsim_comp_entry *await_outcome(struct racer *racer)
{
	struct lane *lane = racer->lane;
	struct vsim_comp_entry *entry;
	int error;

	race_dawdle(racer);
	error = vsim_comp_channel_poll(lane->channel, VSIM_COMP_FOREVER, &entry);
	race_check(error == (entry ? 0 : ECANCELED));
	return entry;
}

static void be_the_waiter(struct racer *racer)
{
	struct lane *lane = racer->lane;

	for (int left = race_rounds() / LANES; left; left--) {
		struct vsim_comp_entry *entry;

		lane->share = race_choose(racer, SHARES);
		lane->cancels_entry = race_choose(racer, 2);
		sem_post(&lane->start);
		if (lane->share == RIVAL_POSTS)
			cancel(racer);
		if (lane->share == RIVAL_CANCELS)
			post(racer);

		entry = await_outcome(racer);
		if (!lane->cancels_entry && entry)
			race_check(await_outcome(racer) == NULL);
		else if (!lane->cancels_entry)
			entry = await_outcome(racer);
		race_await(&lane->done);
		race_check(entry == (lane->was_dropped ? lane->spare : lane->entry));
	}
}

static void cancel_against_post_loses_no_wakeup(void **state)
{
	struct lane lanes[LANES];

	for (struct lane *lane = lanes; lane < lanes + LANES; lane++) {
		lane->channel = channel_open();
		lane->entry = entry_on(lane->channel);
		lane->spare = entry_on(lane->channel);
		sem_init(&lane->start, 0, 0);
		sem_init(&lane->done, 0, 0);
		race_enter(be_the_rival, lane);
		race_enter(be_the_waiter, lane);
	}
	race_finish();
	for (struct lane *lane = lanes; lane < lanes + LANES; lane++)
		assert_channel_idle(lane->channel);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(cancel_against_post_loses_no_wakeup),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
