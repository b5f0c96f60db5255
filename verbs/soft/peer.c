// SPDX-License-Identifier: MIT
#include "verbs/soft/peer.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "emulator/shared/arena_map.h"
#include "verbs/soft/tools.h"

/* Descriptors are the program's to spend, and it may want its own to fit select(). */
#define MOST_PEERS 256
#define SHARE_OF_DESCRIPTORS 4

enum {
	FD_ARENA,
	FD_MEMORY,
	FD_TOKENS,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct list peers = { &peers, &peers };
static unsigned int peer_count;

static void lock_cache(void)
{
	pthread_mutex_lock(&lock);
}

static void unlock_cache(void)
{
	pthread_mutex_unlock(&lock);
}

static void watch_forks(void)
{
	pthread_atfork(lock_cache, unlock_cache, unlock_cache);
}

static bool has_room(void)
{
	struct rlimit limit;

	return peer_count < MOST_PEERS && !getrlimit(RLIMIT_NOFILE, &limit) &&
	       peer_count < limit.rlim_cur / SHARE_OF_DESCRIPTORS;
}

static struct peer *add(uint64_t serial, const struct route_reply *route, struct fd_bundle *fds,
			unsigned int kept)
{
	struct peer *peer = kept < fds->count && has_room() ? calloc(1, sizeof(*peer)) : NULL;

	if (!peer)
		return NULL;
	if (kept == FD_MEMORY) {
		peer->arena = tools_map_arena(fds->fd[FD_ARENA]);
		if (!peer->arena) {
			free(peer);
			return NULL;
		}
	}
	peer->serial = serial;
	peer->memory.identity = route->memory;
	peer->memory.pid_unusable = !route->memory.pid;
	peer->memory.fd = fd_bundle_take(fds, kept);
	list_append(&peers, &peer->link);
	peer_count++;
	return peer;
}

static struct peer *get(uint64_t serial, const struct route_reply *route, struct fd_bundle *fds,
			unsigned int kept)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct peer *peer = NULL;

	pthread_once(&once, watch_forks);
	lock_cache();
	list_for_each(struct peer, each, &peers, link) {
		if (each->serial == serial)
			peer = each;
	}
	if (!peer)
		peer = add(serial, route, fds, kept);
	if (peer)
		peer->users++;
	unlock_cache();
	return peer;
}

struct peer *peer_get_context(const struct route_reply *route, struct fd_bundle *fds)
{
	return get(route->peer_serial, route, fds, FD_MEMORY);
}

struct peer *peer_get_channel(const struct route_reply *route, struct fd_bundle *fds)
{
	return get(route->channel_serial, route, fds, FD_TOKENS);
}

void peer_put(struct peer *peer)
{
	bool last;

	if (!peer)
		return;
	lock_cache();
	last = --peer->users == 0;
	if (last) {
		list_remove(&peer->link);
		peer_count--;
	}
	unlock_cache();
	if (!last)
		return;
	if (peer->arena)
		arena_unmap(peer->arena, tools_arena_span());
	close(peer->memory.fd);
	free(peer);
}
