// SPDX-License-Identifier: MIT
#include "verbs/soft/pd.h"

struct ibv_pd *soft_alloc_pd(struct ibv_context *context)
{
	struct request request = { .op = OP_ALLOC_PD };
	struct soft_pd *pd = calloc(1, sizeof(*pd));
	struct reply reply;
	int error;

	if (!pd)
		return NULL;
	error = context_call(to_soft_context(context), &request, &reply, NULL);
	if (error) {
		free(pd);
		return fail_with(error);
	}
	pd->pd = (struct ibv_pd){ .context = context, .handle = reply.handle };
	pd->domain = reply.id;
	return &pd->pd;
}

int soft_dealloc_pd(struct ibv_pd *pd)
{
	int error = context_destroy(to_soft_context(pd->context), OBJECT_PD, pd->handle);

	if (!error)
		free(to_soft_pd(pd));
	return error;
}
