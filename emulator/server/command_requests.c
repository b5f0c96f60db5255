// SPDX-License-Identifier: MIT
/* Control commands, scripts and reports. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "emulator/control/execute/execute.h"
#include "emulator/control/report/resources.h"
#include "emulator/hca/lifecycle/run.h"
#include "emulator/server/requests.h"

/* @print returns the reply's error, which is EINVAL for a refusal with its problem. */
static int reply_with_output(struct call *call,
			     int (*print)(struct call *call, FILE *output, struct problem *problem))
{
	struct problem problem;
	char *text = NULL;
	size_t size = 0;
	FILE *output = open_memstream(&text, &size);
	int outcome, error;

	if (!output)
		return ENOMEM;
	outcome = print(call, output, &problem);
	error = ferror(output);
	if (fclose(output) || error || !text)
		error = ENOMEM;
	else if (outcome == EINVAL)
		error = reply_with_refusal(call, &problem);
	else
		error = reply_with_file(call, text, size);
	free(text);
	return error ? error : outcome;
}

static int print_verdict(struct call *call, FILE *output, struct problem *problem)
{
	struct connection *connection = call->connection;
	struct script *script = connection->script;

	if (!script) {
		problem_set(problem, "no script is running");
		return EINVAL;
	}
	connection->script = NULL;
	list_remove(&connection->script_link);
	return script_finish(script, output) ? 0 : ENODATA;
}

int serve_verdict(struct call *call)
{
	return reply_with_output(call, print_verdict);
}

static int execute(struct call *call, FILE *output, struct problem *problem)
{
	struct hca *hca = call->connection->service->hca;
	int refused = control_execute(hca, call->text, output, problem);

	/* Its consequences are in force too when the command returns. */
	hca_run(hca);
	return refused ? EINVAL : 0;
}

int serve_command(struct call *call)
{
	struct connection *connection = call->connection;
	struct command command;
	struct problem problem;

	if (command_parse(call->text, &command, &problem))
		return reply_with_refusal(call, &problem);
	if (!command_needs_script(&command))
		return reply_with_output(call, execute);
	if (connection->script)
		return EBUSY;
	connection->script = script_start_command(connection->service->hca, call->text, &problem);
	if (!connection->script)
		return reply_with_refusal(call, &problem);
	if (script_is_over(connection->script))
		return serve_verdict(call);
	list_append(&connection->service->scripted, &connection->script_link);
	return EINPROGRESS;
}

static int print_resources(struct call *call, FILE *output, struct problem *problem)
{
	const int failed = report_resources(call->connection->service->hca,
					    &call->request->resources, call->text, output, problem);

	return failed ? EINVAL : 0;
}

int serve_list_resources(struct call *call)
{
	return reply_with_output(call, print_resources);
}

int serve_script(struct call *call)
{
	struct connection *connection = call->connection;
	const int file = call->received.fd[0];
	struct problem problem;
	struct stat status;
	char *records;

	if (!call->received.count)
		return EMFILE;
	/* Only a file in memory has seals, and reading one cannot block. */
	if (connection->script || fcntl(file, F_GET_SEALS) < 0 || fstat(file, &status) ||
	    status.st_size > MAX_SCRIPT_SIZE)
		return EBADF;
	records = malloc((size_t)status.st_size + 1);
	if (records && pread(file, records, (size_t)status.st_size, 0) != status.st_size) {
		free(records);
		return EBADF;
	}
	connection->script = script_start(connection->service->hca, records, (size_t)status.st_size,
					  call->request->set_faults_up, &problem);
	hca_run(connection->service->hca);
	return connection->script ? 0 : reply_with_refusal(call, &problem);
}
