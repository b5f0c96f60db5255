// SPDX-License-Identifier: MIT
#include "tests/comp/fixtures.h"

#include <sys/resource.h>

static void close_channel(void *channel)
{
	assert_int_equal(vsim_comp_channel_close(channel), 0);
}

struct vsim_comp_channel *channel_open(void)
{
	struct vsim_comp_channel *channel = vsim_comp_channel_open();

	require(channel);
	defer(close_channel, channel);
	return channel;
}

static void close_set(void *set)
{
	vsim_comp_set_close(set);
}

struct vsim_comp_set *set_open(void)
{
	struct vsim_comp_set *set = vsim_comp_set_open();

	require(set);
	defer(close_set, set);
	return set;
}

static void cancel_entry(void *entry)
{
	vsim_comp_entry_cancel(entry);
}

struct vsim_comp_entry *entry_on(struct vsim_comp_channel *channel)
{
	struct vsim_comp_entry *entry = allocate_for_test(sizeof(*entry));

	assert_int_equal(vsim_comp_entry_init(entry, channel, NULL), 0);
	defer(cancel_entry, entry);
	return entry;
}

void post_entry(struct vsim_comp_entry *entry)
{
	assert_int_equal(vsim_comp_entry_post(entry), 0);
}

void add_member(struct vsim_comp_set *set, struct vsim_comp_channel *channel, void *context)
{
	assert_int_equal(vsim_comp_set_add(set, channel, context), 0);
}

int poll_channel(struct vsim_comp_channel *channel, int64_t timeout)
{
	struct vsim_comp_entry *entry;

	return vsim_comp_channel_poll(channel, timeout, &entry);
}

int poll_set(struct vsim_comp_set *set, int64_t timeout)
{
	struct vsim_comp_ready ready;
	size_t count;

	return vsim_comp_set_poll(set, timeout, &ready, 1, &count);
}

int await_channel(void *channel)
{
	return poll_channel(channel, VSIM_COMP_FOREVER);
}

int await_set(void *set)
{
	return poll_set(set, VSIM_COMP_FOREVER);
}

struct vsim_comp_entry *take_entry(struct vsim_comp_channel *channel)
{
	struct vsim_comp_entry *entry;

	assert_true(is_readable(vsim_comp_channel_fd(channel)));
	assert_int_equal(vsim_comp_channel_poll(channel, 0, &entry), 0);
	return entry;
}

void assert_channel_idle(struct vsim_comp_channel *channel)
{
	assert_false(is_readable(vsim_comp_channel_fd(channel)));
	assert_int_equal(poll_channel(channel, 0), ETIMEDOUT);
}

struct vsim_comp_ready only_ready(struct vsim_comp_set *set)
{
	struct vsim_comp_ready ready[2];
	size_t count;

	assert_int_equal(vsim_comp_set_poll(set, PATIENCE_US, ready, ARRAY_SIZE(ready), &count), 0);
	assert_int_equal(count, 1);
	return ready[0];
}

void assert_set_idle(struct vsim_comp_set *set)
{
	assert_false(is_readable(vsim_comp_set_fd(set)));
	assert_int_equal(poll_set(set, 0), ETIMEDOUT);
}

void assert_lasted(uint64_t start_ns, int64_t at_least_us)
{
	assert_in_range((monotonic_ns() - start_ns) / 1000, at_least_us, INT64_MAX);
}

static void apply_limit(void *limit)
{
	assert_int_equal(setrlimit(RLIMIT_NOFILE, limit), 0);
}

void limit_descriptors(unsigned int limit)
{
	struct rlimit *before = allocate_for_test(sizeof(*before));

	assert_int_equal(getrlimit(RLIMIT_NOFILE, before), 0);
	defer(apply_limit, before);
	apply_limit(&(struct rlimit){ .rlim_cur = limit, .rlim_max = before->rlim_max });
}
