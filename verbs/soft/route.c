// SPDX-License-Identifier: MIT
#include "verbs/soft/route.h"

#include "comp/clock.h"

#define FEWEST_POSTS_BETWEEN_DRAINS 32
#define MOST_POSTS_BETWEEN_TRIES 4096
#define DRAIN_PATIENCE_NS (2 * NS_PER_MS)

void route_drop(struct soft_qp *qp)
{
	if (!qp->route)
		return;
	peer_put(qp->route->channel);
	peer_put(qp->route->peer);
	free(qp->route);
	qp->route = NULL;
}

static bool is_due(struct backoff *backoff, uint32_t least)
{
	if (backoff->posts++ < (backoff->interval > least ? backoff->interval : least))
		return false;
	backoff->posts = 0;
	return true;
}

static void note_outcome(struct backoff *backoff, bool worked)
{
	if (worked)
		backoff->interval = 0;
	else if (backoff->interval < MOST_POSTS_BETWEEN_TRIES)
		backoff->interval = 2 * backoff->interval + 1;
}

/* A program that keeps its queue full never lets the ring run dry by itself. */
static bool wait_for_drain(const struct soft_qp *qp)
{
	uint32_t head = load_acquire(&qp->header->send_head);
	uint64_t deadline = clock_now() + DRAIN_PATIENCE_NS;

	while (head != qp->ring_tail) {
		uint32_t latest = load_acquire(&qp->header->send_head);

		if (latest != head)
			deadline = clock_now() + DRAIN_PATIENCE_NS;
		else if (clock_now() > deadline)
			return false;
		head = latest;
		sched_yield();
	}
	return true;
}

static bool locate(struct route *route, struct fd_bundle *fds)
{
	const struct route_reply *grant = &route->grant;
	char *arena;

	route->peer = peer_get_context(grant, fds);
	if (!route->peer)
		return false;
	arena = route->peer->arena;
	route->lane = (void *)(arena + grant->lane);
	route->marked_lanes = (void *)(arena + grant->marked_lanes);
	route->receives =
		recv_ring_view(arena + grant->recv_ring, grant->recv_depth, grant->recv_max_sge);
	route->bell.cq = (void *)(arena + grant->cq);
	route->bell.cq_handle = grant->cq_handle;
	route->lane_head = load_acquire(&route->lane->head);
	route->receive_tail = load_acquire(&route->receives.header->tail);
	route->cq_settled = cq_settled(route->bell.cq);
	if (!grant->channel)
		return true;

	route->channel = peer_get_channel(grant, fds);
	if (!route->channel)
		return false;
	route->bell.channel = (void *)(arena + grant->channel);
	route->bell.token_fd = route->channel->memory.fd;
	return true;
}

static struct route *ask(struct soft_qp *qp)
{
	struct request request = { .op = OP_ROUTE, .handle = qp->handle };
	struct route *route = calloc(1, sizeof(*route));
	struct fd_bundle fds = { 0 };
	struct reply reply;
	bool usable = route && !context_call(qp->context, &request, &reply, &fds);

	if (usable) {
		route->grant = reply.route;
		usable = locate(route, &fds);
	}
	fd_bundle_close(&fds);
	/* Only now, so that the old route keeps the peer in the cache for the new one. */
	route_drop(qp);
	qp->route = route;
	if (!usable)
		route_drop(qp);
	return qp->route;
}

struct route *route_renew(struct soft_qp *qp)
{
	const struct soft_context *context = qp->context;
	struct route *route;
	int cancel_state;

	if (!load_relaxed(&context->header->direct_allowed) ||
	    load_relaxed(&qp->header->state) != IBV_QPS_RTS)
		return NULL;
	if (!ring_is_drained(qp)) {
		uint32_t least = qp->asking.interval + FEWEST_POSTS_BETWEEN_DRAINS;
		bool drained;

		if (!is_due(&qp->draining, least))
			return NULL;
		drained = wait_for_drain(qp);
		qp->draining.interval = drained ? 0 : MOST_POSTS_BETWEEN_TRIES;
		if (!drained)
			return NULL;
		qp->asking.posts = qp->asking.interval;
	}
	if (qp->route && route_is_current(qp, qp->route))
		return qp->route;
	if (!is_due(&qp->asking, 0))
		return NULL;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	route = ask(qp);
	pthread_setcancelstate(cancel_state, NULL);
	note_outcome(&qp->asking, route);
	return route;
}
