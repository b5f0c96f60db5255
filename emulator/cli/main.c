// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "emulator/cli/common/detach.h"
#include "emulator/cli/common/report.h"
#include "emulator/cli/explore/explore.h"
#include "emulator/cli/fabric/manage.h"
#include "emulator/cli/fabric/stand_in.h"
#include "emulator/cli/help.h"
#include "emulator/cli/host/host.h"
#include "emulator/cli/run/run.h"
#include "emulator/cli/stand_ins/stand_ins.h"

static int (*const subcommand_mains[])(const struct options *options) = {
	[SUBCOMMAND_RUN] = run_main,	     [SUBCOMMAND_PAIR] = pair_main,
	[SUBCOMMAND_START] = start_main,     [SUBCOMMAND_STOP] = stop_main,
	[SUBCOMMAND_ENV] = env_main,	     [SUBCOMMAND_CONTROL] = control_main,
	[SUBCOMMAND_SSH] = ssh_main,	     [SUBCOMMAND_DOCTOR] = doctor_main,
	[SUBCOMMAND_PROFILE] = profile_main, [SUBCOMMAND_RXE] = rxe_main,
	[SUBCOMMAND_HELP] = help_main,	     [SUBCOMMAND_EXPLORE] = explore_main,
	[SUBCOMMAND_EXPORT] = export_main,
};

/* Keeps our sockets off a standard descriptor that the caller closed. Programs see it closed. */
static void reserve_standard_descriptors(void)
{
	int fd;

	do {
		fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	} while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);
}

static int perform(const struct options *options)
{
	if (options->help)
		return help_option_main(options);
	if (!options->version)
		return subcommand_mains[options->subcommand](options);
	puts("verbsim " VERBSIM_VERSION);
	return EXIT_SUCCESS;
}

static int failure_status(const struct options *options)
{
	if (options->subcommand == SUBCOMMAND_SSH)
		return EXIT_SSH_FAILURE;
	return options_run_a_program(options) ? EXIT_OWN_FAILURE : EXIT_USAGE;
}

int main(int argc, char **argv)
{
	struct options options;
	struct problem problem;
	int result, status, failure;

	if (!strcmp(program_invocation_short_name, RDMA_STAND_IN))
		return rdma_tool_main(argc, argv);
	if (!strcmp(program_invocation_short_name, SSH_STAND_IN))
		return ssh_stand_in_main(argc, argv);
	if (argc > 2 && !strcmp(argv[1], COMPLETION_OPTION))
		return completion_main(argc - 1, argv + 1);
	reserve_standard_descriptors();
	/* A line is then one write, so that it stays whole beside other programs' output. */
	setvbuf(stderr, NULL, _IOLBF, 0);
	detach_init(argc, argv);

	result = options_parse(&options, argc, argv, &problem);
	if (!result && !options.help && !options.version)
		result = overwrite_check(&options, &problem);
	failure = failure_status(&options);
	status = result ? report_failure(failure, &problem) : perform(&options);
	options_free(&options);

	if ((fflush(stdout) || ferror(stdout)) && !status) {
		report("cannot write to standard output");
		return failure;
	}
	return status;
}
