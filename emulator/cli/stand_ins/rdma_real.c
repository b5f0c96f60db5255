// SPDX-License-Identifier: MIT
#include "emulator/cli/stand_ins/rdma_records.h"

#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "emulator/cli/common/program_path.h"
#include "emulator/cli/common/report.h"
#include "emulator/cli/fabric/stand_in.h"

/* Nested runs put several stand-ins on PATH, and none must start another. */
static int find_program(char path[PATH_MAX], struct problem *problem)
{
	if (program_find(RDMA_STAND_IN, is_stand_in, path))
		return 0;
	return problem_set(problem,
			   "rdma: real devices need iproute2's rdma, which is not on PATH");
}

int rdma_real_become(char **argv, struct problem *problem)
{
	char path[PATH_MAX];

	if (find_program(path, problem))
		return -1;
	execv(path, argv);
	return problem_from_errno(problem, "run iproute2's rdma");
}

static int run(const char **argv, int output, struct problem *problem)
{
	posix_spawn_file_actions_t actions;
	char path[PATH_MAX];
	int status = 0;
	pid_t child;

	if (find_program(path, problem))
		return -1;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	errno = posix_spawn(&child, path, &actions, NULL, (char **)argv, environ);
	if (errno)
		status = problem_from_errno(problem, "run iproute2's rdma");
	else if (waitpid(child, &status, 0) == child && status)
		status = problem_set(problem,
				     "rdma: iproute2's rdma could not list the real devices");
	posix_spawn_file_actions_destroy(&actions);
	return status;
}

static int read_records(FILE *output, json_t *records, struct problem *problem)
{
	json_error_t error;
	json_t *found;
	int failed;

	rewind(output);
	found = json_loadf(output, 0, &error);
	failed = json_array_extend(records, found);
	json_decref(found);
	return failed ? problem_set(problem, "rdma: iproute2's rdma printed no JSON list") : 0;
}

int rdma_real_show(const char **argv, json_t *records, struct problem *problem)
{
	FILE *output;
	int result;

	if (!records)
		return run(argv, STDOUT_FILENO, problem);
	output = tmpfile();
	if (!output)
		return problem_from_errno(problem, "make a temporary file");
	result = run(argv, fileno(output), problem) ? -1 : read_records(output, records, problem);
	(void)fclose(output);
	return result;
}
