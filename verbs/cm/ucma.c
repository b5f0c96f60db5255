// SPDX-License-Identifier: MIT
#include "verbs/cm/ucma.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/private_fd.h"
#include "emulator/shared/host/host_rdma.h"
#include "verbs/cm/emulated.h"
#include "verbs/cm/mixed.h"
#include "verbs/soft/core/device_file.h"
#include "verbs/soft/core/hca_connection.h"
#include "verbs/soft/core/join.h"
#include "verbs/soft/core/soft.h"

/*
 * Returns 0 or an errno value, and leaves @fd at -1 if the process is to do without the kernel. Its
 * first channel decides, since an id could not migrate between channels of two kinds.
 */
static int open_kernel_side(int *fd)
{
	static _Atomic enum {
		UNDECIDED,
		WITH_KERNEL,
		WITHOUT_KERNEL
	} choice;

	if (choice == WITHOUT_KERNEL)
		return 0;
	*fd = private_fd_make(
		(int)syscall(SYS_openat, AT_FDCWD, UCMA_PATH, O_RDWR | O_NONBLOCK | O_CLOEXEC));
	if (*fd < 0 &&
	    (choice == WITH_KERNEL || errno == EMFILE || errno == ENFILE || errno == ENOMEM))
		return errno;
	choice = *fd < 0 ? WITHOUT_KERNEL : WITH_KERNEL;
	return 0;
}

static int open_channel(bool with_kernel)
{
	int kernel = -1, emulated, fd;

	if (with_kernel && open_kernel_side(&kernel))
		return -1;
	if (kernel < 0)
		return emulated_cm_open(false);
	emulated = private_fd_make(emulated_cm_open(host_has_rdma_devices()));
	fd = emulated < 0 ? -1 : mixed_open(kernel, emulated);
	if (fd < 0)
		mixed_close_sides(
			&(struct mixed_channel){ .kernel = kernel, .emulated = emulated });
	return fd;
}

int ucma_open(int flags, bool with_kernel)
{
	/* A librdmacm that is linked statically comes here through no export. */
	if (!in_rdma_cm && hca_connection_has_strayed(join_named_fabric())) {
		complaint_print(&(struct complaint){
			"leave", .cause = "this process still has something open there" });
		errno = EBUSY;
		return -1;
	}
	hca_connection_hold();
	return device_file_opened(open_channel(with_kernel), DEVICE_FILE_UCMA, flags);
}

bool ucma_owns(int fd)
{
	struct mixed_channel channel;

	return device_file_may_be(fd, DEVICE_FILE_UCMA) &&
	       (emulated_cm_name(fd, &channel.name) || mixed_find(fd, &channel));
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

/* Unless it @is_mixed, @channel has only its descriptor and name. */
static int execute(const struct mixed_channel *channel, bool is_mixed, const void *bytes,
		   size_t count)
{
	struct ucma_command command;
	int error;

	/* The kernel, too, serves only the process that opened it, and not a forked child. */
	if (channel->name.opener != hca_connection_process)
		return EACCES;
	error = ucma_command_read(&command, bytes, count);
	if (error)
		return error;
	if (command.header.cmd != RDMA_USER_CM_CMD_GET_EVENT)
		return is_mixed ? mixed_execute(channel, &command) :
				  emulated_cm_execute(channel->fd, &channel->name, &command);
	error = is_mixed ? mixed_read_event(channel, &command) :
			   emulated_cm_read_event(channel->fd, &channel->name, &command);
	return error == ESHUTDOWN ? outlast_close() : error;
}

ssize_t ucma_write(int fd, const void *bytes, size_t count,
		   ssize_t (*pass_on)(int fd, const void *bytes, size_t count))
{
	struct mixed_channel channel = { .fd = fd };
	const bool is_mixed = mixed_find(fd, &channel);
	const int saved = errno;
	int error;

	if (!is_mixed && !emulated_cm_name(fd, &channel.name))
		return pass_on(fd, bytes, count);
	error = execute(&channel, is_mixed, bytes, count);
	errno = error ? error : saved;
	return error ? -1 : (ssize_t)count;
}
