// SPDX-License-Identifier: MIT
/* Stands still before and after it adds QPs and registers memory, to be measured from outside. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bench/duet.h"
#include "bench/program.h"

/* Prints a line once both processes have come this far, and goes on when it has read one. */
static void stand_still(const struct duet *duet)
{
	duet_meet(duet);
	if (duet->is_client && (puts("still") == EOF || fflush(stdout) || getchar() != '\n'))
		errx(EXIT_FAILURE, "nobody is measuring");
	duet_meet(duet);
}

int main(int argc, char **argv)
{
	void *region = NULL;
	struct duet duet;
	size_t size;

	if (argc != 5)
		errx(EXIT_FAILURE, "usage: SERVER_CPU CLIENT_CPU QPS BYTES_TO_REGISTER");
	size = parse_number(argv[4]);
	duet_start(&duet, argv[1], argv[2]);
	duet_add_qps(&duet, 1);
	if (duet.is_client && size)
		region = map_touched(size, MAP_PRIVATE);
	stand_still(&duet);

	duet_add_qps(&duet, parse_number(argv[3]));
	if (region)
		adapter_register(&duet.adapter, region, size);
	stand_still(&duet);

	while (!duet.is_client)
		pause();
	return EXIT_SUCCESS;
}
