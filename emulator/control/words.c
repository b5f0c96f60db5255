// SPDX-License-Identifier: MIT
#include "emulator/control/words.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "emulator/control/duration.h"
#include "emulator/shared/envelope.h"

#define BLANKS " \t\r\n"

static void advance(struct words *words)
{
	words->current = strtok_r(NULL, BLANKS, &words->rest);
}

int words_start(struct words *words, const char *text, struct problem *problem)
{
	words->problem = problem;
	if (!memccpy(words->text, text, '\0', sizeof(words->text)))
		return problem_set(problem, "a command may have at most %d bytes",
				   MAX_COMMAND_SIZE - 1);
	words->current = strtok_r(words->text, BLANKS, &words->rest);
	return 0;
}

bool words_accept(struct words *words, const char *keyword)
{
	if (!words->current || strcasecmp(words->current, keyword) != 0)
		return false;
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
	unsigned long long number;
	char *end;

	if (!text || !isdigit((unsigned char)*text))
		return false;
	/* A leading zero is padding, and never means octal. */
	number = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	*value = (uint32_t)number;
	return !*end && number >= min && number <= max;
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

int words_time(struct words *words, uint64_t *ns)
{
	const char *number = words->current;
	struct problem ignored;
	char joined[128];

	if (!number)
		return words_expected(words, "a time such as 200ms");
	advance(words);
	if (words->current && isalpha((unsigned char)*words->current) &&
	    snprintf(joined, sizeof(joined), "%s %s", number, words->current) <
		    (int)sizeof(joined) &&
	    !duration_parse(joined, ns, &ignored)) {
		advance(words);
		return 0;
	}
	return duration_parse(number, ns, words->problem);
}

int words_address(struct words *words, union ibv_gid *gid)
{
	if (!words->current || !gid_parse(words->current, gid))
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
		[PORT_FORBIDDEN] = "a device, such as vsim0",
	};

	if (!words->current || !parse_place(words->current, part, place))
		return words_expected(words, forms[part]);
	advance(words);
	return 0;
}
