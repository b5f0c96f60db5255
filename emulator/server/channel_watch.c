// SPDX-License-Identifier: MIT
#include "emulator/server/channel_watch.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "emulator/cm/id.h"
#include "emulator/mad/umad/umad.h"

void channel_watch_close(struct channel_watch *held)
{
	if (held->cm)
		cm_channel_close(held->cm);
	if (held->umad)
		umad_close(held->umad);
	if (held->program_end >= 0)
		close(held->program_end);
	loop_unwatch(held->loop, &held->watch);
	list_remove(&held->link);
	free(held);
}

static void hung_up(struct watch *watch)
{
	channel_watch_close(container_of(watch, struct channel_watch, watch));
}

struct channel_watch *channel_watch_open(struct service *service)
{
	struct channel_watch *held = malloc(sizeof(*held));
	int ends[2];

	if (!held || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)) {
		const int error = errno;

		free(held);
		errno = error;
		return NULL;
	}
	*held = (struct channel_watch){ .watch = { hung_up, ends[0] },
					.loop = &service->loop,
					.program_end = ends[1] };
	list_append(&service->channels, &held->link);
	return held;
}

/* With no events asked for, only the last close is reported. */
static bool watch_for_close(struct service *service, struct channel_watch *held)
{
	struct epoll_event hangup = { .data.ptr = held };

	return loop_watch(&service->loop, &held->watch, 0) &&
	       !epoll_ctl(service->channel_hangups, EPOLL_CTL_ADD, held->watch.fd, &hangup);
}

int channel_watch_hand_over(struct channel_watch *held, struct call *call, const char *prefix,
			    size_t prefix_size, const void *name, size_t name_size)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	struct stat status;

	memcpy(address.sun_path, prefix, prefix_size);
	memcpy(address.sun_path + prefix_size, name, name_size);
	if (bind(held->program_end, (struct sockaddr *)&address,
		 offsetof(struct sockaddr_un, sun_path) + prefix_size + name_size) ||
	    fstat(held->program_end, &status) ||
	    !watch_for_close(call->connection->service, held)) {
		const int error = errno;

		channel_watch_close(held);
		return error;
	}
	held->inode = status.st_ino;
	call->file = held->program_end;
	held->program_end = -1;
	return 0;
}

/* A request from a mailbox was there before the loop's last step. */
void channel_watches_catch_up(struct service *service)
{
	struct epoll_event hangup;

	while (!service->loop.has_caught_up &&
	       epoll_wait(service->channel_hangups, &hangup, 1, 0) == 1)
		channel_watch_close(hangup.data.ptr);
}

void channel_watches_stop(struct service *service)
{
	list_for_each(struct channel_watch, held, &service->channels, link)
		channel_watch_close(held);
}
