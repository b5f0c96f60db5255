// SPDX-License-Identifier: MIT
#include "emulator/control/profile/section.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/control/config/config_keys.h"
#include "emulator/hca/core/capabilities.h"

#define MAX_LINE_SIZE 1024

static char *keep_text(struct section *section, const char *text)
{
	char *copy = text ? strdup(text) : NULL;

	section->is_short_of_memory |= text && !copy;
	return copy;
}

void section_add_line(struct section *section, const char *key, const char *value,
		      const char *remark)
{
	struct section_line *lines =
		reallocarray(section->lines, section->count + 1, sizeof(*lines));

	if (!lines) {
		section->is_short_of_memory = true;
		return;
	}
	section->lines = lines;
	lines[section->count++] =
		(struct section_line){ keep_text(section, key), keep_text(section, value),
				       keep_text(section, remark) };
}

static struct section_line *find_line(const struct section *section, const char *key)
{
	for (size_t i = 0; i < section->count; i++) {
		if (section->lines[i].key && !strcmp(section->lines[i].key, key))
			return &section->lines[i];
	}
	return NULL;
}

bool section_has(const struct section *section, const char *key)
{
	return find_line(section, key);
}

void section_set(struct section *section, const char *key, const char *format, ...)
{
	struct section_line *line = find_line(section, key);
	char value[MAX_LINE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(value, sizeof(value), format, arguments);
	va_end(arguments);
	if (!line) {
		section_add_line(section, key, value, NULL);
		return;
	}
	free(line->value);
	free(line->remark);
	*line = (struct section_line){ line->key, keep_text(section, value), NULL };
}

void section_comment(struct section *section, const char *format, ...)
{
	char text[MAX_LINE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	section_add_line(section, NULL, NULL, text);
}

void section_give_up(struct section *section, struct section_line *line, const char *cause)
{
	struct problem remark;

	problem_set(&remark, "not kept: %s = %.400s (%s)", line->key, line->value, cause);
	free(line->key);
	free(line->remark);
	line->key = NULL;
	line->remark = keep_text(section, remark.text);
}

void section_note_hidden(struct section *section, const struct device_spec *spec)
{
	struct device_spec settled = *spec, shown = *spec;
	struct config_number given, seen;
	char remark[128];

	capabilities_settle(&settled, &shown.extended);
	shown.attr = shown.extended.orig_attr;
	shown.max_dm_size = shown.extended.max_dm_size;
	for (size_t i = 0, j = 0;
	     config_next_number(spec, &i, &given) && config_next_number(&shown, &j, &seen);) {
		for (size_t k = 0; given.value != seen.value && k < section->count; k++) {
			struct section_line *line = &section->lines[k];

			if (!line->key || line->remark || strcmp(line->key, given.name) != 0)
				continue;
			snprintf(remark, sizeof(remark),
				 "not kept: the device shows %#" PRIx64
				 ", for a feature that its card or another key denies",
				 seen.value);
			line->remark = keep_text(section, remark);
		}
	}
}

void section_free(struct section *section)
{
	for (size_t i = 0; i < section->count; i++) {
		free(section->lines[i].key);
		free(section->lines[i].value);
		free(section->lines[i].remark);
	}
	free(section->lines);
}
