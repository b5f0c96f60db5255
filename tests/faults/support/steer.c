// SPDX-License-Identifier: MIT
#include "tests/faults/support/steer.h"

#include <verbsim/verbsim.h>

static void reset_fabric(void *unused)
{
	assert_int_equal(vsim_control("reset"), 0);
	assert_int_equal(vsim_control("timer-scale 1"), 0);
}

void steer(const char *format, ...)
{
	char command[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(command, sizeof(command), format, arguments);
	va_end(arguments);
	defer(reset_fabric, NULL);
	if (vsim_control(command))
		fail_test("\"%s\" failed", command);
}
