// SPDX-License-Identifier: MIT
#include "emulator/cli/stand_ins/rdma_filter.h"

#include <ctype.h>
#include <stdlib.h>

#include "common/list.h"

#define NUMBER_CHARACTERS "1234567890,-"

/* Both kinds and keys are in iproute2's order, since an abbreviation means the first that fits. */
static const struct rdma_kind kinds[] = {
	{ "qp", "lqpn",
	  .keys = { "link", "lqpn", "rqpn", "pid", "sq-psn", "rq-psn", "type", "path-mig-state",
		    "state", "pdn" } },
	{ "cm_id", "cm-idn",
	  .keys = { "link", "lqpn", "qp-type", "state", "ps", "dev-type", "transport-type", "pid",
		    "src-addr", "src-port", "dst-addr", "dst-port", "cm-idn" } },
	{ "cq", "cqn", .keys = { "dev", "users", "poll-ctx", "pid", "cqn", "ctxn" } },
	{ "mr", "mrn", .keys = { "dev", "rkey", "lkey", "mrlen", "pid", "mrn", "pdn" } },
	{ "pd", "pdn", .keys = { "dev", "users", "pid", "ctxn", "pdn" } },
	{ "ctx", "ctxn", .keys = { "dev", "pid", "ctxn" } },
	{ "srq", "srqn", .keys = { "dev", "pid", "srqn", "type", "pdn", "cqn", "lqpn" } },
};

const struct rdma_kind rdma_qp_counters = { "qp", "cntn",
					    .keys = { "cntn", "lqpn", "pid", "qp-type" } };
const struct rdma_kind rdma_mr_counters = { "mr", "mrn", { "mrn" }, .has_only_number = true };

/* iproute2 takes these, and filters nothing by them. The first two are the place. */
static const char *const idle_keys[] = { "link",	   "dev", "rkey", "lkey", "dev-type",
					 "transport-type", NULL };

/* The others take numbers. */
static const char *const text_keys[] = { "link",     "dev",
					 "type",     "qp-type",
					 "dev-type", "transport-type",
					 "state",    "path-mig-state",
					 "ps",	     "poll-ctx",
					 "src-addr", "dst-addr",
					 NULL };

static bool is_among(const char *key, const char *const *keys)
{
	while (*keys && strcmp(key, *keys) != 0)
		keys++;
	return *keys;
}

const struct rdma_kind *rdma_kind_named(const char *word)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (rdma_abbreviates(word, kinds[i].name))
			return &kinds[i];
	}
	return NULL;
}

static const char *key_named(const struct rdma_kind *kind, const char *word)
{
	const char *const *key = kind->keys;

	while (*key && !rdma_abbreviates(word, *key))
		key++;
	return *key;
}

/* Each message starts as iproute2's does. */
int rdma_filter_check(struct rdma_filter *filter, struct problem *problem)
{
	for (char *const *word = filter->words; *word; word += 2) {
		const char *key = key_named(filter->kind, *word), *value = word[1];

		if (!value)
			return problem_set(problem,
					   "No filter data was supplied to filter option %.200s",
					   *word);
		if (!key) {
			problem_set(problem, "Unsupported filter option: %.200s; %s has", *word,
				    filter->kind->name);
			for (const char *const *known = filter->kind->keys; *known; known++)
				problem_append(problem, " %s", *known);
			return -1;
		}
		if (!is_among(key, text_keys) && value[strspn(value, NUMBER_CHARACTERS)])
			return problem_set(
				problem,
				"%s filter accepts \"" NUMBER_CHARACTERS "\" characters only", key);
		if (!filter->place && (!strcmp(key, "link") || !strcmp(key, "dev")))
			filter->place = value;
	}
	return 0;
}

/* @list is like "2,5-7". */
static bool has_number(const char *list, json_int_t number)
{
	json_int_t previous = 0;
	bool is_range = false;

	while (*list) {
		json_int_t bound;
		char *end;

		if (!isdigit((unsigned char)*list)) {
			is_range |= *list++ == '-';
			continue;
		}
		bound = strtoll(list, &end, 10);
		if (number == bound || (is_range && previous < number && number < bound))
			return true;
		previous = bound;
		is_range = false;
		list = end;
	}
	return false;
}

/* @list is like "rc,UD". */
static bool has_word(const char *list, const char *word)
{
	while (*list) {
		const size_t length = strcspn(list, ",");

		if (length == strlen(word) && !strncasecmp(list, word, length))
			return true;
		list += length + (list[length] == ',');
	}
	return false;
}

static bool value_passes(const char *list, json_t *value)
{
	if (json_is_string(value))
		return has_word(list, json_string_value(value));
	if (json_is_integer(value))
		return has_number(list, json_integer_value(value));
	for (size_t i = json_array_size(value); i--;) {
		if (!value_passes(list, json_array_get(value, i)))
			json_array_remove(value, i);
	}
	return json_array_size(value);
}

bool rdma_filter_passes(const struct rdma_filter *filter, json_t *record)
{
	for (char *const *word = filter->words; *word; word += 2) {
		const char *key = key_named(filter->kind, *word);

		if (!is_among(key, idle_keys) &&
		    !value_passes(word[1], json_object_get(record, key)))
			return false;
	}
	return true;
}
