/* SPDX-License-Identifier: MIT */
/* A child may make control calls on an inherited context, so it must not inherit a held lock. */
#ifndef VSIM_SOFT_FORK_H
#define VSIM_SOFT_FORK_H

#include "verbs/soft/context.h"

/* The process has attached. */
void fork_guard_add(struct soft_context *context);
void fork_guard_remove(struct soft_context *context);

/* Each open context, or none if that would mean waiting. */
void fork_guard_visit(void (*visit)(const struct soft_context *context));

#endif
