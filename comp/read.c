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

/* Waking a sleeper takes about this long, so where events come sooner it pays to stay awake. */
#define LINGER_NS (30 * NS_PER_US)

struct reader {
	struct vsim_comp_channel *channel;
	void (*remind)(void);
	uint64_t sleep_time;
	uint64_t sort_time; /* fixed, so that wake-ups in vain cannot keep putting it off */
	sigset_t program_mask;
	sigset_t sleep_mask; /* lets in what interrupts, stops or kills */
	int restarting_fd;   /* readable while a restarting signal is held back */
	bool masked;
	bool sorted;
	bool interruptible; /* a handler without SA_RESTART has been seen */
};

/* A sleeping thread causes none of these, and crash reporters all handle them. */
static bool is_fault(int number)
{
	return number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL ||
	       number == SIGTRAP || number == SIGSYS || number == SIGABRT;
}

static void forget_sorting(struct reader *reader)
{
	if (reader->restarting_fd >= 0)
		comp_close_fd(reader->restarting_fd);
	reader->restarting_fd = -1;
	reader->sorted = false;
}

static void sort_signals(struct reader *reader)
{
	sigset_t restarting;

	forget_sorting(reader);
	sigemptyset(&restarting);
	reader->sleep_mask = reader->program_mask;
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;

		if (sigismember(&reader->program_mask, number) ||
		    sigaction(number, NULL, &action) || action.sa_handler == SIG_DFL ||
		    action.sa_handler == SIG_IGN)
			continue;
		if (action.sa_flags & SA_RESTART)
			sigaddset(&restarting, number);
		else if (!is_fault(number))
			reader->interruptible = true;
	}
	if (!sigisemptyset(&restarting))
		reader->restarting_fd = signalfd(-1, &restarting, SFD_CLOEXEC);
	if (reader->restarting_fd >= 0)
		sigorset(&reader->sleep_mask, &reader->program_mask, &restarting);
	reader->sorted = true;
}

static void hold_signals_back(struct reader *reader)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &reader->program_mask);
	reader->masked = true;
}

static void let_signals_in(struct reader *reader)
{
	forget_sorting(reader);
	if (reader->masked)
		pthread_sigmask(SIG_SETMASK, &reader->program_mask, NULL);
	reader->masked = false;
}

static int sleep_sorted(struct reader *reader)
{
	struct pollfd fds[] = {
		{ .fd = reader->channel->epoll_fd, .events = POLLIN },
		{ .fd = reader->restarting_fd, .events = POLLIN },
	};
	const struct timespec period = clock_timespec(COMP_REMINDER_NS);
	const int ready = ppoll(fds, 2, reader->remind ? &period : NULL, &reader->sleep_mask);

	if (!ready && reader->remind)
		reader->remind();
	if (ready >= 0) {
		if (fds[1].revents)
			let_signals_in(reader);
		return 0;
	}
	if (errno != EINTR || reader->interruptible)
		return errno;
	/* The handler is newer than the sorting, or is libc's own for setuid(). */
	sort_signals(reader);
	return reader->interruptible ? EINTR : 0;
}

static int sleep_once(struct reader *reader)
{
	struct pollfd readable = { .fd = reader->channel->epoll_fd, .events = POLLIN };
	uint64_t now = clock_now();

	if (!reader->masked)
		hold_signals_back(reader);
	while (now < reader->sleep_time) {
		if (poll(&readable, 1, 0))
			return 0;
		now = contention_yield(&reader->channel->contention, now);
	}
	if (now < reader->sort_time) {
		const struct timespec left = clock_timespec(reader->sort_time - now);

		ppoll(&readable, 1, &left, NULL);
		return 0;
	}
	if (!reader->sorted)
		sort_signals(reader);
	return sleep_sorted(reader);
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
	reader->sort_time = start + UNSORTED_WAIT_NS;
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
	let_signals_in(reader);
}

int comp_read(struct vsim_comp_channel *channel, struct vsim_comp_entry **entry,
	      void (*remind)(void))
{
	struct reader reader = { .channel = channel, .remind = remind, .restarting_fd = -1 };
	int error;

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
