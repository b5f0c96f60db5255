// SPDX-License-Identifier: MIT
/* Asking for a CQ's event. */
#include "verbs/soft/cq.h"

static bool is_usable(const struct soft_cq *cq)
{
	return !load_relaxed(&cq->bell.cq->failed) && !context_has_failed(cq->context);
}

/* With the CQ locked. */
static void arm(struct soft_cq *cq, enum cq_arming arming)
{
	struct cq_header *header = cq->bell.cq;
	uint32_t seen, tickets;

	cq_gather(cq);
	seen = cq_settled(header) + cqe_fifo_count(&cq->gathered);
	tickets = atomic_load(&header->tickets);
	cq_arm(header, arming, tickets == seen ? &tickets : NULL);
}

int soft_req_notify_cq(struct ibv_cq *ibv_cq, int solicited_only)
{
	struct soft_cq *cq = to_soft_cq(ibv_cq);

	if (!is_usable(cq))
		return EIO;
	spin_lock(&cq->lock);
	arm(cq, solicited_only ? ARM_SOLICITED : ARM_ANY);
	spin_unlock(&cq->lock);
	return 0;
}
