// SPDX-License-Identifier: MIT
#include "emulator/hca/thread_state.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "emulator/hca/task_status.h"

/* ESRCH unless what /proc lists as @entry knows itself as @thread. */
static int read_entry(int proc_fd, long entry, int32_t thread, struct task_status *status)
{
	char path[64];
	int error;

	snprintf(path, sizeof(path), "task/%ld/status", entry);
	error = task_status_read(proc_fd, path, status);
	if (error)
		return error == ENOENT ? ESRCH : error;
	return status->ids[status->levels - 1] == thread ? 0 : ESRCH;
}

static int search_entries(int proc_fd, int32_t thread, struct task_status *status)
{
	struct dirent **entries;
	const int count = scandirat(proc_fd, "task", &entries, NULL, NULL);
	int error = ESRCH;

	if (count < 0)
		return errno == ENOENT ? ESRCH : errno;
	for (int i = 0; i < count; i++) {
		if (error == ESRCH)
			error = read_entry(proc_fd, strtol(entries[i]->d_name, NULL, 10), thread,
					   status);
		free(entries[i]);
	}
	free(entries);
	return error;
}

bool process_thread_is_busy(const struct process *process, int32_t thread)
{
	struct task_status status;
	int error = read_entry(process->proc_fd, thread, thread, &status);

	/* The /proc of an outer PID namespace has it under another number. */
	if (error == ESRCH)
		error = search_entries(process->proc_fd, thread, &status);
	if (error)
		return error != ESRCH;
	return status.state == 'R' || status.state == 'D';
}
