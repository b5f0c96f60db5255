// SPDX-License-Identifier: MIT
#include "verbs/sysfs/cm_device.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define MISC_MAJOR 10
#define USUAL_MINOR 58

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
