// SPDX-License-Identifier: MIT
#include "emulator/shared/utf8.h"

#include <stdbool.h>
#include <string.h>

static bool is_continuation(unsigned char byte)
{
	return (byte & 0xc0) == 0x80;
}

/* 0 if no character starts with @lead. */
static size_t length_from(unsigned char lead)
{
	if (lead < 0x80)
		return 1;
	if (lead < 0xc2 || lead > 0xf4)
		return 0;
	return lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
}

static bool is_character(const unsigned char *at)
{
	const size_t length = length_from(at[0]);

	for (size_t i = 1; i < length; i++) {
		if (!is_continuation(at[i]))
			return false;
	}
	/* Overlong forms, surrogates, and what lies beyond U+10FFFF. */
	if (at[0] == 0xe0 || at[0] == 0xed)
		return (at[1] < 0xa0) == (at[0] == 0xed);
	if (at[0] == 0xf0 || at[0] == 0xf4)
		return (at[1] < 0x90) == (at[0] == 0xf4);
	return length > 0;
}

void utf8_trim(char *text)
{
	const size_t end = strlen(text);
	size_t start = end;

	while (start && is_continuation((unsigned char)text[start - 1]))
		start--;
	if (start && length_from((unsigned char)text[start - 1]) > end - start + 1)
		text[start - 1] = '\0';
}

void utf8_repair(char *text)
{
	utf8_trim(text);
	for (unsigned char *at = (unsigned char *)text; *at; at += length_from(*at)) {
		if (!is_character(at))
			*at = '?';
	}
}
