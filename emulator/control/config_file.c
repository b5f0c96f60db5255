// SPDX-License-Identifier: MIT
/*
 * inih splits keys from values. It is fed one tidied line at a time, because it would join an
 * indented key to the one before, miss empty sections, and cut long titles and lines silently.
 */
#include "emulator/control/config_file.h"

#include <errno.h>
#include <ini.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/control/config_values.h"

#define MAX_FILE_SIZE (1 << 20)
#define INIH_LINE_OVERHEAD 3 /* its buffer must also have room for CR, LF and NUL */
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
/* It comes with pasted text, and looks like a blank in a message. */
#define NO_BREAK_SPACE "\xc2\xa0"

struct reader {
	const struct config_file_ops *ops;
	void *context;
	char *next, *end; /* the text not yet read */
	unsigned int line;
	unsigned int failed_line;
	struct problem cause;
};

/* Cuts out the next line, which may end in LF, CRLF or CR. NULL if it has a NUL byte. */
static char *take_line(struct reader *reader)
{
	char *line = reader->next;
	char *stop = line + strcspn(line, "\r\n");

	reader->line++;
	if (!*stop && stop < reader->end)
		return NULL;
	reader->next = stop + (stop[0] == '\r' && stop[1] == '\n' ? 2 : 1);
	*stop = '\0';
	return line;
}

/* A mark inside a word starts no comment: rail#1 and rail#2 must not both become rail. */
static void cut_comment(char *line)
{
	for (char *mark = line; (mark = strpbrk(mark, "#;")); mark++) {
		if (mark == line || strchr(CONFIG_BLANKS "]", mark[-1]) || !mark[1] ||
		    strchr(CONFIG_BLANKS, mark[1])) {
			*mark = '\0';
			return;
		}
	}
}

static int read_section(struct reader *reader, char *line)
{
	char *close = strchr(line, ']');

	if (!close)
		return problem_set(&reader->cause, "the section's \"]\" is missing");
	if (close[1])
		return problem_set(&reader->cause, "\"%s\" must go on a line of its own",
				   config_trim(close + 1));
	*close = '\0';
	return reader->ops->section(reader->context, config_trim(line + 1), reader->line,
				    &reader->cause);
}

/* Leaves in @buffer what inih should see of the next line. */
static int prepare_line(struct reader *reader, char *buffer, size_t size)
{
	char *line = take_line(reader);
	size_t length;

	*buffer = '\0';
	if (!line)
		return problem_set(&reader->cause, "a NUL byte; save the file as UTF-8 text");
	cut_comment(line);
	if (strstr(line, NO_BREAK_SPACE))
		return problem_set(&reader->cause, "a no-break space; type a plain one instead");
	line = config_trim(line);
	if (*line == '[')
		return read_section(reader, line);

	length = strlen(line);
	if (length > size - INIH_LINE_OVERHEAD)
		return problem_set(&reader->cause,
				   "the key and its value have %zu bytes, and the most is %zu",
				   length, size - INIH_LINE_OVERHEAD);
	memcpy(buffer, line, length + 1);
	return 0;
}

static char *supply_line(char *buffer, int size, void *stream)
{
	struct reader *reader = stream;

	if (reader->failed_line || reader->next >= reader->end)
		return NULL;
	if (prepare_line(reader, buffer, (size_t)size)) {
		reader->failed_line = reader->line;
		return NULL;
	}
	return buffer;
}

static int accept_key(void *user, const char *section, const char *name, const char *value)
{
	struct reader *reader = user;

	(void)section;
	if (reader->ops->key(reader->context, name, value, reader->line, &reader->cause))
		reader->failed_line = reader->line;
	return true;
}

static int parse(struct reader *reader, const char *path, struct problem *problem)
{
	int malformed_line;

	if (!strncmp(reader->next, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		reader->next += strlen(BYTE_ORDER_MARK);

	/* inih reads on past its own errors but not past ours, so its error is the earlier one. */
	malformed_line = ini_parse_stream(supply_line, reader, accept_key, reader);
	if (malformed_line)
		return problem_set(problem, "%s:%d: expected KEY = VALUE or [device NAME]", path,
				   malformed_line);
	if (reader->failed_line)
		return problem_set(problem, "%s:%u: %s", path, reader->failed_line,
				   reader->cause.text);
	return 0;
}

int config_file_read(const char *path, const struct config_file_ops *ops, void *context,
		     struct problem *problem)
{
	struct reader reader = { .ops = ops, .context = context };
	FILE *file = fopen(path, "re");
	size_t length;
	char *text;
	int result;

	if (!file)
		return problem_set(problem, "%s: %s", path, strerror(errno));
	text = calloc(MAX_FILE_SIZE + 1, 1);
	length = text ? fread(text, 1, MAX_FILE_SIZE + 1, file) : 0;

	if (!text || ferror(file)) {
		result = problem_set(problem, "%s: %s", path, strerror(errno));
	} else if (length > MAX_FILE_SIZE) {
		result = problem_set(problem, "%s: a configuration has at most %d MiB", path,
				     MAX_FILE_SIZE >> 20);
	} else {
		reader.next = text;
		reader.end = text + length;
		result = parse(&reader, path, problem);
	}
	free(text);
	fclose(file);
	return result;
}
