/* SPDX-License-Identifier: MIT */
/* Steering a live fabric from another process. Each call makes a connection of its own. */
#ifndef VSIM_SHARED_CLIENT_REMOTE_CONTROL_H
#define VSIM_SHARED_CLIENT_REMOTE_CONTROL_H

#include <stdint.h>
#include <stdio.h>

#include "emulator/shared/socket/message.h"
#include "emulator/shared/text/problem.h"

/*
 * Each returns 0, or an errno value with the cause in @problem:
 *   ENOENT     no fabric is live in @directory
 *   EINVAL     the fabric refused: a bad command, or an unknown device or node
 *   ETIMEDOUT  the HCA process does not answer
 *   ENODATA    a wait timed out, or an expectation failed
 *   other      the fabric cannot be reached
 */

/* Runs one control command, and returns once it is in force. What it prints goes to @output. */
int remote_command(const char *directory, const char *text, FILE *output, struct problem *problem);

/* Starts the script in @file, which lasts as long as the @connection that this makes. */
int remote_script(const char *directory, int file, bool set_faults_up, int *connection,
		  struct problem *problem);

/* Ends it, and closes the connection. Its output and its failures go to @output. */
int remote_verdict(const char *directory, int connection, FILE *output, struct problem *problem);

/* Has the fabric record into @file. Makes the @connection, unless it is there; -1 if not. */
int remote_start_trace(const char *directory, int *connection, const struct trace_request *trace,
		       const char *name, int file, struct problem *problem);

/* Ends the traces of @connection, or with -1 the fabric's own. EINVAL if one is incomplete. */
int remote_end_traces(const char *directory, int connection, struct problem *problem);

/*
 * Has the fabric keep @folder, which the user calls @name, in step with the sysfs of @node. That
 * lasts as long as the @connection that this makes, or with NULL as long as the fabric.
 */
int remote_export(const char *directory, const char *node, int folder, const char *name,
		  int *connection, struct problem *problem);

/* Also checks that the fabric has devices on @node, unless that is NULL. */
int remote_facts(const char *directory, const char *node, struct fabric_facts *facts,
		 struct problem *problem);

/* Asking is no progress. */
int remote_activity(const char *directory, struct fabric_activity *activity,
		    struct problem *problem);

/* Writes a struct port_listing for each port of every node to @output. */
int remote_ports(const char *directory, FILE *output, struct problem *problem);

/* Writes the inode of each listening rdma_cm id's channel to @output, as an ino_t. */
int remote_listeners(const char *directory, FILE *output, struct problem *problem);

/* Writes the JSON of report_resources() to @output. @kind may be empty. */
int remote_resources(const char *directory, const struct resources_request *request,
		     const char *kind, FILE *output, struct problem *problem);

/* Counts among the fabric's looks, if it is live. Waits for nothing, so that one may be stuck. */
void remote_look(const char *directory);

/* Makes server_run() return, and waits until the HCA process has exited. */
int remote_stop(const char *directory, struct problem *problem);

#endif
