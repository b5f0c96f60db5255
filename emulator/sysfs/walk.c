// SPDX-License-Identifier: MIT
#include "emulator/sysfs/walk.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "emulator/sysfs/attributes.h"
#include "emulator/sysfs/entries.h"
#include "emulator/sysfs/mad_attributes.h"
#include "emulator/sysfs/store.h"

#define MAX_DEPTH 16

struct step {
	const struct entry *entry;
	struct sysfs_object subject;
	char name[MAX_NAME_SIZE];
};

/* The way from the root to where the walk stands. */
struct trail {
	struct step steps[MAX_DEPTH];
	struct step *last;
};

/* A path in the store. */
struct stored_path {
	char text[sizeof(SYSFS_NODE_PREFIX SYSFS_WITH_HOST_SUFFIX) + MAX_NAME_SIZE +
		  SYSFS_PATH_SIZE];
};

static size_t count_members(const struct step *parent, const struct entry *entry)
{
	return entry->family ? entry->family->size(&parent->subject) : 1;
}

/* False if that member is absent. It may have a name all the same. */
static bool select_member(const struct step *parent, const struct entry *entry, size_t i,
			  struct step *step)
{
	step->entry = entry;
	step->subject = parent->subject;
	step->name[0] = '\0';
	if (entry->family)
		return entry->family->select(&step->subject, i, step->name);
	snprintf(step->name, sizeof(step->name), "%s", entry->name);
	return true;
}

static void text_of(const struct step *step, char text[SYSFS_TEXT_SIZE])
{
	snprintf(text, SYSFS_TEXT_SIZE, "%s", step->entry->text ? step->entry->text : "");
	if (step->entry->show)
		step->entry->show(&step->subject, text);
}

/* Returns the length of a file's bytes, or of a link's target. */
static size_t content_of(const struct step *step, char content[SYSFS_TEXT_SIZE])
{
	size_t length;

	text_of(step, content);
	if (step->entry->binary_size)
		return step->entry->binary_size;
	length = strlen(content);
	if (length && step->entry->kind == SYSFS_ATTRIBUTE)
		content[length++] = '\n';
	return length;
}

static bool is_named(const char *name, const char *start, size_t length)
{
	return !strncmp(name, start, length) && !name[length];
}

static int take_step(struct trail *trail, const char *name, size_t length)
{
	struct step *parent = trail->last, *step = parent + 1;

	if (!length || is_named(".", name, length))
		return 0;
	if (is_named("..", name, length)) {
		if (parent->entry != &sysfs_root)
			trail->last--;
		return 0;
	}
	for_each_child(entry, parent->entry) {
		for (size_t i = 0, count = count_members(parent, entry); i < count; i++) {
			if (select_member(parent, entry, i, step) &&
			    is_named(step->name, name, length)) {
				trail->last = step;
				return 0;
			}
		}
	}
	return ENOENT;
}

/* No link's target has a link in it. */
static int follow_link(struct trail *trail)
{
	char target[SYSFS_TEXT_SIZE], *rest = target;
	int error = 0;

	text_of(trail->last--, target);
	for (const char *name; !error && (name = strsep(&rest, "/"));)
		error = take_step(trail, name, strlen(name));
	return error;
}

static bool shows_host(const struct step *step)
{
	return step->entry->shared && step->subject.with_host;
}

/* Back in a directory with the host's entries, the next step may be to one of them. */
static bool may_leave(const struct step *step, const char *rest)
{
	return step->entry->kind == SYSFS_OUTSIDE || (shows_host(step) && *rest);
}

/* Moves @path on to its end, or to where it may leave the emulated sysfs again. */
static int walk(struct trail *trail, const char **path, bool follow)
{
	bool entered = false;

	while (**path) {
		const char *name = *path + strspn(*path, "/");
		size_t length = strcspn(name, "/");
		int error;

		if (!trail->last->entry->children)
			return ENOTDIR;
		error = take_step(trail, name, length);
		*path = name + length;
		if (!error && trail->last->entry->kind == SYSFS_LINK && (follow || **path))
			error = follow_link(trail);
		if (error || (entered && may_leave(trail->last, *path)))
			return error;
		entered = trail->last->entry->kind != SYSFS_OUTSIDE;
	}
	return 0;
}

/* An attribute is left empty, until somebody asks for that one. */
static int make_entry(int folder, const char *path, const struct step *step)
{
	char target[SYSFS_TEXT_SIZE] = "";

	if (step->entry->kind == SYSFS_LINK)
		text_of(step, target);
	return store_make(folder, path, step->entry->kind, target);
}

static int make_children(int folder, const struct stored_path *path, const struct step *parent)
{
	for_each_child(entry, parent->entry) {
		for (size_t i = 0, count = count_members(parent, entry); i < count; i++) {
			char child[sizeof(path->text) + MAX_NAME_SIZE];
			struct step step;
			bool present = select_member(parent, entry, i, &step);
			int error = 0;

			if (!*step.name)
				continue;
			snprintf(child, sizeof(child), "%s/%s", path->text, step.name);
			if (present)
				error = make_entry(folder, child, &step);
			else
				store_remove(folder, child);
			if (error)
				return error;
		}
	}
	return 0;
}

static int update(int folder, const struct stored_path *path, const struct step *step, bool list)
{
	int error;

	if (step->entry->kind == SYSFS_ATTRIBUTE) {
		char value[SYSFS_TEXT_SIZE];
		const size_t length = content_of(step, value);

		return store_fill(folder, path->text, value, length);
	}
	error = make_entry(folder, path->text, step);
	return !error && list && step->entry->children ? make_children(folder, path, step) : error;
}

static bool is_emulated(const char *name, void *context)
{
	struct trail *trail = context;
	struct step *directory = trail->last;
	const bool found = !take_step(trail, name, strlen(name));

	trail->last = directory;
	return found;
}

/* Of members with one name, such as the bus of two functions, a path leads to the first. */
static bool is_first_of_its_name(struct trail *trail, const struct step *member)
{
	struct step *directory = trail->last;
	const bool is_first = !take_step(trail, member->name, strlen(member->name)) &&
			      trail->last->subject.device == member->subject.device &&
			      trail->last->subject.port == member->subject.port;

	trail->last = directory;
	return is_first;
}

/* Steps from a directory of the host's to the first emulated entry from @cursor on. */
static int step_to_next_entry(struct trail *trail, uint32_t *cursor)
{
	const struct step *parent = trail->last;
	size_t start = 0;

	if (parent->entry->kind != SYSFS_OUTSIDE)
		return ENOTDIR;
	for_each_child(entry, parent->entry) {
		const size_t end = start + count_members(parent, entry);

		while (*cursor < end) {
			struct step member;

			if (select_member(parent, entry, (*cursor)++ - start, &member) &&
			    entry->kind != SYSFS_OUTSIDE && is_first_of_its_name(trail, &member)) {
				*++trail->last = member;
				return 0;
			}
		}
		start = end;
	}
	return ENOENT;
}

static void describe(const struct trail *trail, struct sysfs_reply *reply)
{
	const struct sysfs_object *subject = &trail->last->subject;
	char *end = reply->path;

	*end = '\0';
	for (const struct step *step = trail->steps + 1; step <= trail->last; step++)
		end += snprintf(end, reply->path + sizeof(reply->path) - end, "/%s", step->name);
	reply->kind = trail->last->entry->kind;
	if (subject->device)
		reply->device_number = (uint32_t)object_device_number(subject, reply->kind);
	if (subject->port)
		reply->port = (uint32_t)(subject->device - subject->hca->devices) * MAX_PORTS +
			      subject->port->number - 1;
}

static void visit_children(const struct step *parent, struct sysfs_visitor *visitor,
			   void *directory)
{
	for_each_child(entry, parent->entry) {
		for (size_t i = 0, count = count_members(parent, entry); i < count; i++) {
			char content[SYSFS_TEXT_SIZE];
			struct step step;
			struct sysfs_item item = {
				.step = &step,
				.name = step.name,
				.kind = entry->children ? SYSFS_DIRECTORY : entry->kind,
				.content = content,
			};
			void *inner;

			if (!select_member(parent, entry, i, &step))
				continue;
			item.length = content_of(&step, content);
			inner = visitor->visit(visitor, directory, &item);
			if (inner && entry->children)
				visit_children(&step, visitor, inner);
		}
	}
}

void sysfs_visit(struct hca *hca, const char *node, struct sysfs_visitor *visitor, void *root)
{
	struct trail trail = { .steps = { { &sysfs_root, { .hca = hca, .node = node }, "" } } };

	trail.last = trail.steps;
	take_step(&trail, "sys", strlen("sys"));
	visit_children(trail.last, visitor, root);
}

void sysfs_item_read(const struct sysfs_item *item)
{
	object_read(&item->step->subject, item->step->entry->show);
}

int sysfs_prepare(const struct hca *hca, int folder)
{
	for (size_t i = 0; i < hca->device_count; i++) {
		if (pci_is_present(&hca->devices[i].spec.pci))
			return store_make(folder, SYSFS_PCI_MARKER, SYSFS_DIRECTORY, NULL);
	}
	return 0;
}

int sysfs_walk(struct hca *hca, int folder, const struct sysfs_request *request, const char *path,
	       struct sysfs_reply *reply)
{
	const char *node = strndupa(request->node, MAX_NAME_SIZE - 1);
	struct trail trail;
	struct stored_path stored;
	const char *rest = path;
	mode_t old_mask;
	int error;

	if (strpbrk(node, "/:"))
		return ENOENT;
	trail.last = trail.steps;
	*trail.last = (struct step){
		&sysfs_root,
		{ .hca = hca, .node = node, .with_host = request->flags & SYSFS_WITH_HOST },
		""
	};
	/* Any program may read its node's ids, which are elsewhere. */
	hca->looks += !strncmp(path, "/sys/", strlen("/sys/")) ||
		      !strncmp(path, "/dev/", strlen("/dev/"));
	error = walk(&trail, &rest, request->flags & SYSFS_FOLLOW);
	reply->cursor = request->cursor;
	if (!error && (request->flags & SYSFS_NEXT_ENTRY))
		error = step_to_next_entry(&trail, &reply->cursor);
	if (error)
		return error;
	describe(&trail, reply);
	reply->walked = (uint32_t)(rest - path);
	if (*rest)
		reply->kind = SYSFS_OUTSIDE;
	if (reply->kind == SYSFS_OUTSIDE)
		return 0;

	object_read(&trail.last->subject, trail.last->entry->show);
	snprintf(stored.text, sizeof(stored.text), SYSFS_NODE_PREFIX "%s%s%s", node,
		 sysfs_tree_suffix(request->flags), reply->path);
	old_mask = umask(0);
	error = update(folder, &stored, trail.last, request->flags & SYSFS_LIST);
	if (!error && (request->flags & SYSFS_LIST) && shows_host(trail.last))
		error = mirror_host(folder, stored.text, reply->path, is_emulated, &trail);
	umask(old_mask);
	return error;
}
