/* SPDX-License-Identifier: MIT */
/* Destroying objects of any kind, and whole contexts. */
#ifndef VSIM_HCA_TEARDOWN_H
#define VSIM_HCA_TEARDOWN_H

#include "emulator/hca/context.h"

/* ENOENT or EBUSY. An object with shared memory then waits for teardown_release(). */
int teardown_destroy(struct context *context, uint32_t kind, uint32_t handle);
void teardown_release(struct context *context, uint32_t kind, uint32_t handle);
void teardown_context(struct context *context);

#endif
