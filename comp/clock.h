/* SPDX-License-Identifier: MIT */
#ifndef VSIM_COMP_CLOCK_H
#define VSIM_COMP_CLOCK_H

#include <stdint.h>
#include <time.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

static inline uint64_t clock_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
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
