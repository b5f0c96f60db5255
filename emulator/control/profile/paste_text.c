// SPDX-License-Identifier: MIT
#include "emulator/control/profile/paste_text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/list.h"
#include "emulator/shared/text/problem.h"

#define MAX_WARNINGS 20

void paste_warn(struct paste_warnings *warnings, unsigned int line, const char *format, ...)
{
	struct problem warning;
	char text[512];
	va_list arguments;

	if (line && ++warnings->count > MAX_WARNINGS)
		return;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	if (line)
		problem_set(&warning, "%s:%u: %s%s", warnings->source, line, text,
			    warnings->count == MAX_WARNINGS ? " (no more warnings follow)" : "");
	else
		problem_set(&warning, "%s: %s", warnings->source, text);
	warnings->warn(warning.text);
}

/* None grows. A "\n" starts a new line under the old number, as in a log that quotes the output. */
static const struct replacement {
	const char *from, *to;
} replacements[] = {
	{ "\t", " " },
	{ "\f", " " },
	{ "\v", " " },
	{ "|", " " },
	{ "\xc2\xa0", " " },
	{ "\xe2\x80\x82", " " },
	{ "\xe2\x80\x83", " " },
	{ "\xe2\x80\x87", " " },
	{ "\xe2\x80\x89", " " },
	{ "\xe2\x80\xaf", " " },
	{ "\xe3\x80\x80", " " },
	{ "\xe2\x94\x82", " " },
	{ "\xef\xbb\xbf", "" },
	{ "\xe2\x80\x8b", "" },
	{ "\xe2\x80\x8e", "" },
	{ "\xe2\x80\x98", "'" },
	{ "\xe2\x80\x99", "'" },
	{ "\xe2\x80\x9c", "'" },
	{ "\xe2\x80\x9d", "'" },
	{ "\xe2\x80\xa6", "..." },
	{ "\xef\xbc\x9a", ":" },
	{ "&nbsp;", " " },
	{ "&gt;", ">" },
	{ "&quot;", "\"" },
	{ "\\\"", "\"" },
	{ "&#39;", "'" },
	{ "<br>", "\n" },
	{ "<br/>", "\n" },
	{ "<br />", "\n" },
	{ "<pre>", "" },
	{ "</pre>", "" },
	{ "<code>", "" },
	{ "</code>", "" },
	{ "\\n", "\n" },
	{ "\\r", "" },
	{ "\\t", " " },
	{ "#011", " " },
	{ "#012", "\n" },
	{ "^I", " " },
	{ "^M", "" },
	{ "\\_", "_" },
	{ "\\[", "[" },
	{ "\\]", "]" },
	{ "\\'", "'" },
	{ "****", "****" },
	{ "***", "***" },
	{ "**", "" },
	{ "```", "```" },
	{ "`", "" },
};

/* The length of the terminal's control sequence at @text, also as cat -v or JSON spells it. */
static size_t escape_length(const char *text)
{
	static const char *const escapes[] = { "\033", "^[", "\\u001b", "\\x1b", "\\033", "#033" };

	for (size_t i = 0; i < ARRAY_SIZE(escapes); i++) {
		const char *at = text;

		if (*text != *escapes[i] || strncmp(text, escapes[i], strlen(escapes[i])) != 0)
			continue;
		at += strlen(escapes[i]);
		if (*at == '[')
			at += 1 + strspn(at + 1, "0123456789;:?");
		else if (*at == ']')
			at += strcspn(at, "\a\033");
		else if (*at == '(')
			at++;
		return (size_t)(at - text) + (*at && *at != '\033');
	}
	return 0;
}

static const struct replacement *find_replacement(const char *text)
{
	for (size_t i = 0; !isalnum((unsigned char)*text) && i < ARRAY_SIZE(replacements); i++) {
		const char *from = replacements[i].from;

		if (*text == *from && !strncmp(text, from, strlen(from)))
			return &replacements[i];
	}
	return NULL;
}

void paste_clean(char *line)
{
	char *to = line;

	for (const char *from = line; *from;) {
		const size_t escape = escape_length(from);
		const struct replacement *replacement = find_replacement(from);
		const char same[] = { *from, '\0' };

		if (escape) {
			from += escape;
			continue;
		}
		from += replacement ? strlen(replacement->from) : 1;
		for (const char *at = replacement ? replacement->to : same; *at; at++) {
			if (*at != ' ' || (to > line && to[-1] != ' ' && to[-1] != '\n'))
				*to++ = *at;
		}
	}
	*to = '\0';
}
