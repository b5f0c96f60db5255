/* SPDX-License-Identifier: MIT */
/* The command line. */
#ifndef VSIM_CLI_OPTIONS_H
#define VSIM_CLI_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "emulator/shared/capacity.h"
#include "emulator/shared/problem.h"

enum subcommand {
	SUBCOMMAND_NONE,
	SUBCOMMAND_RUN,
	SUBCOMMAND_PAIR,
	SUBCOMMAND_START,
	SUBCOMMAND_STOP,
	SUBCOMMAND_ENV,
	SUBCOMMAND_SSH,
	SUBCOMMAND_DOCTOR,
	SUBCOMMAND_PROFILE,
	SUBCOMMAND_RXE,
	SUBCOMMAND_CONTROL, /* whatever the grammar knows */
};

/* Ends in NULL, as execvp() needs. */
struct word_list {
	const char **words;
	size_t count;
};

struct options {
	char *const *argv;
	enum subcommand subcommand;
	struct word_list
		command;	/* the program to run, a subcommand's words or a control command */
	struct word_list setup; /* from --do */
	const char *fabric;
	const char *config;
	const char *node;
	const char *devices; /* as options_devices() spells it */
	const char *path;
	const char *awkward;
	const char *check;
	const char *scenario;
	const char *seed;
	const char *timer_scale;
	const char *capture;
	const char *timeline;
	const char *client;
	const char *timeout;
	uint64_t timeout_ns;
	const char *interval;
	uint64_t interval_ns;
	bool watch;
	bool quiet;
	bool headers_only;
	bool prefix;
	bool help;
	bool version;
};

/* Returns 0, or -1 with @problem. Either way, options_free() follows. */
int options_parse(struct options *options, int argc, char **argv, struct problem *problem);
void options_free(struct options *options);

/* The control commands that options stand for, one for each @index from 0. False past the last. */
bool options_setting(const struct options *options, size_t *index, const char **option,
		     char command[MAX_COMMAND_SIZE]);

/* "emulated", "real" or "all", for that word in any letter case. Otherwise NULL. */
const char *options_devices(const char *word);

/* Whether --devices has said that programs see no emulated device. */
bool options_want_only_real(const struct options *options);

bool options_run_a_program(const struct options *options);
void options_print_help(FILE *output);

#endif
