/* SPDX-License-Identifier: MIT */
/* Taking receives from a QP's own ring or its SRQ's, and completing them. */
#ifndef VSIM_HCA_QUEUES_RECV_QUEUE_H
#define VSIM_HCA_QUEUES_RECV_QUEUE_H

#include "emulator/hca/core/cq.h"
#include "emulator/hca/memory/transfer.h"

/* Makes sure that the responder holds a receive. False if none is posted. */
bool recv_queue_take(struct qp *qp);

/*
 * The same in steps, for a responder that holds none: reserve, and then either put back, or commit
 * and move on. Direct senders wait in between.
 */
bool recv_queue_reserve(struct qp *qp);
void recv_queue_commit(struct qp *qp);
void recv_queue_move_on(struct qp *qp);
void recv_queue_put_back(struct qp *qp);

/* Where the held receive's bytes go. */
struct buffer recv_queue_buffer(const struct qp *qp);

/* The CQE for a message of @length bytes that ends with @packet. */
struct cqe recv_completion_for(const struct qp *qp, const struct packet *packet, uint32_t length);

/* Completes the held receive. What identifies the receive and its QP is added to @cqe. */
void recv_queue_complete(struct qp *qp, struct cqe cqe, bool solicited);
void recv_queue_fail(struct qp *qp, enum outcome outcome);

/* These two leave an SRQ's other receives alone. */
void recv_queue_flush(struct qp *qp);
void recv_queue_discard(struct qp *qp);

#endif
