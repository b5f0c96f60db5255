// SPDX-License-Identifier: MIT
#include "emulator/control/profile/paste_lines.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/control/profile/paste_text.h"

#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
#define MAX_RANK_DIGITS 6 /* a longer number before a colon is a time */

struct names {
	char items[MAX_DEVICES][MAX_NAME_SIZE];
	unsigned int count;
};

struct finder {
	struct pasted_lines *lines;
	size_t capacity;
	unsigned int number, host;
	bool after_tool; /* the last line with words in it was a tool's */
	bool has_gap;	 /* and dots or the like have come since */
	struct names prompts, labels;
};

/* From 1. Past the table's room, all share the last number. */
static unsigned int number_of(struct names *names, const char *name, size_t length)
{
	char wanted[MAX_NAME_SIZE] = "";

	memcpy(wanted, name, length < sizeof(wanted) ? length : sizeof(wanted) - 1);
	for (unsigned int i = 0; i < names->count; i++) {
		if (!strcmp(names->items[i], wanted))
			return i + 1;
	}
	if (names->count < MAX_DEVICES)
		memcpy(names->items[names->count++], wanted, sizeof(wanted));
	return names->count;
}

/* As in "[root@gpu1 ~]# ibstat" and "me@gpu1:~$ ibstat". */
static void note_prompt(struct finder *finder, const char *text)
{
	const char *at = strchr(text, '@');
	const size_t length = at ? strspn(at + 1, HOST_CHARACTERS) : 0;

	if (length && at > text && isalnum((unsigned char)at[-1]) && strpbrk(at, "$#%"))
		finder->host = number_of(&finder->prompts, at + 1, length);
}

/* pdsh, clush, srun and mpirun put a word and a colon before each line. */
static unsigned int find_host_label(struct finder *finder, const char *text, size_t length)
{
	const char *end = text + length, *start;

	end -= end > text && end[-1] == ' ';
	if (end == text || *--end != ':')
		return 0;
	for (start = end; start > text && start[-1] != ' ';)
		start--;
	length = (size_t)(end - start);
	if (memchr(start, ':', length) ||
	    (length > MAX_RANK_DIGITS && strspn(start, "0123456789.") == length &&
	     strspn(start, "0123456789") > MAX_RANK_DIGITS))
		return 0;
	return number_of(&finder->labels, start, length);
}

static unsigned int count_words(const char *text, size_t length)
{
	unsigned int count = 0;
	bool counted = false;

	for (size_t i = 0; i < length; i++) {
		if (text[i] == ' ') {
			counted = false;
		} else if (!counted && isalnum((unsigned char)text[i])) {
			counted = true;
			count++;
		}
	}
	return count;
}

/* Digits alone, after any marks of quoting: the end of a number that was wrapped. */
static bool is_end_of_number(const char *text)
{
	text += strspn(text, " >");
	return *text && !text[strspn(text, "0123456789abcdefABCDEF")];
}

static int take_line(struct finder *finder, char *text, bool is_unended)
{
	struct pasted_lines *lines = finder->lines;
	struct pasted_line line = { .number = finder->number, .is_unended = is_unended };
	size_t length = strlen(text);

	if (length && text[length - 1] == ' ')
		text[--length] = '\0';
	if (!paste_read_line(text, &line.tool)) {
		if (finder->after_tool && is_end_of_number(text) &&
		    lines->items[lines->count - 1].tool.reading == READ_OPEN)
			lines->items[lines->count - 1].tool.reading = READ_SHORT;
		if (count_words(text, length) || strstr(text, "```"))
			finder->after_tool = false;
		finder->has_gap |= strchr(text, '.') || strstr(text, "snip");
		note_prompt(finder, text);
		return 0;
	}
	if (lines->count == finder->capacity) {
		void *items = reallocarray(lines->items, 2 * lines->count + 64, sizeof(line));

		if (!items)
			return -1;
		lines->items = items;
		finder->capacity = 2 * lines->count + 64;
	}
	line.order = (unsigned int)lines->count;
	line.host = finder->host;
	line.label = find_host_label(finder, text, line.tool.prefix_length);
	line.prefix_words = count_words(text, line.tool.prefix_length);
	line.follows = finder->after_tool;
	line.after_gap = finder->has_gap;
	if (lines->count)
		lines->items[lines->count - 1].is_followed = line.follows && !finder->has_gap;
	lines->items[lines->count++] = line;
	finder->after_tool = true;
	finder->has_gap = false;
	return 0;
}

static int compare_lines(const void *left, const void *right)
{
	const struct pasted_line *a = left, *b = right;

	if (a->host != b->host)
		return a->host < b->host ? -1 : 1;
	return a->order < b->order ? -1 : a->order > b->order;
}

/* Hosts' labels are on most lines, and repeat, unlike line numbers. Their lines may alternate. */
static void sort_by_label(struct pasted_lines *lines, unsigned int label_count)
{
	size_t labelled = 0;
	unsigned int host = 0;

	for (size_t i = 0; i < lines->count; i++)
		labelled += lines->items[i].label != 0;
	if (2 * labelled <= lines->count || 2 * (size_t)label_count > labelled || label_count < 2 ||
	    label_count == MAX_DEVICES)
		return;
	for (size_t i = 0; i < lines->count; i++) {
		if (lines->items[i].label)
			host = lines->items[i].label;
		lines->items[i].host = host;
	}
	qsort(lines->items, lines->count, sizeof(*lines->items), compare_lines);
	for (size_t i = 0; i < lines->count; i++)
		lines->items[i].order = (unsigned int)i;
}

int paste_find_lines(struct pasted_lines *lines, char *text, struct problem *problem)
{
	struct finder *finder = calloc(1, sizeof(*finder));
	int result = finder ? 0 : -1;

	*lines = (struct pasted_lines){ 0 };
	while (!result && *text) {
		char *rest = text, *stop = text + strcspn(text, "\r\n");
		const bool is_unended = !*stop;

		text = stop + paste_newline_length(stop);
		*stop = '\0';
		paste_clean(rest);
		finder->lines = lines;
		finder->number++;
		while (!result && rest) {
			char *line = strsep(&rest, "\n");

			result = take_line(finder, line, is_unended && !rest);
		}
	}
	if (!result)
		sort_by_label(lines, finder->labels.count);
	free(finder);
	return result ? problem_set(problem, "no memory for the paste") : 0;
}
