/* SPDX-License-Identifier: MIT */
/*
 * A user's directory that an export writes in. Each path is entered in a ledger there before it is
 * made, so that whoever comes later can clear up after a killed export. A file or a link is the
 * export's only while it also has the modification time that it was given, which any write and any
 * replacement change. No call follows a link. Those that can fail return 0 or an errno value.
 */
#ifndef VSIM_SYSFS_EXPORT_FOLDER_H
#define VSIM_SYSFS_EXPORT_FOLDER_H

#include <stddef.h>

#include "emulator/shared/socket/sysfs_message.h"

#define EXPORT_LEDGER_NAME ".verbsim-export"

struct export_folder {
	int fd;
	int ledger;
	int parent; /* of the latest path, since the next is mostly its sibling; or -1 */
	char parent_path[SYSFS_PATH_SIZE];
	char draft[sizeof(EXPORT_LEDGER_NAME ".0123456789abcdef")]; /* a name that no user has */
};

/* How well the export knows a path. */
enum export_history {
	EXPORT_UNLISTED,
	EXPORT_LISTED, /* it is in the ledger, but has been removed */
	EXPORT_STORED,
};

/* Starts the ledger, or gives EEXIST. Takes @fd, unless it fails. */
int export_folder_open(struct export_folder *folder, int fd);

/* Removes all that the export has made. */
void export_folder_close(struct export_folder *folder);

/* The same for an export into @fd that could not. EEXIST if the ledger's name is a user's file. */
int export_folder_sweep(int fd);

/* Begins a series of changes. ENOENT if the user has removed the ledger. */
int export_folder_begin(struct export_folder *folder);

/*
 * Makes or replaces @path in one step. @content is an attribute's bytes or a link's target. EEXIST
 * if something of the user's is in the way, and ENOENT if the user has removed the path.
 */
int export_folder_put(struct export_folder *folder, const char *path, enum sysfs_kind kind,
		      const char *content, size_t length, enum export_history history);

/* Leaves what is the user's, and so a directory that has any of that. */
void export_folder_remove(struct export_folder *folder, const char *path, enum sysfs_kind kind);

#endif
