// SPDX-License-Identifier: MIT
#include "verbs/soft/fork.h"

#include "verbs/soft/channel.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct list contexts = { &contexts, &contexts };

static void take_locks(void)
{
	pthread_mutex_lock(&lock);
	list_for_each(struct soft_context, context, &contexts, fork_link) {
		pthread_mutex_lock(&context->async->lock);
		list_for_each(struct soft_channel, channel, &context->channels, link)
			pthread_mutex_lock(&channel->comp->lock);
	}
}

static void release_locks(void)
{
	list_for_each(struct soft_context, context, &contexts, fork_link) {
		list_for_each(struct soft_channel, channel, &context->channels, link)
			pthread_mutex_unlock(&channel->comp->lock);
		pthread_mutex_unlock(&context->async->lock);
	}
	pthread_mutex_unlock(&lock);
}

/* Registered after the link's handlers, so that these locks are taken before the link's. */
static void watch_forks(void)
{
	pthread_atfork(take_locks, release_locks, release_locks);
}

void fork_guard_add(struct soft_context *context)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, watch_forks);
	pthread_mutex_lock(&lock);
	list_append(&contexts, &context->fork_link);
	pthread_mutex_unlock(&lock);
}

void fork_guard_remove(struct soft_context *context)
{
	pthread_mutex_lock(&lock);
	list_remove(&context->fork_link);
	pthread_mutex_unlock(&lock);
}

void fork_guard_visit(void (*visit)(const struct soft_context *context))
{
	if (pthread_mutex_trylock(&lock))
		return;
	list_for_each(struct soft_context, context, &contexts, fork_link)
		visit(context);
	pthread_mutex_unlock(&lock);
}
