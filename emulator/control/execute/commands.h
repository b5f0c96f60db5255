/* SPDX-License-Identifier: MIT */
/*
 * The control commands. One table in commands.c gives each its words, its parser, its handler and
 * its properties. "verbsim port down vsim0/1" goes like this:
 *
 *  1. control_main() in cli/fabric/manage.c parses it to catch mistakes, and sends the text.
 *  2. In the HCA process, serve_command() hands the text to control_execute(). That finds the row,
 *     looks up the port, and calls the row's handler, run_port_down().
 *  3. port_plug() in hca/ports/port.c unplugs it. hca/ports/link.c takes the link down, and raises
 *     IBV_EVENT_PORT_ERR.
 *
 * wait, sleep and expect have no handler: they last, so a script carries them out (script.h).
 */
#ifndef VSIM_CONTROL_EXECUTE_COMMANDS_H
#define VSIM_CONTROL_EXECUTE_COMMANDS_H

#include "emulator/control/grammar/command.h"

/* Returns 0, or -1 with @problem. */
int command_parse(const char *text, struct command *command, struct problem *problem);

/*
 * If @command is "fault add NAME do 'INNER'" and @result is 0, makes it INNER and returns true.
 * A mistake in INNER sets @result to -1.
 */
bool command_descend(struct command *command, struct problem *problem, int *result);

/* Whether some control command starts with @word. */
bool grammar_knows(const char *word);

/* Checks all that can be checked with no fabric. Returns 0, or -1 with @problem. */
int grammar_check(const char *text, struct problem *problem);

/* Prints a line for each keyword that may follow @start, which is empty or ends in " " or ",". */
void grammar_complete(const char *start, FILE *output);

/* One indented line for each command, for --help. */
void grammar_print_usage(FILE *output);

/* The handlers in fail_objects.c. */
int run_qp_fatal(struct invocation *in);
int run_cq_error(struct invocation *in);
int run_srq_error(struct invocation *in);
int run_process_kill(struct invocation *in);
int run_node_crash(struct invocation *in);
int run_node_boot(struct invocation *in);

#endif
