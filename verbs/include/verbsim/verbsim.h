/* SPDX-License-Identifier: MIT */
/*
 * What libverbsim adds to verbs. Link with -lverbsim -libverbs, in that order. Every call is
 * thread-safe. Calls return 0 or a positive errno value; those that return a pointer give NULL
 * and set errno. They work on real devices too, unless they say otherwise.
 */
#ifndef VERBSIM_VERBSIM_H
#define VERBSIM_VERBSIM_H

#include <infiniband/verbs.h>
#include <stdio.h>
#include <verbsim/comp.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * The channels behind the verbs' descriptors, to poll, cancel, or add to sets. They last as long
 * as their owners. An event taken from one is acknowledged as usual.
 */

/* An entry's context is the struct ibv_cq that fired. */
VSIM_API struct vsim_comp_channel *vsim_cq_event_channel(struct ibv_comp_channel *channel);

/* An entry's context is the struct ibv_async_event. */
VSIM_API struct vsim_comp_channel *vsim_async_event_channel(struct ibv_context *context);

/* Counts what ibv_poll_cq() would return, and leaves it. A real device gives EOPNOTSUPP. */
VSIM_API int vsim_cq_peek(struct ibv_cq *cq, unsigned int *count);

/*
 * Arms for one event, once the CQ holds @count completions or a failed one, or itself fails.
 * Those that it holds already count, so it may fire at once. EINVAL unless @count is from 1 to
 * cq->cqe. A real device gives EOPNOTSUPP.
 */
VSIM_API int vsim_cq_notify_batch(struct ibv_cq *cq, unsigned int count);

/* An event dispatcher: a CQ's completions and software events, in one queue. */
struct vsim_evd;

enum vsim_evd_event_type {
	VSIM_EVD_COMPLETION,
	VSIM_EVD_SOFTWARE,
};

struct vsim_evd_event {
	enum vsim_evd_event_type type;
	void *pointer;	  /* of a software event */
	struct ibv_wc wc; /* of a completion */
};

/* Holds @depth events. With a NULL @context it has no CQ, and takes software events only. */
VSIM_API struct vsim_evd *vsim_evd_create(struct ibv_context *context, unsigned int depth);

/* EBUSY while a thread waits, or a QP uses its CQ. */
VSIM_API int vsim_evd_destroy(struct vsim_evd *evd);

/* Give this CQ to QPs, but leave polling, arming and destroying it to the dispatcher. */
VSIM_API struct ibv_cq *vsim_evd_cq(const struct vsim_evd *evd);

/*
 * Waits until @threshold events, or a failed completion, are queued. Then takes the oldest, and
 * tells how many @more there are, unless that is NULL. Otherwise takes nothing, and returns:
 *   ETIMEDOUT  after @timeout microseconds; VSIM_COMP_FOREVER waits on
 *   ECANCELED  vsim_evd_wake()
 *   EPERM      it is unwaitable
 *   EBUSY      another thread is waiting
 *   EINTR      a signal handler ran
 *   EIO        the CQ or its device has failed, so no more completions will come
 *   EINVAL     @threshold is not from 1 to the depth
 */
VSIM_API int vsim_evd_wait(struct vsim_evd *evd, int64_t timeout, unsigned int threshold,
			   struct vsim_evd_event *event, unsigned int *more);

/* Takes the oldest event, with no wait. EAGAIN if there is none, or EIO as above. */
VSIM_API int vsim_evd_dequeue(struct vsim_evd *evd, struct vsim_evd_event *event);

/* Queues a software event, behind the completions so far. ENOSPC if the queue is full. */
VSIM_API int vsim_evd_post(struct vsim_evd *evd, void *pointer);

/* Ends the current wait with ECANCELED, or else the next. Wake-ups do not add up. */
VSIM_API void vsim_evd_wake(struct vsim_evd *evd);

/* Ends the current wait with EPERM, and refuses new ones until cleared. Events still queue. */
VSIM_API void vsim_evd_set_unwaitable(struct vsim_evd *evd);
VSIM_API void vsim_evd_clear_unwaitable(struct vsim_evd *evd);

/* EINVAL if more than @depth events are queued, and EBUSY if a thread waits for more. */
VSIM_API int vsim_evd_resize(struct vsim_evd *evd, unsigned int depth);

/*
 * Runs one control command on the program's fabric, and returns once it is in force. What it prints
 * goes to standard output, and the cause of a failure to standard error. Returns 0, or:
 *   EINVAL   the command is refused
 *   ENODATA  a wait timed out, or an expect failed
 *   ENOENT   the program is on no fabric
 *   other    the fabric does not answer
 */
VSIM_API int vsim_control(const char *command);

/* The same, but both go to @output. */
VSIM_API int vsim_control_to(const char *command, FILE *output);

#ifdef __cplusplus
}
#endif

#endif
