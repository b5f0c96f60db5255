// SPDX-License-Identifier: MIT
#include "emulator/sysfs/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define DIRECTORY_MODE 0755
#define ATTRIBUTE_MODE 0444
#define DRAFT_NAME "draft"
#define BLANK_NAME "blank"

/* A listing can name thousands of attributes. Until they are filled in, they share one inode. */
static int make_blank(int at, const char *path)
{
	if (!linkat(at, BLANK_NAME, at, path, 0))
		return 0;
	if (errno == EEXIST)
		return -1;
	/* That inode is missing, or has all the links that it can have. This one takes over. */
	if (mknodat(at, path, S_IFREG | ATTRIBUTE_MODE, 0))
		return -1;
	unlinkat(at, BLANK_NAME, 0);
	return linkat(at, path, at, BLANK_NAME, 0);
}

static int make(int at, const char *path, enum sysfs_kind kind, const char *target)
{
	int result;

	if (kind == SYSFS_DIRECTORY)
		result = mkdirat(at, path, DIRECTORY_MODE);
	else if (kind == SYSFS_LINK)
		result = symlinkat(target, at, path);
	else if (kind == SYSFS_ATTRIBUTE)
		result = make_blank(at, path);
	else
		result = mknodat(at, path, S_IFSOCK | DEFFILEMODE, 0);
	return result && errno != EEXIST ? errno : 0;
}

static int make_parent(int at, const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? store_make(at, strndupa(path, slash - path), SYSFS_DIRECTORY, NULL) : ENOENT;
}

int store_make(int at, const char *path, enum sysfs_kind kind, const char *target)
{
	int error = make(at, path, kind, target);

	if (error != ENOENT)
		return error;
	error = make_parent(at, path);
	return error ? error : make(at, path, kind, target);
}

static bool holds(int at, const char *path, const char *content, size_t length)
{
	int fd = openat(at, path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	char old[SYSFS_PATH_SIZE + 1];
	struct stat status;
	bool same;

	if (fd < 0)
		return false;
	same = read(fd, old, sizeof(old)) == (ssize_t)length && !memcmp(old, content, length);
	/* A blank will not do even for no content: tar and cp would take it for a hard link. */
	same = same && (length || (!fstat(fd, &status) && status.st_nlink == 1));
	close(fd);
	return same;
}

int store_write_draft(int at, const char *draft, const char *content, size_t length)
{
	const int fd = openat(at, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, ATTRIBUTE_MODE);
	int error;

	if (fd < 0)
		return errno;
	/* ext4 would otherwise start writing the file to disk when it replaces another. */
	fallocate(fd, 0, 0, (off_t)length);
	errno = ENOSPC; /* for a short write */
	error = write(fd, content, length) == (ssize_t)length ? 0 : errno;
	close(fd);
	if (error)
		unlinkat(at, draft, 0);
	return error;
}

int store_move_draft(int at, const char *draft, int to, const char *path)
{
	const int error = renameat(at, draft, to, path) ? errno : 0;

	if (error)
		unlinkat(at, draft, 0);
	return error;
}

int store_fill(int at, const char *path, const char *content, size_t length)
{
	int error;

	if (holds(at, path, content, length))
		return 0;
	error = make_parent(at, path);
	if (!error)
		error = store_write_draft(at, DRAFT_NAME, content, length);
	return error ? error : store_move_draft(at, DRAFT_NAME, at, path);
}

/* It allocates nothing, so that a fabric that ends for want of memory leaves nothing behind. */
void store_remove(int at, const char *path)
{
	struct dirent64 batch[4];
	ssize_t size;
	int fd;

	if (!unlinkat(at, path, 0) || errno != EISDIR)
		return;
	fd = openat(at, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return;
	while ((size = getdents64(fd, batch, sizeof(batch))) > 0) {
		for (ssize_t offset = 0; offset < size;) {
			const struct dirent64 *entry = (void *)((char *)batch + offset);

			if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
				store_remove(fd, entry->d_name);
			offset += entry->d_reclen;
		}
	}
	close(fd);
	unlinkat(at, path, AT_REMOVEDIR);
}
