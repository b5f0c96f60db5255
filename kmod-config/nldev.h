/* SPDX-License-Identifier: MIT */
/* Asking the kernel about its RDMA devices, over netlink. */
#ifndef VSIM_KMOD_CONFIG_NLDEV_H
#define VSIM_KMOD_CONFIG_NLDEV_H

#include <netlink/attr.h>
#include <netlink/msg.h>
#include <rdma/rdma_netlink.h>

/* NULL if memory ran out. */
struct nl_msg *nldev_request(enum rdma_nldev_command command, int flags);

/*
 * Frees @request, and returns 0 or an errno value. @take gets each reply's attributes, by type. A
 * request without @take is answered by an acknowledgement alone.
 */
int nldev_ask(struct nl_msg *request, int (*take)(struct nlattr **, void *), void *context);

#endif
