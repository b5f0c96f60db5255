// SPDX-License-Identifier: MIT
#include "emulator/control/config/config_cables.h"

#include <string.h>
#include <sys/param.h>

#include "emulator/control/config/config_values.h"

#define MOST_TYPOS 2

/* NULL with @problem. A name that is only linked to is more likely a slip than a switch. */
static const struct switch_section *find_switch(const struct switch_list *list, const char *name,
						unsigned int line, struct problem *problem)
{
	const struct switch_section *found = switch_list_find(list, name);
	const char *nearest = NULL;
	size_t fewest = MOST_TYPOS + 1;

	if (found)
		return found;
	for (size_t i = 0; i < list->count; i++) {
		const struct switch_section *other = list->sections[i];
		const size_t typos = config_typos(name, other->spec.name);

		if (typos < fewest) {
			fewest = typos;
			nearest = other->spec.name;
		}
	}
	problem_set(problem, "%s:%u: no switch \"%s\"", list->path, line, name);
	if (nearest)
		problem_append(problem, " (did you mean %s?)", nearest);
	problem_append(problem, "; to make one that has no device, add [switch %s]", name);
	return NULL;
}

static bool may_be_equal(unsigned int a, unsigned int b)
{
	return !a || !b || a == b;
}

/* @back is listed from the other side, as in the functions below. */
static bool ports_agree(const struct cable_spec *cable, const struct cable_spec *back)
{
	return may_be_equal(cable->ends[0].port, back->ends[1].port) &&
	       may_be_equal(cable->ends[1].port, back->ends[0].port);
}

static bool speeds_agree(const struct cable_spec *cable, const struct cable_spec *back)
{
	return may_be_equal(cable->speed.width, back->speed.width) &&
	       may_be_equal(cable->speed.speed, back->speed.speed);
}

static bool share_a_port(const struct cable_spec *cable, const struct cable_spec *back)
{
	return (cable->ends[0].port && cable->ends[0].port == back->ends[1].port) ||
	       (cable->ends[1].port && cable->ends[1].port == back->ends[0].port);
}

static bool share_a_speed(const struct cable_spec *cable, const struct cable_spec *back)
{
	return cable->speed.speed && back->speed.speed && speeds_agree(cable, back);
}

static bool has_details(const struct cable_spec *cable, const struct cable_spec *back)
{
	return (cable->ends[0].port || cable->ends[1].port || cable->speed.speed) &&
	       speeds_agree(cable, back);
}

static bool is_left_over(const struct cable_spec *cable, const struct cable_spec *back)
{
	(void)cable;
	(void)back;
	return true;
}

/* Entries that say more choose first, so that one that says nothing takes nobody's match. */
static bool (*const match_tests[])(const struct cable_spec *, const struct cable_spec *) = {
	share_a_port, share_a_speed, has_details, speeds_agree, is_left_over,
};

static struct listed_cable *find_match(struct switch_list *list, const struct listed_cable *cable,
				       size_t test)
{
	const struct switch_section *far = list->sections[cable->spec.ends[1].switch_index];
	struct listed_cable *first = &list->cables[far->first_cable];

	for (struct listed_cable *back = first; back < first + far->cable_count; back++) {
		if (back->spec.ends[1].switch_index == cable->spec.ends[0].switch_index &&
		    !back->is_matched && back != cable && ports_agree(&cable->spec, &back->spec) &&
		    match_tests[test](&cable->spec, &back->spec))
			return back;
	}
	return NULL;
}

static int merge(const struct switch_list *list, struct listed_cable *first,
		 struct listed_cable *second, struct problem *problem)
{
	if (!speeds_agree(&first->spec, &second->spec))
		return problem_set(problem, "%s:%u: the cable to %s is %s here, but %s on line %u",
				   list->path, second->line, second->far_name,
				   link_speed_name(second->spec.speed).text,
				   link_speed_name(first->spec.speed).text, first->line);
	first->spec.ends[0].port |= second->spec.ends[1].port;
	first->spec.ends[1].port |= second->spec.ends[0].port;
	if (second->spec.speed.speed)
		first->spec.speed = second->spec.speed;
	first->is_matched = second->is_matched = second->is_repeat = true;
	return 0;
}

static int drop_repeats(struct switch_list *list, struct problem *problem)
{
	size_t kept = 0;

	for (size_t test = 0; test < ARRAY_SIZE(match_tests); test++) {
		for_each_listed_cable(cable, list) {
			struct listed_cable *back =
				cable->is_matched ? NULL : find_match(list, cable, test);

			if (back && merge(list, MIN(cable, back), MAX(cable, back), problem))
				return -1;
		}
	}
	for_each_listed_cable(cable, list) {
		if (!cable->is_repeat)
			list->cables[kept++] = *cable;
	}
	list->cable_count = kept;
	if (kept > MAX_CABLES)
		return problem_set(problem, "%s:%u: a fabric has at most %d cables", list->path,
				   list->cables[MAX_CABLES].line, MAX_CABLES);
	return 0;
}

/* While subnets are being joined, a switch's leads to it in several steps. */
static uint32_t find_subnet(const struct switch_list *list, uint32_t index)
{
	struct switch_spec *spec;

	while ((spec = &list->sections[index]->spec)->subnet != index)
		index = spec->subnet = list->sections[spec->subnet]->spec.subnet;
	return index;
}

static int find_subnets(struct switch_list *list, struct problem *problem)
{
	uint16_t joined[MAX_SWITCHES] = { 0 }; /* to the subnet's first switch */

	for_each_listed_cable(cable, list) {
		const uint32_t near = find_subnet(list, cable->spec.ends[0].switch_index);
		const uint32_t far = find_subnet(list, cable->spec.ends[1].switch_index);
		const uint32_t first = MIN(near, far), second = MAX(near, far);

		if (first == second)
			continue;
		list->sections[second]->spec.subnet = first;
		joined[first] += joined[second] + 1;
		if (joined[first] >= MAX_SUBNET_SWITCHES)
			return problem_set(problem, "%s:%u: cables join at most %d switches",
					   list->path, cable->line, MAX_SUBNET_SWITCHES);
	}
	for (uint32_t i = 0; i < list->count; i++) {
		struct switch_spec *spec = &list->sections[i]->spec;
		struct switch_spec *first = &list->sections[find_subnet(list, i)]->spec;

		spec->subnet = first->subnet;
		first->lacks_manager |= spec->lacks_manager;
		first->sm_delay_ns = MAX(first->sm_delay_ns, spec->sm_delay_ns);
	}
	return 0;
}

static int find_chassis(const struct switch_list *list, struct switch_section *section,
			struct problem *problem)
{
	const unsigned int line = section->lines[SWITCH_CHASSIS];
	const struct switch_section *chassis =
		line ? find_switch(list, section->chassis_name, line, problem) : section;

	if (!chassis)
		return -1;
	if (chassis->lines[SWITCH_CHASSIS])
		return problem_set(problem, "%s:%u: chassis: %s is itself a part of %s", list->path,
				   line, chassis->spec.name, chassis->chassis_name);
	if (chassis->spec.subnet != section->spec.subnet)
		return problem_set(problem, "%s:%u: chassis: no cables join %s to %s", list->path,
				   line, section->spec.name, chassis->spec.name);
	section->spec.chassis = chassis->index;
	return 0;
}

int config_join_switches(struct switch_list *list, struct problem *problem)
{
	for_each_listed_cable(cable, list) {
		const struct switch_section *far =
			find_switch(list, cable->far_name, cable->line, problem);

		if (!far)
			return -1;
		cable->spec.ends[1].switch_index = far->index;
	}
	if (drop_repeats(list, problem) || find_subnets(list, problem))
		return -1;
	for (size_t i = 0; i < list->count; i++) {
		if (find_chassis(list, list->sections[i], problem))
			return -1;
	}
	return 0;
}
