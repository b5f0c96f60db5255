// SPDX-License-Identifier: MIT
#include "emulator/sysfs/export_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "emulator/sysfs/store.h"

/* Each further line is a letter of kind_letters, a space and a path. Parents come first. */
#define LEDGER_HEADING "verbsim export made these, and removes them when it ends:\n"
#define DRAFT_PREFIX EXPORT_LEDGER_NAME "."

/* An arbitrary time, in 2015. It is a whole, even second, which every file system can hold. */
static const struct timespec stamp = { .tv_sec = 1448298828 };

static const char kind_letters[] = {
	[SYSFS_DIRECTORY] = 'd',
	[SYSFS_ATTRIBUTE] = 'f',
	[SYSFS_LINK] = 'l',
};

static void forget_parent(struct export_folder *folder)
{
	if (folder->parent >= 0)
		close(folder->parent);
	folder->parent = -1;
}

/* -1 with errno unless @path leads down from @at through real directories alone. */
static int open_below(int at, char *path)
{
	int fd = fcntl(at, F_DUPFD_CLOEXEC, 0);

	for (const char *name; fd >= 0 && (name = strsep(&path, "/"));) {
		const int above = fd;

		errno = ENOENT;
		fd = strcmp(name, "..") != 0 ?
			     openat(above, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) :
			     -1;
		close(above);
	}
	return fd;
}

/* Lends a descriptor of the directory that holds @path, or gives -1 with errno. */
static int find_parent(struct export_folder *folder, const char *path, const char **name)
{
	const char *slash = strrchr(path, '/');
	char parent[sizeof(folder->parent_path)];

	*name = slash ? slash + 1 : path;
	if (!slash)
		return folder->fd;
	snprintf(parent, sizeof(parent), "%.*s", (int)(slash - path), path);
	if (folder->parent < 0 || strcmp(parent, folder->parent_path) != 0) {
		forget_parent(folder);
		memcpy(folder->parent_path, parent, sizeof(parent));
		folder->parent = open_below(folder->fd, parent);
	}
	return folder->parent;
}

static bool is_as_made(const struct stat *status, enum sysfs_kind kind)
{
	if (kind == SYSFS_DIRECTORY)
		return S_ISDIR(status->st_mode);
	return (status->st_mode & S_IFMT) == (kind == SYSFS_LINK ? S_IFLNK : S_IFREG) &&
	       status->st_mtim.tv_sec == stamp.tv_sec && !status->st_mtim.tv_nsec;
}

static int enter_in_ledger(const struct export_folder *folder, const char *path,
			   enum sysfs_kind kind)
{
	return dprintf(folder->ledger, "%c %s\n", kind_letters[kind], path) < 0 ? errno : 0;
}

static int make_draft(const struct export_folder *folder, enum sysfs_kind kind, const char *content,
		      size_t length)
{
	const struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, stamp };
	int error;

	if (kind == SYSFS_LINK)
		error = symlinkat(content, folder->fd, folder->draft) ? errno : 0;
	else
		error = store_write_draft(folder->fd, folder->draft, content, length);
	if (!error && utimensat(folder->fd, folder->draft, times, AT_SYMLINK_NOFOLLOW))
		return errno;
	return error;
}

int export_folder_put(struct export_folder *folder, const char *path, enum sysfs_kind kind,
		      const char *content, size_t length, enum export_history history)
{
	const char *name;
	const int parent = find_parent(folder, path, &name);
	struct stat status;
	int error;

	if (parent < 0)
		return errno;
	if (!fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW)) {
		/* A directory outlasts its device if the user has put something in it. */
		if (history == EXPORT_UNLISTED || !is_as_made(&status, kind) ||
		    (history == EXPORT_LISTED && kind != SYSFS_DIRECTORY))
			return EEXIST;
	} else if (history == EXPORT_STORED) {
		/* Making it again would make the user's "rm -r" fail. */
		return errno;
	}
	error = history == EXPORT_UNLISTED ? enter_in_ledger(folder, path, kind) : 0;
	if (error)
		return error;
	if (kind == SYSFS_DIRECTORY)
		return store_make(parent, name, kind, NULL);
	error = make_draft(folder, kind, content, length);
	return error ? error : store_move_draft(folder->fd, folder->draft, parent, name);
}

void export_folder_remove(struct export_folder *folder, const char *path, enum sysfs_kind kind)
{
	const char *name;
	const int parent = find_parent(folder, path, &name);
	const bool is_draft = !strncmp(path, DRAFT_PREFIX, strlen(DRAFT_PREFIX)) && name == path;
	struct stat status;

	if (parent < 0 || fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW))
		return;
	/* A draft may not have been stamped yet. */
	if (is_draft || is_as_made(&status, kind))
		unlinkat(parent, name, kind == SYSFS_DIRECTORY ? AT_REMOVEDIR : 0);
}

/* From the last of @lines to the first, since only an empty directory can go. */
static void remove_listed(struct export_folder *folder, const char *lines, size_t size, bool links)
{
	for (const char *end = memrchr(lines, '\n', size), *previous; end; end = previous) {
		char path[SYSFS_PATH_SIZE];
		const char *line, *letter;

		previous = memrchr(lines, '\n', (size_t)(end - lines));
		line = previous ? previous + 1 : lines;
		letter = memchr(kind_letters, *line, sizeof(kind_letters));
		if (end - line <= 2 || !letter || (*letter == kind_letters[SYSFS_LINK]) != links)
			continue;
		snprintf(path, sizeof(path), "%.*s", (int)(end - line - 2), line + 2);
		export_folder_remove(folder, path, (enum sysfs_kind)(letter - kind_letters));
	}
}

static int remove_all(struct export_folder *folder)
{
	const size_t heading = strlen(LEDGER_HEADING);
	char start[sizeof(LEDGER_HEADING)] = "";
	struct stat status, named;
	ssize_t size;
	char *lines;

	if (fstat(folder->ledger, &status) || !S_ISREG(status.st_mode) ||
	    pread(folder->ledger, start, heading, 0) < 0 || strcmp(start, LEDGER_HEADING) != 0)
		return EEXIST;
	lines = malloc((size_t)status.st_size);
	if (!lines)
		return ENOMEM;
	size = pread(folder->ledger, lines, (size_t)status.st_size, (off_t)heading);
	forget_parent(folder);
	if (size > 0) {
		/* Readers come in through the links, and so find no device half gone. */
		remove_listed(folder, lines, (size_t)size, true);
		remove_listed(folder, lines, (size_t)size, false);
	}
	free(lines);
	forget_parent(folder);
	if (fstatat(folder->fd, EXPORT_LEDGER_NAME, &named, AT_SYMLINK_NOFOLLOW) ||
	    named.st_ino != status.st_ino)
		return 0;
	return unlinkat(folder->fd, EXPORT_LEDGER_NAME, 0) ? errno : 0;
}

int export_folder_sweep(int fd)
{
	struct export_folder folder = {
		.fd = fd,
		.ledger = openat(fd, EXPORT_LEDGER_NAME,
				 O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC),
		.parent = -1,
	};
	int error;

	if (folder.ledger < 0)
		return errno == ENOENT ? 0 : EEXIST;
	error = remove_all(&folder);
	close(folder.ledger);
	return error;
}

int export_folder_open(struct export_folder *folder, int fd)
{
	int error;

	*folder = (struct export_folder){ .fd = fd, .parent = -1 };
	snprintf(folder->draft, sizeof(folder->draft), DRAFT_PREFIX "%016" PRIx64, clock_now());
	folder->ledger = openat(fd, EXPORT_LEDGER_NAME, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
				S_IRUSR | S_IRGRP | S_IROTH);
	if (folder->ledger < 0)
		return errno;
	error = dprintf(folder->ledger, LEDGER_HEADING) < 0 ?
			errno :
			enter_in_ledger(folder, folder->draft, SYSFS_ATTRIBUTE);
	if (error) {
		unlinkat(fd, EXPORT_LEDGER_NAME, 0);
		close(folder->ledger);
	}
	return error;
}

int export_folder_begin(struct export_folder *folder)
{
	forget_parent(folder);
	return faccessat(folder->fd, EXPORT_LEDGER_NAME, F_OK, 0) ? errno : 0;
}

void export_folder_close(struct export_folder *folder)
{
	remove_all(folder);
	forget_parent(folder);
	close(folder->ledger);
	close(folder->fd);
}
