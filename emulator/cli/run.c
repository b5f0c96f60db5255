// SPDX-License-Identifier: MIT
#include "emulator/cli/run.h"

#include "emulator/cli/deadline.h"
#include "emulator/cli/environment.h"
#include "emulator/cli/report.h"

static void warn_if_unused(const struct session *session)
{
	struct fabric_facts facts;
	struct problem ignored;

	if (!remote_facts(session->directory, NULL, &facts, &ignored) &&
	    facts.devices_opened == session->facts.devices_opened)
		report("warning: no process opened an emulated device");
}

static bool command_ran(int status)
{
	return status < EXIT_OWN_FAILURE || status > EXIT_NOT_FOUND;
}

int run_on_fabric(const struct options *options, int (*conduct)(struct run *run))
{
	struct run run = { .options = options };
	struct problem problem;
	int status;

	if (session_open(&run.session, options, HCA_ENDS_WITH_US, &problem))
		return report_failure(EXIT_OWN_FAILURE, &problem);

	if (session_choose_node(&run.session, options, &problem) ||
	    session_set_up(&run.session, options, &problem) ||
	    environment_enter(run.session.directory, run.session.node, &problem) ||
	    supervisor_init(&run.supervisor, options->timeout_ns, &problem)) {
		status = report_failure(EXIT_OWN_FAILURE, &problem);
	} else {
		status = conduct(&run);
		supervisor_finish(&run.supervisor);
	}

	if (command_ran(status))
		warn_if_unused(&run.session);
	if (!session_close(&run.session) && !status)
		return EXIT_OWN_FAILURE;
	return status;
}

int run_report_timeout(const struct run *run)
{
	struct problem problem;

	report("timed out after %s", run->options->timeout);
	if (remote_command(run->session.directory, "status", stderr, &problem))
		report("%s", problem.text);
	return EXIT_TIMED_OUT;
}

static int conduct_command(struct run *run)
{
	static const int our_stdio[] = { -1, -1, -1 };
	struct problem problem;
	const struct job *job = supervisor_start(&run->supervisor, run->options->command.words,
						 our_stdio, &problem);

	if (!job)
		return report_failure(EXIT_OWN_FAILURE, &problem);
	while (job->running) {
		if (!supervisor_wait(&run->supervisor, NULL, 0, DEADLINE_NEVER))
			return run_report_timeout(run);
	}
	return exit_status_of(job->wait_status);
}

int run_main(const struct options *options)
{
	return run_on_fabric(options, conduct_command);
}
