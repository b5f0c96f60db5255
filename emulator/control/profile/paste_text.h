/* SPDX-License-Identifier: MIT */
/* What both readers of a paste do with its text: cut it into lines, clean those, and warn. */
#ifndef VSIM_CONTROL_PROFILE_PASTE_TEXT_H
#define VSIM_CONTROL_PROFILE_PASTE_TEXT_H

#include <stddef.h>

struct paste_warnings {
	const char *source;
	void (*warn)(const char *text);
	unsigned int count;
};

/* @line is 0 for the whole paste. Only the first few about lines are passed on. */
void paste_warn(struct paste_warnings *warnings, unsigned int line, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Of the LF, CRLF or CR at @stop; 0 at the end of the text. */
static inline size_t paste_newline_length(const char *stop)
{
	return !*stop ? 0 : stop[0] == '\r' && stop[1] == '\n' ? 2 : 1;
}

/* Strips what terminals, mail and web pages add, in place. That may make several lines of one. */
void paste_clean(char *line);

#endif
