/* SPDX-License-Identifier: MIT */
/*
 * Counting on an eventfd. These are raw system calls because libc's are cancellation points, and
 * callers hold locks.
 */
#ifndef VSIM_COMP_TOKEN_H
#define VSIM_COMP_TOKEN_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* They make one edge for epoll. */
static inline void token_give_many(int fd, uint64_t count)
{
	syscall(SYS_write, fd, &count, sizeof(count));
}

static inline void token_give(int fd)
{
	token_give_many(fd, 1);
}

static inline bool token_take(int fd)
{
	uint64_t one;

	return syscall(SYS_read, fd, &one, sizeof(one)) > 0;
}

#endif
