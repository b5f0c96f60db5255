// SPDX-License-Identifier: MIT
/*
 * Consuming one of the peer's receives. The poster may be stopped or killed between any two lines
 * here; lane_close() in the HCA repairs whatever it leaves.
 */
#include "common/clock.h"
#include "emulator/shared/shm/sge.h"
#include "verbs/soft/direct/direct.h"

#define LOOK_AHEAD 4

struct message {
	const struct ibv_send_wr *wr;
	struct pieces local;
	struct pieces remote;
	uint64_t write_target;
	uint32_t grh_space; /* that a datagram takes up in its receive */
	bool is_write;
	bool carried; /* in the lane */

	uint64_t commit;   /* the lane's word, as last seen or set */
	uint64_t reserved; /* the receive ring's word while this holds the reservation, or 0 */
	uint32_t position; /* of the receive */
	uint32_t slot;
};

static uint32_t record_cells(const struct message *message)
{
	return lane_cells_for(message->carried ? (uint32_t)message->local.length : 0);
}

static uint32_t free_cells(struct route *route, uint32_t tail, uint32_t wanted)
{
	uint32_t cells = route->terms.lane_cells;

	if (((tail - route->lane_head) & LANE_TAIL_MASK) + wanted > cells)
		route->lane_head = load_acquire(&route->lane->head);
	wanted = (tail - route->lane_head) & LANE_TAIL_MASK;
	return wanted < cells ? cells - wanted : 0;
}

/* Data may take up half of the lane, so that there is room for a record for every receive. */
static bool find_room(const struct direct_attempt *attempt, struct message *message)
{
	struct route *route = attempt->route;
	uint32_t wanted, room;

	message->carried = direct_may_carry(attempt->qp, attempt->kind) &&
			   message->local.length <= LANE_MOST_CARRIED;
	wanted = record_cells(message);
	if (wanted > 1)
		wanted += route->terms.lane_cells / 2;
	room = free_cells(route, lane_tail(message->commit), wanted);
	message->carried &= room >= wanted;
	return room;
}

static bool would_reach_limit(struct route *route, const struct message *message)
{
	struct recv_header *header = route->receives.header;
	uint32_t limit = load_relaxed(&header->limit);

	if (route->receive_tail - message->position > limit)
		return false;
	route->receive_tail = load_acquire(&header->tail);
	return route->receive_tail - message->position <= limit;
}

static bool reserve_receive(struct route *route, struct message *message)
{
	struct recv_header *header = route->receives.header;
	uint64_t taken = load_acquire(&header->taken);
	uint64_t reserved = taken | (uint64_t)recv_holder_for(route->terms.lane_id) << 32;

	message->position = (uint32_t)taken;
	if (route->receive_tail - message->position - 1 >= route->receives.depth)
		route->receive_tail = load_acquire(&header->tail);
	if (recv_holder(taken) || !comes_before(message->position, route->receive_tail) ||
	    !atomic_compare_exchange_strong(&header->taken, &taken, reserved))
		return false;
	message->reserved = reserved;
	message->slot = recv_ring_slot_at(&route->receives, message->position);
	return true;
}

/* Fails harmlessly if the HCA has ended the reservation already. */
static void end_reservation(struct route *route, struct message *message, bool consumed)
{
	if (message->reserved)
		atomic_compare_exchange_strong(&route->receives.header->taken, &message->reserved,
					       (uint32_t)(message->position + consumed));
	message->reserved = 0;
}

static bool fit_into_receive(const struct direct_attempt *attempt, struct message *message)
{
	uint64_t left = message->grh_space + message->local.length;
	struct receive receive;

	recv_ring_read(&attempt->route->receives, message->slot, &receive);
	pieces_clear(&message->remote);
	for (uint32_t i = 0; i < receive.sge_count && left; i++) {
		struct ibv_sge range = receive.sge[i];
		struct key_target target;

		range.length = range.length < left ? range.length : (uint32_t)left;
		if (!range.length)
			continue;
		if (!attempt_find_remote(attempt, attempt->route->terms.recv_domain, range,
					 IBV_ACCESS_LOCAL_WRITE, &target))
			return false;
		pieces_add(&message->remote, &target, range.length);
		left -= range.length;
	}
	/* A thread's own copy would fault if a dma-buf's file had shrunk. */
	message->carried &= !message->local.has_dmabuf && !message->remote.has_dmabuf;
	return !left;
}

static struct lane_record *next_record(const struct route *route, const struct message *message)
{
	return lane_record_at(route->lane, route->terms.lane_cells, lane_tail(message->commit));
}

/* Fails only if the HCA has closed the lane. */
static bool commit(struct route *route, struct message *message, uint32_t low_half)
{
	uint64_t next = (uint64_t)(message->position + 1) << 32 | low_half;

	if (!atomic_compare_exchange_strong(&route->lane->commit, &message->commit, next))
		return false;
	message->commit = next;
	return true;
}

/* Queues the copy of @length bytes at @local to @offset in the receive. */
static void queue_bytes(struct direct_attempt *attempt, const struct pieces *remote,
			uint32_t offset, uint64_t local, uint32_t length)
{
	for (uint32_t i = 0; i < remote->count && length; i++) {
		struct ibv_sge range = { remote->at[i].address, remote->at[i].length, 0 };

		if (!sge_clip(&range, &offset, length))
			continue;
		attempt_copy(attempt, local, range.addr, range.length);
		local += range.length;
		length -= range.length;
	}
}

static void queue_send(struct direct_attempt *attempt, const struct message *message)
{
	uint32_t offset = 0;

	for (uint32_t i = 0; i < message->local.count; i++) {
		queue_bytes(attempt, &message->remote, offset, message->local.at[i].address,
			    message->local.at[i].length);
		offset += message->local.at[i].length;
	}
}

static void write_data(const struct message *message, char *data)
{
	for (uint32_t i = 0; i < message->local.count; i++) {
		memcpy(data, (void *)(uintptr_t)message->local.at[i].address,
		       message->local.at[i].length);
		data += message->local.at[i].length;
	}
}

/*
 * A datagram is read whole before any of it is written, as a packet is: a QP may send to its own
 * buffer. The poster keeps its reservation, so that receives from many senders complete in order.
 */
static bool copy_datagram(struct direct_attempt *attempt, const struct message *message)
{
	const struct envelope *envelope = &attempt->route->terms.envelope;
	const uint32_t length = (uint32_t)message->local.length;
	struct {
		union grh_space header;
		char data[MAX_MTU];
	} whole;
	/* Without a GRH the first 40 bytes are left as they are. */
	const uint32_t skipped = envelope->global ? 0 : sizeof(whole.header);

	if (envelope->global)
		whole.header = envelope_grh(envelope, length, attempt->kind->has_immediate);
	write_data(message, whole.data);
	queue_bytes(attempt, &message->remote, skipped, (uintptr_t)&whole + skipped,
		    (uint32_t)sizeof(whole.header) + length - skipped);
	return attempt_flush(attempt);
}

static bool copy_through_kernel(struct direct_attempt *attempt, struct message *message)
{
	struct route *route = attempt->route;

	if (message->grh_space)
		return copy_datagram(attempt, message);
	/* The lane takes the receive first, so that other senders need not wait for the copy. */
	store_relaxed(&route->lane->held_slot, message->slot);
	if (!commit(route, message, lane_tail(message->commit) | LANE_HOLDING))
		return false;
	end_reservation(route, message, true);
	if (message->is_write)
		direct_queue_rdma(attempt, &message->local, message->write_target);
	else
		queue_send(attempt, message);
	return attempt_flush(attempt);
}

static void write_record(const struct direct_attempt *attempt, const struct message *message,
			 uint32_t ticket)
{
	const struct ibv_send_wr *wr = message->wr;
	const struct route_reply *terms = &attempt->route->terms;
	struct lane_record *record = next_record(attempt->route, message);
	bool has_immediate = attempt->kind->has_immediate;

	hint_acquire(attempt->route->lane);
	*record = (struct lane_record){
		.timestamp = terms->timestamps ? clock_now() : 0,
		.ticket = ticket,
		.byte_len = message->grh_space + (uint32_t)message->local.length,
		.immediate = has_immediate ? wr->imm_data : 0,
		.src_qp = message->grh_space ? attempt->qp->number : 0,
		.pkey_index = message->grh_space ? terms->pkey_index : 0,
		.slot = (uint16_t)message->slot,
		.slid = terms->envelope.slid,
		.opcode = message->is_write ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV,
		.wc_flags = (has_immediate ? IBV_WC_WITH_IMM : 0) |
			    (message->grh_space && terms->envelope.global ? IBV_WC_GRH : 0),
		.flags = (message->carried ? RECORD_CARRIES_DATA : 0) |
			 (wr->send_flags & IBV_SEND_SOLICITED ? RECORD_SOLICITED : 0),
		.sl = envelope_reported_sl(&terms->envelope),
		.dlid_path_bits = terms->dlid_path_bits,
	};
	if (message->carried)
		write_data(message, (char *)(record + 1));
	hint_define(record, (size_t)record_cells(message) * CACHE_LINE);
	hint_release(THE_FABRIC);
}

static void wake_consumer(struct route *route, struct cq_news news)
{
	if (!cq_is_armed(route->bell.cq) || !cq_wants(route->bell.cq, news))
		return;
	store_relaxed(&route->lane->firing, true);
	cq_fire(&route->bell);
	store_release(&route->lane->firing, false);
}

/* The next messages' lines are all in the peer's cache, and each would cost a round trip. */
static void look_ahead(const struct route *route, const struct message *message)
{
	uint32_t position = message->position + LOOK_AHEAD;

	prefetch_for_writing(lane_record_at(route->lane, route->terms.lane_cells,
					    lane_tail(message->commit) + LOOK_AHEAD));
	if (comes_before(position, route->receive_tail))
		__builtin_prefetch(recv_ring_wqe(&route->receives,
						 recv_ring_slot_at(&route->receives, position)));
}

static bool complete(struct direct_attempt *attempt, struct message *message)
{
	struct route *route = attempt->route;
	struct lane_header *lane = route->lane;
	uint32_t length = (uint32_t)message->local.length, tail = lane_tail(message->commit);
	struct cq_news news = { .solicited = message->wr->send_flags & IBV_SEND_SOLICITED };

	store_relaxed(&lane->ticket, load_relaxed(&route->bell.cq->tickets));
	store_release(&lane->unfinished, tail + 1);
	if (!cq_draw_ticket_openly(route->bell.cq, &route->cq_settled, &news.ticket,
				   &lane->ticket)) {
		/* The HCA may have given back a ticket that was never drawn. */
		if (!atomic_exchange(&lane->unfinished, 0))
			atomic_fetch_sub(&route->bell.cq->forgiven, 1);
		return false;
	}
	write_record(attempt, message, news.ticket);
	attempt_tally(attempt, message->is_write ? TALLY_WRITES_WITH_IMMEDIATE : TALLY_SENDS,
		      length);
	if (!commit(route, message, (tail + record_cells(message)) & LANE_TAIL_MASK)) {
		/* Whoever clears unfinished gives the ticket back: this, or repair_completion(). */
		if (atomic_exchange(&lane->unfinished, 0))
			atomic_fetch_add(&route->bell.cq->forgiven, 1);
		return false;
	}

	/*
	 * commit() has ordered the commit word before watched and arming. Pairs with the consumer's
	 * park() and cq_arm().
	 */
	if (!atomic_load(&lane->watched))
		pending_set_add(route->marked_lanes, route->terms.lane_index);
	end_reservation(route, message, true);
	wake_consumer(route, news);
	store_release(&lane->unfinished, 0);
	look_ahead(route, message);
	return true;
}

enum delivery direct_deliver(struct direct_attempt *attempt, const struct ibv_send_wr *wr)
{
	struct route *route = attempt->route;
	struct message message;
	bool delivered;

	prefetch_for_writing(&route->lane->commit);
	message.wr = wr;
	message.is_write = attempt->kind->trait == IS_WRITE;
	if (message.is_write ? !direct_aim(attempt, wr, &message.local, &message.write_target) :
			       !attempt_find_local(attempt, wr, 0, &message.local))
		return NOT_DELIVERED;
	message.grh_space = attempt->qp->is_datagram ? sizeof(union grh_space) : 0;
	if (message.grh_space &&
	    (message.local.length > route->terms.mtu || message.local.has_dmabuf))
		return NOT_DELIVERED;
	message.commit = load_relaxed(&route->lane->commit);
	prefetch_for_writing(next_record(route, &message));
	if (message.commit & (LANE_CLOSED | LANE_HOLDING))
		return NOT_DELIVERED;
	if (!find_room(attempt, &message) || !reserve_receive(route, &message))
		return PEER_NOT_READY;

	delivered = !would_reach_limit(route, &message) &&
		    (message.is_write || fit_into_receive(attempt, &message)) &&
		    (message.carried || copy_through_kernel(attempt, &message)) &&
		    complete(attempt, &message);
	end_reservation(route, &message, false);
	return delivered ? DELIVERED : NOT_DELIVERED;
}
