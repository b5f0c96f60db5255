// SPDX-License-Identifier: MIT
/* Takes ACKs and responses, completes requests and decides on retries, like rxe_completer(). */
#include "emulator/hca/transport/transport.h"

#include <assert.h>

#include "common/clock.h"
#include "emulator/hca/core/event.h"
#include "emulator/hca/queues/completion_hold.h"
#include "emulator/hca/queues/congestion.h"
#include "emulator/hca/queues/migration.h"
#include "emulator/hca/queues/send_queue.h"
#include "emulator/hca/transport/qp_state.h"
#include "emulator/hca/transport/requester.h"

#define RNR_RETRY_FOREVER 7

#define MANAGER_LOOK_INTERVAL_NS (5 * NS_PER_MS)

/* The encoding of an RNR NAK's timer field, as in rxe's rnrnak_jiffies(). */
static const uint32_t rnr_delay_us[SYNDROME_VALUE + 1] = {
	655360, 10,    20,    30,    40,    60,	    80,	    120,    160,    240,    320,
	480,	640,   960,   1280,  1920,  2560,   3840,   5120,   7680,   10240,  15360,
	20480,	30720, 40960, 61440, 81920, 122880, 163840, 245760, 327680, 491520,
};

/* Tells a poster that waits for the ring to drain, to use the direct path, that it may not soon. */
static void set_stalled(struct qp *qp, bool stalled)
{
	if (qp->requester.stalled != stalled)
		store_relaxed(&qp->header->stalled, stalled);
	qp->requester.stalled = stalled;
}

static void note_progress(struct qp *qp, uint32_t psn)
{
	struct requester *requester = &qp->requester;
	const uint32_t packets = (uint32_t)psn_diff(psn, requester->oldest_psn);

	assert(packets <= ((requester->unsent_psn - requester->oldest_psn) & PSN_MASK));
	requester->oldest_psn = psn;
	if (psn_diff(psn, requester->cursor_psn) > 0)
		requester->cursor_psn = psn;
	requester->retries_left = qp->attr.retry_cnt;
	requester->rnr_retries_left = qp->attr.rnr_retry;
	requester->retrying = false;
	requester->lost_by_chance &= requester->oldest_psn != requester->cursor_psn;
	set_stalled(qp, false);
	congestion_note_progress(qp, packets);
	if (!requester->waiting_for_receiver)
		requester_restart_timer(qp);
	if (requester->cursor || qp->attr.sq_draining)
		qp_schedule(qp);
}

static void complete_oldest(struct qp *qp)
{
	/* An answer may overtake the cursor, behind which more may wait in the ring. */
	if (qp->requester.cursor)
		qp_schedule(qp);
	send_queue_complete(qp, OUTCOME_DONE);
}

/*
 * The responder has executed everything before @psn. False if that covers a read or atomic whose
 * response never came. rxe_comp.c's check_psn() has the same rule.
 */
static bool acknowledge_before(struct qp *qp, uint32_t psn)
{
	while (psn_diff(psn, qp->requester.oldest_psn) > 0) {
		const struct work *work = oldest_work(qp);
		uint32_t end = work_end_psn(work);

		if (work_needs_own_answer(work))
			return false;
		if (psn_diff(psn, end) < 0) {
			note_progress(qp, psn);
			break;
		}
		complete_oldest(qp);
		note_progress(qp, end);
	}
	return true;
}

/* As rxe's COMPST_ERROR_RETRY, but an armed QP migrates instead of failing. */
static void retry(struct qp *qp, enum setback setback)
{
	struct requester *requester = &qp->requester;

	assert(qp_is_reliable(qp) && oldest_work(qp));
	if (requester->retries_left) {
		requester->retries_left--;
	} else if (qp->attr.path_mig_state == IBV_MIG_ARMED) {
		migration_switch(qp);
	} else {
		qp_fail_send(qp, OUTCOME_RETRY_EXCEEDED);
		return;
	}
	congestion_note_setback(qp, setback);
	requester->retrying = true;
	requester_rewind(qp);
}

/* One gap shows in every packet after it, and is worth only one retry. */
static void retry_after_gap(struct qp *qp)
{
	if (!qp->requester.retrying && !qp->requester.waiting_for_receiver)
		retry(qp, SETBACK_GAP);
}

/* As rxe's COMPST_RNR_RETRY. */
static void start_rnr_wait(struct qp *qp, uint8_t timer_code)
{
	struct requester *requester = &qp->requester;

	if (requester->waiting_for_receiver)
		return;
	if (qp->attr.rnr_retry != RNR_RETRY_FOREVER && !requester->rnr_retries_left--) {
		qp_fail_send(qp, OUTCOME_RNR_RETRY_EXCEEDED);
		return;
	}
	requester->waiting_for_receiver = true;
	congestion_note_setback(qp, SETBACK_NO_RECEIVE);
	timer_start(&qp->hca->timers, &requester->timer,
		    hca_scale_time(qp->hca, rnr_delay_us[timer_code] * NS_PER_US));
}

static void take_rnr_nak(struct qp *qp, uint8_t syndrome)
{
	/* The peer has answered, so the path works. */
	qp->requester.retries_left = qp->attr.retry_cnt;
	start_rnr_wait(qp, syndrome & SYNDROME_VALUE);
}

/* An RNR NAK that no rule has forced, for the one request that lock step has in flight. */
static bool shows_late_receiver(const struct qp *qp, const struct packet *packet)
{
	const struct qp *peer;

	if (!qp->requester.lock_step || !packet_is_rnr_nak(packet))
		return false;
	peer = qp_peer(qp);
	return peer && !peer->responder.rnr_forced_by &&
	       psn_diff(packet->psn, work_end_psn(oldest_work(qp))) < 0;
}

/*
 * Whether a receiver is late is a matter of timing, which must not change what chance does. So the
 * NAK acknowledges nothing and restores no retries, and the same attempt is made again.
 */
static void repeat_attempt_later(struct qp *qp, uint8_t syndrome)
{
	if (!qp->requester.waiting_for_receiver)
		oldest_work(qp)->attempts--;
	start_rnr_wait(qp, syndrome & SYNDROME_VALUE);
}

/* How fast this machine runs a subnet manager must not decide a verdict. */
static bool waits_for_manager(const struct qp *qp)
{
	const struct qp *peer = qp_peer(qp);

	return peer && qp_port(peer) &&
	       qp->hca->mad_hooks->manager_may_connect(qp_port(qp), qp_port(peer));
}

void completer_timer_expired(struct timer *timer)
{
	struct qp *qp = container_of(timer, struct qp, requester.timer);

	if (qp->requester.waiting_for_receiver) {
		qp->requester.waiting_for_receiver = false;
		/* An ACK during the wait has charged the later packets to the congestion window. */
		congestion_note_setback(qp, SETBACK_NO_RECEIVE);
		requester_rewind(qp);
	} else if (qp->requester.queued_until) {
		/* A card's timer starts when the packet has left. */
		uint64_t now = clock_now(), until = qp->requester.queued_until;

		qp->requester.queued_until = 0;
		timer_start(&qp->hca->timers, timer,
			    (until > now ? until - now : 0) + requester_timeout(qp));
	} else if (waits_for_manager(qp)) {
		timer_start(&qp->hca->timers, timer, MANAGER_LOOK_INTERVAL_NS);
	} else {
		qp_port(qp)->hw.local_ack_timeout_err++;
		retry(qp, SETBACK_SILENCE);
	}
}

/* As rxe's check_ack(), but a reserved NAK code is a bad response. */
static void take_nak(struct qp *qp, uint8_t syndrome)
{
	if ((syndrome & SYNDROME_KIND) == SYNDROME_RNR)
		take_rnr_nak(qp, syndrome);
	else if (syndrome == NAK_SEQUENCE)
		retry_after_gap(qp);
	else if (syndrome == NAK_INVALID_REQUEST)
		qp_fail_send(qp, OUTCOME_NAK_INVALID_REQUEST);
	else if (syndrome == NAK_REMOTE_ACCESS)
		qp_fail_send(qp, OUTCOME_NAK_REMOTE_ACCESS);
	else if (syndrome == NAK_REMOTE_OPERATION)
		qp_fail_send(qp, OUTCOME_NAK_REMOTE_OPERATION);
	else
		qp_fail_send(qp, OUTCOME_BAD_RESPONSE);
}

static enum copy_result place_response(struct qp *qp, const struct work *work,
				       const struct packet *packet, bool last)
{
	struct buffer buffer = work_buffer(qp, work, IBV_ACCESS_LOCAL_WRITE);
	struct placement *placement = &qp->requester.response;
	uint64_t original = packet->swap_add;
	enum copy_result result;

	if (packet->psn == work->first_psn && !buffer_is_granted(&buffer))
		return COPY_FAULT;
	if (work->kind->trait == IS_ATOMIC)
		return buffer_copy(&buffer, 0, &original, sizeof(original), COPY_TO_REMOTE);
	result = placement_add(placement, &buffer, &packet->payload);
	return result == COPY_DONE && last ? placement_flush(placement, &buffer) : result;
}

static bool answers(const struct qp *qp, const struct work *work, const struct packet *packet)
{
	uint32_t remaining = work->length - placement_length(&qp->requester.response);

	if (work->wqe.opcode == WR_ATOMIC_WRITE)
		return packet->op == PACKET_READ_RESPONSE_ONLY && !packet->payload.length;
	if (!work_has_response(work) || !(packet_traits(packet) & work->kind->trait))
		return false;
	return work->kind->trait == IS_ATOMIC ||
	       packet->payload.length == (remaining < qp_mtu(qp) ? remaining : qp_mtu(qp));
}

/* Whether the answer to one piece of a read is now whole. */
static bool ends_piece(const struct qp *qp, const struct work *work)
{
	return work->is_in_pieces &&
	       !(placement_length(&qp->requester.response) % CONGESTION_PIECE);
}

static void take_response(struct qp *qp, const struct packet *packet)
{
	struct work *work = oldest_work(qp);
	uint32_t next_psn = psn_add(packet->psn, 1);
	bool last = next_psn == work_end_psn(work);
	enum copy_result result;

	if (!answers(qp, work, packet)) {
		qp_fail_send(qp, OUTCOME_BAD_RESPONSE);
		return;
	}
	result = work_has_response(work) ? place_response(qp, work, packet, last) : COPY_DONE;
	if (result != COPY_DONE) {
		qp_fail_send(qp, OUTCOME_BAD_LKEY);
		return;
	}
	if (last) {
		complete_oldest(qp);
	} else if (work->answers_awaited && ends_piece(qp, work)) {
		work->answers_awaited--;
		qp->requester.reads_in_flight--;
	}
	note_progress(qp, next_psn);
}

void completer_receive(struct qp *qp, const struct packet *packet)
{
	const struct requester *requester = &qp->requester;
	bool is_ack = packet->op == PACKET_ACK;
	bool is_positive = is_ack && (packet->syndrome & SYNDROME_KIND) == SYNDROME_ACK;

	if (!oldest_work(qp) || psn_diff(packet->psn, requester->oldest_psn) < 0 ||
	    psn_diff(packet->psn, requester->unsent_psn) >= 0)
		return;

	qp_port(qp)->hw.rnr_nak_retry_err += packet_is_rnr_nak(packet);
	qp_port(qp)->hw.packet_seq_err += is_ack && packet->syndrome == NAK_SEQUENCE;
	if (shows_late_receiver(qp, packet)) {
		repeat_attempt_later(qp, packet->syndrome);
	} else if (!acknowledge_before(qp, psn_add(packet->psn, is_positive))) {
		qp_port(qp)->hw.implied_nak_seq_err += !requester->retrying;
		retry_after_gap(qp);
	} else if (!is_ack) {
		take_response(qp, packet);
	} else if (!is_positive) {
		take_nak(qp, packet->syndrome);
	}
}

void completer_end_turn(struct qp *qp)
{
	const struct work *work;

	if (!qp_is_sending(qp))
		return;
	/* Only now, so that a program that sees the completion finds the packets' fate sealed. */
	if (!qp_is_reliable(qp))
		acknowledge_before(qp, qp->requester.cursor_psn);
	/* The request that lock step holds back would have shown the gap at once. */
	if (qp->requester.lock_step && qp->requester.lost_by_chance && qp->requester.cursor &&
	    qp->requester.oldest_psn != qp->requester.cursor_psn)
		retry_after_gap(qp);
	work = oldest_work(qp);
	set_stalled(qp, work && list_is_empty(&qp->run_link));
	if (qp->attr.sq_draining && !(work && work_has_started(qp, work))) {
		qp->writable_attr.sq_draining = false; /* no route depends on it */
		completions_land_qp(qp);
		if (qp->attr.en_sqd_async_notify)
			event_on_qp(qp, IBV_EVENT_SQ_DRAINED);
	}
}
