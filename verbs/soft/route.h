/* SPDX-License-Identifier: MIT */
/* Getting and keeping the HCA's leave to use the direct path. The QP's send lock is held. */
#ifndef VSIM_SOFT_ROUTE_H
#define VSIM_SOFT_ROUTE_H

#include "emulator/shared/cq_notify.h"
#include "verbs/soft/peer.h"
#include "verbs/soft/qp.h"

struct route {
	struct route_reply grant;
	struct peer *peer;
	struct peer *channel;
	struct lane_header *lane;
	struct pending_set *marked_lanes;
	struct recv_ring receives;
	struct cq_bell bell;

	/* Last seen in the peer's memory, and read again only when they stand in the way. */
	uint32_t lane_head;
	uint32_t receive_tail;
	uint32_t cq_settled;

	uint64_t known_alive_until;
};

static inline bool route_is_current(const struct soft_qp *qp, const struct route *route)
{
	return atomic_load(&qp->header->epoch) == route->grant.epoch;
}

static inline bool ring_is_drained(const struct soft_qp *qp)
{
	return load_acquire(&qp->header->send_head) == qp->ring_tail;
}

struct route *route_renew(struct soft_qp *qp);

/* NULL if the next request has to go through the ring. */
static inline struct route *route_find(struct soft_qp *qp)
{
	if (qp->route && ring_is_drained(qp) && route_is_current(qp, qp->route))
		return qp->route;
	return route_renew(qp);
}

void route_drop(struct soft_qp *qp);

#endif
