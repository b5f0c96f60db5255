// SPDX-License-Identifier: MIT
#include "emulator/control/config/config_values.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "common/list.h"
#include "emulator/shared/ib/device_features.h"
#include "emulator/shared/text/wording.h"

#define GUID_DIGITS 16

static bool has_hex_prefix(const char *text)
{
	return !strncasecmp(text, "0x", 2);
}

/* Reads the number that @text starts with. A leading zero does not mean octal. */
static int parse_leading_number(const char *text, uint64_t *number, char **rest,
				struct problem *problem)
{
	errno = 0;
	*number = strtoull(text, rest, has_hex_prefix(text) ? 16 : 10);
	if (!isdigit((unsigned char)*text))
		return problem_set(problem, "\"%s\" is not a whole number of 0 or more", text);
	if (errno)
		return problem_set(problem, "%s does not fit in 64 bits", text);
	return 0;
}

int config_parse_number(const char *text, uint64_t *number, struct problem *problem)
{
	char *rest;

	if (parse_leading_number(text, number, &rest, problem))
		return -1;
	if (*rest)
		return problem_set(problem, "\"%s\" is not a whole number such as 4096 or 0x1000",
				   text);
	return 0;
}

int config_check_range(uint64_t number, uint64_t least, uint64_t most, struct problem *problem)
{
	if (number < least || number > most)
		return problem_set(problem, "%" PRIu64 " is not between %" PRIu64 " and %" PRIu64,
				   number, least, most);
	return 0;
}

int config_parse_between(const char *text, uint64_t least, uint64_t most, uint64_t *number,
			 struct problem *problem)
{
	if (config_parse_number(text, number, problem))
		return -1;
	return config_check_range(*number, least, most, problem);
}

int config_parse_size(const char *text, uint64_t *bytes, struct problem *problem)
{
	static const char prefixes[] = "kmgt";
	const char *prefix;
	unsigned int shift = 0;
	char *unit;

	if (!strcasecmp(text, "unlimited")) {
		*bytes = UINT64_MAX;
		return 0;
	}
	if (parse_leading_number(text, bytes, &unit, problem))
		return -1;

	unit += strspn(unit, CONFIG_BLANKS);
	prefix = *unit ? strchr(prefixes, tolower((unsigned char)*unit)) : NULL;
	if (prefix) {
		shift = 10 * (unsigned int)(prefix - prefixes + 1);
		unit += tolower((unsigned char)unit[1]) == 'i' ? 2 : 1;
	}
	if (*unit && strcasecmp(unit, "b") != 0)
		return problem_set(problem, "\"%s\" is not a size such as 65536, 64K or 8MiB",
				   text);
	if (*bytes > UINT64_MAX >> shift)
		return problem_set(problem, "%s does not fit in 64 bits", text);
	*bytes <<= shift;
	return 0;
}

int config_parse_guid(const char *text, uint64_t *guid, struct problem *problem)
{
	bool prefixed = has_hex_prefix(text);
	const char *at = prefixed ? text + 2 : text;
	char digits[GUID_DIGITS + 1] = "";
	size_t count = 0;

	for (; count < GUID_DIGITS && isxdigit((unsigned char)*at); at++) {
		digits[count++] = *at;
		if (at[1] == ':' && !prefixed && count % 2 == 0 && count < GUID_DIGITS)
			at++;
	}
	if (*at || !count || (count < GUID_DIGITS && !prefixed))
		return problem_set(problem, "\"%s\" is not a GUID such as 0002:c903:0000:0100",
				   text);
	*guid = strtoull(digits, NULL, 16);
	return 0;
}

int config_parse_name(const char *text, const char *kind, char name[MAX_NAME_SIZE],
		      struct problem *problem)
{
	size_t length = strlen(text);

	if (!length)
		return problem_set(problem, "the %s name is missing", kind);
	if (length >= MAX_NAME_SIZE)
		return problem_set(problem, "the %s name has %zu bytes, and the most is %d", kind,
				   length, MAX_NAME_SIZE - 1);
	/* Names become paths, host names and words of commands. */
	for (const char *at = text; *at; at++) {
		if (!isalnum((unsigned char)*at) && (at == text || !strchr("_-.", *at)))
			return problem_set(
				problem,
				"bad %s name \"%s\": start with an ASCII letter or digit, "
				"and go on with those, \"_\", \"-\" and \".\"",
				kind, text);
	}
	memcpy(name, text, length + 1);
	return 0;
}

int config_parse_switch_port(const char *text, char name[MAX_NAME_SIZE], uint8_t *port,
			     struct problem *problem)
{
	char *digits = strdupa(text);
	uint64_t number = 0;

	if (config_parse_name(strsep(&digits, "/"), "switch", name, problem))
		return -1;
	if (digits && config_parse_between(digits, 1, MAX_SWITCH_PORTS, &number, problem))
		return problem_set(problem, "in \"%.200s\", the port after the / must be 1 to %d",
				   text, MAX_SWITCH_PORTS);
	*port = (uint8_t)number;
	return 0;
}

int config_parse_text(const char *text, char *copy, size_t size, struct problem *problem)
{
	size_t length = strlen(text);

	if (length >= size)
		return problem_set(problem, "the text has %zu bytes, and the most is %zu", length,
				   size - 1);
	for (const char *at = text; *at; at++) {
		if (!isprint((unsigned char)*at) || *at == '"')
			return problem_set(problem,
					   "write printable ASCII, without quotes inside it");
	}
	memcpy(copy, text, length + 1);
	return 0;
}

int config_parse_manager(const char *text, bool *is_none, struct problem *problem)
{
	*is_none = !strcasecmp(text, "none");
	if (!*is_none && strcasecmp(text, "built-in") != 0)
		return problem_set(problem, "\"%s\" is neither built-in nor none", text);
	return 0;
}

int config_parse_netdev(const char *text, char name[MAX_NETDEV_SIZE], struct problem *problem)
{
	size_t length = strlen(text);
	bool valid = strcmp(text, ".") != 0 && strcmp(text, "..") != 0;

	if (!length)
		return problem_set(problem, "the interface's name is missing");
	if (length >= MAX_NETDEV_SIZE)
		return problem_set(problem,
				   "the interface's name has %zu bytes, and the most is %d", length,
				   MAX_NETDEV_SIZE - 1);
	for (const char *at = text; *at; at++)
		valid = valid && isgraph((unsigned char)*at) && !strchr("/:\"'", *at);
	if (!valid)
		return problem_set(
			problem,
			"\"%s\" is not an interface's name, such as eth0: write printable "
			"ASCII, without quotes, spaces, \"/\" or \":\"",
			text);
	memcpy(name, text, length + 1);
	return 0;
}

int config_parse_link(const char *text, bool *roce, struct problem *problem)
{
	*roce = !strcasecmp(text, "roce");
	if (!*roce && strcasecmp(text, "infiniband") != 0)
		return problem_set(problem, "\"%s\" is neither infiniband nor roce", text);
	return 0;
}

int config_parse_atomic_cap(const char *text, enum ibv_atomic_cap *cap, struct problem *problem)
{
	static const char *const spellings[][4] = {
		[IBV_ATOMIC_NONE] = { "none", "0", "ATOMIC_NONE", "ATOMIC_NONE (0)" },
		[IBV_ATOMIC_HCA] = { "hca", "1", "ATOMIC_HCA", "ATOMIC_HCA (1)" },
		[IBV_ATOMIC_GLOB] = { "glob", "2", "ATOMIC_GLOB", "ATOMIC_GLOB (2)" },
	};

	for (*cap = IBV_ATOMIC_NONE; *cap <= IBV_ATOMIC_GLOB; ++*cap) {
		for (size_t i = 0; i < ARRAY_SIZE(spellings[0]); i++) {
			if (!strcasecmp(text, spellings[*cap][i]))
				return 0;
		}
	}
	return problem_set(problem, "\"%s\" is not none, hca or glob", text);
}

/* FEATURE_COUNT if there is none. */
static enum feature feature_named(const char *word)
{
	char *name = strdupa(word);
	enum feature feature = 0;

	for (char *at = name; (at = strchr(at, '_'));)
		*at = '-';
	while (feature < FEATURE_COUNT && strcasecmp(name, features[feature].name) != 0 &&
	       strcasecmp(name, features[feature].other_name ?: features[feature].name) != 0)
		feature++;
	return feature;
}

int config_parse_features(const char *text, uint32_t *set, bool *has_none, struct problem *problem)
{
	char *rest;

	for (const char *word = strtok_r(strdupa(text), "," CONFIG_BLANKS, &rest); word;
	     word = strtok_r(NULL, "," CONFIG_BLANKS, &rest)) {
		const enum feature feature = feature_named(word);

		if (feature < FEATURE_COUNT) {
			*set |= FEATURE_BIT(feature);
		} else if (!strcasecmp(word, "none")) {
			*has_none = true;
		} else {
			problem_set(problem, "no feature \"%.200s\" (the features are ", word);
			for (size_t i = 0; i < FEATURE_COUNT; i++)
				problem_append(problem, "%s%s", features[i].name,
					       i + 1 < FEATURE_COUNT ? ", " : ")");
			return -1;
		}
	}
	return 0;
}

int config_parse_on_off(const char *text, bool *on, struct problem *problem)
{
	static const char *const words[] = { "off", "on", "no", "yes", "false", "true", "0", "1" };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		*on = i % 2;
		if (!strcasecmp(text, words[i]))
			return 0;
	}
	return problem_set(problem, "\"%s\" is neither on nor off", text);
}

int config_parse_prefix(const char *text, struct prefix *prefix, struct problem *problem)
{
	char *length = strdupa(text);
	const char *address = config_trim(strsep(&length, "/"));
	const unsigned int most = strchr(address, ':') ? GID_BITS : IPV4_BITS;
	uint64_t bits = most;

	if (!gid_parse(address, &prefix->address))
		return problem_set(problem,
				   "\"%s\" is not an IP address, or a network such as 192.0.2.0/24",
				   text);
	if (length && (config_parse_number(config_trim(length), &bits, problem) || bits > most))
		return problem_set(problem, "in \"%s\", the length after the / must be 0 to %u",
				   text, most);
	prefix->bits = (uint8_t)(GID_BITS - most + bits);
	return 0;
}

int config_parse_address(const char *text, struct prefix *address, struct problem *problem)
{
	if (config_parse_prefix(text, address, problem))
		return -1;
	if (!strchr(text, '/'))
		address->bits = 0;
	else if (!address->bits ||
		 (gid_is_ipv4(&address->address) && address->bits <= GID_BITS - IPV4_BITS))
		return problem_set(problem, "in \"%s\", the prefix leaves no bits for the subnet",
				   text);
	return 0;
}

/* @text is ADDRESS[/LENGTH][@INDEX][%INTERFACE]. */
static int read_address(struct address_spec *address, char *text, struct problem *problem)
{
	char *index = strsep(&text, "%");
	const char *prefix = strsep(&index, "@");
	const char *host = strndupa(prefix, strcspn(prefix, "/"));
	uint64_t lowest = 0;
	union ibv_gid gid;

	if (!gid_parse(host, &gid) || gid_is_zero(&gid) || gid_is_multicast(&gid))
		return problem_set(problem, "\"%s\" is not a unicast IPv4 or IPv6 address", host);
	if (config_parse_address(prefix, &address->prefix, problem))
		return -1;
	if (index &&
	    (config_parse_number(index, &lowest, problem) || !lowest || lowest >= MAX_GIDS))
		return problem_set(problem, "after \"%s@\", the GID index must be 1 to %d", prefix,
				   MAX_GIDS - 1);
	address->gid_index = (uint8_t)lowest;
	return text ? config_parse_netdev(text, address->interface, problem) : 0;
}

int config_parse_addresses(const char *text, struct device_spec *spec, uint8_t port,
			   struct problem *problem)
{
	for (char *rest = strdupa(text); rest;) {
		struct address_spec *address = &spec->addresses[spec->address_count];

		if (spec->address_count == MAX_ADDRESSES)
			return problem_set(problem, "a device has at most %d addresses",
					   MAX_ADDRESSES);
		rest += strspn(rest, CONFIG_BLANKS);
		if (read_address(address, strsep(&rest, CONFIG_BLANKS), problem))
			return -1;
		address->port = port;
		spec->address_count++;
	}
	return 0;
}

char *config_trim(char *text)
{
	size_t length;

	text += strspn(text, CONFIG_BLANKS);
	length = strlen(text);
	while (length && strchr(CONFIG_BLANKS, text[length - 1]))
		length--;
	text[length] = '\0';
	return text;
}

size_t config_typos(const char *word, const char *name)
{
	const size_t length = strlen(name);
	size_t row[MAX_NAME_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(row); i++)
		row[i] = i;
	for (; *word; word++) {
		size_t diagonal = row[0]++;

		for (size_t i = 1; i <= length; i++) {
			size_t replaced = diagonal + (tolower((unsigned char)*word) !=
						      tolower((unsigned char)name[i - 1]));

			diagonal = row[i];
			row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
		}
	}
	return row[length];
}

/* NULL for a number that is no cause. */
static const char *vendor_cause_name(unsigned int cause)
{
	static const char *const narrow[VENDOR_CAUSES] = {
		[VENDOR_READ_PROTECTION] = "read-protection",
		[VENDOR_RECEIVE_PROTECTION] = "receive-protection",
		[VENDOR_UNREACHABLE_MEMORY] = "unreachable-memory",
		[VENDOR_RECEIVE_LENGTH] = "receive-length",
		[VENDOR_RECEIVE_FLUSHED] = "receive-flushed",
	};

	return cause && cause <= IBV_WC_GENERAL_ERR ? status_spellings[cause] : narrow[cause];
}

static int find_vendor_cause(const char *name, struct problem *problem)
{
	problem_set(problem, "unknown cause \"%s\" (the causes are ", name);
	for (unsigned int cause = 0; cause < VENDOR_CAUSES; cause++) {
		const char *known = vendor_cause_name(cause);

		if (known && !strcasecmp(name, known))
			return (int)cause;
		if (known)
			problem_append(problem, "%s%s", known,
				       cause + 1 < VENDOR_CAUSES ? ", " : ")");
	}
	return -1;
}

int config_parse_vendor_errs(const char *text, struct vendor_errs *errs, struct problem *problem)
{
	*errs = (struct vendor_errs){ 0 };
	if (!strcasecmp(text, "none"))
		return 0;
	for (char *rest = strdupa(text); rest;) {
		char *number = config_trim(strsep(&rest, ","));
		const char *name = strsep(&number, CONFIG_BLANKS);
		const int cause = find_vendor_cause(name, problem);
		uint64_t code;

		if (cause < 0)
			return -1;
		if (!number)
			return problem_set(problem, "%s needs a code, as in \"%s 0x81\"", name,
					   name);
		if (config_parse_number(config_trim(number), &code, problem))
			return -1;
		if (code > UINT32_MAX)
			return problem_set(problem, "the code of %s is over 32 bits", name);
		if (errs->code[cause])
			return problem_set(problem, "%s has two codes", name);
		errs->code[cause] = (uint32_t)code;
	}
	return 0;
}
