/* SPDX-License-Identifier: MIT */
/* The libc calls that act on an rdma_cm, umad or issm file, or would close a private one. */
#include <fcntl.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/private_fd.h"
#include "common/sleeper.h"
#include "verbs/cm/mixed.h"
#include "verbs/cm/ucma.h"
#include "verbs/hook/libc.h"
#include "verbs/process/masked_lock.h"
#include "verbs/soft/core/hca_connection.h"
#include "verbs/soft/lifecycle/device.h"
#include "verbs/sysfs/path_filter.h"
#include "verbs/sysfs/place.h"
#include "verbs/umad/umad.h"

/* Not inlined, so that other descriptors need no frame. */
__attribute__((noinline)) static ssize_t write_marked(int fd, const void *bytes, size_t count,
						      ssize_t (*pass_on)(int fd, const void *bytes,
									 size_t count))
{
	struct umad_file_name name;

	if (umad_file_find(fd, &name))
		return umad_file_write(&name, bytes, count);
	return device_file_may_be(fd, DEVICE_FILE_UCMA) ? ucma_write(fd, bytes, count, pass_on) :
							  pass_on(fd, bytes, count);
}

EXPORT(ssize_t, write, int fd, const void *bytes, size_t count)
{
	return device_file_may_be(fd, DEVICE_FILE_ANY) ?
		       write_marked(fd, bytes, count, NEXT(write)) :
		       NEXT(write)(fd, bytes, count);
}

/* librdmacm refuses a channel that is not a character device. */
static int disguise(int result, int fd, struct stat *status)
{
	struct umad_file_name name;

	if (result)
		return result;
	if (umad_file_find(fd, &name))
		status->st_rdev = name.device_number;
	else if (ucma_owns(fd))
		status->st_rdev = ucma_device_number();
	else
		return 0;
	status->st_mode = S_IFCHR | DEFFILEMODE;
	return 0;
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

/* Each descriptor of such a file holds the HCA connection. */
static void note_copy(int original, int copy)
{
	struct umad_file_name name;

	if (copy < 0)
		return;
	if (ucma_owns(original)) {
		mixed_note_copy(original, copy);
		device_file_note_copy(copy, DEVICE_FILE_UCMA);
	} else if (umad_file_find(original, &name)) {
		device_file_note_copy(copy, DEVICE_FILE_UMAD);
	}
}

/* What goes with a descriptor of such a file. */
struct closing {
	int fd;
	bool holds_connection;
	bool is_last_mixed; /* then the channel's sides go too */
	bool is_umad;
	struct mixed_channel channel;
	struct umad_file_name umad;
};

static void begin_closing(struct closing *closing, int fd)
{
	closing->fd = fd;
	closing->is_last_mixed = mixed_is_last_copy(fd, &closing->channel);
	closing->is_umad = umad_file_find(fd, &closing->umad);
	closing->holds_connection = device_file_has_hold(fd) &&
				    (closing->is_umad || ucma_owns(fd)) &&
				    device_file_take_hold(fd);
}

static int end_closing(const struct closing *closing, int result)
{
	if (closing->is_last_mixed && result >= 0)
		mixed_close_sides(&closing->channel);
	if (!closing->holds_connection)
		return result;
	if (result < 0 && closing->is_umad)
		device_file_note_copy(closing->fd, DEVICE_FILE_UMAD);
	else if (result < 0)
		note_copy(closing->fd, closing->fd);
	else if (closing->is_umad)
		umad_file_closed(&closing->umad);
	hca_connection_release();
	return result;
}

/* Makes @call, which closes @fd unless it fails. */
#define CLOSING(fd, call)                    \
	({                                   \
		struct closing closing;      \
		begin_closing(&closing, fd); \
		end_closing(&closing, call); \
	})

EXPORT(int, close, int fd)
{
	const enum fd_holder holder = private_fd_holder(fd);

	if (holder == HELD_BY_NOBODY)
		return NEXT(close)(-1);
	if (holder == HELD_BY_LIBRARY)
		return 0;
	return device_file_may_be(fd, DEVICE_FILE_ANY) ? CLOSING(fd, NEXT(close)(fd)) :
							 NEXT(close)(fd);
}

/* No number from this one up needs care. */
static unsigned int end_of_care(void)
{
	const unsigned int private_end = private_fds_end(), files_end = device_files_end();

	return private_end > files_end ? private_end : files_end;
}

/* Closes from @first to @last as far as any number there needs care. Returns the next number. */
static unsigned int close_with_care(unsigned int first, unsigned int last)
{
	const unsigned int end = end_of_care();
	const int saved = errno;

	/* Raw, since a range is closed with no cancellation point. */
	for (; first < end && first <= last; first++) {
		if (private_fd_holder((int)first) == HELD_BY_PROGRAM)
			CLOSING((int)first, (int)syscall(SYS_close, first));
	}
	errno = saved;
	return first;
}

/*
 * Closes from *@first to @last until the rest needs no care. If there is a rest, returns true with
 * private_fds_lock() held, so that the library takes no number there before the caller closes it.
 * A socket there that lingers holds up other threads' close() and sleeps for that long.
 */
static bool lock_rest(unsigned int *first, unsigned int last)
{
	while ((*first = close_with_care(*first, last)) <= last) {
		private_fds_lock();
		if (end_of_care() <= *first)
			return true;
		private_fds_unlock();
	}
	return false;
}

EXPORT(int, close_range, unsigned int first, unsigned int last, int flags)
{
	int result;

	if (first > last || (flags & CLOSE_RANGE_CLOEXEC))
		return NEXT(close_range)(first, last, flags);
	/* This closes nothing, but checks the flags and unshares the table. */
	if (flags && NEXT(close_range)(~0U, ~0U, flags))
		return -1;
	if (!private_fds_are_own()) {
		first = close_with_care(first, last);
		return first > last ? 0 : NEXT(close_range)(first, last, 0);
	}
	if (!lock_rest(&first, last))
		return 0;
	result = NEXT(close_range)(first, last, 0);
	private_fds_unlock();
	return result;
}

EXPORT(void, closefrom, int lowest)
{
	unsigned int first = lowest < 0 ? 0 : (unsigned int)lowest;

	if (!private_fds_are_own()) {
		NEXT(closefrom)((int)close_with_care(first, ~0U));
	} else if (lock_rest(&first, ~0U)) {
		NEXT(closefrom)((int)first);
		private_fds_unlock();
	}
}

static int copied(int original, int copy)
{
	note_copy(original, copy);
	path_filter_mark_descriptor(copy, copy >= 0 && path_filter_keeps_descriptor(original));
	return copy;
}

static void watch_forks(void);

static struct masked_lock move_lock = MASKED_LOCK(watch_forks);

static void free_move_lock(void)
{
	move_lock.mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, free_move_lock);
}

/* Moves a private descriptor away from @fd. False, with errno, if no number is free. */
static bool vacate(int fd)
{
	bool must_move;
	int copy;

	masked_lock(&move_lock);
	private_fds_lock();
	must_move = private_fd_is(fd) && !sleeper_evict(fd);
	copy = must_move ? private_fd_begin_move(fd) : -1;
	private_fds_unlock();
	if (copy >= 0) {
		soft_renumber(fd, copy);
		mixed_renumber(fd, copy);
		private_fd_end_move(fd, copy);
	}
	masked_unlock(&move_lock);
	return !must_move || copy >= 0;
}

/* Makes @call, which is dup3() or its like, once @target is not the library's. */
static int copy_onto(int fd, int target, int flags, int (*call)(int fd, int target, int flags))
{
	while (private_fds_are_own()) {
		enum fd_holder holder;
		int result;

		private_fds_lock();
		holder = private_fd_holder(target);
		/* At once, or the sleeper would take the number again. */
		if (holder == HELD_BY_LIBRARY && sleeper_evict(target))
			holder = HELD_BY_NOBODY;
		result = holder == HELD_BY_NOBODY ? call(fd, target, flags) : -1;
		private_fds_unlock();
		if (holder == HELD_BY_NOBODY)
			return copied(fd, result);
		if (holder == HELD_BY_PROGRAM)
			break;
		if (!vacate(target))
			return -1;
	}
	return copied(fd, CLOSING(target, call(fd, target, flags)));
}

EXPORT(int, dup, int fd)
{
	return copied(fd, NEXT(dup)(fd));
}

static int next_dup2(int fd, int target, int flags);

EXPORT(int, dup2, int fd, int target)
{
	return fd == target ? NEXT(dup2)(fd, target) : copy_onto(fd, target, 0, next_dup2);
}

static int next_dup2(int fd, int target, int flags)
{
	(void)flags;
	return NEXT(dup2)(fd, target);
}

EXPORT(int, dup3, int fd, int target, int flags)
{
	return copy_onto(fd, target, flags, NEXT(dup3));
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
