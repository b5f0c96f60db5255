/* SPDX-License-Identifier: MIT */
/*
 * The completion layer: queues of entries behind pollable descriptors, with waits that can time
 * out and be cancelled. It needs no RDMA device and starts no thread. Every call is thread-safe.
 *
 * Calls return 0 or a positive errno value; constructors return NULL and set errno.
 */
#ifndef VERBSIM_COMP_H
#define VERBSIM_COMP_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define VSIM_API __attribute__((visibility("default")))

#define VSIM_COMP_VERSION 1

/* A timeout is a number of microseconds, which may be zero, or one of these. */
#define VSIM_COMP_FOREVER INT64_C(-1)
#define VSIM_COMP_DEFAULT INT64_C(-2) /* the channel's own; for a set, forever */

struct vsim_comp_channel;
struct vsim_comp_set;
struct vsim_comp_manager;

/* Embed one in whatever wants attention. It must stay in place while it is queued. */
struct vsim_comp_entry {
	void *context;
	uint64_t opaque[7];
};

/* Binds @entry to @channel. EPERM if the channel belongs to a verbs object. */
VSIM_API int vsim_comp_entry_init(struct vsim_comp_entry *entry, struct vsim_comp_channel *channel,
				  void *context);

/* Each post is delivered once. An entry with posts left goes to the back after each delivery. */
VSIM_API int vsim_comp_entry_post(struct vsim_comp_entry *entry);

/* Takes @entry off the queue, even while a thread waits. Returns how many posts that dropped. */
VSIM_API unsigned int vsim_comp_entry_cancel(struct vsim_comp_entry *entry);

/* The default timeout starts as VSIM_COMP_FOREVER. */
VSIM_API struct vsim_comp_channel *vsim_comp_channel_open(void);

/* Leaves every set, and wakes waiters with ESHUTDOWN. EPERM if it belongs to a verbs object. */
VSIM_API int vsim_comp_channel_close(struct vsim_comp_channel *channel);

/* Readable when a poll would not wait. Only wait on it: never read or close it. */
VSIM_API int vsim_comp_channel_fd(const struct vsim_comp_channel *channel);

VSIM_API int vsim_comp_channel_set_timeout(struct vsim_comp_channel *channel, int64_t timeout);

/*
 * Takes the oldest entry. Otherwise returns ETIMEDOUT, ECANCELED, EINTR (a signal handler ran),
 * ESHUTDOWN (closed meanwhile) or EIO (the device behind the channel has gone).
 */
VSIM_API int vsim_comp_channel_poll(struct vsim_comp_channel *channel, int64_t timeout,
				    struct vsim_comp_entry **entry);

/* Ends one poll with ECANCELED, ahead of any entry: a current one, or else the next. */
VSIM_API int vsim_comp_channel_cancel(struct vsim_comp_channel *channel);

struct vsim_comp_ready {
	struct vsim_comp_channel *channel;
	void *context; /* as given to vsim_comp_set_add() */
};

VSIM_API struct vsim_comp_set *vsim_comp_set_open(void);

/* Wakes waiters with ESHUTDOWN. The member channels stay open. */
VSIM_API void vsim_comp_set_close(struct vsim_comp_set *set);

VSIM_API int vsim_comp_set_fd(const struct vsim_comp_set *set);

/* A channel may be in several sets. EEXIST if it is in this one already. */
VSIM_API int vsim_comp_set_add(struct vsim_comp_set *set, struct vsim_comp_channel *channel,
			       void *context);

/* ENOENT if it is not a member. */
VSIM_API int vsim_comp_set_remove(struct vsim_comp_set *set, struct vsim_comp_channel *channel);

VSIM_API void vsim_comp_set_clear(struct vsim_comp_set *set);

/*
 * Waits until a member is ready, and names up to @capacity of those that are; it takes nothing
 * from them. Successive polls take turns among more. Fails as vsim_comp_channel_poll() does.
 */
VSIM_API int vsim_comp_set_poll(struct vsim_comp_set *set, int64_t timeout,
				struct vsim_comp_ready *ready, size_t capacity, size_t *count);

/* Ends one poll of the set with ECANCELED: a current one, or else the next. */
VSIM_API int vsim_comp_set_cancel(struct vsim_comp_set *set);

/* Pass VSIM_COMP_VERSION. An unknown version gives EPROTONOSUPPORT. */
VSIM_API struct vsim_comp_manager *vsim_comp_manager_get(unsigned int version);

/* Once for each get; EINVAL for one too many. The last ends all monitoring. */
VSIM_API int vsim_comp_manager_release(struct vsim_comp_manager *manager);

/*
 * Has @entry's channel deliver it for as long as @fd is ready for @events (POLLIN, POLLOUT,
 * POLLPRI, POLLRDHUP), has failed or has hung up. EEXIST if the entry monitors something already,
 * or the channel monitors @fd. End it before closing @fd.
 */
VSIM_API int vsim_comp_manager_monitor(struct vsim_comp_manager *manager, int fd, short events,
				       struct vsim_comp_entry *entry);

/* Also cancels @entry. ENOENT if it monitors nothing. */
VSIM_API int vsim_comp_manager_unmonitor(struct vsim_comp_manager *manager,
					 struct vsim_comp_entry *entry);

#ifdef __cplusplus
}
#endif

#endif
