// SPDX-License-Identifier: MIT
/* Sets max_rd_atomic to what it would like, and not to what the responder has agreed to. */
#include "tests/faults/support/twin.h"

#define READS 8

void run_program(bool fixed)
{
	struct pair pair = pair_open(NULL);
	struct work reads[READS];

	pair.responder->link.max_dest_rd_atomic = 2;
	pair.requester->link.max_rd_atomic =
		fixed ? pair.responder->link.max_dest_rd_atomic : READS;
	pair_connect(pair);
	for (int i = 0; i < READS; i++)
		reads[i] = work_for(pair, IBV_WR_RDMA_READ, 100);
	post_list(pair.requester, reads, READS);
	for (int i = 0; i < READS; i++)
		expect_completion(pair.requester, &reads[i], IBV_WC_SUCCESS);
}
