// SPDX-License-Identifier: MIT
#include "emulator/cli/process_tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct process {
	pid_t pid;
	pid_t parent;
	char state;
};

static bool read_process(pid_t pid, struct process *process)
{
	char path[32], text[256];
	const char *name_end;
	ssize_t length;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	length = read(fd, text, sizeof(text) - 1);
	close(fd);
	if (length <= 0)
		return false;
	text[length] = '\0';

	/* "PID (NAME) STATE PARENT ...", where NAME may hold anything. */
	name_end = strrchr(text, ')');
	if (!name_end || strlen(name_end) < sizeof(") S 1"))
		return false;
	process->pid = pid;
	process->state = name_end[2];
	process->parent = (pid_t)strtol(name_end + 3, NULL, 10);
	return true;
}

/* /proc/PID/task/TID/children would be cheaper, but not every kernel is built with it. */
static struct process *list_processes(size_t *count)
{
	struct process *processes;
	struct dirent **entries;
	int entry_count = scandir("/proc", &entries, NULL, NULL);

	*count = 0;
	if (entry_count <= 0)
		return NULL;
	processes = calloc((size_t)entry_count, sizeof(*processes));
	for (int i = 0; i < entry_count; i++) {
		pid_t pid = (pid_t)strtol(entries[i]->d_name, NULL, 10);

		if (processes && pid > 0 && read_process(pid, &processes[*count]))
			++*count;
		free(entries[i]);
	}
	free(entries);
	return processes;
}

/* Moves the children of @parent up to follow the first @found entries. Returns the new count. */
static size_t gather_children(struct process *processes, size_t count, size_t found, pid_t parent)
{
	for (size_t i = found; i < count; i++) {
		struct process process = processes[i];

		if (process.parent == parent) {
			processes[i] = processes[found];
			processes[found++] = process;
		}
	}
	return found;
}

bool process_tree_search(pid_t root, bool (*visit)(pid_t pid, void *context), void *context)
{
	size_t count;
	struct process *processes = list_processes(&count);
	size_t found = gather_children(processes, count, 0, root);
	bool done = false;

	for (size_t i = 0; i < found && !done; i++) {
		done = visit(processes[i].pid, context);
		found = gather_children(processes, count, found, processes[i].pid);
	}
	free(processes);
	return done;
}

bool process_is_stopped(pid_t pid)
{
	struct process process;

	return read_process(pid, &process) && process.state == 'T';
}
