/* SPDX-License-Identifier: MIT */
/*
 * The libc calls that read. Reading an attribute from its start gives its value at that moment,
 * however long it was open.
 */
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "verbs/hook/libc.h"
#include "verbs/sysfs/place.h"
#include "verbs/umad/umad.h"

/* A new value is a new file. Copies of @fd are left at the old one's end, as if read. */
static int reopen(int fd, const char *stored)
{
	int fresh = (int)syscall(SYS_openat, AT_FDCWD, stored, O_RDONLY | O_CLOEXEC);

	if (fresh < 0)
		return errno;
	lseek(fresh, lseek(fd, 0, SEEK_CUR), SEEK_SET);
	lseek(fd, 0, SEEK_END);
	syscall(SYS_dup3, fresh, fd, fcntl(fd, F_GETFD) & FD_CLOEXEC ? O_CLOEXEC : 0);
	syscall(SYS_close, fresh);
	return 0;
}

/* Returns what the kernel's read would fail with: for a removed device, or an unused GID. */
static int refresh(int fd)
{
	const struct place *place = LOCATE_DESCRIPTOR(fd, 0);
	struct stat held, latest;

	if (!place)
		return 0;
	if (place->error)
		return place->error == ENOENT ? ENODEV : place->error;
	if (place->kind != SYSFS_ATTRIBUTE || fstat(fd, &held) || stat(place->stored, &latest))
		return 0;
	if (!latest.st_size)
		return EINVAL;
	return held.st_ino == latest.st_ino ? 0 : reopen(fd, place->stored);
}

#define CURRENT_OFFSET (-1)

/* False with errno, which it otherwise leaves alone. */
static bool prepare(int fd, off_t offset)
{
	int saved, error = 0;

	if (fd < 0 || !path_filter_keeps_descriptor(fd))
		return true;
	saved = errno;
	if (offset == CURRENT_OFFSET)
		offset = lseek(fd, 0, SEEK_CUR);
	if (!offset)
		error = refresh(fd);
	else if (offset < 0)
		path_filter_mark_descriptor(fd,
					    false); /* the number has passed to a pipe or socket */
	errno = error ? error : saved;
	return !error;
}

/* Not inlined, so that other descriptors need no room for a name. */
__attribute__((noinline)) static ssize_t read_marked(int fd, void *bytes, size_t count,
						     ssize_t (*pass_on)(int fd, void *bytes,
									size_t count))
{
	struct umad_file_name name;

	if (umad_file_find(fd, &name))
		return umad_file_read(fd, &name, bytes, count);
	return prepare(fd, CURRENT_OFFSET) ? pass_on(fd, bytes, count) : -1;
}

EXPORT(ssize_t, read, int fd, void *bytes, size_t count)
{
	if (device_file_may_be(fd, DEVICE_FILE_UMAD))
		return read_marked(fd, bytes, count, NEXT(read));
	return prepare(fd, CURRENT_OFFSET) ? NEXT(read)(fd, bytes, count) : -1;
}

/* A count that overruns the buffer is left to libc, which ends the program. */
EXPORT(ssize_t, __read_chk, int fd, void *bytes, size_t count, size_t room)
{
	if (device_file_may_be(fd, DEVICE_FILE_UMAD) && count <= room)
		return read_marked(fd, bytes, count, NEXT(read));
	return prepare(fd, CURRENT_OFFSET) ? NEXT(__read_chk)(fd, bytes, count, room) : -1;
}

#define PREAD_HOOK(name, arguments, ...)                                                      \
	EXPORT(ssize_t, name, int fd, void *bytes, size_t count, off_t offset, ##__VA_ARGS__) \
	{                                                                                     \
		return prepare(fd, offset) ? NEXT(name) arguments : -1;                       \
	}

/* stdio reads past the hooks above, so a stream is refreshed as it goes back to its start. */
static int sought(int result, FILE *stream)
{
	int saved = errno;

	prepare(fileno(stream), CURRENT_OFFSET);
	errno = saved;
	return result;
}

#define SEEK_HOOK(name)                                                    \
	EXPORT(int, name, FILE *stream, off_t offset, int whence)          \
	{                                                                  \
		return sought(NEXT(name)(stream, offset, whence), stream); \
	}

/* clang-format off */
PREAD_HOOK(pread, (fd, bytes, count, offset))
PREAD_HOOK(pread64, (fd, bytes, count, offset))
PREAD_HOOK(__pread_chk, (fd, bytes, count, offset, room), size_t room)
PREAD_HOOK(__pread64_chk, (fd, bytes, count, offset, room), size_t room)

SEEK_HOOK(fseek)
SEEK_HOOK(fseeko)
SEEK_HOOK(fseeko64)
/* clang-format on */

EXPORT(void, rewind, FILE *stream)
{
	NEXT(rewind)(stream);
	sought(0, stream);
}
