// SPDX-License-Identifier: MIT
#include "emulator/cli/listener.h"

#include <dirent.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "emulator/cli/process_tree.h"
#include "emulator/fault/tcp_table.h"
#include "emulator/shared/host_rdma.h"
#include "emulator/shared/remote_control.h"
#include "kmod-config/cm_listeners.h"

static bool holds_socket(pid_t pid, unsigned long inode)
{
	char path[32], wanted[48], target[sizeof(wanted)];
	int length = snprintf(wanted, sizeof(wanted), "socket:[%lu]", inode);
	const struct dirent *entry;
	bool found = false;
	DIR *fds;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	fds = opendir(path);
	if (!fds)
		return false;
	while (!found && (entry = readdir(fds)))
		found = readlinkat(dirfd(fds), entry->d_name, target, sizeof(target)) == length &&
			!memcmp(target, wanted, (size_t)length);
	closedir(fds);
	return found;
}

struct inode_list {
	unsigned long *inodes;
	size_t count;
};

static bool holds_any_socket(pid_t pid, void *context)
{
	const struct inode_list *list = context;

	for (size_t i = 0; i < list->count; i++) {
		if (holds_socket(pid, list->inodes[i]))
			return true;
	}
	return false;
}

static void add_inode(struct inode_list *list, unsigned long inode)
{
	unsigned long *longer = reallocarray(list->inodes, list->count + 1, sizeof(inode));

	if (!longer)
		return;
	longer[list->count++] = inode;
	list->inodes = longer;
}

static bool note_listener(uint16_t port, unsigned long inode, void *list)
{
	(void)port;
	/* One that we hold too came from our caller, and is not the server's. */
	if (!holds_socket(getpid(), inode))
		add_inode(list, inode);
	return false;
}

static bool tcp_listener_exists_under(pid_t root)
{
	struct inode_list listeners = { 0 };
	bool found;

	tcp_listeners_search(note_listener, &listeners);
	found = listeners.count && process_tree_search(root, holds_any_socket, &listeners);
	free(listeners.inodes);
	return found;
}

static bool is_same(pid_t pid, void *other)
{
	return pid == *(pid_t *)other;
}

static bool descends_from(pid_t pid, void *root)
{
	return process_tree_search(*(pid_t *)root, is_same, &pid);
}

static bool listens_on_fabric(pid_t pid, void *ids)
{
	const json_t *id;
	size_t i;

	json_array_foreach((json_t *)ids, i, id) {
		if (json_integer_value(json_object_get(id, "pid")) == pid &&
		    !strcmp(json_string_value(json_object_get(id, "state")), "listening"))
			return true;
	}
	return false;
}

static json_t *fetch_status(const char *directory)
{
	struct problem ignored;
	char *text = NULL;
	size_t size = 0;
	FILE *output = open_memstream(&text, &size);
	json_t *status;

	if (!output)
		return NULL;
	remote_command(directory, "status --json", output, &ignored);
	fclose(output);
	status = json_loadb(text, size, 0, NULL);
	free(text);
	return status;
}

bool listener_exists_under(pid_t root, const char *directory)
{
	json_t *status, *ids;
	bool found;

	if (tcp_listener_exists_under(root) ||
	    (host_has_rdma_devices() && cm_listeners_search(descends_from, &root)))
		return true;
	status = fetch_status(directory);
	ids = json_object_get(status, "cm_ids");
	found = json_array_size(ids) && process_tree_search(root, listens_on_fabric, ids);
	json_decref(status);
	return found;
}
