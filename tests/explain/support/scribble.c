// SPDX-License-Identifier: MIT
#include "tests/explain/support/scribble.h"

#include "verbs/soft/qp.h"

void scribble_on_send_queue(struct ibv_qp *qp)
{
	to_soft_qp(qp)->ring_tail += 100000;
}
