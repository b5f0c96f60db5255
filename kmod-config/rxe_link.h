/* SPDX-License-Identifier: MIT */
/*
 * The kernel's Soft-RoCE devices, over RDMA netlink. Each call returns 0 or the kernel's errno
 * value, which is EPROTONOSUPPORT if it has no RDMA support.
 */
#ifndef VSIM_KMOD_CONFIG_RXE_LINK_H
#define VSIM_KMOD_CONFIG_RXE_LINK_H

#include <net/if.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RDMA_NAME_SIZE 64

struct rdma_link {
	uint32_t index;
	char name[RDMA_NAME_SIZE];
	bool is_rxe;
	/* Only for Soft-RoCE. */
	char netdev[IF_NAMESIZE]; /* empty if it is in another network namespace */
	bool active;
};

struct rdma_links {
	struct rdma_link *links; /* for the caller to free, even after an error */
	size_t count;
};

/* Every RDMA device, since they all share one set of names. */
int rdma_links_read(struct rdma_links *list);

int rxe_link_add(const char *name, const char *netdev);
int rxe_link_delete(const struct rdma_link *link);

#endif
