/* SPDX-License-Identifier: MIT */
/*
 * The HCA's half of the emulated sysfs and /dev. entries.c describes the whole tree, and
 * attributes.c gives its values. When a program names a path, the walk follows it through that
 * description, and store.c writes just that path to disk, whatever the fabric's size. The library
 * (verbs/sysfs) then lets libc open the stored file.
 */
#ifndef VSIM_SYSFS_WALK_H
#define VSIM_SYSFS_WALK_H

#include "emulator/hca/core/hca.h"
#include "emulator/shared/socket/sysfs_message.h"

/* Before any program looks into @folder. Returns 0 or an errno value. */
int sysfs_prepare(const struct hca *hca, int folder);

/*
 * Finds what @path names, and brings that up to date under @folder, which is SYSFS_FOLDER.
 * Returns 0, or the errno value that the program is to get.
 */
int sysfs_walk(struct hca *hca, int folder, const struct sysfs_request *request, const char *path,
	       struct sysfs_reply *reply);

/* A directory, an attribute with its bytes, or a link with its target. */
struct sysfs_item {
	const struct step *step;
	const char *name;
	enum sysfs_kind kind;
	const char *content;
	size_t length;
};

struct sysfs_visitor {
	/* Returns the @directory for the item's own entries, or NULL to leave them out. */
	void *(*visit)(struct sysfs_visitor *visitor, void *directory,
		       const struct sysfs_item *item);
};

/* Shows @visitor all that @node has under /sys, for which @root stands. It writes nothing. */
void sysfs_visit(struct hca *hca, const char *node, struct sysfs_visitor *visitor, void *root);

/* A program may learn from @item that a port has failed. */
void sysfs_item_read(const struct sysfs_item *item);

#endif
