// SPDX-License-Identifier: MIT
#include "emulator/control/grammar/lookup.h"

#include "emulator/hca/core/names.h"
#include "emulator/hca/ports/real_device.h"
#include "emulator/shared/text/wording.h"

#define MOST_NAMES_LISTED 8

/* Item @index of @count, in "a, b and c". */
static void append_item(struct problem *problem, const char *item, size_t index, size_t count)
{
	if (index == MOST_NAMES_LISTED)
		problem_append(problem, " and %zu more", count - index);
	else if (index < MOST_NAMES_LISTED)
		problem_append(problem, "%s%s",
			       !index		  ? "" :
			       index + 1 == count ? " and " :
						    ", ",
			       item);
}

static bool is_named(const struct device *device, const struct place *place)
{
	return !strcmp(device->spec.name, place->device) &&
	       (!place->has_node || !strcmp(device->spec.node, place->node));
}

static bool is_emulated(const struct hca *hca, const struct place *place)
{
	for (size_t i = 0; i < hca->device_count; i++) {
		if (is_named(&hca->devices[i], place))
			return true;
	}
	return false;
}

bool lookup_is_real(const struct hca *hca, const struct place *place)
{
	return !is_emulated(hca, place) && place->device[0] && host_has_device(place->device);
}

bool lookup_is_switch(const struct hca *hca, const struct place *place)
{
	return !place->has_node && !is_emulated(hca, place) &&
	       (!place->port || topology_find_switch(&hca->fabric.topology, place->device));
}

static void explain_no_device(const struct hca *hca, const struct place *place,
			      struct problem *problem)
{
	if (lookup_is_real(hca, place)) {
		problem_set(problem, "%s is a real device, and this needs the emulator",
			    place->device);
		return;
	}
	problem_set(problem, "no device \"%s%s%s\" (this fabric has ", place->node,
		    place->has_node ? ":" : "", place->device);
	for (size_t i = 0; i < hca->device_count; i++)
		append_item(problem, device_label(&hca->devices[i]).text, i, hca->device_count);
	problem_append(problem, ")");
}

struct device *lookup_device(struct hca *hca, const struct place *place, struct problem *problem)
{
	struct device *found = NULL;

	for (size_t i = 0; i < hca->device_count; i++) {
		struct device *device = &hca->devices[i];

		if (!is_named(device, place))
			continue;
		if (found) {
			problem_set(
				problem,
				"several nodes have a device \"%s\": name one, as in %s:%s or %s:%s",
				place->device, found->spec.node, place->device, device->spec.node,
				place->device);
			return NULL;
		}
		found = device;
	}
	if (!found) {
		explain_no_device(hca, place, problem);
	} else if (place->port && !port_find(found, place->port)) {
		unsigned int ports = found->spec.attr.phys_port_cnt;

		problem_set(problem, "%s has no port %u (it has %u port%s)",
			    device_label(found).text, place->port, ports, plural(ports));
		return NULL;
	}
	return found;
}

int lookup_node(const struct hca *hca, const char *node, struct problem *problem)
{
	const char *nodes[MAX_DEVICES];
	size_t count = 0;

	for (size_t i = 0; i < hca->device_count; i++) {
		const char *name = hca->devices[i].spec.node;
		size_t seen = 0;

		if (!strcmp(name, node))
			return 0;
		while (seen < count && strcmp(nodes[seen], name) != 0)
			seen++;
		if (seen == count && name[0])
			nodes[count++] = name;
	}
	if (node[0])
		problem_set(problem, "no node \"%s\" (this fabric has ", node);
	else
		problem_set(
			problem,
			"every device is on a named node: choose one with --node (this fabric has ");
	for (size_t i = 0; i < count; i++)
		append_item(problem, nodes[i], i, count);
	return problem_append(problem, "%s)", count ? "" : "no named nodes");
}

struct fabric_switch *lookup_switch(struct hca *hca, const char *name, struct problem *problem)
{
	const struct topology *topology = &hca->fabric.topology;
	struct fabric_switch *found = topology_find_switch(topology, name);

	if (found)
		return found;
	problem_set(problem, "no switch \"%s\" (this fabric has ", name);
	for (size_t i = 0; i < topology->switch_count; i++)
		append_item(problem, topology->switches[i].spec.name, i, topology->switch_count);
	problem_append(problem, ")");
	return NULL;
}

struct rule *lookup_rule(const struct hca *hca, const char *name, struct problem *problem)
{
	const struct faults *faults = faults_of(hca);
	struct rule *found = rule_find(faults, name);
	size_t index = 0;

	if (found)
		return found;
	problem_set(problem, "no rule \"%s\" (this fabric has ", name);
	list_for_each(const struct rule, rule, &faults->rules, link)
		append_item(problem, rule->name, index++, faults->rule_count);
	problem_append(problem, "%s)", index ? "" : "none");
	return NULL;
}

static int select_real(struct selector *selector, struct hca *hca, const struct place *place,
		       struct problem *problem)
{
	if (place->has_node && lookup_node(hca, place->node, problem))
		return -1;
	if (place->has_node && !selector->node[0])
		memcpy(selector->node, place->node, sizeof(selector->node));
	selector->on = real_device(hca, "", place->device);
	return selector->on ? 0 :
			      problem_set(problem, "a fabric knows at most %d real devices",
					  MAX_REAL_DEVICES);
}

int selector_init(struct selector *selector, struct hca *hca, const struct match *match,
		  struct problem *problem)
{
	*selector = (struct selector){
		.qp_num = match->qp_num,
		.on_port = match->on.port,
		.to_port = match->to.port,
		.ops = match->ops,
		.cq = match->cq,
		.qualities = match->qualities,
	};
	memcpy(selector->node, match->node, sizeof(selector->node));
	memcpy(selector->process, match->process, sizeof(selector->process));
	if (lookup_is_real(hca, &match->on)) {
		if (select_real(selector, hca, &match->on, problem))
			return -1;
	} else if (match->on.device[0]) {
		selector->on = lookup_device(hca, &match->on, problem);
		if (!selector->on)
			return -1;
	}
	if (match->to.device[0]) {
		selector->to = lookup_device(hca, &match->to, problem);
		if (!selector->to)
			return -1;
	}
	return match->node[0] ? lookup_node(hca, match->node, problem) : 0;
}

struct port *lookup_port(struct hca *hca, const struct place *place, struct problem *problem)
{
	struct device *device = lookup_device(hca, place, problem);

	return device ? port_find(device, place->port) : NULL;
}
