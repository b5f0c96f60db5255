/* SPDX-License-Identifier: MIT */
/* The lines of a section that stand for one device's facts, or for a switch. */
#ifndef VSIM_CONTROL_PROFILE_SECTION_H
#define VSIM_CONTROL_PROFILE_SECTION_H

#include "emulator/hca/core/device_spec.h"

struct section_line {
	char *key;    /* NULL for a line that is only a comment */
	char *value;  /* as a configuration takes it */
	char *remark; /* or NULL */
};

struct section {
	char title[sizeof("device :") + 2 * (size_t)MAX_NAME_SIZE];
	const char *remark;	 /* on the title, or NULL */
	unsigned int title_line; /* in the last text that was written */
	struct section_line *lines;
	size_t count;
	bool is_short_of_memory;
};

/* Copies the texts. */
void section_add_line(struct section *section, const char *key, const char *value,
		      const char *remark);

/* Adds the line of @key, or replaces it. */
void section_set(struct section *section, const char *key, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void section_comment(struct section *section, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
bool section_has(const struct section *section, const char *key);

/* Turns a line into a comment that gives @cause. */
void section_give_up(struct section *section, struct section_line *line, const char *cause);

/*
 * Notes each number that a device built from @spec does not show, because its card lacks a feature.
 */
void section_note_hidden(struct section *section, const struct device_spec *spec);

void section_free(struct section *section);

#endif
