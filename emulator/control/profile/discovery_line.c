// SPDX-License-Identifier: MIT
/*
 * A node's line, a switch's port and an adapter's port, where [ext N] may follow a port's number:
 *
 *   Switch 36 "S-GUID"              # "DESCRIPTION" base port 0 lid 3 lmc 0
 *   [7] "H-GUID"[1](PORT GUID)      # "DESCRIPTION" lid 9 4xEDR
 *   [1](PORT GUID) "S-GUID"[7]      # lid 9 lmc 0 "DESCRIPTION" lid 3 4xEDR
 */
#include "emulator/control/profile/discovery_line.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/list.h"

#define BLANKS " \t"
#define HEX_DIGITS "0123456789abcdefABCDEF"
#define GUID_DIGITS 16
#define MAX_LMC 7
#define LMC_REACH 256 /* from the start of an adapter's port, past its "lmc" */

/* Each take_*() skips blanks, and moves @at on only if it returns true. */
static bool take_word(const char **at, const char *word)
{
	const char *start = *at + strspn(*at, BLANKS);

	if (strncmp(start, word, strlen(word)) != 0)
		return false;
	*at = start + strlen(word);
	return true;
}

static bool take_number(const char **at, int base, uint64_t most, uint64_t *number)
{
	const char *start = *at + strspn(*at, BLANKS);
	const size_t length = strspn(start, base == 16 ? HEX_DIGITS : "0123456789");

	if (!length || length > GUID_DIGITS || isalnum((unsigned char)start[length]) ||
	    strtoull(start, NULL, base) > most)
		return false;
	*number = strtoull(start, NULL, base);
	*at = start + length;
	return true;
}

/* Cleaning turns curly quotes into apostrophes. */
static bool take_quote(const char **at)
{
	return take_word(at, "\"") || take_word(at, "'");
}

static bool take_id(const char **at, struct node_id *id)
{
	const char *next = *at;

	if (!take_quote(&next) || !*next || !strchr("SHR", *next) || next[1] != '-')
		return false;
	id->type = (enum node_type)next[0];
	next += 2;
	if (strspn(next, HEX_DIGITS) != GUID_DIGITS ||
	    !take_number(&next, 16, UINT64_MAX, &id->guid) || !take_quote(&next))
		return false;
	*at = next;
	return true;
}

/* [NUMBER], then perhaps [ext N] and (GUID). */
static bool take_port(const char **at, uint8_t *port, uint64_t *guid)
{
	const char *next = *at;
	uint64_t number, unused;

	if (!take_word(&next, "[") || !take_number(&next, 10, MAX_SWITCH_PORTS, &number) ||
	    !number || !take_word(&next, "]"))
		return false;
	*port = (uint8_t)number;
	*at = next;
	if (take_word(&next, "[ext") && take_number(&next, 10, UINT64_MAX, &unused) &&
	    take_word(&next, "]"))
		*at = next;
	if (take_word(&next, "(") && take_number(&next, 16, UINT64_MAX, &number) &&
	    take_word(&next, ")")) {
		*guid = number;
		*at = next;
	}
	return true;
}

/* It may hold quotes of its own. The last one closes it, unless a reader's remark has some. */
static bool take_description(const char **at, char description[DESCRIPTION_SIZE])
{
	static const char *const followers[] = { "lid ", "base port", "enhanced port" };
	const char *start = *at, *close;

	if (!take_quote(&start))
		return false;
	close = strrchr(start, start[-1]);
	for (const char *quote = start; (quote = strchr(quote, start[-1])); quote++) {
		for (size_t i = 0; i < ARRAY_SIZE(followers); i++) {
			if (take_word(&(const char *){ quote + 1 }, followers[i]))
				close = quote;
		}
	}
	if (!close)
		return false;
	snprintf(description, DESCRIPTION_SIZE, "%.*s", (int)(close - start), start);
	*at = close + 1;
	return true;
}

/* A LID at the very end may have lost digits, and is not taken. */
static void take_lid(const char **at, bool is_unended, uint16_t *lid, uint8_t *lmc)
{
	uint64_t number;

	if (!take_word(at, "lid") || !take_number(at, 10, UINT16_MAX, &number) ||
	    (is_unended && !**at))
		return;
	*lid = (uint16_t)number;
	if (take_word(at, "lmc") && take_number(at, 10, MAX_LMC, &number))
		*lmc = (uint8_t)number;
}

static void read_speed(const char *at, struct link_speed *speed)
{
	struct link_speed_name name;
	struct problem ignored;
	size_t length = 0;

	at += strspn(at, BLANKS);
	while (isalnum((unsigned char)at[length]))
		length++;
	snprintf(name.text, sizeof(name.text), "%.*s", (int)length, at);
	if (length >= sizeof(name.text) || link_speed_parse(name.text, speed, &ignored))
		*speed = (struct link_speed){ 0 };
}

static bool read_port(const char *at, bool is_unended, struct discovery_line *line)
{
	if (!take_port(&at, &line->near.number, &line->near.guid) || !take_id(&at, &line->id) ||
	    !take_port(&at, &line->far.number, &line->far.guid))
		return false;
	line->role = DISCOVERY_PORT;
	if (!take_word(&at, "#"))
		return true;
	take_lid(&at, is_unended, &line->near.lid, &line->near.lmc);
	if (take_description(&at, line->description)) {
		take_lid(&at, is_unended, &line->far.lid, &line->far.lmc);
		read_speed(at, &line->speed);
	}
	return true;
}

static bool take_type(const char **at)
{
	return take_word(at, "Switch") || take_word(at, "Ca") || take_word(at, "Rt");
}

static bool read_node(const char *at, bool is_unended, struct discovery_line *line)
{
	uint64_t count;

	if (!take_type(&at) || !take_number(&at, 10, UINT8_MAX, &count) || !take_id(&at, &line->id))
		return false;
	line->role = DISCOVERY_NODE;
	line->port_count = (unsigned int)count;
	if (take_word(&at, "#") && take_description(&at, line->description) &&
	    (take_word(&at, "base") || take_word(&at, "enhanced")) && take_word(&at, "port 0"))
		take_lid(&at, is_unended, &line->near.lid, &line->near.lmc);
	return true;
}

/* A node's own GUID is in its next line too. */
static bool read_id(const char *at, struct discovery_line *line)
{
	uint64_t number = 0;

	if (take_word(&at, "vendid=0x")) {
		take_number(&at, 16, 0xffffff, &number);
		line->ids.vendor_id = (uint32_t)number;
	} else if (take_word(&at, "devid=0x")) {
		take_number(&at, 16, UINT16_MAX, &number);
		line->ids.device_id = (uint16_t)number;
	} else if (take_word(&at, "sysimgguid=0x")) {
		take_number(&at, 16, UINT64_MAX, &line->ids.sys_image_guid);
	} else if (!take_word(&at, "switchguid=") && !take_word(&at, "caguid=") &&
		   !take_word(&at, "rtguid=")) {
		return false;
	}
	line->role = DISCOVERY_ID;
	return true;
}

/* As a node's name does, even if its GUID is struck out or cut. */
static bool starts_like_id(const char *at)
{
	return take_quote(&at) && *at && strchr("SHR", *at) && at[1] == '-';
}

static bool is_damaged(const char *at)
{
	uint64_t number;
	uint8_t port;

	if (take_port(&at, &port, &number))
		return starts_like_id(at) ||
		       (take_word(&at, "(") &&
			memmem(at, strnlen(at, LMC_REACH), " lmc ", strlen(" lmc ")));
	return take_type(&at) && take_number(&at, 10, UINT64_MAX, &number) && starts_like_id(at);
}

void discovery_read_line(const char *text, bool is_unended, struct discovery_line *line)
{
	for (const char *at = text; (at = strpbrk(at, "[SCRvdscr")); at++) {
		if (at > text && isalnum((unsigned char)at[-1]) && *at != '[')
			continue;
		*line = (struct discovery_line){ 0 };
		if (read_port(at, is_unended, line) || read_node(at, is_unended, line) ||
		    read_id(at, line))
			return;
		if (is_damaged(at)) {
			*line = (struct discovery_line){ .role = DISCOVERY_DAMAGED };
			return;
		}
	}
	*line = (struct discovery_line){ .role = DISCOVERY_OTHER };
}
