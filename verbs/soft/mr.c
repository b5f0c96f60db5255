// SPDX-License-Identifier: MIT
#include <linux/mman.h>
#include <sys/mman.h>
#include <unistd.h>

#include "verbs/soft/cq.h"

#define NEEDS_LOCAL_WRITE (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)
#define KNOWN_ACCESS                                                           \
	(IBV_ACCESS_LOCAL_WRITE | NEEDS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | \
	 IBV_ACCESS_MW_BIND | IBV_ACCESS_ZERO_BASED | IBV_ACCESS_ON_DEMAND | IBV_ACCESS_HUGETLB)

static int check_access(uint32_t access)
{
	if ((access & ~KNOWN_ACCESS) ||
	    ((access & NEEDS_LOCAL_WRITE) && !(access & IBV_ACCESS_LOCAL_WRITE)))
		return EINVAL;
	return access & (IBV_ACCESS_ZERO_BASED | IBV_ACCESS_ON_DEMAND) ? EOPNOTSUPP : 0;
}

/* The HCA's way into this memory ignores page protection, so refuse now what pinning would. */
static int check_range(const struct mr_request *mr)
{
	uint64_t page = (uint64_t)getpagesize(), into_page = mr->address % page;
	bool writable = mr->access & (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);

	if (!mr->length || mr->length > UINT64_MAX - mr->address || mr->iova % page != into_page)
		return EINVAL;
	if (madvise((void *)(uintptr_t)(mr->address - into_page), mr->length + into_page,
		    writable ? MADV_POPULATE_WRITE : MADV_POPULATE_READ))
		return EFAULT;
	return 0;
}

struct ibv_mr *soft_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova,
				 unsigned int access)
{
	struct request request = {
		.op = OP_REG_MR,
		.mr = { .pd = pd->handle,
			.access = access & ~IBV_ACCESS_OPTIONAL_RANGE,
			.address = (uintptr_t)addr,
			.length = length,
			.iova = iova },
	};
	struct reply reply;
	struct ibv_mr *mr;
	int error = check_access(request.mr.access);

	if (!error)
		error = check_range(&request.mr);
	if (error)
		return fail_with(error);
	mr = malloc(sizeof(*mr));
	if (!mr)
		return NULL;
	error = context_call(to_soft_context(pd->context), &request, &reply, NULL);
	if (error) {
		free(mr);
		return fail_with(error);
	}
	*mr = (struct ibv_mr){
		.context = pd->context,
		.pd = pd,
		.addr = addr,
		.length = length,
		.handle = reply.handle,
		.lkey = reply.id,
		.rkey = reply.id,
	};
	return mr;
}

int soft_dereg_mr(struct ibv_mr *mr)
{
	int error = context_destroy(to_soft_context(mr->context), OBJECT_MR, mr->handle);

	if (error)
		return error;
	context_deliver_pending(to_soft_context(mr->context));
	free(mr);
	return 0;
}
