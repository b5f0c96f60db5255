/* SPDX-License-Identifier: MIT */
/*
 * The parsers of commands' arguments. Each takes the words that follow a command's name (words.h),
 * and fills in a struct command (command.h). That needs no fabric, so the command line refuses a
 * mistake before it connects. The HCA then finds what the names stand for (lookup.h).
 */
#ifndef VSIM_CONTROL_GRAMMAR_GRAMMAR_H
#define VSIM_CONTROL_GRAMMAR_GRAMMAR_H

#include "emulator/control/grammar/words.h"

int parse_format(struct words *words, struct command *command);
int parse_status(struct words *words, struct command *command);
int parse_port(struct words *words, struct command *command);
int parse_device(struct words *words, struct command *command);
int parse_flap(struct words *words, struct command *command);
int parse_setting(struct words *words, struct command *command);
int parse_qp_match(struct words *words, struct command *command);
int parse_cq_match(struct words *words, struct command *command);
int parse_link(struct words *words, struct command *command);
int parse_switch(struct words *words, struct command *command);
int parse_node(struct words *words, struct command *command);
int parse_reset(struct words *words, struct command *command);
int parse_seed(struct words *words, struct command *command);
int parse_habits(struct words *words, struct command *command);
int parse_timer_scale(struct words *words, struct command *command);
int parse_check(struct words *words, struct command *command);

/* In grammar_rule.c. */
int parse_rule_name(struct words *words, struct command *command);
int parse_rule(struct words *words, struct command *command);
void print_actions(FILE *output);

/* In grammar_condition.c. */
int parse_wait(struct words *words, struct command *command);
int parse_expect(struct words *words, struct command *command);
int parse_sleep(struct words *words, struct command *command);
void print_conditions(FILE *output);

/* Which parts of a MATCH a command takes. */
enum match_part {
	MATCH_ON = 1 << 0,
	MATCH_TO = 1 << 1,
	MATCH_NODE = 1 << 2,
	MATCH_PROCESS = 1 << 3,
	MATCH_QP = 1 << 4,
	MATCH_CQ = 1 << 5,
	MATCH_OP = 1 << 6,
	MATCH_SIZE = 1 << 7,
	MATCH_TCLASS = 1 << 8,
	MATCH_TYPE = 1 << 9,
	MATCH_STATE = 1 << 10,
	MATCH_MESSAGE = 1 << 11,
	MATCH_AT = 1 << 12,
	MATCH_CLASS = MATCH_TCLASS | MATCH_TYPE,
	MATCH_OWNERS = MATCH_ON | MATCH_NODE | MATCH_PROCESS,
	MATCH_QPS = MATCH_OWNERS | MATCH_TO | MATCH_QP | MATCH_CLASS,
	MATCH_REQUESTS = MATCH_QPS | MATCH_OP | MATCH_SIZE | MATCH_CQ,
	MATCH_PACKETS = MATCH_QPS | MATCH_OP | MATCH_SIZE | MATCH_MESSAGE,
	MATCH_CALLS = MATCH_REQUESTS | MATCH_STATE | MATCH_AT, /* each call takes some of these */
};

/* The operations that a program can post. */
#define TRAFFIC_OF_WORK \
	(1U << TRAFFIC_SEND | 1U << TRAFFIC_WRITE | 1U << TRAFFIC_READ | 1U << TRAFFIC_ATOMIC)

/* Each part may come once. If none does, @others is listed with them, and ends in ", ". */
int parse_match_part(struct words *words, unsigned int parts, struct match *match,
		     const char *others);

/* In grammar_call.c. */
int words_call(struct words *words, uint32_t *call);
int words_errno(struct words *words, int *error);

/* These refuse a part that could never match. */
int check_call_rule(enum call_id call, const struct match *match, struct problem *problem);
int check_call_condition(enum call_id call, const struct match *match, struct problem *problem);

#endif
