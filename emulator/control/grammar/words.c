// SPDX-License-Identifier: MIT
#include "emulator/control/grammar/words.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "emulator/control/config/config_values.h"
#include "emulator/control/config/quantity.h"
#include "emulator/shared/shm/envelope.h"

#define BLANKS " \t\r\n"

static void advance(struct words *words)
{
	words->current = strtok_r(NULL, BLANKS, &words->rest);
}

int words_start(struct words *words, const char *text, struct problem *problem)
{
	words->problem = problem;
	words->original = text;
	words->offers = NULL;
	if (!memccpy(words->text, text, '\0', sizeof(words->text)))
		return problem_long_command(problem);
	words->current = strtok_r(words->text, BLANKS, &words->rest);
	return 0;
}

void words_offer(const struct words *words, const char *keyword)
{
	if (words->offers && words->current && !strcmp(words->current, WORDS_CURSOR))
		fprintf(words->offers, "%s\n", keyword);
}

bool words_accept(struct words *words, const char *keyword)
{
	if (!words->current || strcasecmp(words->current, keyword) != 0) {
		words_offer(words, keyword);
		return false;
	}
	advance(words);
	return true;
}

int words_expected(struct words *words, const char *what)
{
	if (!words->current)
		return problem_set(words->problem, "expected %s at the end", what);
	return problem_set(words->problem, "expected %s, not \"%.200s\"", what, words->current);
}

static bool copy_name(char name[MAX_NAME_SIZE], const char *start, size_t length)
{
	if (length >= MAX_NAME_SIZE)
		return false;
	memcpy(name, start, length);
	name[length] = '\0';
	return true;
}

int words_name(struct words *words, const char *what, char name[MAX_NAME_SIZE])
{
	if (!words->current || !copy_name(name, words->current, strlen(words->current)))
		return words_expected(words, what);
	advance(words);
	return 0;
}

static bool parse_number(const char *text, uint32_t min, uint32_t max, uint32_t *value)
{
	struct problem ignored;
	uint64_t number;

	if (!text || config_parse_number(text, &number, &ignored))
		return false;
	*value = (uint32_t)number;
	return number >= min && number <= max;
}

int words_number(struct words *words, const char *what, uint32_t min, uint32_t max, uint32_t *value)
{
	char range[128];

	if (parse_number(words->current, min, max, value)) {
		advance(words);
		return 0;
	}
	snprintf(range, sizeof(range), "%s from %u to %u", what, min, max);
	return words_expected(words, range);
}

int words_decimal(struct words *words, const char *what, double min, double max, double *value)
{
	char range[128];
	char *end;

	if (words->current) {
		*value = strtod(words->current, &end);
		if (!*end && *value >= min && *value <= max) {
			advance(words);
			return 0;
		}
	}
	snprintf(range, sizeof(range), "%s from %g to %g", what, min, max);
	return words_expected(words, range);
}

int words_count(struct words *words, const char *what, uint64_t min, uint64_t *value)
{
	struct problem ignored;
	char range[128];

	if (words->current && !config_parse_number(words->current, value, &ignored) &&
	    *value >= min) {
		advance(words);
		return 0;
	}
	snprintf(range, sizeof(range), "%s of %" PRIu64 " or more", what, min);
	return words_expected(words, min ? range : what);
}

/* Reads a number and its unit, with or without a blank between them. */
static int read_quantity(struct words *words, const char *what, void *value,
			 int (*parse)(const char *text, void *value, struct problem *problem))
{
	const char *number = words->current;
	struct problem ignored;
	char joined[128] = "";

	if (!number)
		return words_expected(words, what);
	advance(words);
	if (words->current && !isdigit((unsigned char)*words->current) &&
	    snprintf(joined, sizeof(joined), "%s %s", number, words->current) <
		    (int)sizeof(joined) &&
	    !parse(joined, value, &ignored)) {
		advance(words);
		return 0;
	}
	/* A percent sign can be nothing but the unit, so the mistake is in the two together. */
	return parse(words->current && !strcmp(words->current, "%") ? joined : number, value,
		     words->problem);
}

static int parse_time(const char *text, void *ns, struct problem *problem)
{
	return duration_parse(text, ns, problem);
}

int words_time(struct words *words, uint64_t *ns)
{
	return read_quantity(words, "a time such as 200ms", ns, parse_time);
}

static int parse_size(const char *text, void *bytes, struct problem *problem)
{
	return config_parse_size(text, bytes, problem);
}

int words_size(struct words *words, uint64_t *bytes)
{
	return read_quantity(words, "a size such as 4096 or 1MiB", bytes, parse_size);
}

struct size_range {
	uint64_t least;
	uint64_t most;
};

static int parse_size_range(const char *text, void *result, struct problem *problem)
{
	const char *dash = *text ? strchr(text + 1, '-') : NULL;
	struct size_range *range = result;
	char first[MAX_COMMAND_SIZE];

	snprintf(first, sizeof(first), "%.*s", dash ? (int)(dash - text) : -1, text);
	if (config_parse_size(first, &range->least, problem))
		return -1;
	range->most = dash ? UINT64_MAX : range->least;
	if (dash && dash[1] && config_parse_size(dash + 1, &range->most, problem))
		return -1;
	return 0;
}

int words_sizes(struct words *words, uint64_t *least, uint64_t *most)
{
	struct size_range range = { 0 };

	if (read_quantity(words, "a size such as 0, or a range such as 1K-4K", &range,
			  parse_size_range))
		return -1;
	if (range.least > range.most)
		return problem_set(words->problem, "a range of sizes starts with the smaller one");
	*least = range.least;
	*most = range.most;
	return 0;
}

bool words_at_number(const struct words *words)
{
	return words->current && strchr("0123456789.", *words->current);
}

static int parse_percentage(const char *text, void *probability, struct problem *problem)
{
	return percentage_parse(text, probability, problem);
}

int words_percentage(struct words *words, double *probability)
{
	return read_quantity(words, "a chance such as 5%", probability, parse_percentage);
}

static int parse_rate(const char *text, void *bits_per_second, struct problem *problem)
{
	return rate_parse(text, bits_per_second, problem);
}

int words_rate(struct words *words, double *bits_per_second)
{
	return read_quantity(words, "a rate such as 100mbit", bits_per_second, parse_rate);
}

static int expected_one_of(struct words *words, const struct name_table *table)
{
	const char *separator = " (";
	struct problem choices;

	problem_set(&choices, "%s", table->what);
	for (size_t i = 0; i < table->count; i++) {
		if (table->names[i]) {
			words_offer(words, table->names[i]);
			problem_append(&choices, "%s%s", separator, table->names[i]);
			separator = ", ";
		}
	}
	problem_append(&choices, ")");
	return words_expected(words, choices.text);
}

int words_one_of(struct words *words, const struct name_table *table, uint32_t *value)
{
	if (!words->current || !name_table_find(table, words->current, value))
		return expected_one_of(words, table);
	advance(words);
	return 0;
}

int words_some_of(struct words *words, const struct name_table *table, uint32_t *bits)
{
	bool goes_on;

	*bits = 0;
	do {
		char *comma = words->current ? strchr(words->current, ',') : NULL;
		uint32_t value;

		goes_on = comma;
		if (comma)
			*comma++ = '\0';
		if (!words->current || !name_table_find(table, words->current, &value))
			return expected_one_of(words, table);
		*bits |= 1U << value;
		if (comma && *comma)
			words->current = comma;
		else
			advance(words);
	} while (goes_on);
	return 0;
}

size_t words_position(const struct words *words)
{
	return words->current ? (size_t)(words->current - words->text) : strlen(words->original);
}

int words_quoted(struct words *words, const char *what, char text[MAX_COMMAND_SIZE])
{
	const char *start = words->original + words_position(words);
	const bool quoted = *start == '\'' || *start == '"';
	const char *end = quoted ? strchr(start + 1, *start) : start + strcspn(start, BLANKS);

	if (!words->current)
		return words_expected(words, what);
	if (!strncmp(start, "\u2018", strlen("\u2018")) ||
	    !strncmp(start, "\u201c", strlen("\u201c")))
		return problem_set(words->problem, "a typographic quote; type ' or \" instead");
	if (!end || (quoted && !strchr(BLANKS, end[1])))
		return problem_set(words->problem, "the quote that opens %.200s is not closed",
				   start);
	snprintf(text, MAX_COMMAND_SIZE, "%.*s", (int)(end - start) - quoted, start + quoted);
	while (words->current && words->original + words_position(words) <= end)
		advance(words);
	return 0;
}

int words_address(struct words *words, struct prefix *address)
{
	struct problem ignored;

	if (!words->current || config_parse_address(words->current, address, &ignored))
		return words_expected(words, "an IPv4 or IPv6 address");
	advance(words);
	return 0;
}

static bool parse_place(const char *text, enum port_part part, struct place *place)
{
	const char *colon = strchr(text, ':');
	const char *device = colon ? colon + 1 : text;
	const char *slash = strchrnul(device, '/');
	uint32_t port = 0;

	*place = (struct place){ .has_node = colon };
	if (colon && !copy_name(place->node, text, (size_t)(colon - text)))
		return false;
	if (slash == device || !copy_name(place->device, device, (size_t)(slash - device)))
		return false;
	if (!*slash)
		return part != PORT_REQUIRED;
	if (part == PORT_FORBIDDEN || !parse_number(slash + 1, 1, UINT8_MAX, &port))
		return false;
	place->port = (uint8_t)port;
	return true;
}

int words_place(struct words *words, enum port_part part, struct place *place)
{
	static const char *const forms[] = {
		[PORT_REQUIRED] = "DEV/PORT, such as vsim0/1",
		[PORT_OPTIONAL] = "DEV or DEV/PORT, such as vsim0/1",
		[PORT_OR_SWITCH] = "DEV/PORT, such as vsim0/1, or a switch",
		[PORT_FORBIDDEN] = "a device, such as vsim0",
	};

	if (!words->current || !parse_place(words->current, part, place))
		return words_expected(words, forms[part]);
	advance(words);
	return 0;
}
