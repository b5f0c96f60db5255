/* SPDX-License-Identifier: MIT */
/* The program's half of completion.bash. The real parsers answer, so the two cannot drift apart. */
#ifndef VSIM_CLI_COMPLETION_H
#define VSIM_CLI_COMPLETION_H

#define COMPLETION_OPTION "--complete"

/*
 * @argv is a command line whose last word is being typed. Prints what could stand there, one a
 * line. The lines ":file", ":directory" and ":command INDEX" leave the rest to the shell.
 */
int completion_main(int argc, char **argv);

#endif
