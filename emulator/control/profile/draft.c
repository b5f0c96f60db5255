// SPDX-License-Identifier: MIT
#include "emulator/control/profile/draft.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "emulator/control/config/config.h"

/* Each clash costs a reading of all, so many must not take long. */
#define MAX_REREAD_SECTIONS 20000

int draft_open(struct draft *draft, size_t most, struct problem *problem)
{
	const int scratch = memfd_create("profile", MFD_CLOEXEC);

	*draft = (struct draft){
		.sections = calloc(most, sizeof(*draft->sections)),
		.scratch = scratch < 0 ? NULL : fdopen(scratch, "w"),
	};
	snprintf(draft->path, sizeof(draft->path), "/proc/self/fd/%d", scratch);
	if (draft->sections && draft->scratch)
		return 0;
	problem_set(problem, "cannot draft the profile: %s", strerror(errno));
	if (!draft->scratch && scratch >= 0)
		close(scratch);
	return -1;
}

struct section *draft_add(struct draft *draft, const char *kind, const char *node, const char *name)
{
	struct section *section = &draft->sections[draft->count++];

	snprintf(section->title, sizeof(section->title), "%s %s%s%s", kind, node, *node ? ":" : "",
		 name);
	return section;
}

static void print_remark(FILE *output, const char *separator, const char *remark)
{
	if (remark)
		fprintf(output, "%s; ", separator);
	for (; remark && *remark; remark++)
		fputc(isprint((unsigned char)*remark) ? *remark : '?', output);
	fputc('\n', output);
}

void draft_print(struct draft *draft, size_t first, FILE *output)
{
	unsigned int line_number = 1;

	for (size_t i = first; i < draft->count; i++) {
		struct section *section = &draft->sections[i];

		fprintf(output, "%s[%s]", i > first ? "\n" : "", section->title);
		print_remark(output, " ", section->remark);
		section->title_line = line_number;
		for (size_t j = 0; j < section->count; j++) {
			const struct section_line *line = &section->lines[j];

			if (line->key)
				fprintf(output, "%s = %s", line->key, line->value);
			print_remark(output, line->key ? " " : "", line->remark);
		}
		line_number += (unsigned int)section->count + 2;
	}
}

static bool give_up_line(struct draft *draft, size_t first, unsigned long number, const char *cause)
{
	for (size_t i = first; i < draft->count; i++) {
		struct section *section = &draft->sections[i];
		const size_t index = number - section->title_line - 1;

		if (index < section->count && section->lines[index].key) {
			section_give_up(section, &section->lines[index], cause);
			return true;
		}
	}
	return false;
}

/* @refusal starts with the place of a key, of ours or of a card, and may name a second line. */
static bool give_up_refused(struct draft *draft, size_t first, char *refusal)
{
	char *ours = strstr(refusal, draft->path), *other = strstr(refusal, " on line "), *cause;
	const unsigned long other_line = other ? strtoul(other + strlen(" on line "), NULL, 10) : 0;
	unsigned long line;

	if (!ours)
		return draft->count - first == 1 &&
		       give_up_line(draft, first, draft->sections[first].title_line + 1,
				    "the other keys contradict it");
	line = strtoul(ours + strlen(draft->path) + 1, &cause, 10);
	cause += strspn(cause, ": ");
	if (other)
		return give_up_line(draft, first, line, "another port has it") ||
		       give_up_line(draft, first, other_line, "another port has it");
	if (ours != refusal || strchr(cause, '/') || strstr(cause, "unknown key"))
		return give_up_line(draft, first, line, "it contradicts another key");
	return give_up_line(draft, first, line, cause);
}

static void note_hidden(struct draft *draft, size_t first, const struct config *config)
{
	const struct device_spec *spec = config->devices;

	for (size_t i = first; i < draft->count; i++) {
		if (!strncmp(draft->sections[i].title, "device", strlen("device")))
			section_note_hidden(&draft->sections[i], spec++);
	}
}

int draft_make_loadable(struct draft *draft, size_t first, struct problem *problem)
{
	struct problem refusal;
	struct config config;

	for (;;) {
		for (size_t i = first; i < draft->count; i++) {
			if (draft->sections[i].is_short_of_memory)
				return problem_set(problem, "no memory for the profile");
		}
		rewind(draft->scratch);
		draft_print(draft, first, draft->scratch);
		if (fflush(draft->scratch) ||
		    ftruncate(fileno(draft->scratch), ftell(draft->scratch)))
			return problem_set(problem, "cannot draft the profile: %s",
					   strerror(errno));
		if (!config_load(&config, draft->path, &refusal)) {
			note_hidden(draft, first, &config);
			config_free(&config);
			return 0;
		}
		draft->reread += draft->count - first;
		if (draft->reread > MAX_REREAD_SECTIONS)
			return problem_set(
				problem,
				"too many devices share GUIDs, LIDs or addresses; paste those of one fabric");
		if (!give_up_refused(draft, first, refusal.text))
			return problem_set(problem, "these devices make no configuration: %s",
					   strstr(refusal.text, ": ") ?
						   strstr(refusal.text, ": ") + 2 :
						   refusal.text);
	}
}

void draft_free(struct draft *draft)
{
	for (size_t i = 0; i < draft->count; i++)
		section_free(&draft->sections[i]);
	free(draft->sections);
	if (draft->scratch)
		fclose(draft->scratch);
}
