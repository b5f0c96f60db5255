/* SPDX-License-Identifier: MIT */
/*
 * Tells cheaply that a path or descriptor has nothing to do with the emulated sysfs. Every
 * program's every path comes here, even in a signal handler or while malloc or a sanitizer is
 * starting. So nothing here takes a lock, changes errno, or calls anything in libc but syscall().
 */
#ifndef VSIM_VERBS_SYSFS_PATH_FILTER_H
#define VSIM_VERBS_SYSFS_PATH_FILTER_H

#include <stdbool.h>
#include <sys/types.h>

/*
 * Where the emulated sysfs joins the host's tree. A fixed graft is one directory, which hides the
 * host's. An open graft adds entries to @parent, under names that the host does not have there.
 */
struct graft {
	const char *path; /* of an open graft: @parent and a slash */
	const char *parent;
	const char *name; /* '#' stands for a hexadecimal digit. NULL for any name */
	const char *lead; /* with any name: the end of @parent, by which a path's text is known */
};

#define FIXED_GRAFTS 5
#define GRAFT_COUNT 10
extern const struct graft grafts[GRAFT_COUNT];

static inline bool graft_is_open(const struct graft *graft)
{
	return graft >= grafts + FIXED_GRAFTS;
}

/*
 * Where the name of an entry of @graft starts in @path, to judge by the text at @component alone;
 * or NULL. The name is empty if @path ends at the parent of a graft that takes any.
 */
const char *graft_named_at(const struct graft *graft, const char *path, const char *component);

#define HOST_ID_PATH "/etc/hostid"
#define IPV6_ADDRESSES_PATH "/proc/net/if_inet6"

/* The usual path of the file that @at and @path name, if each node has its own; or NULL. */
const char *node_file_at(int at, const char *path);

/* Whether @at and @path name the directory of network interfaces, as for fstatat(). */
bool is_interface_directory(int at, const char *path);

/* Whether @path starts with the whole components in @start. */
bool path_starts_with(const char *path, const char *start);

/* The first graft in the directory that @at and @path name, as for fstatat(); or NULL. */
const struct graft *graft_in(int at, const char *path);

/* False only if graft_in() finds none in the directory that lists "." with this number. */
bool may_be_parent_of_graft(ino_t listed_inode);

/* The part of a path into the fabric's directory that programs know it by; or NULL. */
const char *visible_part(const char *stored);

/* False only if @path, relative to @at, cannot be in the emulated sysfs. */
bool path_filter_keeps_path(int at, const char *path);

/* False only if @fd, which may be AT_FDCWD, is not in the emulated sysfs. */
bool path_filter_keeps_descriptor(int fd);

void path_filter_mark_descriptor(int fd, bool in_sysfs);
void path_filter_note_chdir(void);

/* The program may hold the parent of @graft, and name an entry relative to it. */
void path_filter_note_parent(const struct graft *graft);

#endif
