// SPDX-License-Identifier: MIT
#include <inttypes.h>

#include "emulator/control/report.h"
#include "emulator/fault/rule.h"

static const char *state_of(const struct rule *rule)
{
	if (rule->released)
		return "released";
	return rule_is_active(rule) ? "active" : "spent";
}

static json_t *rule_json(const struct rule *rule)
{
	return json_pack("{s:s, s:o, s:s, s:I, s:I, s:I}", "name", rule->name, "rule",
			 text_json(rule->text), "state", state_of(rule), "matches",
			 (json_int_t)rule->matches, "hits", (json_int_t)rule->hits, "held",
			 (json_int_t)rule->kept_count);
}

static void print_rule(const struct rule *rule, FILE *output)
{
	char text[MAX_COMMAND_SIZE];

	snprintf(text, sizeof(text), "%s", rule->text);
	make_printable(text);
	fprintf(output, "%s: %s (%s; matches %" PRIu64 ", hits %" PRIu64 ", held %" PRIu64 ")\n",
		rule->name, text, state_of(rule), rule->matches, rule->hits, rule->kept_count);
}

int report_rules(const struct hca *hca, bool json, FILE *output, struct problem *problem)
{
	const struct list *rules = &faults_of(hca)->rules;
	json_t *list;

	if (!json) {
		list_for_each(const struct rule, rule, rules, link)
			print_rule(rule, output);
		return 0;
	}
	list = json_array();
	list_for_each(const struct rule, rule, rules, link)
		json_array_append_new(list, rule_json(rule));
	return report_json(json_pack("{s:o, s:o}", "seed",
				     json_sprintf("%" PRIu64, hca->seed.value), "rules", list),
			   output, problem);
}
