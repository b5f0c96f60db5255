// SPDX-License-Identifier: MIT
#include "verbs/cm/emulated.h"

#include <fcntl.h>
#include <infiniband/sa.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "verbs/gate/gate.h"
#include "verbs/process/own_node.h"
#include "verbs/soft/core/device_file.h"
#include "verbs/soft/core/hca_connection.h"

#define PRIMARY_PATH (IBV_PATH_FLAG_GMP | IBV_PATH_FLAG_PRIMARY | IBV_PATH_FLAG_BIDIRECTIONAL)

int emulated_cm_open(bool beside_real_devices)
{
	struct request request = { .op = OP_CM_OPEN, .handle = beside_real_devices };
	struct fd_bundle fds = { 0 };
	struct reply reply;
	int error, fd;

	own_node_copy(request.node.name);
	error = hca_connection_call(&request, &reply, &fds);
	fd = fd_bundle_take(&fds, 0);
	if (fd < 0)
		errno = error ? error : hca_connection_blame_process(EMFILE);
	return fd;
}

bool emulated_cm_name(int fd, struct cm_channel_name *name)
{
	return device_file_name(fd, CM_CHANNEL_PREFIX, sizeof(CM_CHANNEL_PREFIX) - 1, name,
				sizeof(*name));
}

static int fetch_option(union cm_command *command)
{
	const struct rdma_ucm_set_option *set = &command->option.set;
	const struct ib_path_rec_data *paths = (const void *)(uintptr_t)set->optval;

	if (!paths)
		return EFAULT;
	if (set->level != RDMA_OPTION_IB) {
		if (set->optlen <= sizeof(command->option.flag))
			memcpy(&command->option.flag, paths, set->optlen);
		return 0;
	}
	for (size_t i = 0; i < set->optlen / sizeof(*paths); i++) {
		if (paths[i].flags == PRIMARY_PATH) {
			command->option.path = paths[i];
			break;
		}
	}
	return 0;
}

/* Brings in what the command only points to. */
static int prepare(struct cm_request *request, const struct cm_channel_name *name,
		   const struct ucma_command *given)
{
	union cm_command *command = &request->command;

	memset(request, 0, sizeof(*request));
	request->channel = *name;
	request->code = given->header.cmd;
	if (request->code == RDMA_USER_CM_CMD_LISTEN || request->code == RDMA_USER_CM_CMD_CONNECT)
		request->thread = gettid();
	*command = given->body;
	if (request->code == RDMA_USER_CM_CMD_SET_OPTION)
		return fetch_option(command);
	if (request->code == RDMA_USER_CM_CMD_MIGRATE_ID &&
	    !emulated_cm_name((int)command->migrate.id.fd, &command->migrate.from))
		return EINVAL;
	return 0;
}

static int relay(int fd, struct request *request, struct reply *reply)
{
	const struct cm_request *cm = &request->cm;
	char token;
	int error;

	reply->cm.stale_tokens = reply->cm.length = 0;
	error = hca_connection_call(request, reply, NULL);
	if (cm->code == RDMA_USER_CM_CMD_MIGRATE_ID)
		fd = (int)cm->command.migrate.id.fd;
	/* Raw, since a thread cancelled here would leave the channel readable for ever. */
	for (uint32_t i = 0; i < reply->cm.stale_tokens; i++)
		syscall(SYS_recvfrom, fd, &token, sizeof(token), MSG_DONTWAIT, NULL, NULL);

	if (error == EIO &&
	    (cm->code == RDMA_USER_CM_CMD_DESTROY_ID || cm->code == RDMA_USER_CM_CMD_LEAVE_MCAST)) {
		reply->cm.response.number = 0;
		reply->cm.length = sizeof(reply->cm.response.number);
		return 0;
	}
	return error;
}

static bool is_still(int fd, const struct cm_channel_name *expected)
{
	struct cm_channel_name name;

	return emulated_cm_name(fd, &name) && !memcmp(&name, expected, sizeof(name));
}

/* recv() blocks, restarts and is cancelled just as the kernel's own wait would be. */
static int await_event(int fd, struct request *request, struct reply *reply)
{
	const int flags = fcntl(fd, F_GETFL);
	const bool blocks = flags < 0 || !(flags & O_NONBLOCK);

	for (;;) {
		char token;
		ssize_t length = recv(fd, &token, sizeof(token), MSG_PEEK);
		int error = length > 0 ? gate_cm_event() : 0;

		if (error)
			return error;
		if (length > 0)
			error = relay(fd, request, reply);
		else
			error = length && errno != ECONNRESET ? errno : EIO;
		if (error && error != EINTR && !is_still(fd, &request->cm.channel))
			return blocks ? ESHUTDOWN : EAGAIN;
		if (error != EAGAIN || length <= 0 || !blocks)
			return error;
		/* Another thread took the event, and has yet to take its token. */
		sched_yield();
	}
}

static int execute(int fd, const struct cm_channel_name *name, const struct ucma_command *command,
		   int (*send)(int fd, struct request *request, struct reply *reply))
{
	struct request request = { .op = OP_CM_COMMAND };
	struct reply reply = { 0 };
	int error = prepare(&request.cm, name, command);

	if (!error)
		error = send(fd, &request, &reply);
	if (!error && ucma_has_response(command))
		memcpy(ucma_response(command), &reply.cm.response,
		       reply.cm.length < command->header.out ? reply.cm.length :
							       command->header.out);
	return error;
}

static int query_services(int fd, const struct cm_channel_name *name,
			  const struct ucma_command *command)
{
	const size_t start = offsetof(struct cm_services, record);
	struct ucma_command step = *command;
	struct cm_services found = { .count = 1 };
	char *response = ucma_response(command);

	if (command->header.out < start)
		return ENOSPC;
	ucma_respond_to(&step, &found, sizeof(found));
	for (uint32_t i = 0; i < found.count; i++) {
		const size_t at = start + i * sizeof(found.record);
		int error;

		step.body.query_service.index = i;
		error = execute(fd, name, &step, relay);
		if (error)
			return error;
		memcpy(response, &found, start);
		if (at + sizeof(found.record) > command->header.out)
			break;
		memcpy(response + at, found.record, sizeof(found.record));
	}
	return 0;
}

int emulated_cm_execute(int fd, const struct cm_channel_name *name,
			const struct ucma_command *command)
{
	if (command->header.cmd == RDMA_USER_CM_CMD_QUERY &&
	    command->body.query.option == CM_QUERY_IB_SERVICE)
		return query_services(fd, name, command);
	return execute(fd, name, command, relay);
}

int emulated_cm_read_event(int fd, const struct cm_channel_name *name,
			   const struct ucma_command *command)
{
	return execute(fd, name, command, await_event);
}

int emulated_cm_locate(int fd, const struct cm_channel_name *name, const struct rdma_ucm_bind *bind,
		       struct cm_location *location)
{
	const struct ucma_command command = { .header.cmd = CM_LOCATE, .body.bind = *bind };
	struct request request = { .op = OP_CM_COMMAND };
	struct reply reply = { 0 };
	int error;

	prepare(&request.cm, name, &command);
	error = relay(fd, &request, &reply);
	*location = reply.cm.response.location;
	return error;
}
