// SPDX-License-Identifier: MIT
#include "emulator/control/config/switch_ports.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#define LEAF_PORTS (MAX_SWITCH_PORTS - 1) /* beside the one that leads to its chassis */

/* A device's port or a cable's end, which needs a port of a switch. */
struct plug_request {
	struct plug_request *next; /* at the same switch */
	struct attachment *where;
	const struct device_section *device; /* NULL for a cable */
	unsigned int line;		     /* of a cable */
};

/* The work on one switch. */
struct numbering {
	struct switch_list *list;
	struct switch_section *section;
	const struct plug_request *requests;
	const struct plug_request *owners[MAX_SWITCH_PORTS + 1];
	unsigned int numbered, devices, cables; /* the last two have no number yet */
	unsigned int last_given;
	struct switch_section *leaf; /* that is being filled */
	unsigned int leaf_number;
};

/* As "FILE:LINE", or the option. */
static struct problem place_of(const struct switch_list *list, const struct plug_request *request)
{
	const struct device_section *device = request->device;
	const char *given = device ? config_key_place(device, "switch") : NULL;
	struct problem place;

	if (given)
		problem_set(&place, "%s", given);
	else if (!device || device->line)
		problem_set(&place, "%s:%u", list->path, device ? device->line : request->line);
	else
		problem_set(&place, "%s", list->path ?: "--nodes");
	return place;
}

static int claim(struct numbering *work, const struct plug_request *request,
		 struct problem *problem)
{
	struct switch_section *section = work->section;
	const uint8_t port = request->where->port;
	const struct plug_request *owner = work->owners[port];

	if (section->ports && port > section->ports)
		return problem_set(problem, "%s: %s has no port %u, since line %u gives it %u",
				   place_of(work->list, request).text, section->spec.name, port,
				   section->lines[SWITCH_PORTS], section->ports);
	if (owner)
		return problem_set(problem, "%s: port %u of %s is taken by the %s at %s",
				   place_of(work->list, request).text, port, section->spec.name,
				   owner->device ? "device" : "cable",
				   place_of(work->list, owner).text);
	work->owners[port] = request;
	section->spec.port_count = MAX(section->spec.port_count, port);
	work->numbered++;
	return 0;
}

/* The lowest that is free, of which there is one. */
static struct attachment next_port(struct numbering *work)
{
	struct switch_spec *spec = &work->section->spec;

	while (work->owners[++work->last_given])
		;
	spec->port_count = (uint8_t)MAX(spec->port_count, work->last_given);
	return (struct attachment){ work->section->index, (uint8_t)work->last_given };
}

static int add_leaf(struct numbering *work, struct problem *problem)
{
	const struct switch_section *chassis = work->section;
	struct switch_list *list = work->list;
	char name[2 * MAX_NAME_SIZE];
	struct switch_spec *spec;

	do
		snprintf(name, sizeof(name), "%.*s.L%u", MAX_NAME_SIZE - (int)sizeof(".L8192"),
			 chassis->spec.name, ++work->leaf_number);
	while (switch_list_find(list, name));
	work->leaf = switch_list_add(list, name, 0, problem);
	if (!work->leaf)
		return -1;
	spec = &work->leaf->spec;
	spec->chassis = chassis->spec.chassis;
	spec->subnet = chassis->spec.subnet;
	spec->vendor_id = chassis->spec.vendor_id;
	spec->device_id = chassis->spec.device_id;
	work->leaf->speed = chassis->speed;
	list->cables[list->cable_count++] = (struct listed_cable){
		.spec.ends = { next_port(work), { work->leaf->index, ++spec->port_count } },
	};
	return 0;
}

static int take_leaf_port(struct numbering *work, struct attachment *where, struct problem *problem)
{
	struct problem cause;

	if ((!work->leaf || work->leaf->spec.port_count == MAX_SWITCH_PORTS) &&
	    add_leaf(work, &cause))
		return problem_set(problem, "%s: %s needs another leaf, but %s",
				   work->list->path ?: "--nodes", work->section->spec.name,
				   cause.text);
	*where = (struct attachment){ work->leaf->index, ++work->leaf->spec.port_count };
	return 0;
}

/* Devices and @spare ports go on leaves. Cables stay on the switch itself if they all fit. */
static int build_chassis(struct numbering *work, unsigned int spare, struct problem *problem)
{
	const unsigned int room = MAX_SWITCH_PORTS - work->numbered;
	const bool cables_fit = howmany(work->devices + spare, LEAF_PORTS) + work->cables <= room;
	struct attachment unused;

	if (!cables_fit && howmany(work->devices + work->cables + spare, LEAF_PORTS) > room)
		return problem_set(problem,
				   "%s: %s needs over %d ports, and so leaves, but too few of its "
				   "numbers are free for those",
				   work->list->path, work->section->spec.name, MAX_SWITCH_PORTS);
	for (const struct plug_request *each = work->requests; each; each = each->next) {
		if (each->where->port)
			continue;
		if (!each->device && cables_fit)
			*each->where = next_port(work);
		else if (take_leaf_port(work, each->where, problem))
			return -1;
	}
	while (spare--) {
		if (take_leaf_port(work, &unused, problem))
			return -1;
	}
	return 0;
}

static int number_ports(struct numbering *work, struct problem *problem)
{
	struct switch_section *section = work->section;
	unsigned int needed;

	for (const struct plug_request *each = work->requests; each; each = each->next) {
		if (!each->where->port)
			++*(each->device ? &work->devices : &work->cables);
		else if (claim(work, each, problem))
			return -1;
	}
	needed = work->numbered + work->devices + work->cables;
	if (section->ports && needed > section->ports)
		return problem_set(problem,
				   "%s:%u: ports: %s has %u, but its devices and cables need %u",
				   work->list->path, section->lines[SWITCH_PORTS],
				   section->spec.name, section->ports, needed);
	if (MAX(needed, section->ports) > MAX_SWITCH_PORTS)
		return build_chassis(work, section->ports ? section->ports - needed : 0, problem);
	for (const struct plug_request *each = work->requests; each; each = each->next) {
		if (!each->where->port)
			*each->where = next_port(work);
	}
	section->spec.port_count = (uint8_t)MAX(section->spec.port_count, section->ports);
	return 0;
}

static void push(struct plug_request **by_switch, struct plug_request *room,
		 struct plug_request request)
{
	request.next = by_switch[request.where->switch_index];
	*room = request;
	by_switch[request.where->switch_index] = room;
}

/* From the last to the first, so that each switch's list is in the order of the file. */
static void collect(struct switch_list *list, struct device_section *devices, size_t count,
		    struct plug_request **by_switch, struct plug_request *room)
{
	for (size_t i = 2 * list->cable_count; i--;) {
		struct listed_cable *cable = &list->cables[i / 2];

		push(by_switch, room++,
		     (struct plug_request){ .where = &cable->spec.ends[i % 2],
					    .line = cable->line });
	}
	while (count--) {
		struct device_spec *spec = &devices[count].spec;

		for (uint8_t i = spec->attr.phys_port_cnt; i--;) {
			if (spec->roce)
				spec->ports[i].attachment.port = 0;
			else
				push(by_switch, room++,
				     (struct plug_request){ .where = &spec->ports[i].attachment,
							    .device = &devices[count] });
		}
	}
}

_Static_assert(MAX_SWITCHES <= MAX_CABLES, "the list of cables has room for those of leaves");

int switch_ports_assign(struct switch_list *list, struct device_section *devices, size_t count,
			struct problem *problem)
{
	const size_t named = list->count;
	struct plug_request **by_switch = calloc(named, sizeof(struct plug_request *));
	struct plug_request *all = calloc(count * MAX_PORTS + 2 * list->cable_count, sizeof(*all));
	int result = 0;

	if (!by_switch || !all) {
		free(by_switch);
		free(all);
		return problem_set(problem, "no memory for the switches");
	}
	collect(list, devices, count, by_switch, all);
	for (size_t i = 0; !result && i < named; i++)
		result = number_ports(&(struct numbering){ .list = list,
							   .section = list->sections[i],
							   .requests = by_switch[i] },
				      problem);
	free(by_switch);
	free(all);
	return result;
}
