/* SPDX-License-Identifier: MIT */
/* The variables that put a program on a fabric. */
#ifndef VSIM_CLI_ENVIRONMENT_H
#define VSIM_CLI_ENVIRONMENT_H

#include <stdbool.h>
#include <stdio.h>

#include "emulator/cli/session.h"

/* Sets them in this process, for its children. Returns 0, or -1 with @problem. */
int environment_enter(const struct session *session, struct problem *problem);

/* Prints what environment_enter() set, for a shell: as exports, or as an env command's start. */
void environment_print(FILE *output, bool as_prefix);

#endif
