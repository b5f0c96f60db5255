// SPDX-License-Identifier: MIT
/*
 * Usage: umad_waiter MILLISECONDS
 * Sends nobody a request with that time-out, and waits with no limit of its own.
 */
#include <stdlib.h>

#include "tests/conformance/umad/support/agent.h"

int main(int argc, char **argv)
{
	const struct agent client = client_open(CLIENT_DEVICE, NO_RMPP);

	require(argc > 1);
	send_message(client, request_to(NOBODYS_LID, 1), (int)strtol(argv[1], NULL, 0), 0);
	require(!umad_poll(client.fd, -1));
	expect_message(client, ETIMEDOUT);
	return run_cleanups(NULL);
}
