/* SPDX-License-Identifier: MIT */
/* Taking receives from their ring, and completing them. */
#ifndef VSIM_HCA_RECV_QUEUE_H
#define VSIM_HCA_RECV_QUEUE_H

#include "emulator/hca/qp.h"

/* Makes sure that the responder holds a receive. False if none is posted. */
bool recv_queue_take(struct qp *qp);

/* Completes the held receive. @cqe has the outcome; the rest is filled in here. */
void recv_queue_complete(struct qp *qp, struct cqe cqe, bool solicited);
void recv_queue_fail(struct qp *qp, enum ibv_wc_status status);

void recv_queue_flush(struct qp *qp);
void recv_queue_discard(struct qp *qp);

#endif
