// SPDX-License-Identifier: MIT
#include "tests/faults/support/twin.h"

#include <string.h>

static bool is_fixed;

static void program(void **state)
{
	run_program(is_fixed);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = { TEST(program) };

	is_fixed = argc == 2 && !strcmp(argv[1], "fixed");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
