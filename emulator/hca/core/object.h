/* SPDX-License-Identifier: MIT */
/* What all of a context's objects have in common, and the simplest: a protection domain. */
#ifndef VSIM_HCA_CORE_OBJECT_H
#define VSIM_HCA_CORE_OBJECT_H

#include "emulator/hca/core/context.h"

/*
 * First in every object. A destroyed object keeps its handle and shared memory until the library
 * has cleared away its events and completions, and releases it.
 */
struct object {
	struct context *context;
	struct block *block;
	enum object_kind kind;
	uint32_t handle;
	uint32_t ordinal; /* among all of its kind that the device has had */
	uint32_t users;	  /* objects that depend on it */
	bool destroyed;
	bool has_doorbell;
	struct pinned pinned;
};

/* A zeroed object of @size bytes with @shared_size in the arena. NULL at the device's limit. */
void *object_create(struct context *context, enum object_kind kind, size_t size,
		    uint64_t shared_size);

/* NULL unless it is live. */
void *object_find(const struct context *context, enum object_kind kind, uint32_t handle);

/* As table_for_each(), over the live objects of one kind. */
#define for_each_object(type, item, context, kind)            \
	table_for_each(type, item, &(context)->objects[kind]) \
		if (!(item)->object.destroyed)

void object_mark_destroyed(struct object *object);
void object_free(struct object *object);

static inline void *object_shared(const struct object *object)
{
	return arena_at(&object->context->arena, object->block);
}

struct pd {
	struct object object;
	uint32_t domain; /* its number in the fabric */
};

static inline struct pd *pd_create(struct context *context)
{
	struct pd *pd = object_create(context, OBJECT_PD, sizeof(*pd), 0);

	if (pd)
		pd->domain = ++context->hca->next_domain;
	return pd;
}

#endif
