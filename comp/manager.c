// SPDX-License-Identifier: MIT
/* A monitored descriptor joins its channel's epoll descriptor, so no thread has to relay it. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#include "comp/channel.h"

#define MONITORABLE (POLLIN | POLLOUT | POLLPRI | POLLRDHUP)

_Static_assert(POLLIN == EPOLLIN && POLLOUT == EPOLLOUT && POLLPRI == EPOLLPRI &&
		       POLLRDHUP == EPOLLRDHUP,
	       "poll's bits are passed to epoll");

struct vsim_comp_manager {
	pthread_mutex_t lock;
	struct list monitors;
	unsigned int users;
};

struct comp_monitor {
	struct list link;
	struct vsim_comp_entry *entry;
	int fd;
};

static struct vsim_comp_manager library_manager = {
	.lock = PTHREAD_MUTEX_INITIALIZER,
	.monitors = { &library_manager.monitors, &library_manager.monitors },
};

struct vsim_comp_manager *vsim_comp_manager_get(unsigned int version)
{
	if (version != VSIM_COMP_VERSION) {
		errno = EPROTONOSUPPORT;
		return NULL;
	}
	pthread_mutex_lock(&library_manager.lock);
	library_manager.users++;
	pthread_mutex_unlock(&library_manager.lock);
	return &library_manager;
}

static void end_monitor(struct comp_monitor *monitor)
{
	struct comp_entry *entry = to_comp_entry(monitor->entry);
	struct vsim_comp_channel *channel = entry->channel;

	pthread_mutex_lock(&channel->lock);
	epoll_ctl(channel->epoll_fd, EPOLL_CTL_DEL, monitor->fd, NULL);
	channel->monitors--;
	comp_entry_withdraw(monitor->entry);
	entry->monitor = NULL;
	pthread_mutex_unlock(&channel->lock);
	comp_channel_drop(channel);
	list_remove(&monitor->link);
	free(monitor);
}

int vsim_comp_manager_release(struct vsim_comp_manager *manager)
{
	int error = 0;

	pthread_mutex_lock(&manager->lock);
	if (!manager->users) {
		error = EINVAL;
	} else if (--manager->users == 0) {
		list_for_each(struct comp_monitor, monitor, &manager->monitors, link)
			end_monitor(monitor);
	}
	pthread_mutex_unlock(&manager->lock);
	return error;
}

static int start_monitor(struct comp_monitor *monitor, short events)
{
	struct epoll_event event = { .events = (uint16_t)events, .data.ptr = monitor->entry };
	struct comp_entry *entry = to_comp_entry(monitor->entry);
	struct vsim_comp_channel *channel = entry->channel;
	int error = 0;

	pthread_mutex_lock(&channel->lock);
	if (channel->feed) {
		error = EPERM;
	} else if (entry->monitor) {
		error = EEXIST;
	} else if (epoll_ctl(channel->epoll_fd, EPOLL_CTL_ADD, monitor->fd, &event)) {
		error = errno;
	} else {
		entry->monitor = monitor;
		channel->monitors++;
		channel->references++;
	}
	pthread_mutex_unlock(&channel->lock);
	return error;
}

int vsim_comp_manager_monitor(struct vsim_comp_manager *manager, int fd, short events,
			      struct vsim_comp_entry *entry)
{
	struct comp_monitor *monitor;
	int error;

	if (events & ~MONITORABLE)
		return EINVAL;
	monitor = malloc(sizeof(*monitor));
	if (!monitor)
		return ENOMEM;
	*monitor = (struct comp_monitor){ .entry = entry, .fd = fd };

	pthread_mutex_lock(&manager->lock);
	error = manager->users ? start_monitor(monitor, events) : EINVAL;
	if (error)
		free(monitor);
	else
		list_append(&manager->monitors, &monitor->link);
	pthread_mutex_unlock(&manager->lock);
	return error;
}

int vsim_comp_manager_unmonitor(struct vsim_comp_manager *manager, struct vsim_comp_entry *entry)
{
	struct comp_monitor *monitor;
	int error = ENOENT;

	pthread_mutex_lock(&manager->lock);
	monitor = to_comp_entry(entry)->monitor;
	if (monitor) {
		end_monitor(monitor);
		error = 0;
	}
	pthread_mutex_unlock(&manager->lock);
	return error;
}
