/* SPDX-License-Identifier: MIT */
/* Who listens through the kernel's rdma_cm. */
#ifndef VSIM_KMOD_CONFIG_CM_LISTENERS_H
#define VSIM_KMOD_CONFIG_CM_LISTENERS_H

#include <stdbool.h>
#include <sys/types.h>

/* Calls @visit with the process of each listener until it returns true. Returns whether it did. */
bool cm_listeners_search(bool (*visit)(pid_t pid, void *context), void *context);

#endif
