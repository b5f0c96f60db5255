/* SPDX-License-Identifier: MIT */
/* The syntax of a configuration file. */
#ifndef VSIM_CONTROL_CONFIG_CONFIG_FILE_H
#define VSIM_CONTROL_CONFIG_CONFIG_FILE_H

#include "emulator/shared/text/problem.h"

/* Each returns 0, or -1 with the cause in @problem, which ends the reading. */
struct config_file_ops {
	int (*device)(void *context, const char *node, const char *name, unsigned int line,
		      struct problem *problem);
	int (*link)(void *context, const char *link, struct problem *problem);
	int (*key)(void *context, const char *name, const char *value, unsigned int line,
		   struct problem *problem);
	int (*fabric_switch)(void *context, const char *name, unsigned int line,
			     struct problem *problem);
};

/* Returns 0, or -1 with the file, the line and the cause in @problem. */
int config_file_read(const char *path, const struct config_file_ops *ops, void *context,
		     struct problem *problem);

/*
 * Likewise for one KEY=VALUE of the command line, which has no comment. Only @ops->key is called.
 */
int config_option_read(const char *text, const struct config_file_ops *ops, void *context,
		       struct problem *problem);

#endif
