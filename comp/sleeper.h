/* SPDX-License-Identifier: MIT */
/* Waiting for a descriptor, with signals treated as a blocking read() treats them. */
#ifndef VSIM_COMP_SLEEPER_H
#define VSIM_COMP_SLEEPER_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#include "comp/clock.h"

#define COMP_REMINDER_NS (250 * NS_PER_MS)

/* One serves all the sleeps of one call. */
struct comp_sleeper {
	void (*remind)(void); /* if set, it is called every COMP_REMINDER_NS */
	uint64_t sort_time;   /* fixed, so that wake-ups in vain cannot keep putting it off */
	sigset_t program_mask;
	sigset_t sleep_mask; /* lets in what interrupts, stops or kills */
	int restarting_fd;   /* readable while a restarting signal is held back */
	bool masked;
	bool sorted;
	bool interruptible; /* a handler without SA_RESTART has been seen */
};

#define COMP_SLEEPER_INIT           \
	{                           \
		.restarting_fd = -1 \
	}

/*
 * Returns 0 when @fd is worth another look, or EINTR after a handler that lacks SA_RESTART. It is a
 * cancellation point, and leaves signals held back.
 */
int comp_sleep(struct comp_sleeper *sleeper, int fd);

void comp_sleeper_hold_signals(struct comp_sleeper *sleeper);

/* Ends the call's sleeps. It suits pthread_cleanup_push(). */
void comp_sleeper_let_signals_in(void *sleeper);

#endif
