/* SPDX-License-Identifier: MIT */
#include "verbs/cm/ucma.h"

#include <fcntl.h>
#include <infiniband/sa.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/un.h>
#include <unistd.h>

#include "verbs/gate/gate.h"
#include "verbs/soft/link.h"

#define MISC_MAJOR 10
#define USUAL_MINOR 58

/* Descriptor numbers are told apart up to here. Beyond it they share marks. */
#define MARKED_DESCRIPTORS 4096

#define PRIMARY_PATH (IBV_PATH_FLAG_GMP | IBV_PATH_FLAG_PRIMARY | IBV_PATH_FLAG_BIDIRECTIONAL)

/* The numbers that channels have had. No other descriptor needs a second look. */
static atomic_bool marked[MARKED_DESCRIPTORS];

static atomic_bool *mark_of(int fd)
{
	return &marked[(unsigned int)fd % MARKED_DESCRIPTORS];
}

int ucma_open(int flags)
{
	const char *node = getenv(ENDPOINT_NODE_VARIABLE);
	struct request request = { .op = OP_CM_OPEN };
	struct fd_bundle fds = { 0 };
	struct reply reply;
	int error, fd;

	snprintf(request.node.name, sizeof(request.node.name), "%s", node ? node : "");
	error = link_call(&request, &reply, &fds);
	fd = fd_bundle_take(&fds, 0);
	if (fd < 0) {
		errno = error ? error : EMFILE;
		return -1;
	}
	if (flags & O_NONBLOCK)
		fcntl(fd, F_SETFL, O_NONBLOCK);
	if (!(flags & O_CLOEXEC))
		fcntl(fd, F_SETFD, 0);
	*mark_of(fd) = true;
	return fd;
}

static bool read_name(int fd, struct cm_channel_name *name)
{
	const size_t prefix = sizeof(CM_CHANNEL_PREFIX) - 1;
	struct sockaddr_un address = { 0 };
	socklen_t size = sizeof(address);
	int saved = errno;

	getsockname(fd, (struct sockaddr *)&address, &size);
	errno = saved;
	memcpy(name, address.sun_path + prefix, sizeof(*name));
	return address.sun_family == AF_UNIX &&
	       !memcmp(address.sun_path, CM_CHANNEL_PREFIX, prefix);
}

bool ucma_owns(int fd)
{
	struct cm_channel_name name;

	return load_relaxed(mark_of(fd)) && read_name(fd, &name);
}

void ucma_note_copy(int original, int copy)
{
	if (copy >= 0 && ucma_owns(original))
		*mark_of(copy) = true;
}

/* Where the kernel has such a device too, librdmacm asks it for the number, and compares. */
dev_t ucma_device_number(void)
{
	int saved = errno;
	int fd = (int)syscall(SYS_openat, AT_FDCWD, "/sys/class/misc/rdma_cm/dev",
			      O_RDONLY | O_CLOEXEC);
	char text[32] = "";
	const char *colon;

	if (fd >= 0) {
		syscall(SYS_read, fd, text, sizeof(text) - 1);
		syscall(SYS_close, fd);
	}
	errno = saved;
	colon = strchr(text, ':');
	return makedev(MISC_MAJOR, colon ? strtoul(colon + 1, NULL, 10) : USUAL_MINOR);
}

static bool has_response(uint32_t code)
{
	switch (code) {
	case RDMA_USER_CM_CMD_CREATE_ID:
	case RDMA_USER_CM_CMD_DESTROY_ID:
	case RDMA_USER_CM_CMD_INIT_QP_ATTR:
	case RDMA_USER_CM_CMD_GET_EVENT:
	case RDMA_USER_CM_CMD_LEAVE_MCAST:
	case RDMA_USER_CM_CMD_MIGRATE_ID:
	case RDMA_USER_CM_CMD_QUERY:
	case RDMA_USER_CM_CMD_JOIN_MCAST:
		return true;
	default:
		return false;
	}
}

/* Every other command that has one starts with it. */
static void *response_of(const struct cm_request *request)
{
	return (void *)(uintptr_t)(request->code == RDMA_USER_CM_CMD_CREATE_ID ?
					   request->command.create.response :
					   request->command.destroy.response);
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
static int complete(struct cm_request *request, uint16_t room)
{
	union cm_command *command = &request->command;

	if (has_response(request->code) && (!response_of(request) || room < sizeof(uint32_t)))
		return response_of(request) ? ENOSPC : EFAULT;
	if (request->code == RDMA_USER_CM_CMD_SET_OPTION)
		return fetch_option(command);
	if (request->code == RDMA_USER_CM_CMD_MIGRATE_ID &&
	    !read_name((int)command->migrate.id.fd, &command->migrate.from))
		return EINVAL;
	return 0;
}

static int relay(int fd, struct request *request, struct reply *reply)
{
	const struct cm_request *cm = &request->cm;
	char token;
	int error;

	reply->cm.stale_tokens = reply->cm.length = 0;
	error = link_call(request, reply, NULL);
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

	return read_name(fd, &name) && !memcmp(&name, expected, sizeof(name));
}

/*
 * Closing a channel does not wake a thread that waits in the kernel's. Programs such as rping leave
 * one waiting as they exit, and would take an error for a failure.
 */
static int outlast_close(void)
{
	pause();
	return EINTR;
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
			return blocks ? outlast_close() : EAGAIN;
		if (error != EAGAIN || length <= 0 || !blocks)
			return error;
		/* Another thread took the event, and has yet to take its token. */
		sched_yield();
	}
}

static int execute(int fd, const char *bytes, size_t count)
{
	struct request request = { .op = OP_CM_COMMAND };
	struct cm_request *cm = &request.cm;
	struct rdma_ucm_cmd_hdr header;
	struct reply reply = { 0 };
	int error;

	if (count < sizeof(header))
		return EINVAL;
	memcpy(&header, bytes, sizeof(header));
	if (sizeof(header) + header.in > count)
		return EINVAL;
	memset(cm, 0, sizeof(*cm));
	/* The kernel, too, serves only the process that opened it, and not a forked child. */
	if (read_name(fd, &cm->channel) && cm->channel.opener != link_process)
		return EACCES;
	cm->code = header.cmd;
	memcpy(&cm->command, bytes + sizeof(header),
	       header.in < sizeof(cm->command) ? header.in : sizeof(cm->command));
	error = complete(cm, header.out);
	if (!error)
		error = (cm->code == RDMA_USER_CM_CMD_GET_EVENT ? await_event : relay)(fd, &request,
										       &reply);
	if (!error && has_response(cm->code))
		memcpy(response_of(cm), &reply.cm.response,
		       reply.cm.length < header.out ? reply.cm.length : header.out);
	return error;
}

ssize_t ucma_write(int fd, const void *bytes, size_t count)
{
	int saved = errno;
	int error = execute(fd, bytes, count);

	errno = error ? error : saved;
	return error ? -1 : (ssize_t)count;
}
