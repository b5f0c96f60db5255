// SPDX-License-Identifier: MIT
#include "emulator/hca/grant.h"

#include "emulator/hca/lane.h"

/* The QP that would take @qp's packets, or NULL. */
static struct qp *reached_by(const struct qp *qp)
{
	const struct packet probe = qp_packet(qp, PACKET_SEND_ONLY, 0);
	struct fabric_port *wire = fabric_resolve(&qp->hca->fabric, probe.sender, &probe.route);
	struct qp *peer = qp_by_number(qp->hca, probe.dest_qp);

	if (!wire || !peer)
		return NULL;
	return qp_judge(peer, container_of(wire, struct port, wire), &probe) == PACKET_WELCOME ?
		       peer :
		       NULL;
}

/* Moderation needs a timer, and timers are the HCA's. */
static bool is_plain(const struct cq *cq)
{
	return !cq->failed && !(cq->moderation.cq_count > 1 && cq->moderation.cq_period);
}

static bool is_ready_to_send(const struct qp *qp)
{
	return qp->attr.qp_state == IBV_QPS_RTS && list_is_empty(&qp->requester.works) &&
	       is_plain(qp->send_cq);
}

static bool is_ready_to_receive(const struct qp *qp)
{
	const struct responder *responder = &qp->responder;

	/* The first packet in RTR raises an event. */
	if (qp->attr.qp_state == IBV_QPS_RTR && !responder->heard_from_peer)
		return false;
	return !responder->message && !responder->has_receive && !responder->reading &&
	       !responder->backlog_length && is_plain(qp->recv_cq);
}

static bool are_in_step(const struct qp *sender, const struct qp *receiver)
{
	return reached_by(receiver) == sender && sender->attr.path_mtu == receiver->attr.path_mtu &&
	       sender->requester.next_psn == receiver->responder.expected_psn;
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
		.mtu = qp_mtu(sender),
		.slid = qp_port(sender)->wire.lid,
		.sl = sender->attr.ah_attr.sl,
		.peer_serial = context->serial,
		.memory = context->process->memory.identity,
		.process = context->process->id,
		.domain = receiver->pd->domain,
		.rights = rights_at(receiver),
		.lane = lane->block->offset,
		.lane_id = lane->id,
		.lane_index = lane->index,
		.lane_cells = lane->cells,
		.recv_ring = (uint64_t)((char *)receiver->receives.header - context->arena.base),
		.recv_depth = receiver->receives.depth,
		.recv_max_sge = receiver->receives.max_sge,
		.cq = cq->object.block->offset,
		.cq_handle = cq->object.handle,
		.marked_lanes = cq->marked_lanes->offset,
	};
	*lent = (struct fd_bundle){ 2, { context->arena.fd, context->process->memory.fd } };
	if (cq->channel) {
		reply->channel = cq->channel->object.block->offset;
		reply->channel_serial = cq->channel->serial;
		lent->fd[lent->count++] = cq->channel->token_fd;
	}
}

int grant_route(struct qp *sender, struct route_reply *reply, struct fd_bundle *lent)
{
	struct qp *receiver;
	struct lane *lane;

	if (!sender->hca->direct_allowed || !is_ready_to_send(sender))
		return EAGAIN;
	lanes_prepare_to_send(sender);
	receiver = reached_by(sender);
	if (!receiver || !is_ready_to_receive(receiver) || !are_in_step(sender, receiver))
		return EAGAIN;
	lane = lane_open(sender, receiver);
	if (!lane)
		return EAGAIN;
	receiver->responder.heard_from_peer = true;
	describe(lane, reply, lent);
	return 0;
}

void grant_allow(struct hca *hca, bool allowed)
{
	hca->direct_allowed = allowed;
	table_for_each(struct context, context, &hca->contexts)
		store_relaxed(&context->header->direct_allowed, allowed);
	if (!allowed)
		lanes_close_all(hca);
}
