/* SPDX-License-Identifier: MIT */
/* The kernel's ucma device, which the stock librdmacm talks to. */
#ifndef VSIM_CM_UCMA_H
#define VSIM_CM_UCMA_H

#include <stdbool.h>
#include <sys/stat.h>
#include <sys/types.h>

#define UCMA_PATH "/dev/infiniband/rdma_cm"

/* As open() on that path. */
int ucma_open(int flags);

/* Whether @fd is one of its channels. It takes no lock and leaves errno alone. */
bool ucma_owns(int fd);

/* Whether a write of these bytes could be a command. It makes no system call. */
bool ucma_may_be_command(const void *bytes, size_t count);

/* As write() on a channel. */
ssize_t ucma_write(int fd, const void *bytes, size_t count);

#endif
