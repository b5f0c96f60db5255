/* SPDX-License-Identifier: MIT */
/*
 * The command line: a subcommand, options, and the words that remain. Those are a program to run,
 * the subcommand's arguments or a control command. A setting is an option that stands for the
 * control command of its name, as --seed does. The parser, the help and completion all read the
 * tables in option_specs.c.
 */
#ifndef VSIM_CLI_COMMON_OPTIONS_H
#define VSIM_CLI_COMMON_OPTIONS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "emulator/shared/shm/capacity.h"
#include "emulator/shared/text/problem.h"

#define MAX_OPTIONS 64

enum subcommand {
	SUBCOMMAND_NONE,
	SUBCOMMAND_RUN,
	SUBCOMMAND_PAIR,
	SUBCOMMAND_EXPLORE,
	SUBCOMMAND_START,
	SUBCOMMAND_STOP,
	SUBCOMMAND_ENV,
	SUBCOMMAND_EXPORT,
	SUBCOMMAND_SSH,
	SUBCOMMAND_DOCTOR,
	SUBCOMMAND_PROFILE,
	SUBCOMMAND_RXE,
	SUBCOMMAND_HELP,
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
	struct word_list command;  /* the words that remain */
	struct word_list setup;	   /* from --do */
	struct word_list settings; /* from --set */
	const char *fabric;
	const char *config;
	const char *card;
	const char *nodes;
	unsigned int node_count; /* 0 without --nodes */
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
	const char *record;
	const char *client;
	const char *from;
	const char *timeout;
	uint64_t timeout_ns;
	const char *interval;
	uint64_t interval_ns;
	const char *faults;
	const char *budget;
	uint64_t budget_ns;
	const char *out;
	const char *known;
	const char *jobs;
	bool pair;
	bool watch;
	bool quiet;
	bool headers_only;
	bool patient;
	bool prefix;
	bool detach;
	bool help;
	bool version;
};

#define FOR(subcommand) (1U << SUBCOMMAND_##subcommand)
#define FOR_RUNS (FOR(RUN) | FOR(PAIR))
#define FOR_PROGRAMS (FOR_RUNS | FOR(EXPLORE))

struct subcommand_spec {
	const char *name;
	const char *arguments;
	const char *help;
};

enum option_kind {
	OPTION_FLAG,	/* sets a bool */
	OPTION_TEXT,	/* sets a const char * */
	OPTION_SETTING, /* the same, and is the argument of the control command of its name */
	OPTION_CHOICE,	/* a setting whose value follows "=", and is otherwise "all" */
	OPTION_LIST,	/* adds to a struct word_list */
};

struct option_spec {
	const char *name;
	const char *argument;
	enum option_kind kind;
	unsigned int subcommands;
	size_t field;
	const char *help;
};

extern const struct subcommand_spec subcommands[SUBCOMMAND_CONTROL];
extern const struct option_spec option_specs[];
extern const size_t option_count;
extern const char *const device_kinds[]; /* ends in NULL */

/* For "--name" or "--name=value". NULL if there is none. */
const struct option_spec *find_option(const char *word);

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

/* Whether pair's server and client are to be on different nodes. */
bool options_spread_pair(const struct options *options);

bool options_run_a_program(const struct options *options);

#endif
