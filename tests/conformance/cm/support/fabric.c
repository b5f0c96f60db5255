// SPDX-License-Identifier: MIT
#include "tests/conformance/cm/support/fabric.h"

#include <stdio.h>

#include "tests/support/verbs/control.h"
#include "tests/support/verbs/deadline.h"
#include "tests/support/verbs/test_case.h"

static void restore_timers(void *unused)
{
	run_control("timer-scale 1");
}

void scale_timers(double factor)
{
	defer(restore_timers, NULL);
	run_control("timer-scale %g", factor);
}

static size_t id_count(void)
{
	const json_t *ids = json_object_get(fabric_status(), "cm_ids");

	require(json_is_array(ids));
	return json_array_size(ids);
}

void await_id_count(size_t count)
{
	struct deadline deadline = deadline_start();

	while (id_count() != count)
		keep_waiting(&deadline, "the number of ids to settle");
}

void await_state(pid_t pid, char wanted)
{
	const struct deadline deadline = deadline_start();
	char path[32], state = 0;

	(void)snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	while (state != wanted) {
		FILE *file = fopen(path, "re");

		require(file && fscanf(file, "%*s %*s %c", &state) == 1 && !fclose(file));
		keep_waiting(&deadline, "a process to sleep or stop");
	}
}
