// SPDX-License-Identifier: MIT
#include "emulator/control/execute/commands.h"

#include "emulator/control/execute/baseline.h"
#include "emulator/control/execute/hardware.h"
#include "emulator/control/grammar/grammar.h"
#include "emulator/control/grammar/lookup.h"
#include "emulator/control/report/report.h"
#include "emulator/fault/condition_watch.h"
#include "emulator/fault/faults.h"
#include "emulator/fault/hold_faults.h"
#include "emulator/fault/misses.h"
#include "emulator/hca/awkward/awkward.h"
#include "emulator/hca/direct/lane.h"
#include "emulator/hca/ports/cable.h"
#include "emulator/shared/text/shortage.h"

static int run_status(struct invocation *in)
{
	lanes_count_all(in->hca);
	if (in->command->dot)
		return report_graph(in->hca, in->output, in->problem);
	return report_status(in->hca, in->command->json, in->output, in->problem);
}

static int run_events(struct invocation *in)
{
	return report_events(in->hca, in->command->json, in->output, in->problem);
}

static int run_activity(struct invocation *in)
{
	return report_activity(in->hca, in->command->json, in->output, in->problem);
}

static int run_fault_add(struct invocation *in)
{
	const struct command *command = in->command;
	struct faults *faults = faults_of(in->hca);
	struct rule *rule;

	if (rule_find(faults, command->name))
		return problem_set(in->problem,
				   "there is a rule \"%s\" already (\"fault del\" drops it)",
				   command->name);
	if (faults->rule_count == MAX_RULES)
		return problem_set(in->problem, "a fabric has at most %d rules", MAX_RULES);
	rule = rule_add(faults, command->name, in->text + command->rule.text_start,
			&command->rule.action, &in->selector);
	if (!rule)
		return problem_set(in->problem, HCA_LACKS_MEMORY_WORDS);
	hold_faults_adopt(rule);
	return 0;
}

static int run_fault_list(struct invocation *in)
{
	return report_rules(in->hca, in->command->json, in->output, in->problem);
}

static int end_rule(struct invocation *in, void (*end)(struct rule *rule))
{
	struct rule *rule = lookup_rule(in->hca, in->command->name, in->problem);

	if (!rule)
		return -1;
	condition_watches_note_hits(faults_of(in->hca));
	misses_end_rule(rule);
	end(rule);
	return 0;
}

static int run_fault_release(struct invocation *in)
{
	return end_rule(in, rule_release);
}

static int run_fault_del(struct invocation *in)
{
	return end_rule(in, rule_delete);
}

static int run_reset(struct invocation *in)
{
	condition_watches_note_hits(faults_of(in->hca));
	if (in->command->all)
		return baseline_restore(in->hca, in->problem);
	faults_reset(in->hca);
	cables_heal_all(in->hca);
	return 0;
}

static int run_baseline(struct invocation *in)
{
	return baseline_take(in->hca, in->problem);
}

static int run_path_auto(struct invocation *in)
{
	in->hca->direct_allowed = true;
	return 0;
}

static int run_path_packet(struct invocation *in)
{
	in->hca->direct_allowed = false;
	return 0;
}

static int run_timer_scale(struct invocation *in)
{
	in->hca->timer_scale = in->command->timer_scale;
	return 0;
}

static int run_awkward(struct invocation *in)
{
	awkward_choose(in->hca, in->command->habits);
	return 0;
}

static int run_check(struct invocation *in)
{
	in->hca->check = in->command->check;
	return 0;
}

static int run_quiet_on(struct invocation *in)
{
	in->hca->quiet = true;
	return 0;
}

static int run_quiet_off(struct invocation *in)
{
	in->hca->quiet = false;
	return 0;
}

static int run_seed(struct invocation *in)
{
	hca_set_seed(in->hca, in->command->seed);
	return 0;
}

#define FOR_HARDWARE "to change a device, a port or a link"
#define FOR_SWITCHES "to change a switch"
#define FOR_OBJECTS "to make an object fail"
#define FOR_COUNTS "to count anything but calls"

/* In the order of --help. The rows of one noun stand together. */
static const struct command_type types[] = {
	{ "status", NULL, "[--json|--dot]", parse_status, .run = run_status,
	  .flags = COMMAND_CHANGES_NOTHING | COMMAND_REPORTS | COMMAND_WATCHABLE },
	{ "events", NULL, "[--json]", parse_format, .run = run_events,
	  .flags = COMMAND_CHANGES_NOTHING | COMMAND_REPORTS },
	{ "activity", NULL, "[--json]", parse_format, .run = run_activity,
	  .flags = COMMAND_CHANGES_NOTHING | COMMAND_REPORTS },
	{ "port", "down", "DEV/PORT", parse_port, .run = run_port_down,
	  .emulator_need = FOR_HARDWARE, .flags = COMMAND_NEEDS_DEVICE | COMMAND_TAKES_SWITCH },
	{ "port", "up", "DEV/PORT", parse_port, .run = run_port_up, .emulator_need = FOR_HARDWARE,
	  .flags = COMMAND_NEEDS_DEVICE | COMMAND_TAKES_SWITCH },
	{ "port", "flap", "DEV/PORT for TIME [every TIME] [times N] [move-gid]", parse_flap,
	  .run = run_port_flap, .check = check_port_flap, .emulator_need = FOR_HARDWARE,
	  .flags = COMMAND_NEEDS_DEVICE | COMMAND_TAKES_SWITCH },
	{ "port", "failover", "DEV/PORT", parse_port, .run = run_port_failover,
	  .emulator_need = FOR_HARDWARE, .flags = COMMAND_NEEDS_DEVICE },
	{ "port", "set",
	  "DEV/PORT state init|armed|active | lid N | sm-lid N | mtu N | speed 4xNDR | pkey INDEX VALUE | gid INDEX ADDRESS [v1|v2] | gid INDEX none",
	  parse_setting, .run = run_port_set, .check = check_port_set,
	  .emulator_need = FOR_HARDWARE, .flags = COMMAND_NEEDS_DEVICE | COMMAND_TAKES_SWITCH },
	{ "device", "fatal", "DEV", parse_device, .run = run_device_fatal,
	  .emulator_need = FOR_HARDWARE, .flags = COMMAND_NEEDS_DEVICE },
	{ "device", "remove", "DEV", parse_device, .run = run_device_remove,
	  .emulator_need = FOR_HARDWARE },
	{ "device", "add", "DEV", parse_device, .run = run_device_add,
	  .emulator_need = FOR_HARDWARE },
	{ "link", "cut", "DEV/PORT DEV/PORT | SWITCH SWITCH", parse_link, .run = run_link_cut,
	  .check = check_link, .emulator_need = FOR_HARDWARE, .flags = COMMAND_TAKES_SWITCH },
	{ "link", "heal", "DEV/PORT DEV/PORT | SWITCH SWITCH", parse_link, .run = run_link_heal,
	  .check = check_link, .emulator_need = FOR_HARDWARE, .flags = COMMAND_TAKES_SWITCH },
	{ "switch", "down", "NAME", parse_switch, .run = run_switch_down, .check = check_switch,
	  .emulator_need = FOR_SWITCHES },
	{ "switch", "up", "NAME", parse_switch, .run = run_switch_up, .check = check_switch,
	  .emulator_need = FOR_SWITCHES },
	{ "qp", "fatal", "MATCH...", parse_qp_match, .run = run_qp_fatal,
	  .emulator_need = FOR_OBJECTS },
	{ "cq", "error", "MATCH...", parse_cq_match, .run = run_cq_error,
	  .emulator_need = FOR_OBJECTS },
	{ "srq", "error", "MATCH...", parse_qp_match, .run = run_srq_error,
	  .emulator_need = FOR_OBJECTS },
	{ "process", "kill", "MATCH...", parse_qp_match, .run = run_process_kill },
	{ "node", "crash", "NAME", parse_node, .run = run_node_crash,
	  .emulator_need = FOR_HARDWARE },
	{ "node", "boot", "NAME", parse_node, .run = run_node_boot, .emulator_need = FOR_HARDWARE },
	{ "fault", "add", "NAME ACTION [MATCH]... [after N] [times N]", parse_rule,
	  .run = run_fault_add, .emulator_need = "to act on packets, completions or events",
	  .flags = COMMAND_ADDS_RULE },
	{ "fault", "list", "[--json]", parse_format, .run = run_fault_list,
	  .flags = COMMAND_CHANGES_NOTHING | COMMAND_REPORTS },
	{ "fault", "release", "NAME", parse_rule_name, .run = run_fault_release,
	  .flags = COMMAND_USES_RULE },
	{ "fault", "del", "NAME", parse_rule_name, .run = run_fault_del,
	  .flags = COMMAND_USES_RULE | COMMAND_DROPS_RULES },
	{ "reset", NULL, "[all]", parse_reset, .run = run_reset, .flags = COMMAND_DROPS_RULES },
	{ "baseline", NULL, "", NULL, .run = run_baseline, .flags = COMMAND_CHANGES_NOTHING },
	{ "wait", NULL, "CONDITION [MATCH]... [timeout TIME]", parse_wait,
	  .emulator_need = FOR_COUNTS, .flags = COMMAND_TAKES_TIME | COMMAND_HAS_CONDITION },
	{ "expect", NULL, "[exactly] CONDITION [MATCH]...", parse_expect,
	  .emulator_need = FOR_COUNTS, .flags = COMMAND_HAS_CONDITION },
	{ "sleep", NULL, "TIME", parse_sleep, .flags = COMMAND_TAKES_TIME },
	{ "path", "auto", "", NULL, .run = run_path_auto, .flags = COMMAND_IS_SETTING },
	{ "path", "packet", "", NULL, .run = run_path_packet, .flags = COMMAND_IS_SETTING },
	{ "timer-scale", NULL, "X", parse_timer_scale, .run = run_timer_scale,
	  .flags = COMMAND_IS_SETTING },
	{ "awkward", NULL, "HABIT,...|all|none", parse_habits, .run = run_awkward },
	{ "check", NULL, "off|warn|fail[,no-FINDING]...", parse_check, .run = run_check,
	  .flags = COMMAND_IS_SETTING },
	{ "quiet", "on", "", NULL, .run = run_quiet_on, .flags = COMMAND_IS_SETTING },
	{ "quiet", "off", "", NULL, .run = run_quiet_off, .flags = COMMAND_IS_SETTING },
	{ "seed", NULL, "N", parse_seed, .run = run_seed, .flags = COMMAND_IS_SETTING },
};

static const struct command_type *const types_end = types + ARRAY_SIZE(types);

bool grammar_knows(const char *word)
{
	for (const struct command_type *type = types; type < types_end; type++) {
		if (!strcasecmp(type->noun, word))
			return true;
	}
	return false;
}

/* @first is the first row of its noun, which has been read. */
static const struct command_type *choose_verb(struct words *words, const struct command_type *first)
{
	struct problem choices = { "" };

	for (const struct command_type *type = first;
	     type < types_end && !strcmp(type->noun, first->noun); type++) {
		if (!type->verb || words_accept(words, type->verb))
			return type;
		problem_append(&choices, "%s%s", type == first ? "" : "|", type->verb);
	}
	problem_append(&choices, " after \"%s\"", first->noun);
	words_expected(words, choices.text);
	return NULL;
}

static const struct command_type *choose_type(struct words *words)
{
	for (const struct command_type *type = types; type < types_end; type++) {
		if (words_accept(words, type->noun))
			return choose_verb(words, type);
	}
	if (words->current)
		problem_set(words->problem, "unknown command \"%.200s\" (see verbsim --help)",
			    words->current);
	else
		problem_set(words->problem, "the command is empty");
	return NULL;
}

static int parse_words(struct words *words, struct command *command)
{
	const struct command_type *type = choose_type(words);

	if (!type)
		return -1;
	memset(command, 0, sizeof(*command));
	command->type = type;
	if (type->parse && type->parse(words, command))
		return -1;
	return words->current ? words_expected(words, "the end of the command") : 0;
}

static int parse_alone(const char *text, struct command *command, struct problem *problem)
{
	struct words words;

	return words_start(&words, text, problem) ? -1 : parse_words(&words, command);
}

bool command_descend(struct command *command, struct problem *problem, int *result)
{
	char text[MAX_COMMAND_SIZE];
	struct problem cause;

	if (*result || !command_has(command, COMMAND_ADDS_RULE) ||
	    command->rule.action.kind != ACTION_DO)
		return false;
	memcpy(text, command->rule.action.command, sizeof(text));
	if (parse_alone(text, command, &cause))
		*result = problem_set(problem, "do '%.200s': %s", text, cause.text);
	else if (command_needs_script(command))
		*result = problem_set(problem, "do cannot wait, sleep or expect; use a scenario");
	return !*result;
}

int command_parse(const char *text, struct command *command, struct problem *problem)
{
	int result = parse_alone(text, command, problem);
	struct command inner;

	if (result)
		return result;
	for (inner = *command; command_descend(&inner, problem, &result);)
		;
	return result;
}

int grammar_check(const char *text, struct problem *problem)
{
	struct command command;

	return command_parse(text, &command, problem);
}

void grammar_complete(const char *start, FILE *output)
{
	char text[MAX_COMMAND_SIZE];
	struct problem ignored;
	struct command command;
	struct words words;

	if (snprintf(text, sizeof(text), "%s" WORDS_CURSOR, start) >= (int)sizeof(text) ||
	    words_start(&words, text, &ignored))
		return;
	words.offers = output;
	parse_words(&words, &command);
}

void grammar_print_usage(FILE *output)
{
	for (const struct command_type *type = types; type < types_end; type++)
		fprintf(output, "  %s%s%s%s%s\n", type->noun, type->verb ? " " : "",
			type->verb ? type->verb : "", *type->arguments ? " " : "", type->arguments);
	fputs("\n  MATCH:     on DEV[/PORT] | to DEV[/PORT] | node NAME | process NAME | qp QPN\n"
	      "             | cq send|recv | op send|write|read|read-response|atomic|ack|cm|mad\n"
	      "             | size N[-M] | tclass N | type rc|uc|ud|xrc | state STATE\n"
	      "             | message req|mra|rej|rep|rtu|dreq|drep|sidr\n"
	      "             | at FUNCTION|FILE:LINE|MODULE+0xOFFSET\n",
	      output);
	print_actions(output);
	print_conditions(output);
}
