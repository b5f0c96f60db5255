// SPDX-License-Identifier: MIT
/*
 * A blocking read() restarts after a handler with SA_RESTART; poll() never does, and does not say
 * which signal came. So a sleeper holds signals back, and lets them in by kind. Sorting them takes
 * a system call each, which only a wait that has lasted a while pays for.
 */
#include "comp/sleeper.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>

#include "comp/channel.h"
#include "comp/clock.h"

#define UNSORTED_WAIT_NS (10 * NS_PER_MS)

/* A sleeping thread causes none of these, and crash reporters all handle them. */
static bool is_fault(int number)
{
	return number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL ||
	       number == SIGTRAP || number == SIGSYS || number == SIGABRT;
}

static void forget_sorting(struct comp_sleeper *sleeper)
{
	if (sleeper->restarting_fd >= 0)
		comp_close_fd(sleeper->restarting_fd);
	sleeper->restarting_fd = -1;
	sleeper->sorted = false;
}

static void sort_signals(struct comp_sleeper *sleeper)
{
	sigset_t restarting;

	forget_sorting(sleeper);
	sigemptyset(&restarting);
	sleeper->sleep_mask = sleeper->program_mask;
	for (int number = 1; number < NSIG; number++) {
		struct sigaction action;

		if (sigismember(&sleeper->program_mask, number) ||
		    sigaction(number, NULL, &action) || action.sa_handler == SIG_DFL ||
		    action.sa_handler == SIG_IGN)
			continue;
		if (action.sa_flags & SA_RESTART)
			sigaddset(&restarting, number);
		else if (!is_fault(number))
			sleeper->interruptible = true;
	}
	if (!sigisemptyset(&restarting))
		sleeper->restarting_fd = signalfd(-1, &restarting, SFD_CLOEXEC);
	if (sleeper->restarting_fd >= 0)
		sigorset(&sleeper->sleep_mask, &sleeper->program_mask, &restarting);
	sleeper->sorted = true;
}

void comp_sleeper_hold_signals(struct comp_sleeper *sleeper)
{
	sigset_t all;

	if (sleeper->masked)
		return;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &sleeper->program_mask);
	sleeper->masked = true;
}

void comp_sleeper_let_signals_in(void *argument)
{
	struct comp_sleeper *sleeper = argument;

	forget_sorting(sleeper);
	if (sleeper->masked)
		pthread_sigmask(SIG_SETMASK, &sleeper->program_mask, NULL);
	sleeper->masked = false;
}

static int sleep_sorted(struct comp_sleeper *sleeper, int fd)
{
	struct pollfd fds[] = {
		{ .fd = fd, .events = POLLIN },
		{ .fd = sleeper->restarting_fd, .events = POLLIN },
	};
	const struct timespec period = clock_timespec(COMP_REMINDER_NS);
	const int ready = ppoll(fds, 2, sleeper->remind ? &period : NULL, &sleeper->sleep_mask);

	if (!ready && sleeper->remind)
		sleeper->remind();
	if (ready >= 0) {
		if (fds[1].revents)
			comp_sleeper_let_signals_in(sleeper);
		return 0;
	}
	if (errno != EINTR || sleeper->interruptible)
		return errno;
	/* The handler is newer than the sorting, or is libc's own for setuid(). */
	sort_signals(sleeper);
	return sleeper->interruptible ? EINTR : 0;
}

int comp_sleep(struct comp_sleeper *sleeper, int fd)
{
	struct pollfd readable = { .fd = fd, .events = POLLIN };
	const uint64_t now = clock_now();

	comp_sleeper_hold_signals(sleeper);
	if (!sleeper->sort_time)
		sleeper->sort_time = now + UNSORTED_WAIT_NS;
	if (now < sleeper->sort_time) {
		const struct timespec left = clock_timespec(sleeper->sort_time - now);

		ppoll(&readable, 1, &left, NULL);
		return 0;
	}
	if (!sleeper->sorted)
		sort_signals(sleeper);
	return sleep_sorted(sleeper, fd);
}
