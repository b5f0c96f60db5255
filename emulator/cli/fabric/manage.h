/* SPDX-License-Identifier: MIT */
/* The subcommands that run no program. Each main function returns the exit status. */
#ifndef VSIM_CLI_FABRIC_MANAGE_H
#define VSIM_CLI_FABRIC_MANAGE_H

#include "emulator/cli/fabric/session.h"

int start_main(const struct options *options);
int stop_main(const struct options *options);
int env_main(const struct options *options);
int export_main(const struct options *options);
int control_main(const struct options *options);

/*
 * status --watch: prints the status of the fabric in @directory until the fabric ends or standard
 * output fails. Returns 0, or an errno value of remote_control.h with @problem.
 */
int watch_status(const char *directory, const struct options *options, bool json,
		 struct problem *problem);

/* export, on the session's node. Returns as watch_status() does, once it has ended or detached. */
int export_node(const struct session *session, const struct options *options,
		struct problem *problem);

/* Warns, once, of each detached export of the fabric in @directory that has failed. */
void warn_of_failed_exports(const char *directory);

#endif
