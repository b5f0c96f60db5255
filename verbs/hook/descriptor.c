/* SPDX-License-Identifier: MIT */
/* The libc calls on descriptors that librdmacm makes on its channel. */
#include <fcntl.h>
#include <stdarg.h>
#include <sys/stat.h>

#include "verbs/cm/mixed.h"
#include "verbs/cm/ucma.h"
#include "verbs/hook/libc.h"
#include "verbs/sysfs/cm_device.h"
#include "verbs/sysfs/sieve.h"

EXPORT(ssize_t, write, int fd, const void *bytes, size_t count)
{
	return ucma_owns(fd) ? ucma_write(fd, bytes, count) : NEXT(write)(fd, bytes, count);
}

/* librdmacm refuses a channel that is not a character device. */
static int disguise(int result, int fd, struct stat *status)
{
	if (!result && ucma_owns(fd)) {
		status->st_mode = S_IFCHR | DEFFILEMODE;
		status->st_rdev = ucma_device_number();
	}
	return result;
}

/* The 64-bit forms have the same structure on both architectures. */
#define STAT_HOOK(name)                                              \
	EXPORT(int, name, int fd, struct stat *status)               \
	{                                                            \
		return disguise(NEXT(name)(fd, status), fd, status); \
	}

STAT_HOOK(fstat)
STAT_HOOK(fstat64)

/* For programs built before glibc 2.33. Only one version of the structure has ever existed. */
#define OLD_STAT_HOOK(name)                                           \
	EXPORT(int, name, int version, int fd, struct stat *status)   \
	{                                                             \
		(void)version;                                        \
		return disguise(NEXT(fstat)(fd, status), fd, status); \
	}

OLD_STAT_HOOK(__fxstat)
OLD_STAT_HOOK(__fxstat64)

/* Makes @call, which closes @fd unless it fails. A mixed channel's sides go with its last copy. */
#define CLOSING(fd, call)                                        \
	({                                                       \
		struct mixed_channel channel;                    \
		bool is_last = mixed_is_last_copy(fd, &channel); \
		int result = call;                               \
		if (is_last && result >= 0)                      \
			mixed_close_sides(&channel);             \
		result;                                          \
	})

EXPORT(int, close, int fd)
{
	return CLOSING(fd, NEXT(close)(fd));
}

static int copied(int original, int copy)
{
	ucma_note_copy(original, copy);
	sieve_mark_descriptor(copy, copy >= 0 && sieve_keeps_descriptor(original));
	return copy;
}

EXPORT(int, dup, int fd)
{
	return copied(fd, NEXT(dup)(fd));
}

EXPORT(int, dup2, int fd, int target)
{
	return copied(fd, CLOSING(fd == target ? -1 : target, NEXT(dup2)(fd, target)));
}

EXPORT(int, dup3, int fd, int target, int flags)
{
	return copied(fd, CLOSING(target, NEXT(dup3)(fd, target, flags)));
}

/* As in libc, the third argument is read whether or not the command has one. */
#define FCNTL_HOOK(name)                                                                       \
	EXPORT(int, name, int fd, int command, ...)                                            \
	{                                                                                      \
		va_list rest;                                                                  \
		int result;                                                                    \
                                                                                               \
		va_start(rest, command);                                                       \
		result = NEXT(name)(fd, command, va_arg(rest, void *));                        \
		va_end(rest);                                                                  \
		return command == F_DUPFD || command == F_DUPFD_CLOEXEC ? copied(fd, result) : \
									  result;              \
	}

FCNTL_HOOK(fcntl)
FCNTL_HOOK(fcntl64)
