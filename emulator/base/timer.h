/* SPDX-License-Identifier: MIT */
/* Timers, on a pairing heap: starting one allocates nothing and cannot fail. */
#ifndef VSIM_BASE_TIMER_H
#define VSIM_BASE_TIMER_H

#include <stdbool.h>
#include <stdint.h>

struct timer {
	void (*expire)(struct timer *timer);
	uint64_t deadline; /* 0 while stopped */
	struct timer *child;
	struct timer *sibling;
	struct timer *before; /* the previous sibling, or the parent of the first */
	bool is_background;   /* it serves the fabric's management, and no program's traffic */
};

struct timers {
	struct timer *earliest;
	uint64_t in_foreground; /* how many that run are not in the background */
};

static inline bool timer_is_running(const struct timer *timer)
{
	return timer->deadline;
}

/* Both restart it if it is running. @deadline is not 0, and may be by another clock. */
void timer_start(struct timers *timers, struct timer *timer, uint64_t delay_ns);
void timer_start_at(struct timers *timers, struct timer *timer, uint64_t deadline);
void timer_stop(struct timers *timers, struct timer *timer);

/* Expires those that were due at @time. */
void timers_expire(struct timers *timers, uint64_t time);

#endif
