// SPDX-License-Identifier: MIT
#include "emulator/hca/thread_state.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

bool process_thread_is_busy(const struct process *process, int32_t thread)
{
	char path[64], stat[512];
	const char *name_end;
	ssize_t length;
	int fd;

	snprintf(path, sizeof(path), "task/%d/stat", thread);
	fd = openat(process->proc_fd, path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return errno != ENOENT && errno != ESRCH;
	length = read(fd, stat, sizeof(stat));
	close(fd);
	name_end = length > 2 ? memrchr(stat, ')', (size_t)length - 2) : NULL;
	return name_end && (name_end[2] == 'R' || name_end[2] == 'D');
}
