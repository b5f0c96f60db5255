/* SPDX-License-Identifier: MIT */
/*
 * A paste is the output of ibv_devinfo, ibstat, ibstatus or show_gids, amid whatever else a bug
 * report holds. paste_text.c strips what terminals, mail and web pages add, and paste_lines.c keeps
 * the lines that the tools print. paste_fields.c knows those lines, and reads their values. paste.c
 * groups them into blocks, each of which is one tool's account of one device, and merges the blocks
 * that are about the same device. ibnetdiscover's lines are taken out before that: see discovery.h.
 */
#ifndef VSIM_CONTROL_PROFILE_PASTE_H
#define VSIM_CONTROL_PROFILE_PASTE_H

#include "emulator/control/profile/profile.h"

/*
 * Reads the file @path, or standard input for "-". Each line that is left out though it looks like
 * a tool's goes to @warn. Returns 0, or -1 with @problem. Either way, profile_free() follows.
 */
int paste_read(struct profile *profile, const char *path, void (*warn)(const char *text),
	       struct problem *problem);

#endif
