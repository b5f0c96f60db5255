// SPDX-License-Identifier: MIT
#include "emulator/cli/stand_ins/rdma_print.h"

#include <string.h>

static void print_heading(const json_t *record, enum rdma_heading heading)
{
	const char *name = json_string_value(json_object_get(record, "ifname"));
	const json_t *port = json_object_get(record, "port");

	if (heading == HEADING_INDEX)
		printf("%lld: %s: ", json_integer_value(json_object_get(record, "ifindex")), name);
	else if (heading == HEADING_DEVICE)
		printf("dev %s ", name);
	else if (port)
		printf("link %s/%lld ", name, json_integer_value(port));
	else
		printf("link %s/- ", name);
}

static bool is_shown_by_name(const char *key, const struct rdma_style *style)
{
	return strcmp(key, "ifindex") != 0 && strcmp(key, "ifname") != 0 &&
	       strcmp(key, "port") != 0 && (style->details || strcmp(key, "netdev_index") != 0);
}

static void print_list(const char *opening, const json_t *words, const char *separator,
		       const char *closing)
{
	fputs(opening, stdout);
	for (size_t i = 0; i < json_array_size(words); i++)
		printf("%s%s", i ? separator : "", json_string_value(json_array_get(words, i)));
	fputs(closing, stdout);
}

static void print_field(const char *key, const json_t *value)
{
	if (!strcmp(key, "caps")) {
		print_list("\n    caps: <", value, ", ", ">");
		return;
	}
	printf("%s ", key);
	if (json_is_array(value))
		print_list("", value, ",", " ");
	else if (json_is_boolean(value))
		fputs(json_is_true(value) ? "on " : "off ", stdout);
	else if (json_is_integer(value))
		printf("%lld ", json_integer_value(value));
	else
		printf("%s%s ", strstr(key, "key") ? "0x" : "", json_string_value(value));
}

static void print_line(json_t *record, const struct rdma_style *style)
{
	const char *key;
	json_t *value;

	print_heading(record, style->heading);
	json_object_foreach(record, key, value) {
		if (!is_shown_by_name(key, style))
			continue;
		if (style->pretty && style->heading == HEADING_COUNTERS)
			fputs("\n    ", stdout);
		print_field(key, value);
	}
	putchar('\n');
}

/* An array stays on its line, and an object has a line for each member. */
static void print_pretty(json_t *value, int indent)
{
	const char *key, *separator = "";
	json_t *member;
	size_t i;

	if (json_is_array(value)) {
		fputs("[ ", stdout);
		json_array_foreach(value, i, member) {
			fputs(i ? "," : "", stdout);
			print_pretty(member, indent + 4);
		}
		fputs(json_array_size(value) ? " ]" : "]", stdout);
	} else if (json_is_object(value)) {
		putchar('{');
		json_object_foreach(value, key, member) {
			printf("%s\n%*s\"%s\": ", separator, indent + 4, "", key);
			print_pretty(member, indent + 4);
			separator = ",";
		}
		printf("\n%*s}", indent, "");
	} else {
		json_dumpf(value, stdout, JSON_ENCODE_ANY);
	}
}

void rdma_print(json_t *records, const struct rdma_style *style)
{
	if (!style->json) {
		for (size_t i = 0; i < json_array_size(records); i++)
			print_line(json_array_get(records, i), style);
		return;
	}
	if (style->pretty)
		print_pretty(records, 0);
	else
		json_dumpf(records, stdout, JSON_COMPACT);
	putchar('\n');
}
