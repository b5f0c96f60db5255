// SPDX-License-Identifier: MIT
#include "emulator/control/lookup.h"

#include <stdio.h>

#include "emulator/hca/address.h"

#define MOST_NAMES_LISTED 8

struct device_label device_label(const struct device *device)
{
	struct device_label label;

	snprintf(label.text, sizeof(label.text), "%s%s%s", device->spec.node,
		 device->spec.node[0] ? ":" : "", device->spec.name);
	return label;
}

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

static void explain_no_device(const struct hca *hca, const struct place *place,
			      struct problem *problem)
{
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
			    device_label(found).text, place->port, ports, ports == 1 ? "" : "s");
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

int selector_init(struct selector *selector, struct hca *hca, const struct match *match,
		  struct problem *problem)
{
	*selector = (struct selector){ .match = match };
	if (match->on.device[0]) {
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

bool selector_takes_context(const struct selector *selector, const struct context *context)
{
	const struct match *match = selector->match;

	return (!selector->on || selector->on == context->device) &&
	       (!match->node[0] || !strcmp(match->node, context->device->spec.node)) &&
	       (!match->process[0] || !strcmp(match->process, context->process->name));
}

static bool leads_to(const struct qp *qp, const struct device *device, uint8_t port_number)
{
	for (uint8_t i = 0; qp_is_receiving(qp) && i < device->spec.attr.phys_port_cnt; i++) {
		const struct port *port = &device->ports[i];

		if ((!port_number || port_number == port->number) &&
		    address_leads_to(&qp->attr.ah_attr, port))
			return true;
	}
	return false;
}

bool selector_takes_qp(const struct selector *selector, const struct qp *qp)
{
	const struct match *match = selector->match;

	return selector_takes_context(selector, qp->object.context) &&
	       (!match->on.port || match->on.port == qp->attr.port_num) &&
	       (!match->qp_num || match->qp_num == qp->number) &&
	       (!selector->to || leads_to(qp, selector->to, match->to.port));
}

bool selector_needs_qp(const struct selector *selector)
{
	const struct match *match = selector->match;

	return match->on.port || match->qp_num || match->cq || selector->to;
}
