// SPDX-License-Identifier: MIT
#include "tests/robustness/fuzz/support/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "emulator/control/execute/commands.h"
#include "emulator/hca/lifecycle/run.h"
#include "emulator/sysfs/store.h"
#include "tests/robustness/fuzz/support/files.h"
#include "tests/robustness/fuzz/support/target.h"
#include "tests/robustness/fuzz/support/world.h"

/* Enough to outlast the looks at a straggler that never leaves. */
#define MOST_TIMERS_FOR_A_REPLY 20000

static const struct config *usual_config(void)
{
	static const char text[] = "[device vsim0]\n[device vsim1]\n"
				   "[device far:vsim2]\nlink = roce\nports = 2\nswitch = rail\n";
	static struct config config;

	if (!config.device_count) {
		const int file = file_holding(text, strlen(text));
		struct problem problem;

		REQUIRE(!config_load(&config, file_path(file).text, &problem));
		close(file);
	}
	return &config;
}

void stage_open(struct stage *stage, const struct config *config)
{
	const char *folder = getenv("TMPDIR");
	int view;

	world_reset();
	REQUIRE(signal(SIGPIPE, SIG_IGN) != SIG_ERR && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
	stage->descriptors_before = count_descriptors();
	snprintf(stage->scratch, sizeof(stage->scratch), "%s/verbsim-fuzz-XXXXXX",
		 folder ? folder : P_tmpdir);
	REQUIRE(mkdtemp(stage->scratch));
	view = open(stage->scratch, O_DIRECTORY | O_CLOEXEC);
	REQUIRE(view >= 0 && service_open(&stage->service, config ? config : usual_config(), view));
}

void stage_close(struct stage *stage)
{
	service_dismiss_clients(&stage->service);
	service_close(&stage->service);
	close(stage->service.sysfs_folder);
	store_remove(AT_FDCWD, stage->scratch);
	REQUIRE(count_descriptors() == stage->descriptors_before);
}

void stage_run(struct stage *stage)
{
	struct service *service = &stage->service;

	service_step(service, 0);
	/* Anybody may stop a fabric, but the rest of the input is still worth trying. */
	service->stopping = false;
}

void stage_wait(struct stage *stage, unsigned int count)
{
	const struct timers *timers = &stage->service.hca->timers;

	while (count-- && timers->earliest) {
		world_wait_until(timers->earliest->deadline);
		stage_run(stage);
		stage_run(stage);
	}
}

int stage_connect(struct stage *stage)
{
	int ends[2];

	REQUIRE(!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends));
	connection_open(&stage->service, ends[0]);
	return ends[1];
}

int stage_call(struct stage *stage, int socket, const struct request *request, const char *text,
	       struct reply *reply, struct fd_bundle *fds)
{
	struct command_request message = { .request = *request };

	message.request.version = PROTOCOL_VERSION;
	snprintf(message.text, sizeof(message.text), "%s", text);
	REQUIRE(!endpoint_send(socket, &message, sizeof(*request) + strlen(message.text), fds));
	fd_bundle_close(fds);
	stage_run(stage);
	for (unsigned int timers = 0; timers < MOST_TIMERS_FOR_A_REPLY; timers++) {
		const ssize_t length = endpoint_receive(socket, reply, sizeof(*reply), fds);

		if (length >= 0) {
			REQUIRE(length == sizeof(*reply));
			return reply->error;
		}
		stage_wait(stage, 1);
	}
	fuzz_fail("request %u (\"%s\") got no reply", request->op, text);
}

static bool asks_for_json(const char *text)
{
	struct command command;
	struct problem problem;

	if (command_parse(text, &command, &problem)) {
		require_printable(problem.text);
		return false;
	}
	return command_has(&command, COMMAND_REPORTS) && command.json;
}

int stage_command(struct stage *stage, const char *text)
{
	const int socket = stage_connect(stage);
	struct fd_bundle fds = { 0 };
	struct reply reply;
	int error = stage_call(stage, socket, &(struct request){ .op = OP_COMMAND }, text, &reply,
			       &fds);

	if (error == EINPROGRESS)
		stage_wait(stage, 2);
	else
		REQUIRE(fds.count == 1);
	if (asks_for_json(text))
		require_json(fds.fd[0], text);
	fd_bundle_close(&fds);
	close(socket);
	return error;
}

void stage_check_reports(struct stage *stage)
{
	static const char *const reports[] = { "status",      "status --json",
					       "events",      "events --json",
					       "fault list",  "fault list --json",
					       "status --dot" };

	for (size_t i = 0; i < ARRAY_SIZE(reports); i++)
		REQUIRE(!stage_command(stage, reports[i]));
}
