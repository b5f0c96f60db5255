/* SPDX-License-Identifier: MIT */
/* The libc calls that open a path. */
#include <fcntl.h>
#include <stdarg.h>
#include <sys/stat.h>

#include "verbs/cm/ucma.h"
#include "verbs/hook/libc.h"

static bool is_ucma(const char *path)
{
	return path && !strcmp(path, UCMA_PATH) && soft_has_fabric();
}

#define MODE_AFTER(flags)                                                  \
	({                                                                 \
		mode_t given = 0;                                          \
		va_list rest;                                              \
		va_start(rest, flags);                                     \
		if ((flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE) \
			given = va_arg(rest, mode_t);                      \
		va_end(rest);                                              \
		given;                                                     \
	})

#define OPEN_HOOKS(suffix)                                                                       \
	EXPORT(int, open##suffix, const char *path, int flags, ...)                              \
	{                                                                                        \
		return is_ucma(path) ? ucma_open(flags) :                                        \
				       NEXT(open##suffix)(path, flags, MODE_AFTER(flags));       \
	}                                                                                        \
	EXPORT(int, openat##suffix, int at, const char *path, int flags, ...)                    \
	{                                                                                        \
		return is_ucma(path) ? ucma_open(flags) :                                        \
				       NEXT(openat##suffix)(at, path, flags, MODE_AFTER(flags)); \
	}                                                                                        \
	EXPORT(int, __open##suffix##_2, const char *path, int flags)                             \
	{                                                                                        \
		return is_ucma(path) ? ucma_open(flags) : NEXT(__open##suffix##_2)(path, flags); \
	}                                                                                        \
	EXPORT(int, __openat##suffix##_2, int at, const char *path, int flags)                   \
	{                                                                                        \
		return is_ucma(path) ? ucma_open(flags) :                                        \
				       NEXT(__openat##suffix##_2)(at, path, flags);              \
	}                                                                                        \
	EXPORT(int, stat##suffix, const char *path, struct stat *status)                         \
	{                                                                                        \
		if (!is_ucma(path))                                                              \
			return NEXT(stat##suffix)(path, status);                                 \
		*status = (struct stat){ .st_mode = S_IFCHR | DEFFILEMODE,                       \
					 .st_nlink = 1,                                          \
					 .st_rdev = ucma_device_number() };                      \
		return 0;                                                                        \
	}

OPEN_HOOKS()
OPEN_HOOKS(64)
