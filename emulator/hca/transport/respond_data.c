// SPDX-License-Identifier: MIT
/* Incoming sends, writes and datagrams. */
#include "emulator/hca/core/trace_record.h"
#include "emulator/hca/memory/mw.h"
#include "emulator/hca/queues/recv_queue.h"
#include "emulator/hca/transport/qp_state.h"
#include "emulator/hca/transport/respond.h"

static enum outcome place(struct qp *qp, const struct buffer *buffer, const struct packet *packet,
			  enum outcome fault)
{
	struct placement *placement = &qp->responder.placement;
	enum copy_result result = placement_add(placement, buffer, &packet->payload);

	if (result == COPY_DONE && (packet->ack_request || (packet_traits(packet) & IS_LAST)))
		result = placement_flush(placement, buffer);
	return outcome_of(result, fault);
}

static enum outcome judge_receive(struct qp *qp)
{
	return qp->hca->fault_hooks->fail_receive(qp->hca->fault_hooks, qp);
}

static enum outcome take_send(struct qp *qp, const struct packet *packet)
{
	struct responder *responder = &qp->responder;
	uint64_t length =
		(uint64_t)placement_length(&responder->placement) + packet->payload.length;
	struct buffer buffer;
	enum outcome outcome;

	if (!recv_queue_take(qp))
		return OUTCOME_NO_RECEIVE;
	outcome = (packet_traits(packet) & IS_FIRST) ? judge_receive(qp) : OUTCOME_DONE;
	if (outcome != OUTCOME_DONE)
		return outcome;
	if (length > responder->receive.capacity || length > MAX_MESSAGE_SIZE)
		return OUTCOME_RECEIVE_TOO_SHORT;
	buffer = recv_queue_buffer(qp);
	outcome = place(qp, &buffer, packet, OUTCOME_BAD_RECEIVE);
	if (outcome == OUTCOME_DONE && (packet_traits(packet) & HAS_INVALIDATE) &&
	    !mw_invalidate(qp, packet->immediate))
		return OUTCOME_BAD_INVALIDATE;
	return outcome;
}

/* The rights and lengths are those of rxe's check_op_valid() and check_rkey(). */
static enum outcome take_write(struct qp *qp, const struct packet *packet)
{
	struct responder *responder = &qp->responder;
	const struct buffer target =
		remote_buffer(qp, &responder->write_target, IBV_ACCESS_REMOTE_WRITE);
	unsigned int traits = packet_traits(packet);
	uint32_t remaining;
	bool granted;

	if (traits & IS_FIRST) {
		if (!(qp->attr.qp_access_flags & IBV_ACCESS_REMOTE_WRITE))
			return OUTCOME_QP_RIGHTS;
		if (packet->op == PACKET_ATOMIC_WRITE && packet->remote.addr % sizeof(uint64_t))
			return OUTCOME_MISALIGNED_ATOMIC;
		responder->write_target = packet->remote;
	}
	remaining = responder->write_target.length - placement_length(&responder->placement);
	if (responder->write_target.length > MAX_MESSAGE_SIZE ||
	    ((traits & IS_LAST) ? packet->payload.length != remaining :
				  packet->payload.length >= remaining))
		return OUTCOME_DMA_LENGTH;
	granted = !(traits & IS_FIRST) || buffer_is_granted(&target);
	/* RC reports a bad key through the receive. UC reports nothing, and so takes none. */
	if ((traits & HAS_IMMEDIATE) && (granted || qp_is_reliable(qp)) && !recv_queue_take(qp))
		return OUTCOME_NO_RECEIVE;
	return granted ? place(qp, &target, packet, OUTCOME_BAD_RKEY) : OUTCOME_BAD_RKEY;
}

static bool has_fitting_length(const struct qp *qp, const struct packet *packet)
{
	if (packet_traits(packet) & IS_LAST)
		return packet->payload.length <= qp_mtu(qp);
	return packet->payload.length == qp_mtu(qp);
}

enum outcome respond_to_data(struct qp *qp, const struct packet *packet)
{
	struct responder *responder = &qp->responder;
	unsigned int traits = packet_traits(packet);
	enum outcome outcome;

	if (!has_fitting_length(qp, packet))
		return OUTCOME_PAYLOAD_LENGTH;
	outcome = (traits & IS_SEND) ? take_send(qp, packet) : take_write(qp, packet);
	if (outcome != OUTCOME_DONE)
		return outcome;

	responder->expected_psn = psn_add(packet->psn, 1);
	responder->message = traits & (IS_SEND | IS_WRITE);
	if (traits & IS_LAST) {
		TRACE(qp->hca, .kind = TRACE_MESSAGE_IN, .qp = qp, .packet = packet);
		if (traits & (IS_SEND | HAS_IMMEDIATE))
			recv_queue_complete(
				qp,
				recv_completion_for(qp, packet,
						    placement_length(&responder->placement)),
				packet->solicited);
		placement_reset(&responder->placement);
		responder->message = 0;
		responder->msn++;
	}
	return OUTCOME_DONE;
}

/* Without a GRH the first 40 bytes are left as they are. */
static enum copy_result place_datagram(const struct qp *qp, const struct packet *packet)
{
	const struct buffer buffer = recv_queue_buffer(qp);
	const struct payload *payload = &packet->payload;
	struct {
		union grh_space header;
		char data[MAX_MTU];
	} whole;

	if (!packet->envelope.global)
		return buffer_copy(&buffer, sizeof(whole.header), payload->data, payload->length,
				   COPY_TO_REMOTE);
	whole.header = envelope_grh(&packet->envelope, payload->length,
				    packet_traits(packet) & HAS_IMMEDIATE);
	if (payload->length)
		memcpy(whole.data, payload->data, payload->length);
	return buffer_copy(&buffer, 0, &whole, sizeof(whole.header) + payload->length,
			   COPY_TO_REMOTE);
}

void respond_to_datagram(struct qp *qp, const struct packet *packet)
{
	const unsigned int whole_send = IS_SEND | IS_FIRST | IS_LAST;
	struct cqe cqe =
		recv_completion_for(qp, packet, sizeof(union grh_space) + packet->payload.length);
	enum outcome outcome;

	if ((packet_traits(packet) & ~HAS_IMMEDIATE) != whole_send ||
	    packet->payload.length > MAX_MTU)
		return;
	if (packet->tampering.forced || !recv_queue_reserve(qp)) {
		qp_port(qp)->hw.out_of_buffer++;
		return;
	}
	if (qp->responder.receive.capacity < cqe.byte_len) {
		recv_queue_put_back(qp);
		return;
	}
	recv_queue_commit(qp);
	outcome = judge_receive(qp);
	if (outcome == OUTCOME_DONE && place_datagram(qp, packet) != COPY_DONE)
		outcome = OUTCOME_BAD_RECEIVE;
	if (outcome != OUTCOME_DONE) {
		recv_queue_move_on(qp);
		qp_fail_request(qp, outcome, packet);
		return;
	}
	TRACE(qp->hca, .kind = TRACE_MESSAGE_IN, .qp = qp, .packet = packet);
	cqe.src_qp = packet->src_qp;
	cqe.pkey_index = qp->attr.pkey_index;
	cqe.flags |= packet->envelope.global ? IBV_WC_GRH : 0;
	/* Before the next receive is on offer, or a direct sender could complete that one first. */
	recv_queue_complete(qp, cqe, packet->solicited);
	recv_queue_move_on(qp);
}
