/* SPDX-License-Identifier: MIT */
/* Reading a command word by word. Readers return 0, or -1 with the cause in the problem. */
#ifndef VSIM_CONTROL_WORDS_H
#define VSIM_CONTROL_WORDS_H

#include "emulator/control/command.h"

struct words {
	char text[MAX_COMMAND_SIZE];
	char *rest;
	const char *current; /* NULL at the end */
	struct problem *problem;
};

int words_start(struct words *words, const char *text, struct problem *problem);

/* Moves on if the current word is @keyword, in any letter case. */
bool words_accept(struct words *words, const char *keyword);

/* Fails, saying that @what should have come here. */
int words_expected(struct words *words, const char *what);

int words_name(struct words *words, const char *what, char name[MAX_NAME_SIZE]);
int words_number(struct words *words, const char *what, uint32_t min, uint32_t max,
		 uint32_t *value);
int words_decimal(struct words *words, const char *what, double min, double max, double *value);
int words_time(struct words *words, uint64_t *ns);
int words_address(struct words *words, union ibv_gid *gid);

enum port_part {
	PORT_REQUIRED,
	PORT_OPTIONAL,
	PORT_FORBIDDEN,
};

int words_place(struct words *words, enum port_part part, struct place *place);

#endif
