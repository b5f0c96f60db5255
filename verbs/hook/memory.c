/* SPDX-License-Identifier: MIT */
/* The exports for protection domains, memory regions and device memory. */
#include "verbs/hook/export.h"

/* Older releases of verbs.h lack these. */
struct ibv_dmah;
struct ibv_dmah_init_attr;
struct ibv_mr_init_attr;

static struct ibv_mr *reg_mr_at_own_address(struct ibv_pd *pd, void *addr, size_t length,
					    int access)
{
	return soft_reg_mr_iova2(pd, addr, length, (uintptr_t)addr, access);
}

SERVED(struct ibv_pd *, ibv_alloc_pd, soft_alloc_pd, NULL, (context), struct ibv_context *context);
SERVED(int, ibv_dealloc_pd, soft_dealloc_pd, EOPNOTSUPP, (pd), struct ibv_pd *pd);
REFUSED(struct ibv_pd *, ibv_import_pd, NULL, (context, handle), struct ibv_context *context,
	uint32_t handle);
REFUSED(void, ibv_unimport_pd, NOTHING, (pd), struct ibv_pd *pd);

#define REGISTERING(name, handler, iova, arguments, ...)                                          \
	SERVED_WITH(struct ibv_mr *, name, handler,                                               \
		    real_note_region(FROM_STOCK(name, NULL, arguments), iova, access), arguments, \
		    __VA_ARGS__)

REGISTERING(ibv_reg_mr, reg_mr_at_own_address, (uintptr_t)addr, (pd, addr, length, access),
	    struct ibv_pd *pd, void *addr, size_t length, int access);
REGISTERING(ibv_reg_mr_iova, soft_reg_mr_iova2, iova, (pd, addr, length, iova, access),
	    struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, int access);
REGISTERING(ibv_reg_mr_iova2, soft_reg_mr_iova2, iova, (pd, addr, length, iova, access),
	    struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, unsigned int access);
SERVED_BY_BOTH(dereg_mr, (mr), struct ibv_mr *mr);
REFUSED(struct ibv_mr *, ibv_reg_mr_ex, NULL, (pd, attr), struct ibv_pd *pd,
	struct ibv_mr_init_attr *attr);
REFUSED(struct ibv_mr *, ibv_reg_dmabuf_mr, NULL, (pd, offset, length, iova, fd, access),
	struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova, int fd, int access);
SERVED_BY_BOTH(rereg_mr, (mr, flags, pd, addr, length, access), struct ibv_mr *mr, int flags,
	       struct ibv_pd *pd, void *addr, size_t length, int access);
REFUSED(struct ibv_mr *, ibv_import_mr, NULL, (pd, handle), struct ibv_pd *pd, uint32_t handle);
REFUSED(void, ibv_unimport_mr, NOTHING, (mr), struct ibv_mr *mr);

REFUSED(struct ibv_dm *, ibv_import_dm, NULL, (context, handle), struct ibv_context *context,
	uint32_t handle);
REFUSED(void, ibv_unimport_dm, NOTHING, (dm), struct ibv_dm *dm);
REFUSED(int, ibv_dm_export_dmabuf_fd, -1, (dm), struct ibv_dm *dm);

REFUSED(struct ibv_dmah *, ibv_alloc_dmah, NULL, (context, attr), struct ibv_context *context,
	struct ibv_dmah_init_attr *attr);
REFUSED(int, ibv_dealloc_dmah, EOPNOTSUPP, (dmah), struct ibv_dmah *dmah);
