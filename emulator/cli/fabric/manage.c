// SPDX-License-Identifier: MIT
#include "emulator/cli/fabric/manage.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/cli/common/report.h"
#include "emulator/cli/fabric/environment.h"
#include "emulator/cli/fabric/fabric_directory.h"
#include "emulator/cli/fabric/recording.h"
#include "emulator/cli/fabric/session.h"
#include "emulator/control/execute/commands.h"
#include "emulator/shared/host/login.h"

/* @error is an errno value of remote_control.h, or 0. */
static int conclude(int error, const struct problem *problem)
{
	if (!error)
		return EXIT_SUCCESS;
	if (error == ENODATA)
		return report_failure(EXIT_UNMET, problem);
	return report_failure(error == ENOENT || error == EINVAL ? EXIT_USAGE : EXIT_FAILURE,
			      problem);
}

int start_main(const struct options *options)
{
	struct session session;
	struct problem problem;
	int recording, error = session_open(&session, options, HCA_OUTLIVES_US, &problem);

	if (error)
		return conclude(error, &problem);
	error = recording_start(&recording, options, session.directory, &problem);
	if (!error)
		error = session_set_up(&session, options, &problem);
	if (error)
		session_close(&session);
	else
		puts(session.directory);
	return conclude(error, &problem);
}

int stop_main(const struct options *options)
{
	const char *path = session_named_directory(options);
	struct session session;
	struct problem problem;
	int error = session_join(&session, options, &problem);

	if (!error) {
		struct problem loss;
		const bool incomplete = remote_end_traces(session.directory, -1, &loss) == EINVAL;

		warn_of_failed_exports(session.directory);
		error = remote_stop(session.directory, &problem);
		if (!error && incomplete)
			return report_failure(EXIT_USAGE, &loss);
	}
	if (error == ENOENT && path && fabric_directory_sweep(path))
		return EXIT_SUCCESS;
	return conclude(error, &problem);
}

int env_main(const struct options *options)
{
	struct session session;
	struct problem problem;
	int error = session_join(&session, options, &problem);

	if (!error)
		error = session_choose_node(&session, options, &problem);
	if (error)
		return conclude(error, &problem);
	if (session.logged_in && !login_is_on(getenv(LOGIN_VARIABLE), session.node))
		report("warning: under verbsim ssh, variables move no program to %s; use verbsim ssh or run --node",
		       session.node);
	if (environment_enter(&session, &problem))
		return report_failure(EXIT_USAGE, &problem);
	environment_print(stdout, options->prefix);
	return EXIT_SUCCESS;
}

int export_main(const struct options *options)
{
	struct session session;
	struct problem problem;
	int error;

	if (options->command.count != 1 || !*options->command.words[0]) {
		report("export takes one directory: verbsim export %s",
		       subcommands[SUBCOMMAND_EXPORT].arguments);
		return EXIT_USAGE;
	}
	error = session_join(&session, options, &problem);
	if (!error)
		error = session_choose_node(&session, options, &problem);
	if (!error)
		error = export_node(&session, options, &problem);
	return conclude(error, &problem);
}

/* The shell has taken the quotes off a rule's command. */
static const char *quote_after(const char *before, const char *word)
{
	if (strcasecmp(before, "do") != 0 || !strpbrk(word, " \t") || strchr("'\"", *word))
		return "";
	return strchr(word, '\'') ? "\"" : "'";
}

static int join_words(const struct word_list *list, char text[MAX_COMMAND_SIZE],
		      struct problem *problem)
{
	size_t length = 0;

	for (size_t i = 0; i < list->count; i++) {
		const char *quote = i ? quote_after(list->words[i - 1], list->words[i]) : "";

		length += (size_t)snprintf(text + length, MAX_COMMAND_SIZE - length, "%s%s%s%s",
					   i ? " " : "", quote, list->words[i], quote);
		if (length >= MAX_COMMAND_SIZE)
			return problem_long_command(problem);
	}
	return 0;
}

int control_main(const struct options *options)
{
	char text[MAX_COMMAND_SIZE];
	struct command command;
	struct session session;
	struct problem problem;
	int error;

	if (join_words(&options->command, text, &problem) ||
	    command_parse(text, &command, &problem))
		return report_failure(EXIT_USAGE, &problem);
	if (options->watch && !command_has(&command, COMMAND_WATCHABLE)) {
		report("--watch applies only to status");
		return EXIT_USAGE;
	}
	if (options->watch && command.dot) {
		report("--watch repeats text or --json, and not --dot");
		return EXIT_USAGE;
	}
	error = session_join(&session, options, &problem);
	if (error)
		return conclude(error, &problem);
	if (options->watch)
		error = watch_status(session.directory, options, command.json, &problem);
	else
		error = remote_command(session.directory, text, stdout, &problem);
	warn_of_failed_exports(session.directory);
	return conclude(error, &problem);
}
