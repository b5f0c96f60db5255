/* SPDX-License-Identifier: MIT */
/* From a handle to the library's object. Reading takes no lock, since nothing in it ever moves. */
#ifndef VSIM_SOFT_HANDLE_MAP_H
#define VSIM_SOFT_HANDLE_MAP_H

#include <stdlib.h>

#include "emulator/shared/layout.h"

#define HANDLE_PAGE 512

struct handle_map {
	_Atomic(_Atomic(void *) *) pages[MAX_OBJECTS / HANDLE_PAGE];
};

static inline void *handle_map_get(const struct handle_map *map, uint32_t handle)
{
	_Atomic(void *) *page = load_acquire(&map->pages[handle % MAX_OBJECTS / HANDLE_PAGE]);

	return page ? load_acquire(&page[handle % HANDLE_PAGE]) : NULL;
}

/* One writer at a time. False if memory ran out. */
static inline bool handle_map_set(struct handle_map *map, uint32_t handle, void *object)
{
	_Atomic(void *) *page = load_relaxed(&map->pages[handle % MAX_OBJECTS / HANDLE_PAGE]);

	if (!page) {
		page = calloc(HANDLE_PAGE, sizeof(*page));
		if (!page)
			return false;
		store_release(&map->pages[handle % MAX_OBJECTS / HANDLE_PAGE], page);
	}
	store_release(&page[handle % HANDLE_PAGE], object);
	return true;
}

static inline void handle_map_free(struct handle_map *map)
{
	for (size_t i = 0; i < MAX_OBJECTS / HANDLE_PAGE; i++)
		free(load_relaxed(&map->pages[i]));
}

#endif
