// SPDX-License-Identifier: MIT
/* Taking completions out of a CQ. */
#include <unistd.h>

#include "common/clock.h"
#include "verbs/process/masked_lock.h"
#include "verbs/soft/core/context.h"
#include "verbs/soft/core/stage.h"
#include "verbs/soft/objects/cq_held.h"
#include "verbs/soft/objects/qp.h"
#include "verbs/soft/objects/scatter_to_cqe.h"
#include "verbs/soft/objects/written.h"

/* Whoever has to complete the work may be waiting for this very core. */
#define EMPTY_POLLS_BEFORE_YIELD 64
#define EMPTY_POLLS_BESIDE_HCA 2

/* Between the wake-ups of a process's threads that sleep instead. */
#define NAP_SPACING_NS (25 * NS_PER_US)
#define LONGEST_NAP_NS (4 * NS_PER_MS)

#define JUNK_BYTE 0xde

/*
 * Each look at a lane takes its cache line away from the sender. Looking less often at a one-way
 * stream lets it send several messages for each time that it has to fetch the line back.
 */
#define STREAM_STREAK 8
#define STREAM_PACE_NS 2000

_Thread_local __attribute__((tls_model("initial-exec"))) struct poll_habits poll_habits;

/* As on ConnectX, a queue's slots come free only now. False if nothing awaits it. */
static bool retire(const struct soft_cq *cq, const struct cqe *cqe)
{
	struct recv_queue *queue;

	if (cqe->queue == CQE_SEND) {
		struct soft_qp *qp = handle_map_get(&cq->context->qps, cqe->owner);

		if (!qp || qp->number != cqe->qp_num)
			return false;
		/* Frees send queue entries. Pairs with the load of sends_retired in post.c. */
		store_release(&qp->sends_retired, cqe->retire + 1);
		return true;
	}
	queue = queue_awaiting(cq->context, cqe);
	if (!queue)
		return false;
	if (sanitizers.valgrind && cqe->status == IBV_WC_SUCCESS && cqe->opcode == IBV_WC_RECV)
		written_in_receive(cq->context, queue, cqe->retire, cqe->byte_len);
	recv_queue_retire(queue, cqe->retire);
	return true;
}

static bool is_of_qp(const struct cqe *cqe, uint32_t qp_num)
{
	return cqe->qp_num == qp_num;
}

static bool is_of_srq(const struct cqe *cqe, uint32_t srq_handle)
{
	return cqe->queue == CQE_SRQ && cqe->owner == srq_handle;
}

static void purge(struct soft_cq *cq, bool (*is_doomed)(const struct cqe *, uint32_t),
		  uint32_t owner)
{
	struct cqe_fifo *gathered = &cq->gathered;
	uint32_t kept;

	if (hca_connection_has_inherited(cq->maker))
		return;
	spin_lock(&cq->lock);
	cq_gather(cq);
	kept = gathered->head;
	for (uint32_t at = gathered->head; at != gathered->tail; at++) {
		const struct taken_cqe *taken = cqe_fifo_at(gathered, at);

		if (is_doomed(&taken->cqe, owner))
			retire(cq, &taken->cqe);
		else
			*cqe_fifo_at(gathered, kept++) = *taken;
	}
	cq->polled += gathered->tail - kept;
	gathered->tail = kept;
	store_release(&cq->bell.cq->polled, cq->polled);
	spin_unlock(&cq->lock);
}

void cq_purge_qp(struct soft_cq *cq, uint32_t qp_num)
{
	purge(cq, is_of_qp, qp_num);
}

void cq_purge_srq(struct soft_cq *cq, uint32_t srq_handle)
{
	purge(cq, is_of_srq, srq_handle);
}

static void fill(const struct soft_cq *cq, struct ibv_wc *wc, const struct cqe *cqe)
{
	if (cqe->status == IBV_WC_SUCCESS) {
		wc->opcode = cqe->opcode;
		wc->byte_len = cqe->byte_len;
		wc->imm_data = cqe->immediate;
		wc->src_qp = cqe->src_qp;
		wc->wc_flags = cqe->flags;
		wc->pkey_index = cqe->pkey_index;
		wc->slid = cqe->slid;
		wc->sl = cqe->sl;
		wc->dlid_path_bits = cqe->dlid_path_bits;
		wc->vendor_err = 0;
	} else {
		/* The other fields are undefined, and a program that reads them should find out. */
		memset(wc, JUNK_BYTE, sizeof(*wc));
		wc->vendor_err = vendor_err_of(&cq->context->header->vendor_errs, cqe);
	}
	wc->wr_id = cqe->wr_id;
	wc->status = cqe->status;
	wc->qp_num = cqe->qp_num;
}

static int drain(struct soft_cq *cq, int count, struct ibv_wc *wc, uint64_t *timestamp)
{
	struct taken_cqe taken;
	uint32_t polled;
	int filled = 0;

	spin_lock(&cq->lock);
	polled = cq->polled;
	/* A sender that keeps ruining its lane cannot keep the program here. */
	while (filled < count && polled - cq->polled <= MAX_CQ_DEPTH && cq_take(cq, &taken)) {
		hint_acquire(THE_FABRIC);
		if (taken.carries_message)
			land_message(cq->context, &taken);
		/* Room in the CQ first: the program may refill the slot at once. */
		store_release(&cq->bell.cq->polled, ++polled);
		if (retire(cq, &taken.cqe))
			fill(cq, &wc[filled++], &taken.cqe);
		*timestamp = taken.cqe.timestamp;
	}
	cq->polled = polled;
	store_relaxed(&cq->caught_up, filled < count && cq->lanes.watched_count);
	spin_unlock(&cq->lock);
	if (filled)
		log_print(&cq->context->header->log);
	return filled;
}

bool cq_is_usable(const struct soft_cq *cq)
{
	return !load_acquire(&cq->bell.cq->failed) && !load_acquire(&cq->context->header->failed) &&
	       !hca_connection_is_broken();
}

int soft_peek_cq(struct ibv_cq *ibv_cq, unsigned int *count)
{
	struct soft_cq *cq = to_soft_cq(ibv_cq);
	bool usable = cq_is_usable(cq), complete;

	spin_lock(&cq->lock);
	complete = cq_gather(cq);
	*count = cqe_fifo_count(&cq->gathered);
	spin_unlock(&cq->lock);
	if (!complete)
		return ENOMEM;
	cq_held_note_drained(cq);
	return *count || usable ? 0 : EIO;
}

static void keep_pace(struct soft_cq *cq)
{
	if (poll_habits.streak < STREAM_STREAK || !load_relaxed(&cq->caught_up))
		return;
	while (clock_rough() - poll_habits.last_look < STREAM_PACE_NS)
		;
	poll_habits.last_look = clock_rough();
}

/* Many threads that each woke at once would leave no CPU to those that have work, or a lock. */
static void nap(uint64_t now, uint64_t ns)
{
	static _Atomic uint64_t latest_wake;
	const uint64_t turn = load_relaxed(&latest_wake) + NAP_SPACING_NS;

	if (turn > now + ns)
		ns = turn - now < LONGEST_NAP_NS ? turn - now : LONGEST_NAP_NS;
	store_relaxed(&latest_wake, now + ns);
	masked_sleep(ns);
}

static bool is_beside_hca(const struct soft_context *context)
{
	const int cpu = load_relaxed(&context->hca_status->cpu);

	return cpu >= 0 && cpu == sched_getcpu();
}

static void give_way(const struct soft_context *context)
{
	struct context_header *header = context->header;
	/* The timer's slack, 50 microseconds by default, adds to the length. */
	const uint32_t busy_ns = load_relaxed(&header->wire_busy_ns);
	uint64_t now = clock_now();

	if (load_relaxed(&header->watch) & WATCH_THREADS)
		store_release(&header->idle_thread, gettid());
	if (busy_ns || is_contended(&poll_habits.contention, now))
		nap(now, NS_PER_US + busy_ns % NS_PER_MS);
	else if (is_beside_hca(context) || is_worth_yielding(&poll_habits.solitude))
		contention_yield(&poll_habits.contention, now);
}

static int look(struct soft_cq *cq, int count, struct ibv_wc *wc, uint64_t *timestamp)
{
	const int filled = drain(cq, count, wc, timestamp);

	if (filled < count)
		cq_held_note_drained(cq);
	if (filled || count <= 0) {
		poll_habits.empty_polls = 0;
		poll_habits.streak += poll_habits.streak < STREAM_STREAK;
	}
	return filled;
}

int cq_poll(struct soft_cq *cq, int count, struct ibv_wc *wc, uint64_t *timestamp)
{
	int filled;

	keep_pace(cq);
	filled = look(cq, count, wc, timestamp);
	if (filled || count <= 0)
		return filled;
	if (poll_habits.streak == STREAM_STREAK ||
	    poll_habits.empty_polls == EMPTY_POLLS_BEFORE_YIELD)
		poll_habits.streak = 0;
	if (!cq_is_usable(cq)) {
		log_print(&cq->context->header->log);
		/* What completed before the failure still comes first. */
		filled = drain(cq, count, wc, timestamp);
		return filled ? filled : -EIO;
	}
	/* Its event has been given, so a program that took this for an empty CQ would sleep. */
	if (load_relaxed(&cq->lanes.starved) && atomic_exchange(&cq->lanes.starved, false))
		return -ENOMEM;
	if (stage_is_offered(cq->context)) {
		stage_fill(cq->context);
		return look(cq, count, wc, timestamp);
	}
	if (++poll_habits.empty_polls %
	    (is_beside_hca(cq->context) ? EMPTY_POLLS_BESIDE_HCA : EMPTY_POLLS_BEFORE_YIELD))
		return 0;
	give_way(cq->context);
	/* Peers have run meanwhile, so the CQ may no longer be empty. */
	return look(cq, count, wc, timestamp);
}

int soft_poll_cq(struct ibv_cq *cq, int count, struct ibv_wc *wc)
{
	uint64_t timestamp;

	return cq_poll(to_soft_cq(cq), count, wc, &timestamp);
}
