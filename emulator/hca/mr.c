// SPDX-License-Identifier: MIT
#include "emulator/hca/mr.h"

#include "emulator/hca/keys.h"
#include "emulator/hca/lane.h"

static int check_request(const struct device *device, const struct process *process,
			 const struct mr_request *request)
{
	const struct device_spec *spec = &device->spec;

	if (!request->length || request->length > spec->attr.max_mr_size ||
	    request->address + request->length < request->address ||
	    request->iova + (request->length - 1) < request->iova)
		return EINVAL;
	if (request->length > spec->memlock ||
	    process->registered_bytes > spec->memlock - request->length)
		return ENOMEM;
	return 0;
}

int mr_create(struct context *context, struct process *process, const struct mr_request *request,
	      struct mr **result)
{
	struct pd *pd = object_find(context, OBJECT_PD, request->pd);
	struct mr *mr;
	int error;

	if (!pd)
		return ENOENT;
	error = check_request(context->device, process, request);
	if (error)
		return error;
	mr = object_create(context, OBJECT_MR, sizeof(*mr), 0);
	if (!mr)
		return ENOMEM;
	if (!key_alloc(context->hca, mr, &mr->key)) {
		object_free(&mr->object);
		return ENOMEM;
	}

	mr->pd = pd;
	mr->process = process;
	mr->length = request->length;
	pd->object.users++;
	process->registered_bytes += mr->length;
	key_grant(context->hca, mr->key,
		  &(struct key_entry){ .access = request->access,
				       .domain = pd->domain,
				       .process = process->id,
				       .iova = request->iova,
				       .length = request->length,
				       .address = request->address });
	*result = mr;
	return 0;
}

static void let_go_of_memory(struct mr *mr)
{
	key_revoke(mr->object.context->hca, mr->key);
	lanes_close_busy(mr->object.context);
	if (mr->process)
		mr->process->registered_bytes -= mr->length;
	mr->process = NULL;
}

void mr_stop(struct object *object)
{
	struct mr *mr = container_of(object, struct mr, object);

	let_go_of_memory(mr);
	key_free(object->context->hca, mr->key);
	mr->pd->object.users--;
}

void mr_orphan_all(struct process *process)
{
	table_for_each(struct mr, mr, &process->hca->keys) {
		if (mr->process == process)
			let_go_of_memory(mr);
	}
}
