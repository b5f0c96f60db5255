// SPDX-License-Identifier: MIT
#include "verbs/soft/channel.h"

#include "comp/set.h"
#include "comp/wait.h"

/* A merge sort in progress: runs[i] is empty, or 2^i subscriptions in order of firing. */
struct harvest {
	const struct soft_channel *channel;
	struct subscription *runs[32];
	unsigned int height;
};

static struct subscription *merge(struct subscription *a, struct subscription *b)
{
	struct subscription *first = NULL, **end = &first;

	while (a && b) {
		struct subscription **earlier = comes_before(b->stamp, a->stamp) ? &b : &a;

		*end = *earlier;
		end = &(*earlier)->next_fired;
		*earlier = *end;
	}
	*end = a ? a : b;
	return first;
}

static void note_fired(void *argument, uint32_t cq_handle)
{
	struct harvest *harvest = argument;
	struct subscription *run = handle_map_get(&harvest->channel->subscriptions, cq_handle);
	unsigned int level = 0;

	if (!run)
		return;
	run->stamp = load_relaxed(&run->header->stamp);
	run->next_fired = NULL;
	for (; level < harvest->height && harvest->runs[level]; level++) {
		run = merge(harvest->runs[level], run);
		harvest->runs[level] = NULL;
	}
	harvest->runs[level] = run;
	if (level == harvest->height)
		harvest->height++;
}

static void queue_firings(struct subscription *subscription)
{
	comp_entry_arrive(&subscription->entry,
			  cq_new_firings(subscription->header, &subscription->firings_seen));
}

static void collect(struct comp_feed *feed, bool hung_up)
{
	struct soft_channel *channel = container_of(feed, struct soft_channel, feed);
	struct subscription *fired = NULL;
	struct harvest harvest;

	harvest.channel = channel;
	harvest.height = 0;
	pending_set_drain(&channel->header->fired_cqs, note_fired, &harvest);
	for (unsigned int level = 0; level < harvest.height; level++)
		fired = merge(harvest.runs[level], fired);
	for (; fired; fired = fired->next_fired)
		queue_firings(fired);
	if (hung_up)
		link_known_broken = true;
}

static int create_in_hca(struct soft_context *context, struct soft_channel *channel)
{
	struct request request = { .op = OP_CREATE_CHANNEL };
	struct fd_bundle fds = { 1, { channel->comp->token_fd } };
	struct reply reply;
	int error = context_call(context, &request, &reply, &fds);

	if (error)
		return error;
	channel->handle = reply.handle;
	channel->header = (void *)(context->arena + reply.offset);
	return 0;
}

struct ibv_comp_channel *soft_create_comp_channel(struct ibv_context *ibv_context)
{
	struct soft_context *context = to_soft_context(ibv_context);
	struct soft_channel *channel = calloc(1, sizeof(*channel));
	struct attachment link; /* a forked child's is not the context's */
	int error;

	if (!channel)
		return NULL;
	error = link_attach(&link);
	if (error)
		goto free_channel;
	channel->feed.collect = collect;
	channel->comp = comp_channel_open_fed(&channel->feed, link.socket);
	if (!channel->comp) {
		error = errno;
		goto free_channel;
	}
	error = create_in_hca(context, channel);
	if (error)
		goto close_comp;

	channel->channel.context = ibv_context;
	channel->channel.fd = channel->comp->epoll_fd;
	pthread_mutex_lock(&context->async->lock);
	list_append(&context->channels, &channel->link);
	pthread_mutex_unlock(&context->async->lock);
	return &channel->channel;

close_comp:
	comp_channel_close(channel->comp);
free_channel:
	free(channel);
	return fail_with(error);
}

int soft_destroy_comp_channel(struct ibv_comp_channel *ibv_channel)
{
	struct soft_context *context = to_soft_context(ibv_channel->context);
	struct soft_channel *channel = to_soft_channel(ibv_channel);
	int error;

	pthread_mutex_lock(&channel->comp->lock);
	error = ibv_channel->refcnt ? EBUSY : 0;
	pthread_mutex_unlock(&channel->comp->lock);
	if (!error)
		error = context_destroy(context, OBJECT_CHANNEL, channel->handle);
	if (error)
		return error;

	pthread_mutex_lock(&context->async->lock);
	list_remove(&channel->link);
	pthread_mutex_unlock(&context->async->lock);
	comp_channel_close(channel->comp);
	context_release(context, OBJECT_CHANNEL, channel->handle);
	handle_map_free(&channel->subscriptions);
	free(channel);
	return 0;
}

bool channel_subscribe(struct soft_channel *channel, struct subscription *subscription,
		       struct ibv_cq *cq, struct cq_header *header)
{
	bool subscribed;

	subscription->header = header;
	comp_entry_bind(&subscription->entry, channel->comp, cq);
	pthread_mutex_lock(&channel->comp->lock);
	subscribed = handle_map_set(&channel->subscriptions, cq->handle, subscription);
	channel->channel.refcnt += subscribed;
	pthread_mutex_unlock(&channel->comp->lock);
	return subscribed;
}

uint32_t channel_unsubscribe(struct soft_channel *channel, struct subscription *subscription,
			     uint32_t cq_handle)
{
	uint32_t delivered;

	pthread_mutex_lock(&channel->comp->lock);
	queue_firings(subscription);
	comp_entry_withdraw(&subscription->entry);
	handle_map_set(&channel->subscriptions, cq_handle, NULL);
	delivered = to_comp_entry(&subscription->entry)->delivered;
	channel->channel.refcnt--;
	pthread_mutex_unlock(&channel->comp->lock);
	return delivered;
}

int soft_get_cq_event(struct ibv_comp_channel *channel, struct ibv_cq **cq, void **cq_context)
{
	struct vsim_comp_entry *entry;
	int error = comp_read(to_soft_channel(channel)->comp, &entry);

	if (error) {
		errno = error;
		return -1;
	}
	*cq = entry->context;
	*cq_context = (*cq)->cq_context;
	return 0;
}
