// SPDX-License-Identifier: MIT
/* Gives the connection manager's channels their descriptors. */
#include <unistd.h>

#include "emulator/cm/id.h"
#include "emulator/server/channel_watch.h"
#include "emulator/server/requests.h"

static void introduce_opener(struct cm_channel *channel, const struct process *process)
{
	channel->name.opener = process->id;
	channel->pid = process->memory.identity.pid;
	channel->program = process->name;
}

int serve_cm_open(struct call *call)
{
	struct service *service = call->connection->service;
	struct channel_watch *held = channel_watch_open(service);
	char node[MAX_NAME_SIZE] = "";
	int error;

	if (!held)
		return errno;
	memcpy(node, call->request->node.name, sizeof(node) - 1);
	error = cm_channel_open(cm_of(service->hca), node, held->watch.fd, &held->cm);
	if (error) {
		channel_watch_close(held);
		return error;
	}
	introduce_opener(held->cm, call->connection->process);
	held->cm->beside_real_devices = call->request->handle;
	return channel_watch_hand_over(held, call, CM_CHANNEL_PREFIX, sizeof(CM_CHANNEL_PREFIX) - 1,
				       &held->cm->name, sizeof(held->cm->name));
}

static bool has_listener(const struct cm_channel *channel)
{
	list_for_each(const struct cm_id, id, &channel->ids, channel_link) {
		if (id->state == ID_LISTENING)
			return true;
	}
	return false;
}

/* Unlike a PID, an inode is the same in every namespace. */
int serve_list_listeners(struct call *call)
{
	const struct service *service = call->connection->service;
	int error = reply_with_file(call, "", 0);

	list_for_each(const struct channel_watch, held, &service->channels, link) {
		if (!error && held->cm && has_listener(held->cm) &&
		    write(call->file, &held->inode, sizeof(held->inode)) != sizeof(held->inode))
			error = ENOSPC;
	}
	return error;
}

int serve_cm_command(struct call *call)
{
	struct service *service = call->connection->service;

	/* A close that came before this command has freed its ports. */
	channel_watches_catch_up(service);
	return cm_execute(cm_of(service->hca), call->connection->process->pid_namespace,
			  &call->request->cm, &call->reply.cm);
}
