// SPDX-License-Identifier: MIT
#include "emulator/hca/core/object.h"

#include <stdlib.h>

#include "emulator/hca/core/refusal.h"

static const char *const limit_names[OBJECT_KINDS] = {
	[OBJECT_PD] = "max_pd", [OBJECT_MR] = "max_mr", [OBJECT_CQ] = "max_cq",
	[OBJECT_QP] = "max_qp", [OBJECT_AH] = "max_ah", [OBJECT_SRQ] = "max_srq",
	[OBJECT_MW] = "max_mw",
};

static uint32_t device_limit(const struct device *device, enum object_kind kind)
{
	const struct ibv_device_attr *attr = &device->spec.attr;
	const int limits[OBJECT_KINDS] = {
		[OBJECT_PD] = attr->max_pd,   [OBJECT_MR] = attr->max_mr,
		[OBJECT_CHANNEL] = INT32_MAX, [OBJECT_CQ] = attr->max_cq,
		[OBJECT_QP] = attr->max_qp,   [OBJECT_SRQ] = attr->max_srq,
		[OBJECT_AH] = attr->max_ah,   [OBJECT_MW] = attr->max_mw,
		[OBJECT_DM] = INT32_MAX,      [OBJECT_XRCD] = INT32_MAX,
	};

	return (uint32_t)limits[kind];
}

void *object_create(struct context *context, enum object_kind kind, size_t size,
		    uint64_t shared_size)
{
	/* Only the handles of objects with shared memory index bitmaps. */
	const uint32_t most = shared_size ? MAX_OBJECTS : MAX_KEYS;
	struct object *object;

	if (context->device->objects[kind] >= device_limit(context->device, kind)) {
		refuse(context->hca, ENOMEM, "too-many",
		       "the device's %s is %u, and that many exist",
		       limit_names[kind] ? limit_names[kind] : "limit",
		       context->device->objects[kind]);
		return NULL;
	}
	object = calloc(1, size);
	if (!object)
		return NULL;
	if (shared_size) {
		object->block = arena_alloc(&context->arena, shared_size);
		if (!object->block) {
			refuse(context->hca, ENOMEM, "too-many",
			       "the context's queues have used up their shared memory");
			goto free_object;
		}
	}
	if (!table_insert(&context->objects[kind], object, most, &object->handle)) {
		if (table_is_full(&context->objects[kind], most))
			refuse(context->hca, ENOMEM, "too-many",
			       "verbsim's own limit is %u in one context, and that many exist",
			       most);
		goto free_block;
	}
	object->context = context;
	object->kind = kind;
	object->ordinal = context->device->objects_made[kind]++;
	context->device->objects[kind]++;
	return object;

free_block:
	arena_free(&context->arena, object->block);
free_object:
	free(object);
	return NULL;
}

void *object_find(const struct context *context, enum object_kind kind, uint32_t handle)
{
	struct object *object = table_get(&context->objects[kind], handle);

	return object && !object->destroyed ? object : NULL;
}

void object_mark_destroyed(struct object *object)
{
	if (!object->destroyed)
		object->context->device->objects[object->kind]--;
	object->destroyed = true;
}

void object_free(struct object *object)
{
	struct context *context = object->context;

	object_mark_destroyed(object);
	table_remove(&context->objects[object->kind], object->handle);
	arena_free(&context->arena, object->block);
	free(object);
}
