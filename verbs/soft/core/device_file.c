// SPDX-License-Identifier: MIT
#include "verbs/soft/core/device_file.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "common/descriptor_set.h"
#include "common/private_fd.h"
#include "verbs/soft/core/hca_connection.h"

atomic_uchar device_file_marks[MARKED_DESCRIPTORS];

/*
 * A number stays here if a raw system call closes it, and then the HCA connection merely lasts
 * longer.
 */
static struct descriptor_set holders;

int device_file_opened(int fd, enum device_file_kind kind, int flags)
{
	if (fd < 0 || !descriptor_set_add(&holders, fd))
		hca_connection_release();
	if (fd < 0)
		return -1;
	if (flags & O_NONBLOCK)
		fcntl(fd, F_SETFL, O_NONBLOCK);
	if (!(flags & O_CLOEXEC))
		fcntl(fd, F_SETFD, 0);
	*device_file_mark(fd) |= kind;
	return fd;
}

bool device_file_name(int fd, const char *prefix, size_t prefix_size, void *name, size_t name_size)
{
	struct sockaddr_un address = { 0 };
	socklen_t size = sizeof(address);
	int saved = errno;

	getsockname(fd, (struct sockaddr *)&address, &size);
	errno = saved;
	memcpy(name, address.sun_path + prefix_size, name_size);
	return address.sun_family == AF_UNIX && !memcmp(address.sun_path, prefix, prefix_size);
}

void device_file_note_copy(int copy, enum device_file_kind kind)
{
	*device_file_mark(copy) |= kind;
	if (private_fds_are_own() && descriptor_set_add(&holders, copy))
		hca_connection_hold();
}

bool device_file_has_hold(int fd)
{
	return descriptor_set_has(&holders, fd);
}

bool device_file_take_hold(int fd)
{
	return private_fds_are_own() && descriptor_set_remove(&holders, fd);
}

unsigned int device_files_end(void)
{
	return descriptor_set_end(&holders);
}
