/* SPDX-License-Identifier: MIT */
#ifndef VSIM_SHARED_ARENA_MAP_H
#define VSIM_SHARED_ARENA_MAP_H

#include <stddef.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "emulator/shared/layout.h"

#define ARENAS_PER_ADDRESS_SPACE 512

/* The HCA maps every arena, and some arm64 kernels give a process only 512 GiB of addresses. */
static inline uint64_t arena_span(void)
{
	const uint64_t top_of_stack = getauxval(AT_RANDOM);
	const uint64_t share = round_up_pow2(top_of_stack) / ARENAS_PER_ADDRESS_SPACE;

	return share < ARENA_SIZE ? share : ARENA_SIZE;
}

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
