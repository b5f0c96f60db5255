// SPDX-License-Identifier: MIT
#include "emulator/cli/help.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/cli/common/options.h"
#include "emulator/cli/explore/fault.h"
#include "emulator/control/config/card.h"
#include "emulator/control/execute/commands.h"

/* Those words of a usage line that stand for themselves. */
static void offer_literals(const char *usage)
{
	while (*usage) {
		const size_t length = strcspn(usage, "| ");

		if (islower((unsigned char)*usage))
			printf("%.*s\n", (int)length, usage);
		usage += length + (usage[length] != '\0');
	}
}

/* Appends what is finished of @typed: up to its last blank or comma. */
static void offer_keywords(const char *const *words, size_t count, const char *typed)
{
	size_t stem = strlen(typed), size;
	char *start = NULL;
	FILE *text = open_memstream(&start, &size);

	if (!text)
		return;
	while (stem && !strchr(" ,", typed[stem - 1]))
		stem--;
	for (size_t i = 0; i < count; i++)
		fprintf(text, "%s ", words[i]);
	fprintf(text, "%.*s", (int)stem, typed);
	if (!fclose(text))
		grammar_complete(start, stdout);
	free(start);
}

static void offer_cards(const char *typed)
{
	struct problem names = { "" };

	if (strpbrk(typed, "./")) {
		puts(":file");
		return;
	}
	cards_list(&names, "/");
	for (char *rest = names.text; rest;)
		puts(strsep(&rest, "/"));
}

static void offer_values(const struct option_spec *spec, const char *typed)
{
	const char *command = spec->name + strlen("--");

	if (spec->kind == OPTION_SETTING || spec->kind == OPTION_CHOICE) {
		offer_keywords(&command, 1, typed);
	} else if (spec->field == offsetof(struct options, setup)) {
		offer_keywords(NULL, 0, typed);
	} else if (spec->field == offsetof(struct options, card)) {
		offer_cards(typed);
	} else if (spec->field == offsetof(struct options, settings)) {
		for (size_t key = 0; !strchr(typed, '=') && config_key_name(key); key++)
			printf("%s=\n", config_key_name(key));
	} else if (spec->field == offsetof(struct options, devices)) {
		for (const char *const *kind = device_kinds; *kind; kind++)
			puts(*kind);
	} else if (spec->field == offsetof(struct options, faults)) {
		for (const char *const *family = family_names; *family; family++)
			puts(*family);
	} else if (!strncmp(spec->argument, "FILE", strlen("FILE"))) {
		puts(":file");
	} else if (!strncmp(spec->argument, "DIR", strlen("DIR"))) {
		puts(":directory");
		offer_literals(spec->argument);
	}
}

static void offer_options(enum subcommand subcommand)
{
	for (size_t i = 0; i < option_count; i++) {
		if (option_specs[i].subcommands & 1U << subcommand)
			puts(option_specs[i].name);
	}
}

static void offer_arguments(const struct options *options, const char *typed)
{
	if (options->subcommand == SUBCOMMAND_NONE) {
		for (enum subcommand i = SUBCOMMAND_RUN; i < SUBCOMMAND_CONTROL; i++)
			puts(subcommands[i].name);
	}
	if (options->subcommand == SUBCOMMAND_NONE || options->subcommand == SUBCOMMAND_CONTROL)
		offer_keywords(options->command.words, options->command.count, typed);
	else if (options->subcommand == SUBCOMMAND_HELP && !options->command.count && *typed != '-')
		help_list_topics();
	else if (options->subcommand == SUBCOMMAND_EXPORT && !options->command.count &&
		 *typed != '-')
		puts(":directory");
	else if (!options->command.count)
		offer_literals(subcommands[options->subcommand].arguments);
}

static bool needs_value(const struct option_spec *spec, const char *word)
{
	return spec && spec->kind != OPTION_FLAG && spec->kind != OPTION_CHOICE &&
	       !strchr(word, '=');
}

/* @count words come before @typed, and the last of them is @previous. */
static void offer(const struct options *options, size_t count, const char *previous,
		  const char *typed)
{
	const bool runs = options_run_a_program(options);
	const struct option_spec *spec = find_option(previous);

	if (runs && (options->command.count || !strcmp(previous, "--"))) {
		printf(":command %zu\n", count - options->command.count);
	} else if (needs_value(spec, previous)) {
		offer_values(spec, typed);
	} else if (strchr(typed, '=')) {
		spec = find_option(typed);
		if (spec)
			offer_values(spec, strchr(typed, '=') + 1);
	} else if (runs && *typed && *typed != '-') {
		printf(":command %zu\n", count);
	} else {
		if (runs || *typed == '-')
			offer_options(options->subcommand);
		offer_arguments(options, typed);
	}
}

int completion_main(int argc, char **argv)
{
	const char *typed = argv[--argc];
	struct problem ignored;
	struct options options;

	argv[argc] = NULL;
	/* An unfinished line is refused, but only after its words have been sorted. */
	options_parse(&options, argc, argv, &ignored);
	offer(&options, (size_t)argc, argv[argc - 1], typed);
	options_free(&options);
	return EXIT_SUCCESS;
}
