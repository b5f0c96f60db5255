// SPDX-License-Identifier: MIT
/*
 * A blocking read() restarts after a handler with SA_RESTART; poll() never does, and does not say
 * which signal came. So a reader holds signals back, and lets them in by kind. Sorting them takes
 * a system call each, which only a wait that has lasted a while pays for.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "comp/clock.h"
#include "comp/wait.h"

#define UNSORTED_WAIT_NS (10 * NS_PER_MS)

struct reader {
	struct vsim_comp_channel *channel;
	sigset_t program_mask;
	sigset_t sleep_mask; /* lets in what interrupts, stops or kills */
	int restarting_fd;   /* readable while a restarting signal is held back */
	bool masked;
	bool sorted;
};

static void sort_signals(struct reader *reader)
{
	sigset_t restarting;

	sigemptyset(&restarting);
	reader->sleep_mask = reader->program_mask;
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;

		if (sigismember(&reader->program_mask, number) || sigaction(number, NULL, &action))
			continue;
		if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN &&
		    (action.sa_flags & SA_RESTART))
			sigaddset(&restarting, number);
	}
	if (!sigisemptyset(&restarting))
		reader->restarting_fd = signalfd(-1, &restarting, SFD_CLOEXEC);
	if (reader->restarting_fd >= 0)
		sigorset(&reader->sleep_mask, &reader->program_mask, &restarting);
	reader->sorted = true;
}

static void let_signals_in(struct reader *reader)
{
	if (reader->restarting_fd >= 0)
		close(reader->restarting_fd);
	reader->restarting_fd = -1;
	reader->sorted = false;
	if (reader->masked)
		pthread_sigmask(SIG_SETMASK, &reader->program_mask, NULL);
	reader->masked = false;
}

static int sleep_once(struct reader *reader)
{
	const struct timespec brief = clock_timespec(UNSORTED_WAIT_NS);
	struct pollfd fds[] = {
		{ .fd = reader->channel->epoll_fd, .events = POLLIN },
		{ .fd = reader->restarting_fd, .events = POLLIN },
	};

	if (!reader->masked) {
		sigset_t all;

		sigfillset(&all);
		pthread_sigmask(SIG_SETMASK, &all, &reader->program_mask);
		reader->masked = true;
	}
	if (!reader->sorted) {
		if (ppoll(fds, 1, &brief, NULL) == 0)
			sort_signals(reader);
		return 0;
	}
	if (ppoll(fds, 2, NULL, &reader->sleep_mask) < 0)
		return errno;
	if (fds[1].revents)
		let_signals_in(reader);
	return 0;
}

static int keep_reading(struct reader *reader, struct vsim_comp_entry **entry)
{
	int error = comp_channel_take(reader->channel, entry);

	if (error != EAGAIN || (fcntl(reader->channel->epoll_fd, F_GETFL) & O_NONBLOCK))
		return error;
	do {
		error = sleep_once(reader);
		if (!error)
			error = comp_channel_take(reader->channel, entry);
	} while (error == EAGAIN);
	return error;
}

static void leave(void *argument)
{
	struct reader *reader = argument;

	comp_channel_drop(reader->channel);
	let_signals_in(reader);
}

int comp_read(struct vsim_comp_channel *channel, struct vsim_comp_entry **entry)
{
	struct reader reader = { .channel = channel, .restarting_fd = -1 };
	int error;

	comp_channel_hold(channel);
	pthread_cleanup_push(leave, &reader);
	error = keep_reading(&reader, entry);
	pthread_cleanup_pop(true);

	if (error != ESHUTDOWN)
		return error;
	/* The kernel leaves the reader of a file that was closed asleep, and programs count on it.
	 */
	pause();
	return EINTR;
}
