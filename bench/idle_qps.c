// SPDX-License-Identifier: MIT
/* Prints the nanoseconds of a round trip of sends, on a QP that shares its CQs with idle ones. */
#include <err.h>
#include <stdlib.h>

#include "bench/duet.h"
#include "bench/program.h"

struct busy_qp {
	struct duet duet;
	struct ibv_qp *qp;
};

static void round_trip(void *state)
{
	struct busy_qp *busy = state;

	duet_round_trip(&busy->duet, busy->qp);
}

int main(int argc, char **argv)
{
	struct busy_qp busy;

	if (argc != 5)
		errx(EXIT_FAILURE, "usage: SERVER_CPU CLIENT_CPU COUNT IDLE_QPS");
	duet_start(&busy.duet, argv[1], argv[2]);
	busy.qp = duet_add_qps(&busy.duet, parse_number(argv[4]) + 1);
	while (!busy.duet.is_client)
		round_trip(&busy);
	print_mean_time(round_trip, &busy, parse_number(argv[3]));
	return EXIT_SUCCESS;
}
