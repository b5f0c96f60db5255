/* SPDX-License-Identifier: MIT */
/* A control command, parsed. Names in it have not yet been looked up. */
#ifndef VSIM_CONTROL_GRAMMAR_COMMAND_H
#define VSIM_CONTROL_GRAMMAR_COMMAND_H

#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdio.h>

#include "emulator/fault/condition.h"
#include "emulator/fault/rule.h"
#include "emulator/hca/ports/port.h"

/* [NODE:]DEV[/PORT] */
struct place {
	char node[MAX_NAME_SIZE];
	char device[MAX_NAME_SIZE]; /* empty if no place was given */
	uint8_t port;		    /* 0 for any */
	bool has_node;
};

/* Parts that are empty or zero match everything. */
struct match {
	struct place on;
	struct place to;
	char node[MAX_NAME_SIZE];
	char process[MAX_NAME_SIZE];
	uint32_t qp_num;
	uint16_t ops; /* a bit for each enum traffic_op */
	enum cq_role cq;
	struct qualities qualities;
};

enum port_setting {
	SETTING_STATE,
	SETTING_LID,
	SETTING_SM_LID,
	SETTING_MTU,
	SETTING_SPEED,
	SETTING_PKEY,
	SETTING_GID,
};

struct command {
	const struct command_type *type;
	struct place place;
	struct match match;
	char name[MAX_NAME_SIZE]; /* of a rule or a switch */
	union {
		struct {
			bool json;
			bool dot; /* only of status */
		};
		bool all; /* of a reset */
		double timer_scale;
		unsigned int habits;
		struct check_setting check;
		uint64_t seed;
		struct place other_end;
		struct flap flap;
		struct {
			struct action action;
			size_t text_start; /* where the action stands in the command */
		} rule;
		struct {
			struct condition condition; /* but for its selector */
			uint64_t time_ns; /* of a sleep, or a wait's limit if it has one */
			bool exactly;
		} until;
		struct {
			enum port_setting setting;
			uint32_t index;
			uint32_t value;
			struct prefix
				address; /* of a GID, whose value is an enum roce_version or 0 */
			struct link_speed speed;
		} set;
	};
};

/* A command that is being checked or run, with its names looked up. */
struct invocation {
	struct hca *hca;
	const struct command *command;
	const char *text;
	FILE *output;
	struct problem *problem;

	struct device *device; /* of the command's place, if it has one */
	struct port *port;     /* likewise */
	struct cable *cable;   /* if the place is a switch's port, and leads to no device */
	struct fabric_switch *named_switch; /* that the place is on, or that the check finds */
	struct selector selector;	    /* of the command's match */
	/* The command's own check finds these. */
	struct port *other_end;
	struct fabric_switch *other_switch;
};

enum command_flag {
	/* It changes nothing that "reset all" undoes, and timelines leave it out. */
	COMMAND_CHANGES_NOTHING = 1 << 0,
	COMMAND_REPORTS = 1 << 1,      /* it sets json */
	COMMAND_WATCHABLE = 1 << 2,    /* it takes --watch */
	COMMAND_NEEDS_DEVICE = 1 << 3, /* a removed device refuses it */
	COMMAND_TAKES_TIME = 1 << 4,
	COMMAND_HAS_CONDITION = 1 << 5,
	/* From these, a scenario knows beforehand which rules each line can name. */
	COMMAND_ADDS_RULE = 1 << 6,
	COMMAND_USES_RULE = 1 << 7,
	COMMAND_DROPS_RULES = 1 << 8,
	COMMAND_IS_SETTING = 1 << 9,	/* it changes the fabric, but is no fault */
	COMMAND_TAKES_SWITCH = 1 << 10, /* its place may name a switch */
};

struct words;

/* A row of the table in execute/commands.c. Its functions return 0, or -1 with the problem set. */
struct command_type {
	const char *noun;
	const char *verb;      /* NULL if the noun stands alone */
	const char *arguments; /* for --help */
	/* NULL if it takes no arguments. */
	int (*parse)(struct words *words, struct command *command);
	/* NULL if a script carries it out itself. */
	int (*run)(struct invocation *invocation);
	/* Whether it fits the fabric's hardware. A scenario asks before any line runs. Optional. */
	int (*check)(struct invocation *invocation);
	/* Ends "this needs the emulator". NULL if it also serves with real devices alone. */
	const char *emulator_need;
	unsigned int flags;
};

/* Whether it has any of @flags. */
static inline bool command_has(const struct command *command, unsigned int flags)
{
	return command->type->flags & flags;
}

static inline bool command_takes_time(const struct command *command)
{
	return command_has(command, COMMAND_TAKES_TIME);
}

static inline bool command_is_expect(const struct command *command)
{
	return command_has(command, COMMAND_HAS_CONDITION) && !command_takes_time(command);
}

static inline bool command_needs_script(const struct command *command)
{
	return !command->type->run;
}

#endif
