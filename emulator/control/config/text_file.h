/* SPDX-License-Identifier: MIT */
/* Files of lines, as people type and save them. */
#ifndef VSIM_CONTROL_CONFIG_TEXT_FILE_H
#define VSIM_CONTROL_CONFIG_TEXT_FILE_H

#include <stdbool.h>
#include <stdio.h>

#include "emulator/shared/text/problem.h"

#define MAX_TEXT_FILE_SIZE (1 << 20)

struct text_file {
	char *text;
	char *next, *end; /* what is not yet read */
	unsigned int line;
	/* Optional. Sees each line whole, and returns where a comment may start, or NULL. */
	char *(*unquote)(char *line, struct problem *problem);
};

/* Returns 0, or -1 with @problem. @kind is what such a file is called, with its article. */
int text_file_open(struct text_file *file, const char *path, const char *kind,
		   struct problem *problem);
/*
 * Likewise from @stream, which messages call @path. NULL fails with errno's cause, and over @most
 * bytes with @too_large.
 */
int text_file_read(struct text_file *file, FILE *stream, const char *path, size_t most,
		   const char *too_large, struct problem *problem);
void text_file_close(struct text_file *file);

static inline bool text_file_has_ended(const struct text_file *file)
{
	return file->next >= file->end;
}

/*
 * The next line, without outer blanks and its comment. @comment is then what followed a ";", or
 * empty. NULL with @problem.
 */
char *text_file_take_line(struct text_file *file, const char **comment, struct problem *problem);

#endif
