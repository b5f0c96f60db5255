/* SPDX-License-Identifier: MIT */
/* The libc calls that open a path. */
#include <stdarg.h>
#include <stdio.h>

#include "verbs/cm/ucma.h"
#include "verbs/hook/follow.h"
#include "verbs/hook/libc.h"
#include "verbs/process/devices_mode.h"
#include "verbs/sysfs/place.h"
#include "verbs/umad/umad.h"

/* A uverbs device is there to be found. Verbs never go through it. */
#define UVERBS_STAND_IN "/dev/null"

static unsigned int lookup_flags(int flags)
{
	return SYSFS_LIST | follow_unless(flags & O_NOFOLLOW);
}

static int refusal(const struct place *place, int flags)
{
	if (place->error)
		return place->error == ENOENT && (flags & O_CREAT) ? EACCES : place->error;
	if (place->kind == SYSFS_OUTSIDE)
		return 0;
	if ((flags & O_CREAT) && (flags & O_EXCL))
		return EEXIST;
	if (place_is_device(place))
		return flags & O_DIRECTORY ? ENOTDIR : 0;
	if ((flags & O_ACCMODE) == O_RDONLY && !(flags & O_TRUNC))
		return 0;
	return place->kind == SYSFS_DIRECTORY && (flags & O_TMPFILE) != O_TMPFILE ? EISDIR : EACCES;
}

/* What libc is to open, or NULL with errno. */
static const char *path_to_open(const struct place *place, int flags)
{
	int error = refusal(place, flags);

	if (error)
		return errno = error, NULL;
	return place_is_device(place) ? UVERBS_STAND_IN : place->stored;
}

static int opened(int fd, const struct place *place)
{
	path_filter_mark_descriptor(fd, place_is_inside(place) && !place_is_device(place));
	return fd;
}

/* librdmacm's own spelling needs no lookup, and gets to hear why a dead fabric fails. */
static bool is_ucma(const char *path)
{
	return path && path_starts_with(path, UCMA_PATH) && !path[sizeof(UCMA_PATH) - 1] &&
	       sysfs_is_shown();
}

static int open_ucma(int flags)
{
	return ucma_open(flags, devices_mode() == DEVICES_ALL);
}

static bool is_served(const struct place *place, int flags)
{
	return place_is_device(place) && place->kind != SYSFS_UVERBS &&
	       (place->kind == SYSFS_UCMA || !(flags & O_PATH));
}

static int open_served(const struct place *place, int flags)
{
	if (place->kind == SYSFS_UCMA)
		return open_ucma(flags);
	if (follow_fabric())
		return -1;
	return umad_file_open(&(struct umad_open_request){ .port = place->port,
							   .device_number = (uint32_t)place->device,
							   .is_issm = place->kind == SYSFS_ISSM,
							   .flags = (uint32_t)flags });
}

/* The body of a hook with the parameters path and flags. */
#define OPEN(at, call)                                     \
	const struct place *place;                         \
	if (is_ucma(path))                                 \
		return open_ucma(flags);                   \
	place = LOCATE(at, path, lookup_flags(flags));     \
	if (place && !(path = path_to_open(place, flags))) \
		return -1;                                 \
	return opened(is_served(place, flags) ? open_served(place, flags) : call, place)

/* As in libc, the mode is read only if the flags call for one. */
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

static int stream_flags(const char *mode)
{
	int flags = *mode == 'r' ? O_RDONLY : O_WRONLY | O_CREAT;

	for (; *mode && *mode != ','; mode++) {
		if (*mode == '+')
			flags = (flags & ~O_ACCMODE) | O_RDWR;
	}
	return flags;
}

static FILE *opened_stream(FILE *stream, const struct place *place)
{
	if (stream && place)
		opened(fileno(stream), place);
	return stream;
}

/* The body of a hook with the parameters path and mode. */
#define OPEN_STREAM(call)                                                 \
	const struct place *place = LOCATE(AT_FDCWD, path, SYSFS_FOLLOW); \
	if (place && !(path = path_to_open(place, stream_flags(mode))))   \
		return NULL;                                              \
	return opened_stream(call, place)

/* Each function has a second name, for 64-bit offsets. */
#define OPEN_HOOKS(open, openat, open_2_name, openat_2_name, creat, fopen, freopen) \
	EXPORT(int, open, const char *path, int flags, ...)                         \
	{                                                                           \
		OPEN(AT_FDCWD, NEXT(open)(path, flags, MODE_AFTER(flags)));         \
	}                                                                           \
	EXPORT(int, openat, int at, const char *path, int flags, ...)               \
	{                                                                           \
		OPEN(at, NEXT(openat)(at, path, flags, MODE_AFTER(flags)));         \
	}                                                                           \
	EXPORT(int, open_2_name, const char *path, int flags)                       \
	{                                                                           \
		OPEN(AT_FDCWD, NEXT(open_2_name)(path, flags));                     \
	}                                                                           \
	EXPORT(int, openat_2_name, int at, const char *path, int flags)             \
	{                                                                           \
		OPEN(at, NEXT(openat_2_name)(at, path, flags));                     \
	}                                                                           \
	EXPORT(int, creat, const char *path, mode_t mode)                           \
	{                                                                           \
		const int flags = O_WRONLY | O_CREAT | O_TRUNC;                     \
		OPEN(AT_FDCWD, NEXT(creat)(path, mode));                            \
	}                                                                           \
	EXPORT(FILE *, fopen, const char *path, const char *mode)                   \
	{                                                                           \
		OPEN_STREAM(NEXT(fopen)(path, mode));                               \
	}                                                                           \
	EXPORT(FILE *, freopen, const char *path, const char *mode, FILE *stream)   \
	{                                                                           \
		OPEN_STREAM(NEXT(freopen)(path, mode, stream));                     \
	}

OPEN_HOOKS(open, openat, __open_2, __openat_2, creat, fopen, freopen)
OPEN_HOOKS(open64, openat64, __open64_2, __openat64_2, creat64, fopen64, freopen64)
