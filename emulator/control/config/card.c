// SPDX-License-Identifier: MIT
#include "emulator/control/config/card.h"

#include <ctype.h>
#include <dirent.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/list.h"
#include "emulator/control/config/config_file.h"
#include "emulator/control/config/config_values.h"

/* From the program's folder. */
#define BUILT_CARD_FOLDER "../share/verbsim/cards"
#ifndef INSTALLED_CARD_FOLDER
#define INSTALLED_CARD_FOLDER BUILT_CARD_FOLDER
#endif
#define CARD_SUFFIX ".ini"

static bool find_shipped_folder(char folder[PATH_MAX])
{
	char program[PATH_MAX];
	const char *beside = realpath("/proc/self/exe", program) ? dirname(program) : ".";

	if (snprintf(folder, PATH_MAX, "%s/" INSTALLED_CARD_FOLDER, beside) < PATH_MAX &&
	    !access(folder, X_OK))
		return true;
	return snprintf(folder, PATH_MAX, "%s/" BUILT_CARD_FOLDER, beside) < PATH_MAX &&
	       !access(folder, X_OK);
}

static int is_card_file(const struct dirent *entry)
{
	const char *suffix = strrchr(entry->d_name, '.');

	return suffix && !strcmp(suffix, CARD_SUFFIX);
}

void cards_list(struct problem *text, const char *separator)
{
	char folder[PATH_MAX];
	struct dirent **entries;
	const int count = find_shipped_folder(folder) ?
				  scandir(folder, &entries, is_card_file, alphasort) :
				  -1;

	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		problem_append(text, "%s%.*s", i ? separator : "",
			       (int)(strlen(name) - strlen(CARD_SUFFIX)), name);
		free(entries[i]);
	}
	if (count >= 0)
		free(entries);
}

static bool find_shipped(const char *name, char path[PATH_MAX])
{
	char folder[PATH_MAX], *lower = strdupa(name);

	for (char *at = lower; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return !strchr(name, '/') && find_shipped_folder(folder) &&
	       snprintf(path, PATH_MAX, "%s/%s" CARD_SUFFIX, folder, lower) < PATH_MAX &&
	       !access(path, F_OK);
}

static int find_file(const struct setting *choice, char path[PATH_MAX], struct problem *problem)
{
	const char *name = choice->value;
	const char *slash = choice->file && *name != '/' ? strrchr(choice->file, '/') : NULL;
	char folder[PATH_MAX];

	if (find_shipped(name, path))
		return 0;
	if (snprintf(path, PATH_MAX, "%.*s%s", slash ? (int)(slash + 1 - choice->file) : 0,
		     slash ? choice->file : "", name) >= PATH_MAX)
		return problem_set(problem, "the card's path is too long");
	if (strchr(name, '/') || !access(path, F_OK))
		return 0;
	if (!find_shipped_folder(folder))
		return problem_set(problem, "no card \"%.200s\", and verbsim's own are not in %s",
				   name, folder);
	problem_set(problem, "no card \"%.200s\"; give a file's path, or one of ", name);
	cards_list(problem, ", ");
	return -1;
}

static int begin_device(void *context, const char *node, const char *name, unsigned int line,
			struct problem *problem)
{
	struct card *card = context;

	(void)node;
	(void)line;
	if (card->device_name[0] || card->settings.last)
		return problem_set(problem, "a card has one [device NAME], before all its keys");
	return config_parse_name(name, "device", card->device_name, problem);
}

static int refuse_switch(void *card, const char *name, unsigned int line, struct problem *problem)
{
	(void)card;
	(void)line;
	return problem_set(
		problem,
		"a card has no switches, so [switch %.200s] belongs in the file for --config",
		name);
}

static int begin_link(void *context, const char *link, struct problem *problem)
{
	struct card *card = context;

	return settings_begin_link(&card->settings, link, problem);
}

/* So that what "verbsim profile" prints serves as a card, for any number of devices. */
static bool tells_devices_apart(const char *name, const char *value)
{
	static const char *const names[] = { "node_guid", "sys_image_guid", "port_guid", "state",
					     "address" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!strcasecmp(name, names[i]))
			return true;
	}
	return !strcasecmp(name, "pci") && strchr(value, ':');
}

static int add_key(void *context, const char *name, const char *value, unsigned int line,
		   struct problem *problem)
{
	struct card *card = context;

	if (tells_devices_apart(name, value))
		return 0;
	return settings_add(&card->settings, name, value, card->path, line, problem);
}

/* NULL with @problem. */
static const struct card *load(struct card **cards, const struct setting *choice,
			       struct problem *problem)
{
	static const struct config_file_ops ops = { begin_device, begin_link, add_key,
						    refuse_switch };
	char path[PATH_MAX];
	struct card *card;

	if (find_file(choice, path, problem))
		return NULL;
	for (card = *cards; card; card = card->next) {
		if (!strcmp(card->path, path))
			return card;
	}
	card = calloc(1, sizeof(*card));
	if (!card || !(card->path = strdup(path))) {
		free(card);
		problem_set(problem, "no memory for the card");
		return NULL;
	}
	card->next = *cards;
	*cards = card;
	return config_file_read(card->path, &ops, card, problem) ? NULL : card;
}

int card_push(struct card **cards, const struct setting *choice, struct setting_stack *stack,
	      const char **device_name, struct problem *problem)
{
	*device_name = NULL;
	while (choice) {
		const struct card *card;
		struct problem cause;

		if (stack->count == MAX_SETTING_LISTS)
			return problem_set(
				problem,
				"%s: too many cards are built on each other; is it a circle?",
				choice->place);
		card = load(cards, choice, &cause);
		if (!card)
			return problem_set(problem, "%s: %s", choice->place, cause.text);
		if (!*device_name && card->device_name[0])
			*device_name = card->device_name;
		stack->lists[stack->count++] = &card->settings;
		choice = settings_find(&(struct setting_stack){ { &card->settings }, 1 }, "card");
	}
	return 0;
}

void cards_free(struct card *cards)
{
	while (cards) {
		struct card *card = cards;

		cards = card->next;
		settings_free(&card->settings);
		free(card->path);
		free(card);
	}
}
