// SPDX-License-Identifier: MIT
#include "emulator/control/grammar/grammar.h"

#define WITHOUT "no-" /* before a finding that "check" leaves out */

int parse_format(struct words *words, struct command *command)
{
	command->json = words_accept(words, "--json");
	return 0;
}

int parse_status(struct words *words, struct command *command)
{
	parse_format(words, command);
	command->dot = !command->json && words_accept(words, "--dot");
	return 0;
}

int parse_port(struct words *words, struct command *command)
{
	return words_place(words, PORT_REQUIRED, &command->place);
}

int parse_device(struct words *words, struct command *command)
{
	return words_place(words, PORT_FORBIDDEN, &command->place);
}

int parse_flap(struct words *words, struct command *command)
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
		} else if (!command->flap.moves_gids && words_accept(words, "move-gid")) {
			command->flap.moves_gids = true;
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

static int parse_speed(struct words *words, struct link_speed *speed)
{
	for (unsigned int i = 0; link_speed_at(i, speed); i++) {
		if (words_accept(words, link_speed_name(*speed).text))
			return 0;
	}
	return words->current ? link_speed_parse(words->current, speed, words->problem) :
				words_expected(words, "a speed such as 4xNDR");
}

static int parse_gid(struct words *words, struct command *command)
{
	if (words_number(words, "an index", 0, MAX_GIDS - 1, &command->set.index))
		return -1;
	if (words_accept(words, "none"))
		return 0;
	if (words_address(words, &command->set.address))
		return -1;
	if (words_accept(words, "v1"))
		command->set.value = ROCE_V1;
	else if (words_accept(words, "v2"))
		command->set.value = ROCE_V2;
	return 0;
}

int parse_setting(struct words *words, struct command *command)
{
	uint32_t *index = &command->set.index, *value = &command->set.value;

	if (parse_port(words, command))
		return -1;
	if (words_accept(words, "state")) {
		command->set.setting = SETTING_STATE;
		return words_one_of(words, &port_state_names, value);
	}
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
	if (words_accept(words, "speed")) {
		command->set.setting = SETTING_SPEED;
		return parse_speed(words, &command->set.speed);
	}
	if (words_accept(words, "pkey")) {
		command->set.setting = SETTING_PKEY;
		if (words_number(words, "an index", 0, MAX_PKEYS - 1, index))
			return -1;
		return words_number(words, "a P_Key", 0, UINT16_MAX, value);
	}
	if (words_accept(words, "gid")) {
		command->set.setting = SETTING_GID;
		return parse_gid(words, command);
	}
	return words_expected(words, "state, lid, sm-lid, mtu, speed, pkey or gid");
}

static int parse_match(struct words *words, unsigned int parts, struct command *command)
{
	do {
		if (parse_match_part(words, parts, &command->match, ""))
			return -1;
	} while (words->current);
	return 0;
}

int parse_qp_match(struct words *words, struct command *command)
{
	return parse_match(words, MATCH_QPS, command);
}

int parse_cq_match(struct words *words, struct command *command)
{
	return parse_match(words, MATCH_QPS | MATCH_CQ, command);
}

int parse_link(struct words *words, struct command *command)
{
	if (words_place(words, PORT_OR_SWITCH, &command->place))
		return -1;
	return words_place(words, PORT_OR_SWITCH, &command->other_end);
}

int parse_switch(struct words *words, struct command *command)
{
	return words_name(words, "a switch's name", command->name);
}

int parse_node(struct words *words, struct command *command)
{
	if (words_name(words, "a node's name", command->match.node))
		return -1;
	return command->match.node[0] ? 0 : problem_set(words->problem, "expected a node's name");
}

int parse_reset(struct words *words, struct command *command)
{
	command->all = words_accept(words, "all");
	return 0;
}

int parse_seed(struct words *words, struct command *command)
{
	return words_count(words, "a whole number", 0, &command->seed);
}

static int refuse_habit(struct words *words, const char *name)
{
	if (name)
		problem_set(words->problem, "no habit \"%.200s\"", name);
	else
		problem_set(words->problem, "expected a habit");
	words->current = name;
	for (enum habit habit = 0; habit < HABIT_COUNT; habit++)
		words_offer(words, habit_name(habit));
	words_offer(words, "all");
	words_offer(words, "none");
	for (enum habit habit = 0; habit < HABIT_COUNT; habit++)
		problem_append(words->problem, "%s%s", habit ? ", " : " (choose from ",
			       habit_name(habit));
	problem_append(words->problem, ", all or none)");
	return -1;
}

static bool add_habit(const char *name, unsigned int *habits)
{
	for (enum habit habit = 0; habit < HABIT_COUNT; habit++) {
		if (!strcasecmp(name, habit_name(habit))) {
			*habits |= 1U << habit;
			return true;
		}
	}
	if (strcasecmp(name, "all") != 0)
		return !strcasecmp(name, "none");
	*habits = ALL_HABITS;
	return true;
}

/* Names with commas or blanks between them, "all" or "none". */
int parse_habits(struct words *words, struct command *command)
{
	bool named = false;

	for (; words->current; words_accept(words, words->current)) {
		char list[MAX_COMMAND_SIZE], *rest = list, *name;

		memcpy(list, words->current, strlen(words->current) + 1);
		while ((name = strsep(&rest, ","))) {
			if (*name && !add_habit(name, &command->habits))
				return refuse_habit(words, name);
			named |= *name != '\0';
		}
	}
	return named ? 0 : refuse_habit(words, NULL);
}

int parse_timer_scale(struct words *words, struct command *command)
{
	return words_decimal(words, "a factor", 1e-6, 1000, &command->timer_scale);
}

static int choose_mode(const char *mode, struct check_setting *setting, struct problem *problem)
{
	setting->errors_fail = !strcasecmp(mode, "fail");
	if (setting->errors_fail || !strcasecmp(mode, "warn"))
		setting->findings = ALL_FINDINGS;
	else if (strcasecmp(mode, "off") != 0)
		return problem_set(problem, "expected off, warn or fail, not \"%.200s\"", mode);
	return 0;
}

static int leave_out(const char *word, struct check_setting *setting, struct problem *problem)
{
	const bool negated = !strncasecmp(word, WITHOUT, strlen(WITHOUT));
	const char *name = negated ? word + strlen(WITHOUT) : word;
	enum finding finding = finding_named(name);

	if (finding == FINDING_COUNT) {
		problem_set(problem, "no finding \"%.200s\"", name);
		for (finding = 0; finding < FINDING_COUNT; finding++)
			problem_append(problem, "%s%s", finding ? ", " : " (choose from ",
				       finding_traits[finding].name);
		return problem_append(problem, ")");
	}
	if (!negated)
		return problem_set(problem, "%s is on already; " WITHOUT "%s switches it off", name,
				   name);
	setting->findings &= ~(1U << finding);
	return 0;
}

static void offer_words(const struct words *words)
{
	const char *start = words->original + words_position(words);

	if (!strcmp(start, WORDS_CURSOR)) {
		fputs("off\nwarn\nfail\n", words->offers);
		return;
	}
	for (enum finding finding = 0; finding < FINDING_COUNT; finding++)
		fprintf(words->offers, WITHOUT "%s\n", finding_traits[finding].name);
}

int parse_check(struct words *words, struct command *command)
{
	char list[MAX_COMMAND_SIZE], *rest;
	const char *word;

	if (!words->current)
		return words_expected(words, "off, warn or fail");
	if (words->offers)
		offer_words(words);
	snprintf(list, sizeof(list), "%s", words->original + words_position(words));
	while (words->current)
		words_accept(words, words->current);

	word = strtok_r(list, ", \t\r\n", &rest);
	if (choose_mode(word ? word : "", &command->check, words->problem))
		return -1;
	while ((word = strtok_r(NULL, ", \t\r\n", &rest))) {
		if (leave_out(word, &command->check, words->problem))
			return -1;
	}
	return 0;
}
