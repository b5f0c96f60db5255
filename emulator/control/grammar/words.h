/* SPDX-License-Identifier: MIT */
/* Reading a command word by word. Readers return 0, or -1 with the cause in the problem. */
#ifndef VSIM_CONTROL_GRAMMAR_WORDS_H
#define VSIM_CONTROL_GRAMMAR_WORDS_H

#include <stdio.h>

#include "emulator/control/grammar/command.h"
#include "emulator/hca/core/names.h"

/* Ends the text of a command that is being completed. */
#define WORDS_CURSOR "\x01"

struct words {
	char text[MAX_COMMAND_SIZE];
	const char *original;
	char *rest;
	const char *current; /* NULL at the end */
	struct problem *problem;
	FILE *offers; /* unless NULL, gets a line for each keyword that could stand at the cursor */
};

int words_start(struct words *words, const char *text, struct problem *problem);

/* Moves on if the current word is @keyword, in any letter case. */
bool words_accept(struct words *words, const char *keyword);

/* For a reader that compares keywords itself. */
void words_offer(const struct words *words, const char *keyword);

/* Fails, saying that @what should have come here. */
int words_expected(struct words *words, const char *what);

int words_name(struct words *words, const char *what, char name[MAX_NAME_SIZE]);
int words_number(struct words *words, const char *what, uint32_t min, uint32_t max,
		 uint32_t *value);
int words_count(struct words *words, const char *what, uint64_t min, uint64_t *value);
int words_size(struct words *words, uint64_t *bytes);

/* N, N-M, or N- for no upper end. */
int words_sizes(struct words *words, uint64_t *least, uint64_t *most);
int words_one_of(struct words *words, const struct name_table *table, uint32_t *value);

/* One or more with commas between, as a bit for each. */
int words_some_of(struct words *words, const struct name_table *table, uint32_t *bits);

/* Whether the current word starts as a number does. */
bool words_at_number(const struct words *words);
int words_percentage(struct words *words, double *probability);
int words_rate(struct words *words, double *bits_per_second);

/* One word, or all that is between a pair of quotes. */
int words_quoted(struct words *words, const char *what, char text[MAX_COMMAND_SIZE]);

/* How far into the command the current word is. */
size_t words_position(const struct words *words);
int words_decimal(struct words *words, const char *what, double min, double max, double *value);
int words_time(struct words *words, uint64_t *ns);
int words_address(struct words *words, struct prefix *address);

enum port_part {
	PORT_REQUIRED,
	PORT_OPTIONAL,
	PORT_OR_SWITCH,
	PORT_FORBIDDEN,
};

int words_place(struct words *words, enum port_part part, struct place *place);

#endif
