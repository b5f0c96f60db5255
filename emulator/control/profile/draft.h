/* SPDX-License-Identifier: MIT */
/*
 * A configuration while it is written. Only the loader knows every rule between keys and between
 * sections. So the text is loaded before it is printed, and a line that the loader refuses becomes
 * a comment with the loader's reason.
 */
#ifndef VSIM_CONTROL_PROFILE_DRAFT_H
#define VSIM_CONTROL_PROFILE_DRAFT_H

#include <stdio.h>

#include "emulator/control/profile/section.h"
#include "emulator/shared/text/problem.h"

struct draft {
	struct section *sections;
	size_t count;
	FILE *scratch;
	char path[32]; /* of @scratch */
	size_t reread;
};

/* With room for @most sections. Returns 0, or -1 with @problem. Either way, draft_free() follows.
 */
int draft_open(struct draft *draft, size_t most, struct problem *problem);

/* Its title is [@kind @node:@name], or without the node if that is empty. */
struct section *draft_add(struct draft *draft, const char *kind, const char *node,
			  const char *name);

/* Of the sections from @first on, as if there were no others. Returns 0, or -1 with @problem. */
int draft_make_loadable(struct draft *draft, size_t first, struct problem *problem);

void draft_print(struct draft *draft, size_t first, FILE *output);
void draft_free(struct draft *draft);

#endif
