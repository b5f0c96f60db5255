// SPDX-License-Identifier: MIT
/* Taking an entry as read() on a kernel event file would. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "comp/clock.h"
#include "comp/sleeper.h"
#include "comp/wait.h"

/* Waking a sleeper takes about this long, so where events come sooner it pays to stay awake. */
#define LINGER_NS (30 * NS_PER_US)

struct reader {
	struct vsim_comp_channel *channel;
	uint64_t sleep_time;
	struct comp_sleeper sleeper;
};

static int sleep_once(struct reader *reader)
{
	struct pollfd readable = { .fd = reader->channel->epoll_fd, .events = POLLIN };
	uint64_t now = clock_now();

	comp_sleeper_hold_signals(&reader->sleeper);
	while (now < reader->sleep_time) {
		if (poll(&readable, 1, 0))
			return 0;
		now = contention_yield(&reader->channel->contention, now);
	}
	return comp_sleep(&reader->sleeper, readable.fd);
}

static int keep_reading(struct reader *reader, struct vsim_comp_entry **entry)
{
	struct vsim_comp_channel *channel = reader->channel;
	int error = comp_channel_take(channel, entry);
	uint64_t start;

	if (error != EAGAIN || (fcntl(channel->epoll_fd, F_GETFL) & O_NONBLOCK))
		return error;
	start = clock_now();
	if (channel->brisk && !is_contended(&channel->contention, start))
		reader->sleep_time = start + LINGER_NS;
	do {
		error = sleep_once(reader);
		if (!error)
			error = comp_channel_take(channel, entry);
	} while (error == EAGAIN);
	channel->brisk = clock_now() - start < 3 * LINGER_NS;
	return error;
}

static void leave(void *argument)
{
	struct reader *reader = argument;

	comp_channel_drop(reader->channel);
	comp_sleeper_let_signals_in(&reader->sleeper);
}

int comp_read(struct vsim_comp_channel *channel, struct vsim_comp_entry **entry,
	      void (*remind)(void))
{
	struct reader reader = { .channel = channel, .sleeper = COMP_SLEEPER_INIT };
	int error;

	reader.sleeper.remind = remind;
	pthread_testcancel();
	comp_channel_hold(channel);
	pthread_cleanup_push(leave, &reader);
	error = keep_reading(&reader, entry);
	pthread_cleanup_pop(true);

	if (error != ESHUTDOWN)
		return error;
	/* The kernel leaves the reader of a closed file asleep, and programs count on it. */
	pause();
	return EINTR;
}
