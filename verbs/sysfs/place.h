/* SPDX-License-Identifier: MIT */
/*
 * The library's half of the emulated sysfs and /dev, which emulator/sysfs keeps in the fabric's
 * directory. The libc hooks first ask path_filter.h whether a path can lead there at all.
 *
 *   graft  a directory, such as /sys/class/infiniband, at which the emulated tree joins the host's
 *   place  where an emulated path is really stored, and the name that programs know it by
 *
 * Nothing here takes a lock or changes errno.
 */
#ifndef VSIM_VERBS_SYSFS_PLACE_H
#define VSIM_VERBS_SYSFS_PLACE_H

#include <alloca.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/types.h>

#include "emulator/shared/socket/sysfs_message.h"
#include "verbs/process/devices_mode.h"
#include "verbs/sysfs/path_filter.h"

struct place {
	int error; /* what the call is to fail with; the rest then means nothing */
	enum sysfs_kind kind;
	dev_t device;
	uint32_t port;	       /* as in struct sysfs_reply */
	const char *visible;   /* within @stored: the canonical path that programs know */
	char stored[PATH_MAX]; /* absolute, for libc */
};

/* Fills in @place and returns it, or returns NULL if @path never enters the emulated sysfs. */
const struct place *place_find(struct place *place, int at, const char *path, unsigned int flags);

/* The same for what @fd has open. */
const struct place *place_of_descriptor(struct place *place, int fd, unsigned int flags);

/* The visible path of @fd, which may be AT_FDCWD, somewhere in @buffer; or NULL. */
const char *place_name_descriptor(int fd, char buffer[PATH_MAX]);

/*
 * Names the next of the entries that the fabric adds to the parent of @graft, from a @cursor of 0.
 * It leaves d_ino 0. False past the last.
 */
bool place_next_entry(const struct graft *graft, uint32_t *cursor, struct dirent *entry);

/* These take room on their caller's stack only for what the path filter keeps. */
#define LOCATE(at, path, flags)                                              \
	(path_filter_keeps_path(at, path) ?                                  \
		 place_find(alloca(sizeof(struct place)), at, path, flags) : \
		 NULL)
#define LOCATE_DESCRIPTOR(fd, flags)                                            \
	(path_filter_keeps_descriptor(fd) ?                                     \
		 place_of_descriptor(alloca(sizeof(struct place)), fd, flags) : \
		 NULL)
#define VISIBLE_NAME(fd) \
	(path_filter_keeps_descriptor(fd) ? place_name_descriptor(fd, alloca(PATH_MAX)) : NULL)

/* In a hook: declares `place`, and points @path at it or else returns @failure with errno. */
#define REDIRECT(at, path, flags, failure)                   \
	const struct place *place = LOCATE(at, path, flags); \
	if (place && place->error)                           \
		return errno = place->error, failure;        \
	path = place ? place->stored : path

static inline unsigned int follow_unless(bool no_follow)
{
	return no_follow ? 0 : SYSFS_FOLLOW;
}

/* False for NULL too, and for a path that has come out of the emulated sysfs again. */
static inline bool place_is_inside(const struct place *place)
{
	return place && (place->error || place->kind != SYSFS_OUTSIDE);
}

static inline bool place_is_device(const struct place *place)
{
	return place && !place->error && place->kind >= SYSFS_UVERBS;
}

/* The device number that librdmacm expects of /dev/infiniband/rdma_cm. */
dev_t ucma_device_number(void);

#endif
