// SPDX-License-Identifier: MIT
#include "emulator/cli/common/options.h"

#include <ctype.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/cli/common/report.h"
#include "emulator/control/config/quantity.h"
#include "emulator/control/execute/commands.h"
#include "emulator/control/execute/real_scope.h"

struct parser {
	struct options *options;
	struct option names[MAX_OPTIONS + 1];
	const char *subcommand_name;
	bool given[MAX_OPTIONS];
};

static void add_word(struct word_list *list, const char *word)
{
	list->words[list->count++] = word;
}

static int has_arg(enum option_kind kind)
{
	if (kind == OPTION_FLAG)
		return no_argument;
	return kind == OPTION_CHOICE ? optional_argument : required_argument;
}

static int take_option(struct parser *parser, const struct option_spec *spec, int argc,
		       struct problem *problem)
{
	const int found = getopt_long(argc, parser->options->argv, "+:h", parser->names, NULL);
	void *field = (char *)parser->options + spec->field;

	parser->given[spec - option_specs] = true;
	if (found == '?')
		return problem_set(problem, "%s takes no value", spec->name);
	if (spec->kind == OPTION_FLAG)
		*(bool *)field = true;
	else if (spec->kind == OPTION_CHOICE)
		*(const char **)field = optarg ?: "all";
	else if (found == ':' || !*optarg ||
		 (optarg == parser->options->argv[optind - 1] && !strncmp(optarg, "--", 2)))
		return problem_set(problem, "%s needs a value: %s", spec->name, spec->argument);
	else if (spec->kind == OPTION_LIST)
		add_word(field, optarg);
	else
		*(const char **)field = optarg;
	return 0;
}

static int take_subcommand(struct parser *parser, const char *word, struct problem *problem)
{
	parser->subcommand_name = word;
	for (enum subcommand i = SUBCOMMAND_RUN; i < SUBCOMMAND_CONTROL; i++) {
		if (!strcmp(word, subcommands[i].name)) {
			parser->options->subcommand = i;
			if (i == SUBCOMMAND_SSH)
				add_word(&parser->options->command, word);
			return 0;
		}
	}
	if (!grammar_knows(word))
		return problem_set(problem, "unknown command \"%s\"; see verbsim --help", word);
	parser->options->subcommand = SUBCOMMAND_CONTROL;
	add_word(&parser->options->command, word);
	return 0;
}

/* For a word that is not one of verbsim's options. */
static int take_word(struct parser *parser, const char *word, struct problem *problem)
{
	struct options *options = parser->options;
	const bool ends_options = !strcmp(word, "--"),
		   is_ssh = options->subcommand == SUBCOMMAND_SSH;

	if (is_ssh ? ends_options || strncmp(word, "--", 2) != 0 :
		     options_run_a_program(options) && (ends_options || *word != '-')) {
		if (is_ssh || !ends_options)
			add_word(&options->command, word);
		while (options->argv[optind])
			add_word(&options->command, options->argv[optind++]);
		return 0;
	}
	if (*word == '-' && options->subcommand != SUBCOMMAND_CONTROL)
		return problem_set(problem, "unknown option \"%s\"; see verbsim --help", word);
	if (options->subcommand == SUBCOMMAND_NONE)
		return take_subcommand(parser, word, problem);
	if (!((FOR(CONTROL) | FOR(EXPORT) | FOR(HELP) | FOR(PROFILE) | FOR(RXE)) &
	      1U << options->subcommand))
		return problem_set(problem, "%s takes no argument, but got \"%s\"",
				   parser->subcommand_name, word);
	add_word(&options->command, word);
	return 0;
}

bool options_setting(const struct options *options, size_t *index, const char **option,
		     char command[MAX_COMMAND_SIZE])
{
	while (*index < option_count) {
		const struct option_spec *spec = &option_specs[(*index)++];
		const char *const *value = (const void *)((const char *)options + spec->field);

		if ((spec->kind == OPTION_SETTING || spec->kind == OPTION_CHOICE) && *value) {
			*option = spec->name;
			snprintf(command, MAX_COMMAND_SIZE, "%s %s", spec->name + strlen("--"),
				 *value);
			return true;
		}
	}
	return false;
}

bool options_want_only_real(const struct options *options)
{
	return options->devices && !strcmp(options->devices, "real");
}

static int check_setup(const struct options *options, const char *text, struct problem *problem)
{
	struct command command;

	if (command_parse(text, &command, problem))
		return -1;
	if (command_takes_time(&command))
		return problem_set(problem,
				   "no program is running yet; wait and sleep go in a scenario");
	if (options_want_only_real(options) && command_check_for_real(text, problem))
		return -1;
	if (command_is_expect(&command) && !options_run_a_program(options))
		return problem_set(problem, "start has no exit at which to judge it");
	return 0;
}

const char *options_devices(const char *word)
{
	const char *const *kind = device_kinds;

	while (*kind && strcasecmp(word, *kind) != 0)
		kind++;
	return *kind;
}

static int check_devices(struct options *options, struct problem *problem)
{
	const char *word = options->devices;

	options->devices = options_devices(word);
	if (!options->devices)
		return problem_set(problem, "--devices takes emulated, real or all, not \"%.200s\"",
				   word);
	if (options_want_only_real(options) && (options->capture || options->awkward))
		return problem_set(
			problem,
			"%s needs the emulator, and programs see only real devices; use --devices all",
			options->capture ? "--capture" : "--awkward");
	return 0;
}

static int check_nodes(struct options *options, struct problem *problem)
{
	const char *text = options->nodes;
	const unsigned long count = text[strspn(text, "0123456789")] ? 0 : strtoul(text, NULL, 10);

	if (count < 1 || count > MAX_DEVICES)
		return problem_set(problem, "--nodes takes a number from 1 to %d, not \"%.200s\"%s",
				   MAX_DEVICES, text,
				   isalpha((unsigned char)*text) ? "; --node takes a name" : "");
	if (options->config)
		return problem_set(problem,
				   "--nodes and --config both say what the fabric has; give one. "
				   "A file declares nodes with [device NODE:NAME]");
	if (count == 1 && options_spread_pair(options))
		return problem_set(problem,
				   "pair puts its client on node2, and so needs --nodes 2 or more");
	options->node_count = (unsigned int)count;
	return 0;
}

/* @text is NULL if the option was not given. */
static int read_time(const char *option, const char *text, uint64_t *ns, struct problem *problem)
{
	struct problem cause;

	if (!text)
		return 0;
	if (duration_parse(text, ns, &cause))
		return problem_set(problem, "%s: %s", option, cause.text);
	return *ns ? 0 : problem_set(problem, "%s: the time must be more than zero", option);
}

static int check_values(struct options *options, struct problem *problem)
{
	char command[MAX_COMMAND_SIZE];
	struct problem cause;
	const char *option;

	if (read_time("--timeout", options->timeout, &options->timeout_ns, problem) ||
	    read_time("--budget", options->budget, &options->budget_ns, problem) ||
	    read_time("--interval", options->interval ? options->interval : "1s",
		      &options->interval_ns, problem))
		return -1;
	if (options->interval && !options->watch)
		return problem_set(problem, "--interval needs --watch");
	if (options->devices && check_devices(options, problem))
		return -1;
	if (options->nodes && check_nodes(options, problem))
		return -1;
	if (options->headers_only && !options->capture)
		return problem_set(problem, "--headers-only needs --capture FILE.pcap");
	if (options->path && strcasecmp(options->path, "auto") != 0 &&
	    strcasecmp(options->path, "packet") != 0)
		return problem_set(problem, "--path takes auto or packet, not \"%.200s\"",
				   options->path);
	for (size_t i = 0; options_setting(options, &i, &option, command);) {
		if (grammar_check(command, &cause))
			return problem_set(problem, "%s: %s", option, cause.text);
	}
	for (size_t i = 0; i < options->setup.count; i++) {
		if (check_setup(options, options->setup.words[i], &cause))
			return problem_set(problem, "--do '%.200s': %s", options->setup.words[i],
					   cause.text);
	}
	return 0;
}

static int check(const struct parser *parser, struct problem *problem)
{
	struct options *options = parser->options;

	if (options->subcommand == SUBCOMMAND_NONE)
		return problem_set(problem, "no command given; see verbsim --help");
	for (size_t i = 0; i < option_count; i++) {
		if (parser->given[i] && !(option_specs[i].subcommands & 1U << options->subcommand))
			return problem_set(problem, "%s does not apply to %s", option_specs[i].name,
					   parser->subcommand_name);
	}
	if (options_run_a_program(options) && !options->command.count)
		return problem_set(problem, "nothing to run: verbsim %s %s",
				   parser->subcommand_name,
				   subcommands[options->subcommand].arguments);
	return check_values(options, problem);
}

int options_parse(struct options *options, int argc, char **argv, struct problem *problem)
{
	struct parser parser = { .options = options };

	*options = (struct options){
		.argv = argv,
		.command.words = calloc((size_t)argc, sizeof(char *)),
		.settings.words = calloc((size_t)argc, sizeof(char *)),
		.setup.words = calloc((size_t)argc, sizeof(char *)),
	};
	if (!options->command.words || !options->setup.words || !options->settings.words)
		return problem_from_errno(problem, "read the command line");
	for (size_t i = 0; i < option_count; i++)
		parser.names[i] = (struct option){ .name = option_specs[i].name + strlen("--"),
						   .has_arg = has_arg(option_specs[i].kind) };
	while (optind < argc) {
		/* getopt_long() would take an abbreviation, which a new option could break. */
		const struct option_spec *spec = find_option(argv[optind]);

		if (spec ? take_option(&parser, spec, argc, problem) :
			   take_word(&parser, argv[optind++], problem))
			return -1;
		if (options->help || options->version)
			return 0;
	}
	return check(&parser, problem);
}

void options_free(struct options *options)
{
	free(options->command.words);
	free(options->setup.words);
	free(options->settings.words);
}

bool options_run_a_program(const struct options *options)
{
	return FOR_PROGRAMS & 1U << options->subcommand;
}

bool options_spread_pair(const struct options *options)
{
	return options->subcommand == SUBCOMMAND_PAIR && options->nodes && !options->node;
}
