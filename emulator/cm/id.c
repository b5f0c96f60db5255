// SPDX-License-Identifier: MIT
#include "emulator/cm/id.h"

#include <stdlib.h>
#include <sys/random.h>

#include "emulator/cm/binding.h"
#include "emulator/cm/event.h"
#include "emulator/cm/handshake.h"
#include "emulator/cm/multicast.h"

struct cm_id *cm_id_create(struct cm_channel *channel, uint16_t space, enum ibv_qp_type qp_type)
{
	struct cm_id *id = malloc(sizeof(*id));

	if (!id)
		return NULL;
	*id = (struct cm_id){
		.cm = channel->cm,
		.channel = channel,
		.spare_event = malloc(sizeof(struct cm_event)),
		.space = space,
		.qp_type = qp_type,
		.ack_timeout = -1,
		.family_only = -1,
	};
	if (!id->spare_event || !table_insert(&channel->cm->ids, id, MAX_CM_IDS, &id->handle)) {
		free(id->spare_event);
		free(id);
		return NULL;
	}
	list_init(&id->events);
	list_init(&id->memberships);
	list_init(&id->binding_link);
	list_append(&channel->ids, &id->channel_link);
	return id;
}

static void shut_down(struct cm_id *id)
{
	timer_stop(&id->cm->hca->timers, &id->resolution_timer);
	sa_query_cancel(&id->query);
	cm_destroy_connection(id);
	cm_unbind(id);
}

static void free_id(struct cm_id *id)
{
	shut_down(id);
	/* These first, or each membership would search them. */
	list_for_each(struct cm_event, event, &id->events, id_link)
		cm_event_drop(event);
	list_for_each(struct cm_membership, membership, &id->memberships, link)
		cm_leave(membership);
	list_remove(&id->channel_link);
	table_remove(&id->cm->ids, id->handle);
	free(id->services);
	free(id->spare_event);
	free(id);
}

void cm_id_destroy(struct cm_id *id)
{
	list_for_each(struct cm_event, event, &id->events, id_link) {
		if (event->request)
			free_id(event->request);
	}
	free_id(id);
}

/* A request joins a channel's ids only when the program has been told of it. */
void cm_id_migrate(struct cm_id *id, struct cm_channel *channel)
{
	list_for_each(struct cm_event, event, &id->events, id_link) {
		cm_event_move(event, id->channel, channel);
		if (event->request)
			event->request->channel = channel;
	}
	id->channel = channel;
	list_remove(&id->channel_link);
	list_append(&channel->ids, &id->channel_link);
}

void cm_id_lose_device(struct cm_id *id)
{
	shut_down(id);
	id->state = ID_DEVICE_REMOVED;
	cm_event_raise(id, RDMA_CM_EVENT_DEVICE_REMOVAL, 0);
}

int cm_channel_open(struct cm *cm, const char *node, int fd, struct cm_channel **result)
{
	struct cm_channel *channel;

	if (!node_first_port(cm->hca, node))
		return ENODEV;
	channel = calloc(1, sizeof(*channel));
	if (!channel)
		return ENOMEM;
	if (getrandom(channel->name.nonce, sizeof(channel->name.nonce), 0) < 0 ||
	    !table_insert(&cm->channels, channel, MAX_CM_IDS, &channel->name.number)) {
		free(channel);
		return ENOMEM;
	}
	channel->cm = cm;
	channel->fd = fd;
	memccpy(channel->node, node, '\0', sizeof(channel->node));
	list_init(&channel->ids);
	list_init(&channel->events);
	*result = channel;
	return 0;
}

void cm_channel_close(struct cm_channel *channel)
{
	cm_channel_show_ids_left(channel);
	list_for_each(struct cm_id, id, &channel->ids, channel_link)
		cm_id_destroy(id);
	table_remove(&channel->cm->channels, channel->name.number);
	free(channel);
}

struct cm_channel *cm_channel_find(const struct cm *cm, const struct cm_channel_name *name)
{
	struct cm_channel *channel = table_get(&cm->channels, name->number);

	return channel && !memcmp(&channel->name, name, sizeof(*name)) ? channel : NULL;
}
