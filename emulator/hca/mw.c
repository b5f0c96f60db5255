// SPDX-License-Identifier: MIT
#include "emulator/hca/mw.h"

#include "emulator/hca/keys.h"

#define WRITABLE (IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)

int mw_create(struct context *context, const struct mw_request *request, struct mw **result)
{
	struct pd *pd = object_find(context, OBJECT_PD, request->pd);
	struct mw *mw;

	if (!pd)
		return ENOENT;
	if (request->type != IBV_MW_TYPE_1 && request->type != IBV_MW_TYPE_2)
		return EINVAL;
	mw = object_create(context, OBJECT_MW, sizeof(*mw), 0);
	if (!mw)
		return ENOMEM;
	if (!key_alloc(context->hca, &mw->object, &mw->key)) {
		object_free(&mw->object);
		return ENOMEM;
	}
	mw->pd = pd;
	mw->type = request->type;
	pd->object.users++;
	*result = mw;
	return 0;
}

static void unbind(struct mw *mw)
{
	key_revoke(mw->object.context->hca, mw->key);
	if (mw->mr)
		mw->mr->object.users--;
	mw->mr = NULL;
}

void mw_stop(struct object *object)
{
	struct mw *mw = container_of(object, struct mw, object);

	unbind(mw);
	key_free(object->context->hca, mw->key);
	mw->pd->object.users--;
}

static bool may_rebind(const struct mw *mw, const struct bind_wqe *bind)
{
	if (bind->rkey >> KEY_TAG_BITS != mw->key >> KEY_TAG_BITS)
		return false;
	if (mw->type == IBV_MW_TYPE_1)
		return !(bind->access & IBV_ACCESS_ZERO_BASED);
	return !mw->mr && bind->length;
}

/* Fills in where the window's bytes are, if the region may back it. */
static bool fits_region(const struct mr *mr, const struct bind_wqe *bind, struct key_entry *rights)
{
	const struct key_entry *region =
		key_entry_of(mr->object.context->hca->key_entries, mr->key);
	uint32_t needed =
		IBV_ACCESS_MW_BIND | (bind->access & WRITABLE ? IBV_ACCESS_LOCAL_WRITE : 0);
	uint64_t offset = bind->address - region->iova;

	if (!mr->process || (region->access & needed) != needed || bind->address < region->iova ||
	    offset > region->length || bind->length > region->length - offset)
		return false;
	rights->access |= region->access & IBV_ACCESS_ON_DEMAND;
	rights->process = region->process;
	rights->address = region->address + offset;
	return true;
}

bool mw_bind(const struct qp *qp, const struct bind_wqe *bind)
{
	struct context *context = qp->object.context;
	struct mw *mw = object_find(context, OBJECT_MW, bind->mw);
	struct mr *mr = object_find(context, OBJECT_MR, bind->mr);
	struct key_entry rights = {
		.access = bind->access & (WRITABLE | IBV_ACCESS_REMOTE_READ),
		.iova = bind->access & IBV_ACCESS_ZERO_BASED ? 0 : bind->address,
		.length = bind->length,
	};

	if (!mw || mw->pd != qp->pd || !may_rebind(mw, bind))
		return false;
	if (bind->length && (!mr || mr->pd != mw->pd || !fits_region(mr, bind, &rights)))
		return false;
	unbind(mw);
	mw->key = bind->rkey;
	if (!bind->length)
		return true;
	mw->mr = mr;
	mr->object.users++;
	mw->domain = rights.domain = mw->type == IBV_MW_TYPE_1 ? mw->pd->domain : qp->window_domain;
	key_grant(context->hca, mw->key, &rights);
	return true;
}

bool mw_invalidate(const struct qp *qp, uint32_t key)
{
	struct object *owner = key_owner(qp->hca, key);
	struct mw *mw =
		owner && owner->kind == OBJECT_MW ? container_of(owner, struct mw, object) : NULL;

	if (!mw || !mw->mr || mw->key != key || mw->domain != qp->window_domain)
		return false;
	unbind(mw);
	return true;
}
