// SPDX-License-Identifier: MIT
#include "emulator/sysfs/export.h"

#include <errno.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "emulator/sysfs/export_folder.h"
#include "emulator/sysfs/walk.h"

/* What the export remembers of one path, also after the path has gone. */
struct exported {
	struct exported *first_child;
	struct exported *next;
	void *child_names; /* a search tree */
	char *content;
	size_t length;
	uint64_t seen_in; /* the latest update that found the path */
	enum sysfs_kind kind;
	enum export_history history;
	bool has_changed;
	char name[];
};

struct sysfs_export {
	struct sysfs_visitor visitor;
	struct hca *hca;
	struct export_folder folder;
	struct exported *root;
	uint64_t updates;
	size_t stored; /* paths */
	size_t unchanged;
	size_t changed;
	bool lacks_memory;
	char path[SYSFS_PATH_SIZE]; /* that is being written */
	char node[MAX_NAME_SIZE];
	char name[];
};

static int compare_names(const void *left, const void *right)
{
	return strcmp(left, right);
}

/* Adds the child if it is new. NULL for want of memory. */
static struct exported *child_named(struct exported *parent, const char *name)
{
	char *const *found = tfind(name, &parent->child_names, compare_names);
	const size_t size = strlen(name) + 1;
	struct exported *child;

	if (found)
		return container_of(*found, struct exported, name);
	child = calloc(1, sizeof(*child) + size);
	if (!child ||
	    !tsearch(memcpy(child->name, name, size), &parent->child_names, compare_names)) {
		free(child);
		return NULL;
	}
	/* The last is stored first, so a device has its own links before "class" leads to it. */
	child->next = parent->first_child;
	parent->first_child = child;
	return child;
}

static bool take_content(struct exported *known, const struct sysfs_item *item)
{
	char *content = realloc(known->content, item->length + 1);

	if (!content)
		return false;
	memcpy(content, item->content, item->length);
	content[item->length] = '\0';
	known->content = content;
	known->length = item->length;
	known->kind = item->kind;
	return true;
}

static void *compare(struct sysfs_visitor *visitor, void *directory, const struct sysfs_item *item)
{
	struct sysfs_export *export = container_of(visitor, struct sysfs_export, visitor);
	struct exported *parent = directory, *known;

	/* Reading it would fail with EINVAL, which no real file can do. */
	if (item->kind == SYSFS_ATTRIBUTE && !item->length)
		return NULL;
	known = child_named(parent, item->name);
	export->lacks_memory |= !known;
	/* Of members with one name, such as the bus of two functions, the first counts. */
	if (!known || known->seen_in == export->updates)
		return NULL;
	known->seen_in = export->updates;
	known->has_changed = known->history != EXPORT_STORED || known->length != item->length ||
			     memcmp(known->content, item->content, item->length) != 0;
	if (!known->has_changed) {
		export->unchanged++;
		return known;
	}
	export->changed++;
	export->lacks_memory |= !take_content(known, item);
	/* Nothing tells whether a program reads the file, so no fault is said to have missed. */
	sysfs_item_read(item);
	return known;
}

/* Readers reach a device through links, so those go first and come last. */
enum stage {
	REMOVE_LINKS,
	REMOVE_OTHERS,
	PUT_OTHERS,
	PUT_LINKS,
	STAGES_END,
};

static int put(struct sysfs_export *export, struct exported *known)
{
	const int error = export_folder_put(&export->folder, export->path, known->kind,
					    known->content, known->length, known->history);

	export->stored += known->history != EXPORT_STORED;
	known->history = EXPORT_STORED;
	return error;
}

/* The export's path is that of @parent, up to @at. After a failure, it is the path that failed. */
static int store_children(struct sysfs_export *export, const struct exported *parent, size_t at,
			  enum stage stage)
{
	for (struct exported *known = parent->first_child; known; known = known->next) {
		const bool is_link = known->kind == SYSFS_LINK;
		const bool is_present = known->seen_in == export->updates;
		const bool comes = is_present && known->has_changed &&
				   stage == (is_link ? PUT_LINKS : PUT_OTHERS);
		const bool goes = !is_present && known->history == EXPORT_STORED &&
				  stage == (is_link ? REMOVE_LINKS : REMOVE_OTHERS);
		size_t end;
		int error;

		if (!comes && !goes && !known->first_child)
			continue;
		end = at + (size_t)snprintf(export->path + at, sizeof(export->path) - at, "%s%s",
					    at ? "/" : "", known->name);
		if (end >= sizeof(export->path))
			return ENAMETOOLONG;
		error = comes ? put(export, known) : 0;
		if (!error)
			error = store_children(export, known, end, stage);
		if (error)
			return error;
		if (goes) {
			export->path[end] = '\0';
			export_folder_remove(&export->folder, export->path, known->kind);
			known->history = EXPORT_LISTED;
			export->stored--;
		}
	}
	return 0;
}

/* Returns @error. */
static int explain(const char *name, const char *path, int error, struct problem *problem)
{
	if (error == EEXIST)
		problem_set(
			problem,
			"%s/%s is in the way, and export did not make it; move it, or choose another directory",
			name, path);
	else if (error == ENOENT)
		problem_set(problem, "%s/%s has been removed, so the export ends", name, path);
	else
		problem_set(problem, "cannot write %s/%s: %s", name, path, strerror(error));
	return error;
}

int export_update(struct sysfs_export *export, struct problem *problem)
{
	int error = export_folder_begin(&export->folder);
	mode_t old_mask;

	if (error)
		return explain(export->name, EXPORT_LEDGER_NAME, error, problem);
	export->updates++;
	export->changed = export->unchanged = 0;
	sysfs_visit(export->hca, export->node, &export->visitor, export->root);
	if (export->lacks_memory)
		return explain(export->name, "", ENOMEM, problem);
	if (!export->changed && export->unchanged == export->stored)
		return 0;
	/* An exporter often runs as a user of its own. */
	old_mask = umask(0);
	for (enum stage stage = 0; !error && stage < STAGES_END; stage++)
		error = store_children(export, export->root, 0, stage);
	umask(old_mask);
	return error ? explain(export->name, export->path, error, problem) : 0;
}

struct sysfs_export *export_start(struct hca *hca, const char *node, int fd, const char *name,
				  struct problem *problem)
{
	const size_t size = strlen(name) + 1;
	struct sysfs_export *export = calloc(1, sizeof(*export) + size);
	struct exported *root = calloc(1, sizeof(*root));
	const int error = export && root ? export_folder_open(&export->folder, fd) : ENOMEM;

	if (error) {
		explain(name, EXPORT_LEDGER_NAME, error, problem);
		free(export);
		free(root);
		close(fd);
		return NULL;
	}
	export->visitor.visit = compare;
	export->hca = hca;
	export->root = root;
	snprintf(export->node, sizeof(export->node), "%s", node);
	memcpy(export->name, name, size);
	if (!export_update(export, problem))
		return export;
	export_end(export);
	return NULL;
}

/* A name is freed with its path. */
static void keep_name(void *name)
{
	(void)name;
}

static void forget_all(struct exported *first)
{
	for (struct exported *known = first, *next; known; known = next) {
		next = known->next;
		tdestroy(known->child_names, keep_name);
		forget_all(known->first_child);
		free(known->content);
		free(known);
	}
}

void export_end(struct sysfs_export *export)
{
	export_folder_close(&export->folder);
	forget_all(export->root);
	free(export);
}
