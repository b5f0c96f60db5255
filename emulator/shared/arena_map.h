/* SPDX-License-Identifier: MIT */
#ifndef VSIM_SHARED_ARENA_MAP_H
#define VSIM_SHARED_ARENA_MAP_H

#include <stddef.h>
#include <sys/mman.h>

#include "emulator/shared/layout.h"

/* Maps all that the arena may grow to, so that nothing in it ever moves. NULL with errno. */
static inline char *arena_map(int fd)
{
	void *base =
		mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, fd, 0);

	if (base == MAP_FAILED)
		return NULL;
	madvise(base, ARENA_SIZE, MADV_DONTDUMP);
	return base;
}

static inline void arena_unmap(char *base)
{
	munmap(base, ARENA_SIZE);
}

#endif
