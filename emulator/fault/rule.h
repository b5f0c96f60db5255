/* SPDX-License-Identifier: MIT */
/* Fault rules: which there are, and when each one fires. */
#ifndef VSIM_FAULT_RULE_H
#define VSIM_FAULT_RULE_H

#include "emulator/fault/faults.h"
#include "emulator/fault/selector.h"

#define MAX_RULES 1024

enum action_kind {
	ACTION_DROP,
	ACTION_DUPLICATE,
	ACTION_REORDER,
	ACTION_CORRUPT,
	ACTION_FORCE,
	ACTION_DELAY,
	ACTION_RATE,
	ACTION_HOLD_PACKETS,
	ACTION_DO,
	PACKET_ACTIONS, /* those above */
	ACTION_HOLD_COMPLETIONS,
	ACTION_HOLD_UNTIL_ARM,
	ACTION_HOLD_EVENTS,
	ACTION_FAIL,
	ACTION_STALL,
	ACTION_LOCAL_ERROR,
};

struct action {
	enum action_kind kind;
	double probability;
	uint64_t after;
	uint64_t times;	      /* 0 for no end */
	uint64_t duration_ns; /* of a stall, or of each hold; 0 holds until the release */
	union {
		enum forced_answer forced;
		struct {
			uint64_t delay_ns;
			uint64_t jitter_ns;
		};
		double bits_per_second;
		enum ibv_wc_status local_error;
		struct {
			uint32_t call; /* enum call_id */
			int error;
		};
	};
	char command[MAX_COMMAND_SIZE];
};

static inline bool action_is_on_call(const struct action *action)
{
	return action->kind == ACTION_FAIL || action->kind == ACTION_STALL;
}

/* A packet, call, request, completion or event that a rule decides about. Any part may be missing.
 */
struct occasion {
	struct process *process;
	uint64_t flow;	   /* identifies the stream that it belongs to */
	uint64_t identity; /* of this packet, call, completion or event */
};

struct rule {
	struct list link;
	struct faults *faults;
	char name[MAX_NAME_SIZE];
	const char *lasting_name; /* outlives the rule; NULL if memory ran out */
	char *text;		  /* as it was given, after the name */
	struct selector selector;
	struct chance chance;
	uint64_t serial;
	uint64_t matches;
	uint64_t hits;
	uint64_t added_at; /* by clock_now() */
	uint64_t fired_at;
	uint64_t latest_flow;
	bool met_several_flows;
	bool passed_mads; /* that it would match with "op mad" */
	bool released;

	/* What the rule keeps back, and the function that releases it all. */
	struct list kept;
	uint64_t kept_count;
	void (*let_go)(struct rule *rule);
	struct timer timer;
	struct timer overtaking_timer; /* on program time */
	uint64_t link_free_at;

	struct action action;
};

/* NULL if memory ran out. */
struct rule *rule_add(struct faults *faults, const char *name, const char *text,
		      const struct action *action, const struct selector *selector);
struct rule *rule_find(const struct faults *faults, const char *name);

/* Lets go of what it keeps. It fires no more. */
void rule_release(struct rule *rule);
void rule_delete(struct rule *rule);

static inline bool rule_is_active(const struct rule *rule)
{
	return !rule->released && (!rule->action.times || rule->hits < rule->action.times);
}

/* Counts something that its selector has taken, and says whether to act on it. */
bool rule_fires(struct rule *rule, struct occasion occasion);

/* Tells the timelines that it has fired on @subject, and on @packet unless that is NULL. */
void rule_show_hit(const struct rule *rule, const struct subject *subject,
		   const struct packet *packet);

#endif
