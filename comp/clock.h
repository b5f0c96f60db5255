/* SPDX-License-Identifier: MIT */
#ifndef VSIM_COMP_CLOCK_H
#define VSIM_COMP_CLOCK_H

#include <stdint.h>
#include <time.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

static inline uint64_t clock_read(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

static inline uint64_t clock_now(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

/* What turns a time of clock_now() into the time of day. */
static inline uint64_t clock_wall_offset(void)
{
	return clock_read(CLOCK_REALTIME) - clock_now();
}

/*
 * Nanoseconds within a factor of two or three, for short intervals on the data path: it does not
 * wait for earlier memory accesses, as clock_now() does. It may step back on another CPU.
 */
static inline uint64_t clock_rough(void)
{
#ifdef __x86_64__
	return __builtin_ia32_rdtsc() / 5 * 2;
#else
	return clock_now();
#endif
}

static inline struct timespec clock_timespec(uint64_t ns)
{
	return (struct timespec){ .tv_sec = (time_t)(ns / NS_PER_S),
				  .tv_nsec = (long)(ns % NS_PER_S) };
}

#endif
