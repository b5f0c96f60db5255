/* SPDX-License-Identifier: MIT */
#include "verbs/sysfs/place.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "emulator/shared/host/host_rdma.h"
#include "emulator/shared/socket/message.h"
#include "verbs/process/environment.h"
#include "verbs/process/own_node.h"

#define DELETED_SUFFIX " (deleted)"

/* False if the two do not fit. @rest, but not @start, may be in @path already. */
static bool join(char path[PATH_MAX], const char *start, const char *rest)
{
	size_t start_length = strlen(start), rest_size = strlen(rest) + 1;

	if (start_length + rest_size > PATH_MAX)
		return false;
	memmove(path + start_length, rest, rest_size);
	while (*start)
		*path++ = *start++;
	return true;
}

const char *place_name_descriptor(int fd, char buffer[PATH_MAX])
{
	const long suffix = sizeof(DELETED_SUFFIX) - 1;
	char link[48] = "/proc/thread-self/cwd";
	const char *visible;
	int saved = errno;
	long length;

	if (fd != AT_FDCWD)
		snprintf(link, sizeof(link), "/proc/thread-self/fd/%d", fd);
	length = syscall(SYS_readlinkat, AT_FDCWD, link, buffer, PATH_MAX - 1);
	errno = saved;
	if (length > suffix && !memcmp(buffer + length - suffix, DELETED_SUFFIX, suffix))
		length -= suffix;
	buffer[length > 0 ? length : 0] = '\0';
	visible = sysfs_is_shown() ? visible_part(buffer) : NULL;
	if (!visible)
		path_filter_mark_descriptor(fd, false);
	return visible;
}

/* This does not wait for the HCA, so a fabric with no PCI function never holds up such paths. */
static bool fabric_has_pci(char scratch[PATH_MAX])
{
	const int saved = errno;
	const bool found = join(scratch, environment_get(VARIABLE_FABRIC),
				"/" SYSFS_FOLDER "/" SYSFS_PCI_MARKER) &&
			   !syscall(SYS_faccessat, AT_FDCWD, scratch, F_OK);

	errno = saved;
	return found;
}

/* Whether the part of @path before @name is the parent of @graft. */
static bool is_in_parent(const struct graft *graft, int at, const char *path, const char *name,
			 char scratch[PATH_MAX])
{
	const size_t length = name - path;
	const struct graft *found;

	if (length >= PATH_MAX)
		return false;
	if (length == strlen(graft->parent) + 1 && path_starts_with(path, graft->parent))
		return true;
	memcpy(scratch, path, length);
	scratch[length] = '\0';
	found = graft_in(at, scratch);
	return found && !strcmp(found->parent, graft->parent);
}

static bool may_be_added(const struct graft *graft, const char *name, char scratch[PATH_MAX])
{
	return *name && !path_starts_with(name, ".") && !path_starts_with(name, "..") &&
	       fabric_has_pci(scratch) && !host_has_entry(graft->parent, name);
}

/*
 * Finds the first graft on @path, and what comes after the graft's own path. The kernel judges what
 * comes before, so that may have dots and links, or be relative.
 */
static const struct graft *find_graft(int at, const char *path, const char **rest,
				      char scratch[PATH_MAX])
{
	for (const char *component = path; *component; component++) {
		if (component != path && component[-1] != '/')
			continue;
		for (const struct graft *graft = grafts; graft < grafts + GRAFT_COUNT; graft++) {
			const char *name = graft_named_at(graft, path, component);

			if (!name || !is_in_parent(graft, at, path, name, scratch))
				continue;
			*rest = graft_is_open(graft) ? name : name + strlen(graft->name);
			if (graft_is_open(graft) && !*name && fabric_has_pci(scratch))
				path_filter_note_parent(graft);
			if (!graft_is_open(graft) || may_be_added(graft, *rest, scratch))
				return graft;
		}
	}
	return NULL;
}

/*
 * On a connection of its own: a shell may close or reuse any descriptor, and may get here between
 * vfork() and exec(). Where no fabric is live, the emulated sysfs does not exist.
 */
static int call_hca(struct command_request *message, struct reply *reply)
{
	int fd = endpoint_dial(environment_get(VARIABLE_FABRIC));
	int error;

	if (fd < 0)
		return errno == ECONNREFUSED ? ENOENT : errno;
	error = message_call(fd, &message->request,
			     sizeof(message->request) + strlen(message->text), reply, NULL);
	close(fd);
	return error == EAGAIN ? EIO : error;
}

static int settle(struct place *place, const struct sysfs_request *request,
		  const struct sysfs_reply *reply)
{
	int length =
		snprintf(place->stored, PATH_MAX, "%s/" SYSFS_FOLDER "/" SYSFS_NODE_PREFIX "%s%s%s",
			 environment_get(VARIABLE_FABRIC), request->node,
			 sysfs_tree_suffix(request->flags), reply->path);

	if (length >= PATH_MAX)
		return ENAMETOOLONG;
	place->visible = place->stored + length - strlen(reply->path);
	place->device = place->kind == SYSFS_UCMA ? ucma_device_number() : reply->device_number;
	place->port = reply->port;
	return 0;
}

/*
 * A directory that is relative, or in the emulated sysfs, could itself be found only through the
 * emulated sysfs.
 */
static bool fabric_is_findable(char scratch[PATH_MAX])
{
	const char *directory = environment_get(VARIABLE_FABRIC), *rest;

	return *directory == '/' && !find_graft(AT_FDCWD, directory, &rest, scratch);
}

/* The host's own entries are left to the kernel, so they work whatever becomes of the fabric. */
static bool leads_to_real_device(const char *path)
{
	for (const struct graft *graft = grafts; graft < grafts + FIXED_GRAFTS; graft++) {
		const char *name;

		if (!path_starts_with(path, graft->path))
			continue;
		name = path + strlen(graft->path);
		name += strspn(name, "/");
		return !path_starts_with(name, SYSFS_UCMA_NAME) &&
		       host_has_entry(graft->path, name);
	}
	return false;
}

/*
 * @place holds a path that starts at a graft. It may leave the emulated sysfs and enter it again.
 */
static int resolve(struct place *place, unsigned int flags)
{
	const char *rest;
	struct command_request message = { .request.op = OP_SYSFS };
	struct sysfs_request *request = &message.request.sysfs;
	const struct graft *graft;
	struct reply reply = { 0 };

	_Static_assert(sizeof(message.text) >= PATH_MAX, "a request holds a path");
	if (!fabric_is_findable(message.text))
		return ENOENT;
	own_node_copy(request->node);
	request->flags = flags | (sysfs_includes_host() ? SYSFS_WITH_HOST : 0);
	do {
		int error;

		if ((request->flags & SYSFS_WITH_HOST) && leads_to_real_device(place->stored)) {
			place->kind = SYSFS_OUTSIDE;
			return 0;
		}
		memcpy(message.text, place->stored, strlen(place->stored) + 1);
		error = call_hca(&message, &reply);
		if (error)
			return error;
		place->kind = reply.sysfs.kind;
		if (place->kind != SYSFS_OUTSIDE)
			return settle(place, request, &reply.sysfs);
		if (!join(place->stored, reply.sysfs.path, message.text + reply.sysfs.walked))
			return ENAMETOOLONG;
		graft = find_graft(AT_FDCWD, place->stored, &rest, message.text);
	} while (graft && join(place->stored, graft->path, rest));
	return graft ? ENAMETOOLONG : 0;
}

static const struct place *look_up(struct place *place, bool fits, unsigned int flags)
{
	int saved = errno, cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	place->error = fits ? resolve(place, flags) : ENAMETOOLONG;
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved;
	return place;
}

static bool machine_has_ipv6(void)
{
	const int saved = errno;
	const int fd =
		(int)syscall(SYS_openat, AT_FDCWD, IPV6_ADDRESSES_PATH, O_RDONLY | O_CLOEXEC);
	char first;
	const bool has_address = fd >= 0 && syscall(SYS_read, fd, &first, sizeof(first)) > 0;

	if (fd >= 0)
		syscall(SYS_close, fd);
	errno = saved;
	return has_address;
}

/* With no fabric to ask, the machine's file stays: programs do not expect to find none. */
static const struct place *find_node_file(struct place *place, const char *file)
{
	if (!own_node_name() || (!strcmp(file, IPV6_ADDRESSES_PATH) && !machine_has_ipv6()))
		return NULL;
	look_up(place, join(place->stored, "", file), 0);
	return place->error == ENOENT ? NULL : place;
}

const struct place *place_find(struct place *place, int at, const char *path, unsigned int flags)
{
	const char *node_file = node_file_at(at, path), *base = NULL, *rest;
	const struct graft *graft;

	if (node_file)
		return find_node_file(place, node_file);
	if (!sysfs_is_shown())
		return NULL;
	if (*path != '/' && path_filter_keeps_descriptor(at))
		base = place_name_descriptor(at, place->stored);
	if (base) {
		char start[SYSFS_PATH_SIZE + 1];

		snprintf(start, sizeof(start), "%.*s/", SYSFS_PATH_SIZE - 1, base);
		return look_up(place, join(place->stored, start, path), flags);
	}
	graft = find_graft(at, path, &rest, place->stored);
	return graft ? look_up(place, join(place->stored, graft->path, rest), flags) : NULL;
}

const struct place *place_of_descriptor(struct place *place, int fd, unsigned int flags)
{
	const char *visible = place_name_descriptor(fd, place->stored);

	return visible ? look_up(place, join(place->stored, "", visible), flags) : NULL;
}

#define MISC_MAJOR 10
#define USUAL_MINOR 58

/* Where the kernel has such a device too, librdmacm asks it for the number, and compares. */
dev_t ucma_device_number(void)
{
	int saved = errno;
	int fd = (int)syscall(SYS_openat, AT_FDCWD, "/sys/class/misc/rdma_cm/dev",
			      O_RDONLY | O_CLOEXEC);
	char text[32] = "";
	const char *colon;

	if (fd >= 0) {
		syscall(SYS_read, fd, text, sizeof(text) - 1);
		syscall(SYS_close, fd);
	}
	errno = saved;
	colon = strchr(text, ':');
	return makedev(MISC_MAJOR, colon ? strtoul(colon + 1, NULL, 10) : USUAL_MINOR);
}

static int ask_for_entry(const struct graft *graft, uint32_t cursor, struct reply *reply)
{
	struct command_request message = { .request.op = OP_SYSFS };
	struct sysfs_request *request = &message.request.sysfs;

	if (!fabric_is_findable(message.text) ||
	    (graft_is_open(graft) && !fabric_has_pci(message.text)))
		return ENOENT;
	own_node_copy(request->node);
	request->flags = SYSFS_NEXT_ENTRY | (sysfs_includes_host() ? SYSFS_WITH_HOST : 0);
	request->cursor = cursor;
	join(message.text, graft->parent, "");
	return call_hca(&message, reply);
}

bool place_next_entry(const struct graft *graft, uint32_t *cursor, struct dirent *entry)
{
	const int saved = errno;
	struct reply reply = { 0 };
	int cancel_state, error;
	const char *name = NULL;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	while (!(error = ask_for_entry(graft, *cursor, &reply))) {
		*cursor = reply.sysfs.cursor;
		name = reply.sysfs.path + strlen(graft->parent) + 1;
		if (!host_has_entry(graft->parent, name))
			break;
	}
	pthread_setcancelstate(cancel_state, NULL);
	errno = saved;
	if (error)
		return false;
	*entry = (struct dirent){ .d_reclen = sizeof(*entry),
				  .d_type = reply.sysfs.kind == SYSFS_LINK ? DT_LNK : DT_DIR };
	memcpy(entry->d_name, name, strlen(name));
	path_filter_note_parent(graft);
	return true;
}
