/* SPDX-License-Identifier: MIT */
/*
 * An export is a copy of all that a node has under /sys, in a directory of the user's, for programs
 * that no hook reaches. It remembers what it has written, so an update that finds no change touches
 * no file.
 */
#ifndef VSIM_SYSFS_EXPORT_H
#define VSIM_SYSFS_EXPORT_H

#include "emulator/hca/core/hca.h"
#include "emulator/shared/text/problem.h"

/* In SYSFS_FOLDER: a line for each detached export that has failed, until a user has been told. */
#define EXPORT_FAILURES_NAME "export-failures"

struct sysfs_export;

/* Fills the directory @fd, which it takes and which the user calls @name. NULL with @problem. */
struct sysfs_export *export_start(struct hca *hca, const char *node, int fd, const char *name,
				  struct problem *problem);

/*
 * Returns 0, or an errno value with @problem: ENOENT if the user has removed files. After a
 * failure, only export_end() may follow.
 */
int export_update(struct sysfs_export *export, struct problem *problem);

/* Removes the files, since values that no longer change would mislead their readers. */
void export_end(struct sysfs_export *export);

#endif
