// SPDX-License-Identifier: MIT
/* verbsim export. The HCA process writes the files; this one claims the directory, and waits. */
#include "emulator/cli/fabric/manage.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/list.h"
#include "emulator/cli/common/report.h"
#include "emulator/sysfs/export.h"
#include "emulator/sysfs/export_folder.h"
#include "emulator/sysfs/store.h"

/* The lock goes to the HCA process with the descriptor, and so lasts as long as the export. */
static int clear(int folder, const char *path, struct problem *problem)
{
	int error;

	if (flock(folder, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return problem_set(problem, "%s is in use by another export, or by a fabric", path);
	error = export_folder_sweep(folder);
	/* The HCA process words the refusal of a name that is taken. */
	if (error && error != EEXIST)
		return problem_set(problem, "cannot clear %s of an earlier export: %s", path,
				   strerror(error));
	return 0;
}

/* Returns a descriptor, or -1 with @problem. */
static int claim(const char *path, struct problem *problem)
{
	const int error = store_make(AT_FDCWD, path, SYSFS_DIRECTORY, NULL);
	const int folder = error ? -1 : open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder < 0)
		return problem_set(problem, "cannot export into %s: %s", path,
				   strerror(error ? error : errno));
	if (!clear(folder, path, problem))
		return folder;
	close(folder);
	return -1;
}

/* Those that the caller has not had ignored, as nohup does. */
static int catch_ending_signals(void)
{
	static const int ending[] = { SIGHUP, SIGINT, SIGTERM };
	sigset_t caught;

	sigemptyset(&caught);
	for (size_t i = 0; i < ARRAY_SIZE(ending); i++) {
		struct sigaction action;

		if (!sigaction(ending[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(&caught, ending[i]);
	}
	sigprocmask(SIG_BLOCK, &caught, NULL);
	return signalfd(-1, &caught, SFD_CLOEXEC);
}

/* The HCA process sends the cause of a failure, or hangs up. By then the files are gone. */
static int await_end(int connection, int signals, struct problem *problem)
{
	struct pollfd ends[] = { { connection, POLLIN, 0 }, { signals, POLLIN, 0 } };
	char text[sizeof(problem->text)] = "";
	struct signalfd_siginfo first;

	TEMP_FAILURE_RETRY(poll(ends, ARRAY_SIZE(ends), -1));
	shutdown(connection, SHUT_WR);
	/* A second signal gives up on an HCA process that does not answer. */
	if (ends[1].revents && read(signals, &first, sizeof(first)) > 0)
		TEMP_FAILURE_RETRY(poll(ends, ARRAY_SIZE(ends), -1));
	if (recv(connection, text, sizeof(text) - 1, MSG_DONTWAIT) <= 0)
		return 0;
	problem_set(problem, "%s", text);
	return EINVAL;
}

static int run_export(const struct session *session, const struct options *options, int signals,
		      struct problem *problem)
{
	const char *path = options->command.words[0];
	const int folder = claim(path, problem);
	int connection, error;

	if (folder < 0)
		return EINVAL;
	error = remote_export(session->directory, session->node, folder, path,
			      options->detach ? NULL : &connection, problem);
	if (!error) {
		puts(path);
		fflush(stdout);
	}
	if (!error && !options->detach) {
		error = await_end(connection, signals, problem);
		close(connection);
		/* In case the HCA process was killed. */
		export_folder_sweep(folder);
	}
	close(folder);
	return error;
}

void warn_of_failed_exports(const char *directory)
{
	char path[PATH_MAX + sizeof("/" SYSFS_FOLDER "/" EXPORT_FAILURES_NAME)];
	struct problem cause;
	FILE *failures;

	snprintf(path, sizeof(path), "%s/" SYSFS_FOLDER "/" EXPORT_FAILURES_NAME, directory);
	failures = fopen(path, "re");
	if (!failures)
		return;
	/* Where the HCA process has not written its line yet, the next command finds it. */
	if (ungetc(fgetc(failures), failures) != EOF && !unlink(path)) {
		while (fgets(cause.text, sizeof(cause.text), failures))
			report("warning: a detached export has ended: %s",
			       strtok(cause.text, "\n") ?: "");
	}
	(void)fclose(failures);
}

int export_node(const struct session *session, const struct options *options,
		struct problem *problem)
{
	const int signals = catch_ending_signals();
	int error;

	if (signals < 0) {
		problem_from_errno(problem, "wait for signals");
		return EIO;
	}
	error = run_export(session, options, signals, problem);
	close(signals);
	return error;
}
