/* SPDX-License-Identifier: MIT */
#ifndef VSIM_SHARED_ARENA_MAP_H
#define VSIM_SHARED_ARENA_MAP_H

#include <stddef.h>
#include <sys/mman.h>

#include "emulator/shared/layout.h"

/* Maps the first @span bytes for good, so that nothing in them ever moves. NULL with errno. */
static inline char *arena_map(int fd, uint64_t span, int protection)
{
	void *base = mmap(NULL, span, protection, MAP_SHARED | MAP_NORESERVE, fd, 0);

	if (base == MAP_FAILED)
		return NULL;
	madvise(base, span, MADV_DONTDUMP);
	return base;
}

static inline void arena_unmap(char *base, uint64_t span)
{
	munmap(base, span);
}

#endif
