/* SPDX-License-Identifier: MIT */
/*
 * The emulated sysfs on disk. Paths are relative to @at. Calls return 0 or an errno value.
 */
#ifndef VSIM_SYSFS_STORE_H
#define VSIM_SYSFS_STORE_H

#include <stdbool.h>
#include <stddef.h>

#include "emulator/shared/socket/sysfs_message.h"

/* Makes the entry, and the directories above it, unless it is there. @target is for a link. */
int store_make(int at, const char *path, enum sysfs_kind kind, const char *target);

/* Sets an attribute's content. A reader gets the whole of the old content or of the new. */
int store_fill(int at, const char *path, const char *content, size_t length);

/* Its two steps: writing a new file, @draft, and moving that. A failure removes the draft. */
int store_write_draft(int at, const char *draft, const char *content, size_t length);
int store_move_draft(int at, const char *draft, int to, const char *path);

/* With all that is below it. It follows no link. */
void store_remove(int at, const char *path);

/*
 * Gives @stored, under @folder, an entry of the same name and type for each in the host's @path,
 * and removes those that are neither the host's nor @is_emulated. Returns 0 or an errno value.
 */
int mirror_host(int folder, const char *stored, const char *path,
		bool (*is_emulated)(const char *name, void *context), void *context);

#endif
