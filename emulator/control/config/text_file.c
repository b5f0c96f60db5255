// SPDX-License-Identifier: MIT
#include "emulator/control/config/text_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/control/config/config_values.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
/* It comes with pasted text, and looks like a blank in a message. */
#define NO_BREAK_SPACE "\xc2\xa0"

int text_file_read(struct text_file *file, FILE *stream, const char *path, size_t most,
		   const char *too_large, struct problem *problem)
{
	size_t length = 0;
	int result = 0;

	*file = (struct text_file){ .text = stream ? malloc(most + 1) : NULL };
	if (file->text)
		length = fread(file->text, 1, most + 1, stream);
	if (!file->text || ferror(stream))
		result = problem_set(problem, "%s: %s", path, strerror(errno));
	else if (length > most)
		result = problem_set(problem, "%s: %s", path, too_large);
	if (result || !file->text) {
		text_file_close(file);
		return -1;
	}
	file->next = file->text;
	file->end = file->text + length;
	*file->end = '\0';
	/* A tool that took the first mark for text may have added a second. */
	while (!strncmp(file->next, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		file->next += strlen(BYTE_ORDER_MARK);
	return 0;
}

int text_file_open(struct text_file *file, const char *path, const char *kind,
		   struct problem *problem)
{
	struct problem too_large;
	FILE *stream;
	int result;

	problem_set(&too_large, "%s has at most %d MiB", kind, MAX_TEXT_FILE_SIZE >> 20);
	stream = fopen(path, "re");
	result = text_file_read(file, stream, path, MAX_TEXT_FILE_SIZE, too_large.text, problem);
	if (stream)
		fclose(stream);
	return result;
}

void text_file_close(struct text_file *file)
{
	free(file->text);
}

/* A mark inside a word starts no comment: rail#1 and rail#2 must not both become rail. */
static const char *cut_comment(char *line)
{
	for (char *mark = line; (mark = strpbrk(mark, "#;")); mark++) {
		if (mark == line || strchr(CONFIG_BLANKS "]", mark[-1]) || !mark[1] ||
		    strchr(CONFIG_BLANKS, mark[1])) {
			const char *comment = *mark == ';' ? mark + 1 : "";

			*mark = '\0';
			return comment;
		}
	}
	return "";
}

/* It may end in LF, CRLF or CR. */
char *text_file_take_line(struct text_file *file, const char **comment, struct problem *problem)
{
	char *line = file->next;
	char *stop = line + strcspn(line, "\r\n");
	char *unquoted;

	file->line++;
	if (!*stop && stop < file->end) {
		problem_set(problem, "a NUL byte; save the file as UTF-8 text");
		return NULL;
	}
	file->next = stop + (stop[0] == '\r' && stop[1] == '\n' ? 2 : 1);
	*stop = '\0';
	unquoted = file->unquote ? file->unquote(line, problem) : line;
	if (!unquoted)
		return NULL;
	*comment = cut_comment(unquoted);
	if (strstr(line, NO_BREAK_SPACE)) {
		problem_set(problem, "a no-break space; type a plain one instead");
		return NULL;
	}
	return config_trim(line);
}
