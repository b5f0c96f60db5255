/* SPDX-License-Identifier: MIT */
#include "verbs/sysfs/path_filter.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/list.h"
#include "common/prefix.h"
#include "emulator/shared/socket/sysfs_message.h"

/* Higher descriptors share the last mark, which is therefore never cleared. */
#define LAST_MARK 4096

/* How many characters of a name the first look at a path compares. */
#define GLANCE_LENGTH 6

#define ALWAYS_INLINE inline __attribute__((always_inline))

const struct graft grafts[GRAFT_COUNT] = {
	{ SYSFS_CLASS_PATH, "/sys/class", .name = "infiniband" },
	{ "/sys/class/infiniband_mad", "/sys/class", .name = "infiniband_mad" },
	{ "/sys/class/infiniband_verbs", "/sys/class", .name = "infiniband_verbs" },
	{ SYSFS_DEVICES_PATH, "/sys/devices", .name = "verbsim" },
	{ "/dev/infiniband", "/dev", .name = "infiniband" },

	{ "/sys/devices/", "/sys/devices", .name = "pci####:##" },
	{ "/sys/bus/pci/devices/", "/sys/bus/pci/devices", .name = "####:##:##.#" },
	{ SYSFS_PCI_BUSES_PATH "/", SYSFS_PCI_BUSES_PATH, .name = "####:##" },
	{ "/sys/bus/pci/drivers/", "/sys/bus/pci/drivers", .lead = "pci/drivers" },
	{ "/sys/class/net/", "/sys/class/net", .lead = "class/net" },
};

static const struct graft node_files[] = {
	{ "/proc/sys/kernel/random/boot_id", "/proc/sys/kernel/random", .name = "boot_id" },
	{ "/etc/machine-id", "/etc", .name = "machine-id" },
	{ "/var/lib/dbus/machine-id", "/var/lib/dbus", .name = "machine-id" },
	{ HOST_ID_PATH, "/etc", .name = "hostid" },
	{ IPV6_ADDRESSES_PATH, "/proc/net", .name = "if_inet6" },
};

static atomic_bool marks[LAST_MARK + 1];

static struct {
	_Atomic dev_t device;
	_Atomic ino_t inode;
} parents[GRAFT_COUNT];
static atomic_bool knows_parents;
static atomic_bool doubts_listed_inodes;

/* Once set, the first stays set: a vfork() child has another directory but the same memory. */
static atomic_bool has_worked_in_sysfs;
static atomic_bool knows_first_directory;

/* Whether a relative path may start in the parent of a graft that takes any name. */
static atomic_bool may_start_with_any_name;

bool path_starts_with(const char *path, const char *start)
{
	const char *rest = after_prefix(path, start);

	return rest && (!*rest || *rest == '/');
}

static bool is_hex_digit(char c)
{
	return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f');
}

static ALWAYS_INLINE bool fits(char c, char pattern)
{
	return pattern == '#' ? is_hex_digit(c) : c == pattern;
}

static bool starts_with_name(const char *path, const char *pattern)
{
	for (; *pattern; pattern++, path++) {
		if (!fits(*path, *pattern))
			return false;
	}
	return !*path || *path == '/';
}

const char *graft_named_at(const struct graft *graft, const char *path, const char *component)
{
	if (graft->name)
		return starts_with_name(component, graft->name) ? component : NULL;
	if (path_starts_with(component, graft->lead)) {
		const char *name = after_prefix(component, graft->lead);

		while (*name == '/')
			name++;
		return name;
	}
	if (*path != '/' && may_start_with_any_name &&
	    component == (after_prefix(path, "./") ?: path))
		return component;
	return NULL;
}

static bool identify(int at, const char *path, struct stat *status)
{
	int saved = errno;
	bool found = !syscall(SYS_newfstatat, at, path, status, AT_EMPTY_PATH);

	errno = saved;
	return found;
}

/* These file systems list "." with the inode number that stat() gives. overlayfs need not. */
static bool lists_true_inodes(const char *directory)
{
	const int saved = errno;
	struct statfs mount;
	const bool known = !syscall(SYS_statfs, directory, &mount);

	errno = saved;
	return known && (mount.f_type == SYSFS_MAGIC || mount.f_type == TMPFS_MAGIC);
}

static void learn_parents(void)
{
	dev_t examined = 0;
	struct stat status;

	for (int i = 0; i < GRAFT_COUNT; i++) {
		if (!identify(AT_FDCWD, grafts[i].parent, &status))
			continue;
		parents[i].device = status.st_dev;
		parents[i].inode = status.st_ino;
		if (status.st_dev != examined && !lists_true_inodes(grafts[i].parent))
			doubts_listed_inodes = true;
		examined = status.st_dev;
	}
	knows_parents = true;
}

bool may_be_parent_of_graft(ino_t listed_inode)
{
	if (!knows_parents)
		learn_parents();
	for (int i = 0; i < GRAFT_COUNT; i++) {
		if (parents[i].inode == listed_inode)
			return true;
	}
	return doubts_listed_inodes;
}

const struct graft *graft_in(int at, const char *path)
{
	struct stat status;

	if (!knows_parents)
		learn_parents();
	if (!identify(at, path, &status))
		return NULL;
	for (int i = 0; i < GRAFT_COUNT; i++) {
		if (parents[i].inode == status.st_ino && parents[i].device == status.st_dev)
			return &grafts[i];
	}
	return NULL;
}

static bool is_directory(int at, const char *path, const char *directory)
{
	struct stat given, known;

	return identify(at, path, &given) && identify(AT_FDCWD, directory, &known) &&
	       given.st_ino == known.st_ino && given.st_dev == known.st_dev;
}

bool is_interface_directory(int at, const char *path)
{
	return is_directory(at, path, "/sys/class/net");
}

static bool equals(const char *text, const char *other)
{
	const char *rest = after_prefix(text, other);

	return rest && !*rest;
}

static const char *last_name(const char *path)
{
	const char *name = path;

	for (; *path; path++) {
		if (*path == '/')
			name = path + 1;
	}
	return name;
}

/* Not inlined, so that only a file with such a name needs the stack for a path. */
__attribute__((noinline)) static bool is_in_directory(int at, const char *path,
						      const char *directory)
{
	const char *name = last_name(path);
	char parent[PATH_MAX], *end = parent;

	if (name - path >= PATH_MAX)
		return false;
	while (path < name)
		*end++ = *path++;
	*end = '\0';
	return is_directory(at, parent, directory);
}

const char *node_file_at(int at, const char *path)
{
	const char *name = last_name(path);

	for (size_t i = 0; i < ARRAY_SIZE(node_files); i++) {
		const struct graft *file = &node_files[i];

		if (equals(name, file->name) &&
		    (equals(path, file->path) || is_in_directory(at, path, file->parent)))
			return file->path;
	}
	return NULL;
}

const char *visible_part(const char *stored)
{
	for (; *stored; stored++) {
		const char *rest = after_prefix(stored, "/" SYSFS_FOLDER "/" SYSFS_NODE_PREFIX);

		if (!rest)
			continue;
		while (*rest && *rest != '/')
			rest++;
		for (int i = 0; i < GRAFT_COUNT; i++) {
			if (graft_is_open(&grafts[i]) ? after_prefix(rest, grafts[i].path) != NULL :
							path_starts_with(rest, grafts[i].path))
				return rest;
		}
	}
	return NULL;
}

/* Not inlined, so that only this rare call needs the stack for a path. */
__attribute__((noinline)) void path_filter_note_chdir(void)
{
	char stored[PATH_MAX];
	int saved = errno;

	if (syscall(SYS_getcwd, stored, sizeof(stored)) > 0) {
		if (visible_part(stored))
			has_worked_in_sysfs = true;
		for (int i = FIXED_GRAFTS; i < GRAFT_COUNT; i++) {
			if (equals(stored, grafts[i].parent))
				path_filter_note_parent(&grafts[i]);
		}
	}
	errno = saved;
}

void path_filter_note_parent(const struct graft *graft)
{
	if (!graft->name)
		may_start_with_any_name = true;
}

/* It makes no system call, so it is true of a working directory that is not known yet. */
static ALWAYS_INLINE bool may_be_in_sysfs(int fd)
{
	if (fd != AT_FDCWD)
		return fd >= 0 && marks[fd < LAST_MARK ? fd : LAST_MARK];
	return !knows_first_directory || has_worked_in_sysfs;
}

bool path_filter_keeps_descriptor(int fd)
{
	if (fd == AT_FDCWD && !knows_first_directory) {
		path_filter_note_chdir();
		knows_first_directory = true;
	}
	return may_be_in_sysfs(fd);
}

void path_filter_mark_descriptor(int fd, bool in_sysfs)
{
	if (fd >= 0 && in_sysfs)
		marks[fd < LAST_MARK ? fd : LAST_MARK] = true;
	else if (fd >= 0 && fd < LAST_MARK && marks[fd])
		marks[fd] = false;
}

static bool has_name_of_graft(const char *path)
{
	for (const char *name = path; *name; name++) {
		if (name != path && name[-1] != '/')
			continue;
		for (int i = 0; i < GRAFT_COUNT; i++) {
			if (graft_named_at(&grafts[i], path, name))
				return true;
		}
	}
	return false;
}

/* Not inlined, so that the common case saves no registers. */
__attribute__((noinline)) static bool look_closely(int at, const char *path)
{
	return (*path != '/' && path_filter_keeps_descriptor(at)) || has_name_of_graft(path) ||
	       node_file_at(at, path);
}

static ALWAYS_INLINE bool begins_like(const char *name, const char *pattern)
{
#pragma GCC unroll 6
	for (int i = 0; i < GLANCE_LENGTH; i++) {
		if (!pattern[i])
			break;
		if (!fits(name[i], pattern[i]))
			return false;
	}
	return true;
}

/* Unrolled, the two tables become a few comparisons of the first character with constants. */
static ALWAYS_INLINE bool begins_like_ours(const char *name)
{
#pragma GCC unroll 16
	for (size_t i = 0; i < GRAFT_COUNT; i++) {
		if (begins_like(name, grafts[i].name ?: grafts[i].lead))
			return true;
	}
#pragma GCC unroll 16
	for (size_t i = 0; i < ARRAY_SIZE(node_files); i++) {
		if (begins_like(name, node_files[i].name))
			return true;
	}
	return false;
}

/* Passes letters and digits, with one comparison for each. */
static ALWAYS_INLINE const char *next_punctuation(const char *text)
{
	for (;; text += 8) {
#pragma GCC unroll 8
		for (int i = 0; i < 8; i++) {
			if ((unsigned char)text[i] <= '/')
				return text + i;
		}
	}
}

/* Where the component after @name starts, or NULL. */
static ALWAYS_INLINE const char *next_name(const char *name)
{
	for (name = next_punctuation(name); *name; name = next_punctuation(name + 1)) {
		if (*name == '/')
			return name + 1;
	}
	return NULL;
}

bool path_filter_keeps_path(int at, const char *path)
{
	if (!path || !*path)
		return false;
	if (*path != '/' && (may_be_in_sysfs(at) || may_start_with_any_name))
		return look_closely(at, path);
	for (const char *name = path + (*path == '/'); name; name = next_name(name)) {
		if (begins_like_ours(name))
			return look_closely(at, path);
	}
	return false;
}
