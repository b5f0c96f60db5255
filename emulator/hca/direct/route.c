// SPDX-License-Identifier: MIT
#include "emulator/hca/direct/route.h"

#include <assert.h>

#include "emulator/hca/core/cq.h"
#include "emulator/hca/core/srq.h"
#include "emulator/hca/direct/lane.h"

/* A round's audit looks at this many lanes at most, and the next goes on from there. */
#define LANES_PER_AUDIT 64

/* The QP that would take @probe with no change to its state, or NULL. */
static struct qp *reached_by(struct hca *hca, const struct packet *probe)
{
	struct fabric_port *phy = fabric_resolve(probe->sender, &probe->envelope);
	struct qp *peer = qp_by_number(hca, probe->dest_qp);

	if (!port_of(phy) || !peer || qp_judge(peer, port_of(phy), probe) != PACKET_WELCOME)
		return NULL;
	return peer;
}

static uint32_t mtu_between(const struct qp *a, const struct qp *b)
{
	uint32_t here = qp_port(a)->phy.mtu, there = qp_port(b)->phy.mtu;

	return here < there ? here : there;
}

/* Only the HCA can moderate events, or race with an arming. */
static bool is_plain(const struct cq *cq)
{
	if (cq->channel && habits_include(cq->object.context->hca->habits, HABIT_ARM_RACE))
		return false;
	return !cq->failed && !(cq->moderation.cq_count > 1 && cq->moderation.cq_period);
}

static bool are_connected(const struct qp *sender, const struct qp *receiver)
{
	const struct packet answer = qp_packet(receiver, PACKET_SEND_ONLY, 0);

	return reached_by(sender->hca, &answer) == sender &&
	       sender->attr.path_mtu == receiver->attr.path_mtu &&
	       qp_mtu(sender) <= mtu_between(sender, receiver);
}

/*
 * Every condition that must hold for as long as a route lasts. It asks the packet path's own
 * functions where a packet would go, so whatever stops packets also ends routes. Returns the
 * receiver, and fills in the rest of @path from its destination; or NULL.
 */
static struct qp *find_route(const struct qp *sender, struct lane_path *path)
{
	const bool is_datagram = qp_has(sender, QP_DATAGRAM);
	struct hca *hca = sender->hca;
	struct qp *receiver;
	struct packet probe;

	if (!hca_goes_direct(hca) || sender->transport == TRANSPORT_XRC ||
	    sender->attr.qp_state != IBV_QPS_RTS || !is_plain(sender->send_cq))
		return NULL;
	/* Posters know only the fabric's limit. */
	if (device_spec_message_limit(&qp_device(sender)->spec) < MAX_MESSAGE_SIZE)
		return NULL;
	probe = is_datagram ? qp_datagram(sender, &path->destination, 0) :
			      qp_packet(sender, PACKET_SEND_ONLY, 0);
	receiver = reached_by(hca, &probe);
	if (!receiver || receiver->object.context->abandoned || !is_plain(receiver->recv_cq) ||
	    (receiver->srq && receiver->srq->failed) ||
	    (!is_datagram && !are_connected(sender, receiver)) ||
	    hca->fault_hooks->covers(hca->fault_hooks, sender, receiver))
		return NULL;
	path->envelope = probe.envelope;
	path->dlid_path_bits = fabric_port_path_bits(&qp_port(receiver)->phy, probe.envelope.dlid);
	path->mtu = is_datagram ? mtu_between(sender, receiver) : qp_mtu(sender);
	return receiver;
}

/*
 * Whether the open @lane would be granted again, on the terms that its poster has. Of two ports
 * with one GID, packets go to the one that their sender reached last. So this asks as if the lane
 * had carried the latest packets, and leaves the next packet's choice as it was.
 */
static bool still_holds(const struct lane *lane)
{
	struct fabric_port *from = &qp_port(lane->sender)->phy, *to = &qp_port(lane->receiver)->phy;
	struct fabric_port *const reached[] = { from->last_reached, to->last_reached };
	struct lane_path now = { .destination = lane->path.destination };
	const struct qp *receiver;

	from->last_reached = to;
	to->last_reached = from;
	receiver = find_route(lane->sender, &now);
	from->last_reached = reached[0];
	to->last_reached = reached[1];
	return receiver == lane->receiver && now.mtu == lane->path.mtu &&
	       now.dlid_path_bits == lane->path.dlid_path_bits &&
	       envelope_equal(&now.envelope, &lane->path.envelope);
}

/* These two matter only at the grant: direct requests must not overtake the packet path's. */
static bool is_idle_sender(const struct qp *qp)
{
	return list_is_empty(&qp->requester.works) && !qp->send_cq->held.count;
}

static bool is_idle_receiver(const struct qp *qp, const struct qp *sender)
{
	const struct responder *responder = &qp->responder;

	/* A connection's first packet in RTR raises an event. */
	if (qp->attr.qp_state == IBV_QPS_RTR && qp_has(qp, QP_CONNECTED) &&
	    !responder->heard_from_peer)
		return false;
	return !responder->message && !responder->has_receive && !responder->reading &&
	       !responder->backlog_length && !qp->recv_cq->held.count &&
	       (!qp_is_reliable(sender) || sender->requester.next_psn == responder->expected_psn);
}

static uint32_t rights_at(const struct qp *receiver)
{
	uint32_t possible = IBV_ACCESS_REMOTE_WRITE;

	if (receiver->attr.max_dest_rd_atomic)
		possible |= IBV_ACCESS_REMOTE_READ;
	return receiver->attr.qp_access_flags & possible;
}

static void describe(const struct lane *lane, struct route_reply *reply, struct fd_bundle *lent)
{
	const struct qp *sender = lane->sender, *receiver = lane->receiver;
	const struct context *context = receiver->object.context;
	const struct cq *cq = receiver->recv_cq;

	*reply = (struct route_reply){
		.epoch = sender->epoch,
		.mtu = lane->path.mtu,
		.envelope = lane->path.envelope,
		.peer_serial = context->serial,
		.arena_used = context->arena.used,
		.memory = process_identity_for(context->process, sender->object.context->process),
		.process = context->process->id,
		.domain = receiver->pd->domain,
		.recv_domain = (receiver->srq ? receiver->srq->pd : receiver->pd)->domain,
		.rights = rights_at(receiver),
		.pkey_index = receiver->attr.pkey_index,
		.dlid_path_bits = lane->path.dlid_path_bits,
		.lane = lane->block->offset,
		.lane_id = lane->id,
		.lane_index = lane->index,
		.lane_cells = lane->cells,
		.recv_ring = (uint64_t)((char *)receiver->receives.header - context->arena.base),
		.recv_depth = receiver->receives.depth,
		.recv_max_sge = receiver->receives.max_sge,
		.cq = cq->object.block->offset,
		.cq_handle = cq->object.handle,
		.timestamps = cq->timestamps,
		.marked_lanes = cq->marked_lanes->offset,
	};
	*lent = (struct fd_bundle){ 2, { context->arena.fd, context->process->memory.fd } };
	if (cq->channel) {
		reply->channel = cq->channel->object.block->offset;
		reply->channel_serial = cq->channel->serial;
		lent->fd[lent->count++] = cq->channel->token_fd;
	}
}

int route_grant(struct qp *sender, const struct destination *destination, struct route_reply *reply,
		struct fd_bundle *lent)
{
	struct lane_path path = { .destination = *destination };
	struct qp *receiver;
	struct lane *lane;

	if (qp_has(sender, QP_DATAGRAM) ?
		    qp_is_sending(sender) && fabric_is_outside(&qp_port(sender)->phy,
							       &destination->address.grh.dgid) :
		    qp_peer_is_remote(sender))
		return EREMOTE;
	receiver = find_route(sender, &path);
	if (!receiver || !is_idle_sender(sender))
		return EAGAIN;
	if (qp_has(sender, QP_CONNECTED))
		lanes_prepare_to_send(sender);
	lane = is_idle_receiver(receiver, sender) ? lane_open(sender, receiver, &path) : NULL;
	if (!lane)
		return EAGAIN;
	receiver->responder.heard_from_peer = true;
	describe(lane, reply, lent);
	return 0;
}

void routes_review(struct hca *hca)
{
	table_for_each(struct context, context, &hca->contexts)
		store_relaxed(&context->header->direct_allowed, hca_goes_direct(hca));
	table_for_each(struct lane, lane, &hca->lanes) {
		if (lane->sender && (lane->has_other_paths || !still_holds(lane)))
			lane_close(lane);
	}
}

void routes_audit(struct hca *hca)
{
#ifndef NDEBUG
	for (uint32_t i = 0; i < LANES_PER_AUDIT && i < hca->lanes.size; i++) {
		const struct lane *lane =
			table_get(&hca->lanes, hca->lanes_audited++ % hca->lanes.size);

		assert(!lane || !lane->sender || still_holds(lane));
	}
#else
	(void)hca;
#endif
}

struct ibv_qp_attr *qp_change_attr(struct qp *qp)
{
	lanes_close_qp(qp);
	return &qp->writable_attr;
}
