/* SPDX-License-Identifier: MIT */
/*
 * The kernel's ucma device, which the stock librdmacm talks to. Each open() of it makes an event
 * channel, and each write() is a command. An emulated channel sends its commands to the HCA. A
 * mixed channel also has one of the kernel's, and gives an id a twin there.
 */
#ifndef VSIM_VERBS_CM_UCMA_H
#define VSIM_VERBS_CM_UCMA_H

#include <stdbool.h>
#include <sys/types.h>

#define UCMA_PATH "/dev/infiniband/rdma_cm"

/* As open() on that path. @with_kernel: it serves real devices too, if the kernel lets it. */
int ucma_open(int flags, bool with_kernel);

/* Whether @fd is one of its channels. It takes no lock and leaves errno alone. */
bool ucma_owns(int fd);

/* As write() on a channel. Any other descriptor goes to @pass_on. */
ssize_t ucma_write(int fd, const void *bytes, size_t count,
		   ssize_t (*pass_on)(int fd, const void *bytes, size_t count));

#endif
