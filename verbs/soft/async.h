/* SPDX-License-Identifier: MIT */
/* Async events. They wait in the context's ring, and become entries one at a time. */
#ifndef VSIM_SOFT_ASYNC_H
#define VSIM_SOFT_ASYNC_H

#include "verbs/soft/context.h"

void async_collect(struct comp_feed *feed, bool hung_up);

/* Drops a destroyed object's unread events. Returns how many the program has read. */
uint32_t async_withdraw(struct soft_context *context, enum event_subject subject, uint32_t handle,
			struct async_entry *entries, size_t count);

/* Blocks until the program has acknowledged exactly @delivered events, as the stock library does.
 */
void await_acknowledgements(pthread_mutex_t *mutex, pthread_cond_t *cond, const uint32_t *completed,
			    uint32_t delivered);

#endif
