/* SPDX-License-Identifier: MIT */
/* Listing the emulated sysfs's directories, and those of the host that it is grafted into. */
#include <dirent.h>
#include <glob.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "verbs/hook/libc.h"
#include "verbs/process/own_node.h"
#include "verbs/sysfs/place.h"

#define MAX_STREAMS 65536

/* In owed_grafts. Finding out takes a system call, which the entry "." mostly makes needless. */
#define MAY_BE_OWED UCHAR_MAX

/* By descriptor: the graft that a stream has yet to list, counted from 1, and how far it is. */
static atomic_uchar owed_grafts[MAX_STREAMS];
static atomic_ushort cursors[MAX_STREAMS];

enum listing {
	NOT_ASKED,
	LISTS_INTERFACES, /* of a named node */
	LISTS_DEVICES,
	LISTS_OTHERS,
};

/* By descriptor: an enum listing. Only a stream that meets a link has to ask. */
static atomic_uchar listings[MAX_STREAMS];

static bool has_node_interfaces(int at, const char *path)
{
	return own_node_name() && is_interface_directory(at, path);
}

typedef int entry_filter(const struct dirent *entry);
typedef int entry_order(const struct dirent **left, const struct dirent **right);

static int compare_entries(const void *left, const void *right, void *order)
{
	return ((entry_order *)order)((const struct dirent **)left, (const struct dirent **)right);
}

/* The links of a stream that lists devices. */
struct device_list {
	struct dirent **links;	/* in the file system's order */
	struct dirent **sorted; /* the same */
	int count;
	struct dirent shown; /* whole, since programs copy that much */
};

/* By descriptor, for its latest such stream. */
static struct device_list *device_lists[MAX_STREAMS];

static int is_link(const struct dirent *entry)
{
	return entry->d_type == DT_LNK;
}

/*
 * libibumad's default device is the first that it finds listed. That must not depend on the file
 * system that holds the fabric's directory. False if it stays unsorted.
 */
static bool sort_devices(int fd)
{
	struct device_list *list =
		device_lists[fd] ?: (device_lists[fd] = calloc(1, sizeof(*list)));

	if (!list)
		return false;
	while (list->count > 0)
		free(list->links[--list->count]);
	free(list->links);
	free(list->sorted);
	*list = (struct device_list){ 0 };
	list->count = scandirat(fd, ".", &list->links, is_link, NULL);
	list->sorted = list->count > 0 ? calloc(list->count, sizeof(struct dirent *)) : NULL;
	if (!list->sorted)
		return false;
	memcpy(list->sorted, list->links, list->count * sizeof(struct dirent *));
	qsort_r(list->sorted, list->count, sizeof(struct dirent *), compare_entries, versionsort);
	return true;
}

/* The device whose place in the sorted list is that of @link in the stream. */
static struct dirent *device_in_place_of(struct dirent *link, struct device_list *list)
{
	for (int i = 0; i < list->count; i++) {
		const struct dirent *device = list->sorted[i];

		if (strcmp(list->links[i]->d_name, link->d_name) != 0)
			continue;
		memcpy(&list->shown, device, device->d_reclen);
		list->shown.d_off = link->d_off;
		return &list->shown;
	}
	return link;
}

/* Not inlined, so that only a stream's first link needs the stack for a path. */
__attribute__((noinline)) static enum listing find_listing(int fd)
{
	const int saved = errno;
	const char *name = VISIBLE_NAME(fd);
	const bool lists_devices = name && !strcmp(name, SYSFS_CLASS_PATH) && sort_devices(fd);

	errno = saved;
	if (lists_devices)
		return LISTS_DEVICES;
	return has_node_interfaces(fd, "") ? LISTS_INTERFACES : LISTS_OTHERS;
}

static enum listing listing_of(const struct dirent *entry, DIR *stream)
{
	const int fd = entry && is_link(entry) ? dirfd(stream) : -1;

	if (fd < 0 || fd >= MAX_STREAMS)
		return LISTS_OTHERS;
	if (listings[fd] == NOT_ASKED)
		listings[fd] = find_listing(fd);
	return listings[fd];
}

/* The machine's own interfaces would give programs a way round the fabric, by TCP. */
static bool is_hidden(const struct dirent *entry, DIR *stream)
{
	return listing_of(entry, stream) == LISTS_INTERFACES && strcmp(entry->d_name, "lo") != 0;
}

static DIR *started(DIR *stream)
{
	const int fd = stream ? dirfd(stream) : -1;

	if (fd >= 0 && fd < MAX_STREAMS) {
		store_relaxed(&listings[fd], NOT_ASKED);
		store_relaxed(&owed_grafts[fd], MAY_BE_OWED);
	}
	return stream;
}

EXPORT(DIR *, opendir, const char *path)
{
	/* It would take what is in /sys/class/infiniband_verbs for the kernel's devices. */
	if (in_stock_library)
		return NEXT(opendir)(path);

	REDIRECT(AT_FDCWD, path, SYSFS_FOLLOW | SYSFS_LIST, NULL);
	DIR *stream = NEXT(opendir)(path);

	if (stream)
		path_filter_mark_descriptor(dirfd(stream), place_is_inside(place));
	return started(stream);
}

EXPORT(DIR *, fdopendir, int fd)
{
	return started(NEXT(fdopendir)(fd));
}

EXPORT(void, rewinddir, DIR *stream)
{
	(void)LOCATE_DESCRIPTOR(dirfd(stream), SYSFS_LIST);
	NEXT(rewinddir)(stream);
	started(stream);
}

static bool is_owed_entries(int fd)
{
	if (owed_grafts[fd] == MAY_BE_OWED) {
		const struct graft *graft = graft_in(fd, "");

		owed_grafts[fd] = graft && sysfs_is_shown() ? graft - grafts + 1 : 0;
		cursors[fd] = 0;
	}
	return owed_grafts[fd];
}

/* After the host's own entries. NULL if no more are owed, or the fabric has gone. */
static struct dirent *next_owed_entry(int fd)
{
	/* Not thread-local: with that much, dlopen() could not load this library. */
	static struct dirent *entries[MAX_STREAMS];
	const int saved = errno;
	struct dirent *entry = entries[fd] ?: (entries[fd] = malloc(sizeof(*entry)));
	uint32_t cursor = cursors[fd];
	struct stat status;

	if (!entry || !place_next_entry(&grafts[owed_grafts[fd] - 1], &cursor, entry)) {
		owed_grafts[fd] = 0;
		return NULL;
	}
	cursors[fd] = (unsigned short)cursor;
	/* Some programs skip an entry whose number is 0. */
	entry->d_ino = fstatat(fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) ? 1 : status.st_ino;
	errno = saved;
	return entry;
}

typedef struct dirent *entry_reader(DIR *stream);

static inline bool is_dot(const struct dirent *entry)
{
	return entry->d_name[0] == '.' && !entry->d_name[1];
}

/* For ".", a link, a socket or the end. Not inlined, so that others save no registers. */
__attribute__((noinline)) static struct dirent *amend(struct dirent *entry, entry_reader *next,
						      DIR *stream)
{
	const int fd = stream ? dirfd(stream) : -1;

	while (is_hidden(entry, stream))
		entry = next(stream);
	if (listing_of(entry, stream) == LISTS_DEVICES)
		return device_in_place_of(entry, device_lists[fd]);
	if (entry && entry->d_type == DT_SOCK && VISIBLE_NAME(fd))
		entry->d_type = DT_CHR;
	if (fd < 0 || fd >= MAX_STREAMS)
		return entry;
	if (!entry)
		return is_owed_entries(fd) ? next_owed_entry(fd) : NULL;
	if (is_dot(entry) && !may_be_parent_of_graft(entry->d_ino))
		store_relaxed(&owed_grafts[fd], 0);
	return entry;
}

static inline struct dirent *read_entry(entry_reader *next, DIR *stream)
{
	struct dirent *entry = next(stream);

	if (entry && entry->d_type != DT_LNK && entry->d_type != DT_SOCK && !is_dot(entry))
		return entry;
	return amend(entry, next, stream);
}

EXPORT(struct dirent *, readdir, DIR *stream)
{
	return read_entry(NEXT(readdir), stream);
}

EXPORT(struct dirent *, readdir64, DIR *stream)
{
	return read_entry(NEXT(readdir64), stream);
}

/* libc's scandir() and glob() would not come through the hooks above. */

static bool append_entry(struct dirent ***list, int count, const struct dirent *entry)
{
	struct dirent **longer = reallocarray(*list, count + 1, sizeof(struct dirent *));

	if (!longer)
		return false;
	*list = longer;
	longer[count] = malloc(entry->d_reclen);
	return longer[count] && memcpy(longer[count], entry, entry->d_reclen);
}

static int scan(const char *path, struct dirent ***result, entry_filter *keep, entry_order *order)
{
	DIR *stream = export_opendir(path);
	struct dirent **list = NULL;
	const struct dirent *entry;
	int count = 0;

	if (!stream)
		return -1;
	while ((entry = export_readdir(stream))) {
		if (keep && !keep(entry))
			continue;
		if (!append_entry(&list, count, entry))
			break;
		count++;
	}
	closedir(stream);
	if (entry) {
		while (count--)
			free(list[count]);
		free(list);
		return errno = ENOMEM, -1;
	}
	if (order && list)
		qsort_r(list, count, sizeof(struct dirent *), compare_entries, order);
	*result = list;
	return count;
}

static bool lists_sysfs(const char *path)
{
	return LOCATE(AT_FDCWD, path, 0) || (path && *path &&
					     ((graft_in(AT_FDCWD, path) && sysfs_is_shown()) ||
					      has_node_interfaces(AT_FDCWD, path)));
}

static bool may_match_sysfs(const char *pattern)
{
	return pattern &&
	       (path_starts_with(pattern, "/sys") || path_starts_with(pattern, "/dev") ||
		path_filter_keeps_path(AT_FDCWD, pattern) ||
		(*pattern != '/' && graft_in(AT_FDCWD, ""))) &&
	       sysfs_is_shown();
}

static void *open_for_glob(const char *path)
{
	return export_opendir(path);
}

static struct dirent *read_for_glob(void *stream)
{
	return export_readdir(stream);
}

static void close_for_glob(void *stream)
{
	closedir(stream);
}

typedef int glob_function(const char *pattern, int flags, void *on_error, glob_t *found);

static int match(glob_function *next, const char *pattern, int flags, void *on_error, glob_t *found)
{
	int result;

	if (!found || (flags & GLOB_ALTDIRFUNC) || !may_match_sysfs(pattern))
		return next(pattern, flags, on_error, found);
	found->gl_opendir = open_for_glob;
	found->gl_readdir = read_for_glob;
	found->gl_closedir = close_for_glob;
	found->gl_stat = stat;
	found->gl_lstat = lstat;
	result = next(pattern, flags | GLOB_ALTDIRFUNC, on_error, found);
	found->gl_flags &= ~GLOB_ALTDIRFUNC;
	return result;
}

/* Each function has a second name, for 64-bit offsets. */
#define LIST_HOOKS(scandir, glob)                                                           \
	EXPORT(int, scandir, const char *path, struct dirent ***list, entry_filter *keep,   \
	       entry_order *order)                                                          \
	{                                                                                   \
		return (lists_sysfs(path) ? scan : NEXT(scandir))(path, list, keep, order); \
	}                                                                                   \
	EXPORT(int, glob, const char *pattern, int flags, void *on_error, glob_t *found)    \
	{                                                                                   \
		return match(NEXT(glob), pattern, flags, on_error, found);                  \
	}

LIST_HOOKS(scandir, glob)
LIST_HOOKS(scandir64, glob64)
