// SPDX-License-Identifier: MIT
/* Sets of channels, with no fabric. */
#include "tests/comp/fixtures.h"
#include "tests/comp/sleeper.h"

static struct vsim_comp_channel *ready_channel(void)
{
	struct vsim_comp_channel *channel = channel_open();

	post_entry(entry_on(channel));
	return channel;
}

static void set_names_only_ready_members_and_takes_nothing(void **state)
{
	struct vsim_comp_set *set = set_open();
	struct vsim_comp_channel *channel = ready_channel();

	add_member(set, channel_open(), NULL);
	assert_set_idle(set);
	add_member(set, channel, state);
	assert_true(is_readable(vsim_comp_set_fd(set)));
	assert_ptr_equal(only_ready(set).channel, channel);
	assert_ptr_equal(only_ready(set).context, state);
	take_entry(channel);
	assert_set_idle(set);
}

static void polls_take_turns_among_hundreds_of_members(void **state)
{
	size_t capacity = (size_t)test_parameter(state, 0), named = 0, count;
	struct vsim_comp_set *set = set_open();
	bool seen[300] = { false };
	struct vsim_comp_ready ready[ARRAY_SIZE(seen)];

	for (size_t i = 0; i < ARRAY_SIZE(seen); i++)
		add_member(set, ready_channel(), &seen[i]);
	for (; named < ARRAY_SIZE(seen); named += count) {
		assert_int_equal(vsim_comp_set_poll(set, 0, ready, capacity, &count), 0);
		assert_in_range(count, 1, capacity);
		for (size_t i = 0; i < count; i++)
			*(bool *)ready[i].context = true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(seen); i++)
		assert_true(seen[i]);
}

static void post_to_a_member_wakes_a_waiter(void **state)
{
	struct vsim_comp_set *set = set_open();
	struct vsim_comp_channel *channel = channel_open();
	struct vsim_comp_entry *entry = entry_on(channel);
	struct sleeper *waiter;

	add_member(set, channel, NULL);
	waiter = sleeper_start(await_set, set);
	post_entry(entry);
	assert_int_equal(sleeper_finish(waiter), 0);
}

static void adding_a_ready_member_wakes_a_waiter(void **state)
{
	struct vsim_comp_set *set = set_open();
	struct sleeper *waiter = sleeper_start(await_set, set);

	add_member(set, ready_channel(), NULL);
	assert_int_equal(sleeper_finish(waiter), 0);
}

static void member_can_be_removed_while_a_thread_waits(void **state)
{
	struct vsim_comp_set *set = set_open();
	struct vsim_comp_channel *channel = channel_open();
	struct sleeper *waiter;

	add_member(set, channel, NULL);
	waiter = sleeper_start(await_set, set);
	assert_int_equal(vsim_comp_set_remove(set, channel), 0);
	post_entry(entry_on(channel));
	assert_set_idle(set);
	assert_int_equal(vsim_comp_set_cancel(set), 0);
	assert_int_equal(sleeper_finish(waiter), ECANCELED);
}

static void channel_is_a_member_once_or_not_at_all(void **state)
{
	struct vsim_comp_set *set = set_open();
	struct vsim_comp_channel *channel = channel_open();

	assert_int_equal(vsim_comp_set_remove(set, channel), ENOENT);
	add_member(set, channel, NULL);
	assert_int_equal(vsim_comp_set_add(set, channel, NULL), EEXIST);
	assert_int_equal(vsim_comp_set_remove(set, channel), 0);
	assert_int_equal(vsim_comp_set_remove(set, channel), ENOENT);
}

static void channel_can_be_in_several_sets(void **state)
{
	struct vsim_comp_set *left = set_open(), *kept = set_open();
	struct vsim_comp_channel *channel = ready_channel();

	add_member(kept, channel, kept);
	add_member(left, channel, left);
	assert_ptr_equal(only_ready(left).context, left);
	assert_int_equal(vsim_comp_set_remove(left, channel), 0);
	assert_set_idle(left);
	assert_ptr_equal(only_ready(kept).context, kept);
}

static void clear_removes_every_member(void **state)
{
	struct vsim_comp_set *set = set_open();
	struct vsim_comp_channel *channel = ready_channel();

	add_member(set, channel, NULL);
	add_member(set, ready_channel(), NULL);
	vsim_comp_set_clear(set);
	assert_set_idle(set);
	add_member(set, channel, NULL);
	assert_ptr_equal(only_ready(set).channel, channel);
}

static void closed_channel_leaves_its_sets(void **state)
{
	struct vsim_comp_set *sets[] = { set_open(), set_open() };
	struct vsim_comp_channel *channel = vsim_comp_channel_open();
	struct sleeper *waiter;

	require(channel);
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++)
		add_member(sets[i], channel, NULL);
	waiter = sleeper_start(await_channel, channel);
	assert_int_equal(vsim_comp_channel_close(channel), 0);
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++)
		assert_set_idle(sets[i]);
	assert_int_equal(sleeper_finish(waiter), ESHUTDOWN);
}

static void finite_timeout_is_waited_out_and_names_nobody(void **state)
{
	uint64_t start = monotonic_ns();
	struct vsim_comp_ready ready;
	size_t count = 1;

	assert_int_equal(vsim_comp_set_poll(set_open(), BRIEF_US, &ready, 1, &count), ETIMEDOUT);
	assert_lasted(start, BRIEF_US);
	assert_int_equal(count, 0);
}

static void poll_with_no_room_is_refused(void **state)
{
	size_t count;

	assert_int_equal(vsim_comp_set_poll(set_open(), 0, NULL, 0, &count), EINVAL);
}

static void cancel_is_kept_for_one_poll_and_spares_the_members(void **state)
{
	struct vsim_comp_set *set = set_open();
	struct vsim_comp_channel *channel = ready_channel();

	add_member(set, channel, NULL);
	assert_int_equal(vsim_comp_set_cancel(set), 0);
	assert_int_equal(poll_set(set, 0), ECANCELED);
	take_entry(only_ready(set).channel);
	assert_set_idle(set);
}

static void cancelled_member_is_ready(void **state)
{
	struct vsim_comp_set *set = set_open();
	struct vsim_comp_channel *channel = channel_open();

	add_member(set, channel, NULL);
	assert_int_equal(vsim_comp_channel_cancel(channel), 0);
	assert_int_equal(poll_channel(only_ready(set).channel, 0), ECANCELED);
	assert_set_idle(set);
}

static void close_wakes_waiters_and_leaves_members_open(void **state)
{
	struct vsim_comp_channel *channel = channel_open();
	struct vsim_comp_entry *entry = entry_on(channel);
	struct vsim_comp_set *set = vsim_comp_set_open();
	struct sleeper *waiters[2];

	require(set);
	add_member(set, channel, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(waiters); i++)
		waiters[i] = sleeper_start(await_set, set);
	vsim_comp_set_close(set);
	for (size_t i = 0; i < ARRAY_SIZE(waiters); i++)
		assert_int_equal(sleeper_finish(waiters[i]), ESHUTDOWN);
	post_entry(entry);
	assert_ptr_equal(take_entry(channel), entry);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(set_names_only_ready_members_and_takes_nothing),
		TEST_WITH(polls_take_turns_among_hundreds_of_members, 1),
		TEST_WITH(polls_take_turns_among_hundreds_of_members, 7),
		TEST_WITH(polls_take_turns_among_hundreds_of_members, 300),
		TEST(post_to_a_member_wakes_a_waiter),
		TEST(adding_a_ready_member_wakes_a_waiter),
		TEST(member_can_be_removed_while_a_thread_waits),
		TEST(channel_is_a_member_once_or_not_at_all),
		TEST(channel_can_be_in_several_sets),
		TEST(clear_removes_every_member),
		TEST(closed_channel_leaves_its_sets),
		TEST(finite_timeout_is_waited_out_and_names_nobody),
		TEST(poll_with_no_room_is_refused),
		TEST(cancel_is_kept_for_one_poll_and_spares_the_members),
		TEST(cancelled_member_is_ready),
		TEST(close_wakes_waiters_and_leaves_members_open),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
