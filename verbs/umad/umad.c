// SPDX-License-Identifier: MIT
#include "verbs/umad/umad.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/sleeper.h"
#include "verbs/soft/core/hca_connection.h"
#include "verbs/soft/core/sanitizer_hints.h"

/*
 * recv() blocks, restarts and is cancelled just as the kernel's own wait would be. The socket ends
 * if the device goes, or the HCA.
 */
static int await_token(int fd, int flags)
{
	char token;
	const ssize_t length = recv(fd, &token, sizeof(token), flags);

	if (length > 0)
		return 0;
	return length && errno != ECONNRESET ? errno : EIO;
}

static void abandon_open(void *fd)
{
	const int saved = errno;

	syscall(SYS_close, *(int *)fd);
	hca_connection_release();
	errno = saved;
}

/* An issm device has one holder at a time. If it fails, it gives up @fd and the open's hold. */
static HAS_CLEANUP bool await_turn(int fd)
{
	struct _pthread_cleanup_buffer cleanup;

	cleanup_push(&cleanup, abandon_open, &fd);
	errno = await_token(fd, 0);
	cleanup_pop(&cleanup, errno);
	return !errno;
}

int umad_file_open(const struct umad_open_request *opening)
{
	struct request request = { .op = OP_UMAD_OPEN, .umad_open = *opening };
	struct fd_bundle fds = { 0 };
	const int saved = errno;
	struct reply reply;
	int error, fd;

	hca_connection_hold();
	error = hca_connection_call(&request, &reply, &fds);
	fd = fd_bundle_take(&fds, 0);
	if (fd >= 0 && opening->is_issm && !await_turn(fd))
		return -1;
	errno = fd >= 0 ? saved : error ? error : hca_connection_blame_process(EMFILE);
	return device_file_opened(fd, DEVICE_FILE_UMAD, (int)opening->flags);
}

bool umad_file_name(int fd, struct umad_file_name *name)
{
	return device_file_name(fd, UMAD_FILE_PREFIX, sizeof(UMAD_FILE_PREFIX) - 1, name,
				sizeof(*name));
}

static int relay(const struct umad_file_name *name, enum umad_call call, const void *buffer,
		 uint64_t count, struct umad_reply *result)
{
	struct request request = { .op = OP_UMAD_CALL,
				   .umad = { *name, (uintptr_t)buffer, count, call } };
	struct reply reply = { 0 };
	const int error = hca_connection_call(&request, &reply, NULL);

	*result = reply.umad;
	hint_define(buffer, result->written);
	return error ? error : result->error;
}

static ssize_t conclude(int error, int saved, uint64_t result)
{
	errno = error ? error : saved;
	return error ? -1 : (ssize_t)result;
}

/* Another thread may have closed it, and the number may be another file's by now. */
static bool is_still(int fd, const struct umad_file_name *expected)
{
	struct umad_file_name name;

	return umad_file_name(fd, &name) && name.nonce == expected->nonce;
}

ssize_t umad_file_read(int fd, const struct umad_file_name *name, void *bytes, size_t count)
{
	const int saved = errno;
	struct umad_reply reply;
	char token;
	int error;

	pthread_testcancel();
	while ((error = relay(name, UMAD_READ, bytes, count, &reply)) == EAGAIN) {
		if (fcntl(fd, F_GETFL) & O_NONBLOCK)
			break;
		/* A token that is there already is one that another reader has yet to take. */
		sched_yield();
		error = await_token(fd, MSG_PEEK);
		if (error)
			break;
	}
	/* Raw, since a thread cancelled here would leave the file readable for ever. */
	if (reply.token_is_stale && is_still(fd, name))
		syscall(SYS_recvfrom, fd, &token, sizeof(token), MSG_DONTWAIT, NULL, NULL);
	return conclude(error, saved, reply.written);
}

ssize_t umad_file_write(const struct umad_file_name *name, const void *bytes, size_t count)
{
	const int saved = errno;
	struct umad_reply reply;

	pthread_testcancel();
	return conclude(relay(name, UMAD_WRITE, bytes, count, &reply), saved, count);
}

int umad_file_ioctl(const struct umad_file_name *name, unsigned long number, void *argument)
{
	const int saved = errno;
	struct umad_reply reply;

	/* The kernel takes the number for 32 bits. */
	return (int)conclude(relay(name, UMAD_IOCTL, argument, (uint32_t)number, &reply), saved, 0);
}

bool umad_file_takes_ioctl(unsigned long number)
{
	return number != FIONBIO && number != FIOCLEX && number != FIONCLEX;
}

/*
 * Any call will do. Without it, a query of the port could still show IsSM. A child that only
 * closes what it has inherited has no answers to go by, and need not join the fabric.
 */
void umad_file_closed(const struct umad_file_name *name)
{
	const int saved = errno;

	if (!name->is_issm || hca_connection_process == NO_HANDLE)
		return;
	hca_connection_excuse_hangup();
	if (!hca_connection_known_broken)
		umad_file_ioctl(name, 0, NULL);
	errno = saved;
}

bool umad_files_are_open(void)
{
	struct umad_file_name name;

	for (unsigned int fd = device_files_end(); fd--;) {
		if (umad_file_find((int)fd, &name))
			return true;
	}
	return false;
}
