// SPDX-License-Identifier: MIT
/* Has no flow control and no RNR retries, and so relies on the peer to post its receive in time. */
#include "tests/faults/support/twin.h"

void run_program(bool fixed)
{
	struct pair pair = pair_open(NULL);

	pair.requester->link.rnr_retry = fixed ? RNR_RETRY_FOREVER : 0;
	pair_connect(pair);
	for (int i = 0; i < 200; i++)
		assert_transfer_works(pair, IBV_WR_SEND, 100);
}
