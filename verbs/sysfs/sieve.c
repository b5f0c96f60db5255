/* SPDX-License-Identifier: MIT */
#include "verbs/sysfs/sieve.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "emulator/shared/view_message.h"

/* Higher descriptors share the last mark, which is therefore never cleared. */
#define LAST_MARK 4096

const struct graft grafts[GRAFT_COUNT] = {
	{ VIEW_CLASS_PATH, "/sys/class", "infiniband" },
	{ VIEW_DEVICES_PATH, "/sys/devices", "verbsim" },
	{ "/dev/infiniband", "/dev", "infiniband" },
};

static atomic_bool marks[LAST_MARK + 1];

/* Once set, the first stays set: a vfork() child has another directory but the same memory. */
static atomic_bool has_worked_in_view;
static atomic_bool knows_first_directory;

/* What follows @start in @text, or NULL. */
static const char *after(const char *text, const char *start)
{
	for (; *start; start++, text++) {
		if (*text != *start)
			return NULL;
	}
	return text;
}

bool path_starts_with(const char *path, const char *start)
{
	const char *rest = after(path, start);

	return rest && (!*rest || *rest == '/');
}

static bool identify(int at, const char *path, struct stat *status)
{
	int saved = errno;
	bool found = !syscall(SYS_newfstatat, at, path, status, AT_EMPTY_PATH);

	errno = saved;
	return found;
}

const struct graft *graft_in(int at, const char *path)
{
	static struct {
		_Atomic dev_t device;
		_Atomic ino_t inode;
	} parents[GRAFT_COUNT];
	static atomic_bool knows_parents;
	struct stat status;

	for (int i = 0; !knows_parents && i < GRAFT_COUNT; i++) {
		if (identify(AT_FDCWD, grafts[i].parent, &status)) {
			parents[i].device = status.st_dev;
			parents[i].inode = status.st_ino;
		}
	}
	knows_parents = true;
	if (!identify(at, path, &status))
		return NULL;
	for (int i = 0; i < GRAFT_COUNT; i++) {
		if (parents[i].inode == status.st_ino && parents[i].device == status.st_dev)
			return &grafts[i];
	}
	return NULL;
}

const char *visible_part(const char *stored)
{
	for (; *stored; stored++) {
		const char *rest = after(stored, "/" VIEW_FOLDER "/" VIEW_NODE_PREFIX);

		if (!rest)
			continue;
		while (*rest && *rest != '/')
			rest++;
		for (int i = 0; i < GRAFT_COUNT; i++) {
			if (path_starts_with(rest, grafts[i].path))
				return rest;
		}
	}
	return NULL;
}

/* Not inlined, so that only this rare call needs the stack for a path. */
__attribute__((noinline)) void sieve_note_chdir(void)
{
	char stored[PATH_MAX];
	int saved = errno;

	if (syscall(SYS_getcwd, stored, sizeof(stored)) > 0 && visible_part(stored))
		has_worked_in_view = true;
	errno = saved;
}

bool sieve_keeps_descriptor(int fd)
{
	if (fd != AT_FDCWD)
		return fd >= 0 && marks[fd < LAST_MARK ? fd : LAST_MARK];
	if (!knows_first_directory) {
		sieve_note_chdir();
		knows_first_directory = true;
	}
	return has_worked_in_view;
}

void sieve_mark_descriptor(int fd, bool in_view)
{
	if (fd >= 0 && in_view)
		marks[fd < LAST_MARK ? fd : LAST_MARK] = true;
	else if (fd >= 0 && fd < LAST_MARK && marks[fd])
		marks[fd] = false;
}

static bool has_name_of_graft(const char *path)
{
	for (const char *name = path; *name; name++) {
		if (name != path && name[-1] != '/')
			continue;
		for (int i = 0; i < GRAFT_COUNT; i++) {
			if (path_starts_with(name, grafts[i].name))
				return true;
		}
	}
	return false;
}

bool sieve_keeps_path(int at, const char *path)
{
	return path && *path &&
	       (has_name_of_graft(path) || (*path != '/' && sieve_keeps_descriptor(at)));
}
