// SPDX-License-Identifier: MIT
#include "emulator/cli/run/run.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "emulator/cli/common/deadline.h"
#include "emulator/cli/common/report.h"
#include "emulator/cli/fabric/environment.h"
#include "emulator/cli/fabric/manage.h"
#include "emulator/cli/fabric/recording.h"
#include "emulator/cli/run/preload_check.h"
#include "emulator/shared/text/wording.h"

#define READER_GRACE_MS 1000

/* Our output during a run. A reader that stalls delays neither the time-out nor a signal. */
struct outlet {
	struct supervisor *supervisor;
	FILE **stream;
	FILE *original; /* NULL unless open */
	bool overflowed;
};

/* A pipe that has room takes PIPE_BUF bytes without a wait. */
static ssize_t pour(void *cookie, const char *bytes, size_t size)
{
	struct outlet *outlet = cookie;
	const int fd = fileno(outlet->original);

	for (size_t left = size; left;) {
		ssize_t count;

		if (!supervisor_await_room(outlet->supervisor, fd,
					   outlet->overflowed ? 0 : READER_GRACE_MS)) {
			outlet->overflowed = true;
			break;
		}
		count = write(fd, bytes + size - left, left < PIPE_BUF ? left : PIPE_BUF);
		if (count < 0)
			return 0;
		left -= (size_t)count;
	}
	return (ssize_t)size;
}

/* Takes the place of *@stream, which is stdout or stderr. Returns 0, or -1 with @problem. */
static int outlet_open(struct outlet *outlet, FILE **stream, struct supervisor *supervisor,
		       struct problem *problem)
{
	FILE *replacement = fopencookie(outlet, "w", (cookie_io_functions_t){ .write = pour });

	if (!replacement)
		return problem_from_errno(problem, "prepare the output");
	if (*stream == stderr)
		setvbuf(replacement, NULL, _IOLBF, 0);
	*outlet = (struct outlet){ supervisor, stream, *stream, false };
	*stream = replacement;
	return 0;
}

/* Puts the stream back. False if output found no reader as the run ended, and was dropped. */
static bool outlet_close(struct outlet *outlet)
{
	if (outlet->original) {
		fclose(*outlet->stream);
		*outlet->stream = outlet->original;
	}
	return !outlet->overflowed;
}

/* Reports the errors that "check fail" found between the two. False if there were none. */
static bool report_check_failures(const struct fabric_facts *before,
				  const struct fabric_facts *after)
{
	struct problem list = { "" };
	uint64_t total = 0;

	for (enum finding finding = 0; finding < FINDING_COUNT; finding++) {
		uint64_t count = after->check_failures[finding] - before->check_failures[finding];

		if (count)
			problem_append(&list, "%s%" PRIu64 " %s", total ? ", " : "", count,
				       finding_traits[finding].name);
		total += count;
	}
	if (total)
		report("the checker found %" PRIu64 " error%s: %s", total, plural(total),
		       list.text);
	return total;
}

static void print_repetition(const struct options *options, uint64_t seed)
{
	/* After the subcommand, unless an option comes before that. */
	char *const *before_seed = options->argv + (options->argv[1][0] != '-');

	fputs("verbsim: this run used chance. To repeat it:", stderr);
	for (char *const *word = options->argv; *word; word++) {
		fputc(' ', stderr);
		print_shell_word(stderr, *word);
		if (word == before_seed && !options->seed)
			fprintf(stderr, " --seed %" PRIu64, seed);
	}
	fputc('\n', stderr);
}

static int conclude(struct run *run, int status)
{
	const struct session *session = &run->session;
	const bool ran = status < EXIT_OWN_FAILURE || status > EXIT_NOT_FOUND;
	struct fabric_facts facts;
	struct problem ignored;

	if (!scenario_finish(&run->scenario, ran ? session->directory : NULL) && !status)
		status = EXIT_UNMET;
	if (!ran || remote_facts(session->directory, NULL, &facts, &ignored))
		return status;
	warn_of_failed_exports(session->directory);
	if (session->hca.pid && facts.looks == session->facts.looks &&
	    !strcmp(session->devices, "emulated"))
		report("warning: no process opened an emulated device");
	if (report_check_failures(&session->facts, &facts) && !status)
		status = EXIT_UNMET;
	if (!status || facts.draws == session->facts.draws)
		return status;
	if (facts.timed_draws != session->facts.timed_draws)
		report("timing also decided what chance did in this run, so its seed may give another outcome");
	print_repetition(run->options, facts.seed);
	return status;
}

int run_on_fabric(const struct options *options, int (*conduct)(struct run *run))
{
	struct run run = { .options = options, .recording = -1 };
	struct outlet output = { 0 }, errors = { 0 };
	struct problem problem;
	int status;
	bool written;

	if (scenario_load(&run.scenario, options, &problem) ||
	    session_open(&run.session, options, HCA_ENDS_WITH_US, &problem)) {
		scenario_finish(&run.scenario, NULL);
		return report_failure(EXIT_OWN_FAILURE, &problem);
	}

	if (session_choose_node(&run.session, options, &problem) ||
	    recording_start(&run.recording, options, run.session.directory, &problem) ||
	    run_record_start(&run.record, options, run.session.directory, &run.recording,
			     &problem) ||
	    session_set_up(&run.session, options, &problem) ||
	    scenario_start(&run.scenario, run.session.directory, &problem) ||
	    environment_enter(&run.session, &problem) ||
	    supervisor_init(&run.supervisor, options->timeout_ns, &problem) ||
	    outlet_open(&output, &stdout, &run.supervisor, &problem) ||
	    outlet_open(&errors, &stderr, &run.supervisor, &problem)) {
		status = report_failure(EXIT_OWN_FAILURE, &problem);
	} else {
		char client[PATH_MAX];

		warn_unless_preloadable(options->command.words[0]);
		if (options->client)
			warn_unless_preloadable(program_of_command(options->client, client));
		status = conduct(&run);
		supervisor_finish(&run.supervisor);
	}

	status = conclude(&run, status);
	if (!recording_finish(run.recording, run.session.directory) && !status)
		status = EXIT_OWN_FAILURE;
	if (!session_close(&run.session) && !status)
		status = EXIT_OWN_FAILURE;
	if (!run_record_write(&run.record, status) && !status)
		status = EXIT_OWN_FAILURE;
	written = !fflush(stdout) && !ferror(stdout);
	if (!outlet_close(&output)) {
		report("some output is lost, because nothing read it");
		written = false;
	} else if (!written && !status) {
		report("cannot write to standard output");
	}
	written = outlet_close(&errors) && written;
	return written || status ? status : EXIT_OWN_FAILURE;
}

bool run_report_kill(const struct run *run, const char *who, int wait_status)
{
	struct fabric_facts facts;
	struct problem ignored;

	/* A shell hands on the death of its command as that status. */
	if (exit_status_of(wait_status) != exit_status_of(W_EXITCODE(0, SIGKILL)) ||
	    remote_facts(run->session.directory, NULL, &facts, &ignored) ||
	    facts.processes_killed == run->session.facts.processes_killed)
		return false;
	report("the %s was killed by \"process kill\" or \"node crash\"", who);
	return true;
}

int run_report_timeout(struct run *run)
{
	struct problem problem;

	run->record.timed_out = true;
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
	run_record_add_command(&run->record, "command", job);
	while (job->running) {
		if (!supervisor_wait(&run->supervisor, NULL, 0, DEADLINE_NEVER))
			return run_report_timeout(run);
	}
	run_record_end_command(&run->record, job);
	run_report_kill(run, "command", job->wait_status);
	return exit_status_of(job->wait_status);
}

int run_main(const struct options *options)
{
	return run_on_fabric(options, conduct_command);
}
