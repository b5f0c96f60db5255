// SPDX-License-Identifier: MIT
#include "emulator/control/config/config_file.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "emulator/control/config/config_keys.h"
#include "emulator/control/config/config_values.h"
#include "emulator/control/config/text_file.h"

#define MAX_LINE_LENGTH 4095
#define SEPARATORS "=:" /* between a key and its value */

struct reader {
	const struct config_file_ops *ops;
	void *context;
	struct text_file file;
	struct problem cause;
};

/*
 * Turns the quotes round a value, or round items of a list, into blanks. Other quotes stay for the
 * key to judge. Returns what follows the last pair, since no comment starts within one.
 */
static char *unquote(char *line, struct problem *problem)
{
	char *rest = line, *at = line + strcspn(line, SEPARATORS "[#;");
	char name[MAX_LINE_LENGTH];
	bool is_list;

	if (!*at || !strchr(SEPARATORS, *at))
		return line;
	line += strspn(line, CONFIG_BLANKS);
	snprintf(name, sizeof(name), "%.*s", (int)(at - line), line);
	is_list = !config_key_takes_text(config_trim(name));
	do {
		char *open = at + 1 + strspn(at + 1, CONFIG_BLANKS), *close;

		if (*open != '"' && *open != '\'') {
			at = open + strcspn(open, ",#;");
			continue;
		}
		close = strchr(open + 1, *open);
		/* Free text may start with an apostrophe. */
		if (!close && !is_list && *open == '\'')
			break;
		if (!close) {
			problem_set(problem, "the quote that opens %.200s is not closed", open);
			return NULL;
		}
		at = close + 1 + strspn(close + 1, CONFIG_BLANKS);
		if (*at && !strchr(is_list ? ",#;" : "#;", *at))
			break;
		*open = *close = ' ';
		rest = close;
	} while (is_list && *at == ',');
	return rest;
}

static bool is_keyword(const char *title, size_t length, const char *keyword)
{
	return length == strlen(keyword) && !strncasecmp(title, keyword, length);
}

static int read_title(struct reader *reader, char *title)
{
	const size_t keyword_length = strcspn(title, CONFIG_BLANKS);
	char *name = title + keyword_length;
	const char *node = NULL;

	if (is_keyword(title, keyword_length, "link"))
		return reader->ops->link(reader->context, config_trim(name), &reader->cause);
	if (is_keyword(title, keyword_length, "switch"))
		return reader->ops->fabric_switch(reader->context, config_trim(name),
						  reader->file.line, &reader->cause);
	if (!is_keyword(title, keyword_length, "device"))
		return problem_set(
			&reader->cause,
			"unknown section [%.200s]; write [device NAME], [device NODE:NAME] or [switch NAME]",
			title);
	if (strchr(name, ':'))
		node = config_trim(strsep(&name, ":"));
	return reader->ops->device(reader->context, node, config_trim(name), reader->file.line,
				   &reader->cause);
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
	return read_title(reader, config_trim(line + 1));
}

static int read_key(struct reader *reader, char *line)
{
	const size_t length = strlen(line);
	const char *name = config_trim(strsep(&line, SEPARATORS));

	if (length > MAX_LINE_LENGTH)
		return problem_set(&reader->cause,
				   "the key and its value have %zu bytes, and the most is %d",
				   length, MAX_LINE_LENGTH);
	if (!line)
		return problem_set(&reader->cause, "expected KEY = VALUE or [device NAME]");
	return reader->ops->key(reader->context, name, config_trim(line), reader->file.line,
				&reader->cause);
}

static int read_line(struct reader *reader)
{
	const char *comment;
	char *line = text_file_take_line(&reader->file, &comment, &reader->cause);

	if (!line)
		return -1;
	if (*line == '[')
		return read_section(reader, line);
	return *line ? read_key(reader, line) : 0;
}

int config_file_read(const char *path, const struct config_file_ops *ops, void *context,
		     struct problem *problem)
{
	struct reader reader = { .ops = ops, .context = context };
	int result = 0;

	if (text_file_open(&reader.file, path, "a configuration", problem))
		return -1;
	reader.file.unquote = unquote;
	while (!result && !text_file_has_ended(&reader.file))
		result = read_line(&reader);
	if (result)
		problem_set(problem, "%s:%u: %s", path, reader.file.line, reader.cause.text);
	text_file_close(&reader.file);
	return result;
}

int config_option_read(const char *text, const struct config_file_ops *ops, void *context,
		       struct problem *problem)
{
	struct reader reader = { .ops = ops, .context = context };
	char *line = strndupa(text, MAX_LINE_LENGTH);

	if (strlen(text) > MAX_LINE_LENGTH)
		return problem_set(problem, "it has over %d bytes", MAX_LINE_LENGTH);
	if (!strpbrk(line, SEPARATORS))
		return problem_set(problem, "expected KEY=VALUE, such as link=roce");
	if (!unquote(line, problem))
		return -1;
	return read_key(&reader, line) ? problem_set(problem, "%s", reader.cause.text) : 0;
}
