// SPDX-License-Identifier: MIT
#include "emulator/control/grammar.h"

#include "emulator/control/words.h"
#include "emulator/hca/port.h"

struct form {
	const char *noun;
	const char *verb; /* NULL if the noun stands alone */
	const char *arguments;
	enum command_kind kind;
	int (*parse)(struct words *words, struct command *command);
};

static int parse_format(struct words *words, struct command *command)
{
	command->json = words_accept(words, "--json");
	return 0;
}

static int parse_port(struct words *words, struct command *command)
{
	return words_place(words, PORT_REQUIRED, &command->place);
}

static int parse_device(struct words *words, struct command *command)
{
	return words_place(words, PORT_FORBIDDEN, &command->place);
}

static int parse_flap(struct words *words, struct command *command)
{
	uint32_t times = 0;
	bool repeats = false;

	if (parse_port(words, command))
		return -1;
	if (!words_accept(words, "for"))
		return words_expected(words, "\"for\" and a time");
	if (words_time(words, &command->flap.down_ns))
		return -1;
	command->flap.period_ns = 2 * command->flap.down_ns;
	for (;;) {
		if (!repeats && words_accept(words, "every")) {
			repeats = true;
			if (words_time(words, &command->flap.period_ns))
				return -1;
		} else if (!times && words_accept(words, "times")) {
			if (words_number(words, "a count", 1, UINT32_MAX, &times))
				return -1;
		} else {
			break;
		}
	}
	if (!command->flap.down_ns || command->flap.down_ns > INT64_MAX / 2)
		return problem_set(words->problem,
				   "the time after \"for\" must be above zero and below a century");
	if (command->flap.period_ns <= command->flap.down_ns || command->flap.period_ns > INT64_MAX)
		return problem_set(
			words->problem,
			"the time after \"every\" must be longer than the one after \"for\", and below two centuries");
	command->flap.times = times ? times : repeats ? FLAP_FOREVER : 1;
	return 0;
}

static int parse_mtu(struct words *words, uint32_t *value)
{
	for (enum ibv_mtu mtu = IBV_MTU_256; mtu <= IBV_MTU_4096; mtu++) {
		char text[16];

		snprintf(text, sizeof(text), "%u", mtu_bytes(mtu));
		if (words_accept(words, text)) {
			*value = mtu;
			return 0;
		}
	}
	return words_expected(words, "an MTU of 256, 512, 1024, 2048 or 4096");
}

static int parse_setting(struct words *words, struct command *command)
{
	uint32_t *index = &command->set.index, *value = &command->set.value;

	if (parse_port(words, command))
		return -1;
	if (words_accept(words, "lid")) {
		command->set.setting = SETTING_LID;
		return words_number(words, "a LID", 1, MAX_UNICAST_LID, value);
	}
	if (words_accept(words, "sm-lid")) {
		command->set.setting = SETTING_SM_LID;
		return words_number(words, "a LID", 1, MAX_UNICAST_LID, value);
	}
	if (words_accept(words, "mtu")) {
		command->set.setting = SETTING_MTU;
		return parse_mtu(words, value);
	}
	if (words_accept(words, "pkey")) {
		command->set.setting = SETTING_PKEY;
		if (words_number(words, "an index", 0, MAX_PKEYS - 1, index))
			return -1;
		return words_number(words, "a P_Key", 0, UINT16_MAX, value);
	}
	if (words_accept(words, "gid")) {
		command->set.setting = SETTING_GID;
		if (words_number(words, "an index", 0, MAX_GIDS - 1, index))
			return -1;
		return words_accept(words, "none") ? 0 : words_address(words, &command->set.gid);
	}
	return words_expected(words, "lid, sm-lid, mtu, pkey or gid");
}

static int parse_cq_role(struct words *words, enum cq_role *role)
{
	if (words_accept(words, "send"))
		*role = CQ_SEND;
	else if (words_accept(words, "recv"))
		*role = CQ_RECV;
	else
		return words_expected(words, "send or recv");
	return 0;
}

/* Each part may come once. */
static int parse_match_part(struct words *words, struct command *command)
{
	struct match *match = &command->match;
	bool takes_cq = command->kind == COMMAND_CQ_ERROR;

	if (!match->on.device[0] && words_accept(words, "on"))
		return words_place(words, PORT_OPTIONAL, &match->on);
	if (!match->to.device[0] && words_accept(words, "to"))
		return words_place(words, PORT_OPTIONAL, &match->to);
	if (!match->node[0] && words_accept(words, "node"))
		return words_name(words, "a node's name", match->node);
	if (!match->process[0] && words_accept(words, "process"))
		return words_name(words, "a process's name", match->process);
	if (!match->qp_num && words_accept(words, "qp"))
		return words_number(words, "a QP number", 1, PSN_MASK, &match->qp_num);
	if (takes_cq && !match->cq && words_accept(words, "cq"))
		return parse_cq_role(words, &match->cq);
	return words_expected(words, takes_cq ? "one each of on, to, node, process, qp or cq" :
						"one each of on, to, node, process or qp");
}

static int parse_match(struct words *words, struct command *command)
{
	do {
		if (parse_match_part(words, command))
			return -1;
	} while (words->current);
	return 0;
}

static int parse_timer_scale(struct words *words, struct command *command)
{
	return words_decimal(words, "a factor", 1e-6, 1000, &command->timer_scale);
}

static const struct form forms[] = {
	{ "status", NULL, "[--json]", COMMAND_STATUS, parse_format },
	{ "events", NULL, "[--json]", COMMAND_EVENTS, parse_format },
	{ "port", "down", "DEV/PORT", COMMAND_PORT_DOWN, parse_port },
	{ "port", "up", "DEV/PORT", COMMAND_PORT_UP, parse_port },
	{ "port", "flap", "DEV/PORT for TIME [every TIME] [times N]", COMMAND_PORT_FLAP,
	  parse_flap },
	{ "port", "set",
	  "DEV/PORT lid N | sm-lid N | mtu N | pkey INDEX VALUE | gid INDEX ADDRESS|none",
	  COMMAND_PORT_SET, parse_setting },
	{ "device", "fatal", "DEV", COMMAND_DEVICE_FATAL, parse_device },
	{ "device", "remove", "DEV", COMMAND_DEVICE_REMOVE, parse_device },
	{ "device", "add", "DEV", COMMAND_DEVICE_ADD, parse_device },
	{ "qp", "fatal", "MATCH...", COMMAND_QP_FATAL, parse_match },
	{ "cq", "error", "MATCH...", COMMAND_CQ_ERROR, parse_match },
	{ "srq", "error", "MATCH...", COMMAND_SRQ_ERROR, parse_match },
	{ "path", "auto", "", COMMAND_PATH_AUTO, NULL },
	{ "path", "packet", "", COMMAND_PATH_PACKET, NULL },
	{ "timer-scale", NULL, "X", COMMAND_TIMER_SCALE, parse_timer_scale },
};

static const struct form *const forms_end = forms + ARRAY_SIZE(forms);

bool grammar_knows(const char *word)
{
	for (const struct form *form = forms; form < forms_end; form++) {
		if (!strcasecmp(form->noun, word))
			return true;
	}
	return false;
}

/* @first is the first form of its noun, which has been read. */
static const struct form *choose_verb(struct words *words, const struct form *first)
{
	struct problem choices = { "" };

	for (const struct form *form = first; form < forms_end && !strcmp(form->noun, first->noun);
	     form++) {
		if (!form->verb || words_accept(words, form->verb))
			return form;
		problem_append(&choices, "%s%s", form == first ? "" : "|", form->verb);
	}
	problem_append(&choices, " after \"%s\"", first->noun);
	words_expected(words, choices.text);
	return NULL;
}

static const struct form *choose_form(struct words *words)
{
	for (const struct form *form = forms; form < forms_end; form++) {
		if (words_accept(words, form->noun))
			return choose_verb(words, form);
	}
	if (words->current)
		problem_set(words->problem, "unknown command \"%.200s\" (see verbsim --help)",
			    words->current);
	else
		problem_set(words->problem, "the command is empty");
	return NULL;
}

int command_parse(const char *text, struct command *command, struct problem *problem)
{
	const struct form *form;
	struct words words;

	if (words_start(&words, text, problem))
		return -1;
	form = choose_form(&words);
	if (!form)
		return -1;
	memset(command, 0, sizeof(*command));
	command->kind = form->kind;
	if (form->parse && form->parse(&words, command))
		return -1;
	return words.current ? words_expected(&words, "the end of the command") : 0;
}

int grammar_check(const char *text, struct problem *problem)
{
	struct command command;

	return command_parse(text, &command, problem);
}

void grammar_print_usage(FILE *output)
{
	for (const struct form *form = forms; form < forms_end; form++)
		fprintf(output, "  %s%s%s%s%s\n", form->noun, form->verb ? " " : "",
			form->verb ? form->verb : "", *form->arguments ? " " : "", form->arguments);
	fputs("  MATCH: on DEV[/PORT] | to DEV[/PORT] | node NAME | process NAME | qp QPN | cq send|recv\n",
	      output);
}
