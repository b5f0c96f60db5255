// SPDX-License-Identifier: MIT
#include "emulator/shared/client/remote_control.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/clock.h"
#include "emulator/shared/text/shortage.h"

#define DRAINING_LOOK_MS 2

static int explain(int error, const char *directory, struct problem *problem)
{
	switch (error) {
	case ENOENT:
	case ENOTDIR:
	case ECONNREFUSED:
		problem_set(problem, "no fabric is running in %s", directory);
		return ENOENT;
	case EAGAIN:
		problem_set(problem, "the HCA process of the fabric in %s does not answer",
			    directory);
		return ETIMEDOUT;
	case EPROTO:
		problem_set(problem, "the fabric in %s runs another version of verbsim", directory);
		return error;
	case EIO:
		problem_set(problem, "the HCA process of the fabric in %s hung up", directory);
		return error;
	default:
		problem_set(problem, "cannot reach the fabric in %s: %s", directory,
			    endpoint_strerror(error));
		return error == EINVAL ? EIO : error;
	}
}

static void copy_file(int fd, FILE *output)
{
	char block[4096];
	ssize_t length;

	for (off_t at = 0; (length = pread(fd, block, sizeof(block), at)) > 0; at += length)
		fwrite(block, 1, (size_t)length, output);
}

static void read_problem(int file, struct problem *problem)
{
	static const char signature[] = "verbsim: ";
	char text[sizeof(problem->text)] = "";

	if (pread(file, text, sizeof(text) - 1, 0) < 0)
		text[0] = '\0';
	text[strcspn(text, "\n")] = '\0';
	problem_set(problem, "%s",
		    text + (strncmp(text, signature, strlen(signature)) ? 0 : strlen(signature)));
}

/* A command that takes time has shown that the HCA answers, and may take any time. */
static int await_end(int fd, struct reply *reply, struct fd_bundle *fds)
{
	const struct timeval for_ever = { 0 };

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &for_ever, sizeof(for_ever));
	return message_await(fd, reply, fds);
}

/* @fds are lent. */
static int converse(const char *directory, int fd, struct command_request *message,
		    struct fd_bundle fds, struct reply *reply, FILE *output,
		    struct problem *problem)
{
	size_t length = sizeof(message->request) + strlen(message->text);
	int error;

	reply->error = 0;
	error = message_call(fd, &message->request, length, reply, &fds);
	if (error == EINPROGRESS)
		error = await_end(fd, reply, &fds);
	if (fds.count && (error ? error == ENODATA && message->request.op == OP_VERDICT : !!output))
		copy_file(fds.fd[0], output);
	else if ((error == EINVAL || error == ENODATA) && fds.count)
		read_problem(fds.fd[0], problem);
	else if (is_shortage(reply->error))
		problem_set(problem, "cannot use the fabric in %s: its HCA process %s", directory,
			    shortage_words(error));
	else if (error)
		error = explain(error, directory, problem);
	else if (output)
		error = explain(EMFILE, directory, problem);
	fd_bundle_close(&fds);
	return error;
}

static int call(const char *directory, struct command_request *message, struct reply *reply,
		FILE *output, struct problem *problem)
{
	int fd = endpoint_dial(directory);
	int error;

	if (fd < 0)
		return explain(errno, directory, problem);
	error = converse(directory, fd, message, (struct fd_bundle){ 0 }, reply, output, problem);
	close(fd);
	return error;
}

/* Lends @file. If all goes well, it keeps the @connection open, unless that is NULL. */
static int call_with_file(const char *directory, struct command_request *message, int file,
			  int *connection, struct problem *problem)
{
	struct reply reply;
	int fd = endpoint_dial(directory);
	int error;

	if (fd < 0)
		return explain(errno, directory, problem);
	error = converse(directory, fd, message, (struct fd_bundle){ 1, { file } }, &reply, NULL,
			 problem);
	if (error || !connection)
		close(fd);
	else
		*connection = fd;
	return error;
}

int remote_script(const char *directory, int file, bool set_faults_up, int *connection,
		  struct problem *problem)
{
	struct command_request message = { .request = { .op = OP_SCRIPT,
							.set_faults_up = set_faults_up } };

	return call_with_file(directory, &message, file, connection, problem);
}

int remote_export(const char *directory, const char *node, int folder, const char *name,
		  int *connection, struct problem *problem)
{
	struct command_request message = { .request = { .op = OP_EXPORT,
							.export.lasting = !connection } };

	snprintf(message.request.export.node, MAX_NAME_SIZE, "%s", node);
	snprintf(message.text, sizeof(message.text), "%s", name);
	return call_with_file(directory, &message, folder, connection, problem);
}

int remote_verdict(const char *directory, int connection, FILE *output, struct problem *problem)
{
	struct command_request message = { .request.op = OP_VERDICT };
	struct reply reply;
	int error = converse(directory, connection, &message, (struct fd_bundle){ 0 }, &reply,
			     output, problem);

	close(connection);
	return error;
}

int remote_start_trace(const char *directory, int *connection, const struct trace_request *trace,
		       const char *name, int file, struct problem *problem)
{
	struct command_request message = { .request = { .op = OP_START_TRACE, .trace = *trace } };
	struct reply reply;

	if (*connection < 0)
		*connection = endpoint_dial(directory);
	if (*connection < 0)
		return explain(errno, directory, problem);
	snprintf(message.text, sizeof(message.text), "%s", name);
	return converse(directory, *connection, &message, (struct fd_bundle){ 1, { file } }, &reply,
			NULL, problem);
}

int remote_end_traces(const char *directory, int connection, struct problem *problem)
{
	struct command_request message = { .request = { .op = OP_END_TRACES,
							.trace.lasting = connection < 0 } };
	struct reply reply;

	for (;;) {
		const int error = connection < 0 ?
					  call(directory, &message, &reply, NULL, problem) :
					  converse(directory, connection, &message,
						   (struct fd_bundle){ 0 }, &reply, NULL, problem);

		if (error != EBUSY)
			return error;
		clock_sleep(DRAINING_LOOK_MS * NS_PER_MS);
	}
}

int remote_command(const char *directory, const char *text, FILE *output, struct problem *problem)
{
	struct command_request message = { .request.op = OP_COMMAND };
	struct reply reply;

	if (!memccpy(message.text, text, '\0', sizeof(message.text))) {
		problem_long_command(problem);
		return EINVAL;
	}
	return call(directory, &message, &reply, output, problem);
}

int remote_facts(const char *directory, const char *node, struct fabric_facts *facts,
		 struct problem *problem)
{
	struct command_request message = { .request.op = OP_FACTS };
	struct reply reply = { 0 };
	int error;

	message.request.node.given = !!node;
	if (node && !memccpy(message.request.node.name, node, '\0', MAX_NAME_SIZE)) {
		problem_set(problem, "a node's name may have at most %d bytes", MAX_NAME_SIZE - 1);
		return EINVAL;
	}
	error = call(directory, &message, &reply, NULL, problem);
	if (!error)
		*facts = reply.facts;
	return error;
}

int remote_activity(const char *directory, struct fabric_activity *activity,
		    struct problem *problem)
{
	struct command_request message = { .request.op = OP_ACTIVITY };
	struct reply reply = { 0 };
	const int error = call(directory, &message, &reply, NULL, problem);

	if (!error)
		*activity = reply.activity;
	return error;
}

int remote_ports(const char *directory, FILE *output, struct problem *problem)
{
	struct command_request message = { .request.op = OP_LIST_PORTS };
	struct reply reply;

	return call(directory, &message, &reply, output, problem);
}

int remote_listeners(const char *directory, FILE *output, struct problem *problem)
{
	struct command_request message = { .request.op = OP_LIST_LISTENERS };
	struct reply reply;

	return call(directory, &message, &reply, output, problem);
}

int remote_resources(const char *directory, const struct resources_request *request,
		     const char *kind, FILE *output, struct problem *problem)
{
	struct command_request message = { .request = { .op = OP_LIST_RESOURCES,
							.resources = *request } };
	struct reply reply;

	snprintf(message.text, sizeof(message.text), "%s", kind);
	return call(directory, &message, &reply, output, problem);
}

void remote_look(const char *directory)
{
	const struct request request = { .version = PROTOCOL_VERSION, .op = OP_LIST_DEVICES };
	const int fd = endpoint_connect(directory);

	if (fd < 0)
		return;
	endpoint_send(fd, &request, sizeof(request), NULL);
	close(fd);
}

int remote_stop(const char *directory, struct problem *problem)
{
	struct request request = { .op = OP_STOP };
	struct pollfd gone = { .events = POLLIN };
	struct reply reply;
	struct ucred hca = { 0 };
	socklen_t size = sizeof(hca);
	int fd = endpoint_dial(directory);
	int error, pidfd;

	if (fd < 0)
		return explain(errno, directory, problem);
	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &hca, &size);
	pidfd = (int)syscall(SYS_pidfd_open, hca.pid, 0);
	error = message_call(fd, &request, sizeof(request), &reply, NULL);

	/* The HCA leaves this connection open until it exits, for those who cannot see its PID. */
	gone.fd = fd;
	if (!error && TEMP_FAILURE_RETRY(clock_poll(&gone, 1, ENDPOINT_PATIENCE_S * NS_PER_S)) <= 0)
		error = EAGAIN;
	if (pidfd >= 0) {
		gone.fd = pidfd;
		if (!error && (pid_t)reply.id == hca.pid)
			TEMP_FAILURE_RETRY(clock_poll(&gone, 1, ENDPOINT_PATIENCE_S * NS_PER_S));
		close(pidfd);
	}
	close(fd);
	return error ? explain(error, directory, problem) : 0;
}
