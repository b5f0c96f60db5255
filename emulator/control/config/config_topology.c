// SPDX-License-Identifier: MIT
#include "emulator/control/config/config_topology.h"

#include <search.h>
#include <stdlib.h>
#include <sys/param.h>

#include "emulator/control/config/config_cables.h"
#include "emulator/control/config/switch_ports.h"

#define SWITCH_GUID_BASE UINT64_C(0x0200000100000000) /* locally administered */

/* Declares @each. */
#define for_each_port_spec(each, device)                          \
	for (const struct port_spec *each = (device)->spec.ports; \
	     each < (device)->spec.ports + (device)->spec.attr.phys_port_cnt; each++)

static int find_switches(struct switch_list *list, struct device_section *device,
			 struct problem *problem)
{
	for (uint8_t i = 0; i < device->spec.attr.phys_port_cnt; i++) {
		struct port_spec *port = &device->spec.ports[i];
		struct switch_section *to = switch_list_find(list, port->switch_name);
		struct problem cause;

		if (!to)
			to = switch_list_add(list, port->switch_name, 0, &cause);
		if (!to)
			return problem_set(problem, "%s: %s",
					   config_key_place(device, "switch") ?:
						   list->path		      ?:
										"--nodes",
					   cause.text);
		port->attachment.switch_index = to->index;
		to->spec.lacks_manager |= device->lacks_manager;
		to->spec.sm_delay_ns = MAX(to->spec.sm_delay_ns, device->sm_delay_ns);
	}
	return 0;
}

int config_plug_in(struct switch_list *list, struct device_section *devices, size_t count,
		   struct problem *problem)
{
	for (size_t i = 0; i < count; i++) {
		if (find_switches(list, &devices[i], problem))
			return -1;
	}
	if (config_join_switches(list, problem))
		return -1;
	return switch_ports_assign(list, devices, count, problem);
}

struct guid_claim {
	uint64_t guid;
	const char *node, *name; /* of its owner; a switch has no node */
};

struct guid_claims {
	void *tree;
	struct guid_claim *next; /* room for one more */
};

static int compare_guids(const void *left, const void *right)
{
	const struct guid_claim *a = left, *b = right;

	return (a->guid > b->guid) - (a->guid < b->guid);
}

/* The first claim to that GUID, which may be this one. NULL if memory ran out. */
static const struct guid_claim *claim_guid(struct guid_claims *claims, struct guid_claim claim)
{
	const struct guid_claim *const *first;

	*claims->next = claim;
	first = tsearch(claims->next++, &claims->tree, compare_guids);
	return first ? *first : NULL;
}

static bool claim_device_guids(struct guid_claims *claims, const struct device_spec *spec)
{
	struct guid_claim claim = { be64toh(spec->attr.node_guid), spec->node, spec->name };
	bool claimed = claim_guid(claims, claim);

	for (unsigned int number = 1; number <= spec->attr.phys_port_cnt; number++) {
		claim.guid = device_spec_port_guid(spec, number);
		claimed = claimed && claim_guid(claims, claim);
	}
	return claimed;
}

static int claim_given_guids(struct guid_claims *claims, const struct switch_list *list,
			     const struct device_section *devices, size_t count,
			     struct problem *problem)
{
	for (size_t i = 0; i < count; i++) {
		if (!claim_device_guids(claims, &devices[i].spec))
			return problem_set(problem, "no memory for the switches");
	}
	for (size_t i = 0; i < list->count; i++) {
		const struct switch_spec *spec = &list->sections[i]->spec;
		const struct guid_claim *first;

		if (!spec->guid)
			continue;
		first = claim_guid(claims, (struct guid_claim){ spec->guid, NULL, spec->name });
		if (!first)
			return problem_set(problem, "no memory for the switches");
		if (first->name != spec->name)
			return problem_set(problem, "%s:%u: node_guid: it is taken by %s %s%s%s",
					   list->path, list->sections[i]->lines[SWITCH_GUID],
					   first->node ? "device" : "switch", first->node ?: "",
					   first->node && *first->node ? ":" : "", first->name);
	}
	return 0;
}

static void keep(void *claim)
{
	(void)claim;
}

static int assign_guids(const struct switch_list *list, const struct device_section *devices,
			size_t count, struct problem *problem)
{
	struct guid_claim *room = calloc(count * (MAX_PORTS + 1) + list->count, sizeof(*room));
	struct guid_claims claims = { .next = room };
	struct guid_claim next = { .guid = SWITCH_GUID_BASE };
	int result;

	if (!room)
		return problem_set(problem, "no memory for the switches");
	result = claim_given_guids(&claims, list, devices, count, problem);
	for (size_t i = 0; i < list->count; i++) {
		struct switch_spec *spec = &list->sections[i]->spec;

		while (!spec->guid) {
			next.guid++;
			spec->guid = tfind(&next, &claims.tree, compare_guids) ? 0 : next.guid;
		}
	}
	for (size_t i = 0; i < list->count; i++) {
		struct switch_spec *spec = &list->sections[i]->spec;
		const struct switch_spec *chassis = &list->sections[spec->chassis]->spec;

		if (!spec->sys_image_guid)
			spec->sys_image_guid = chassis->sys_image_guid ?: chassis->guid;
	}
	tdestroy(claims.tree, keep);
	free(room);
	return result;
}

/* After the ports', so that those count from 1. */
static void assign_lids(const struct switch_list *list, const struct device_section *devices,
			size_t count)
{
	bool taken[MAX_UNICAST_LID + 1] = { false };
	uint16_t lid = 0;

	for (const struct device_section *device = devices; device < devices + count; device++) {
		for_each_port_spec(port, device)
			taken[port->lid] |= !device->spec.roce;
	}
	for (size_t i = 0; i < list->count; i++)
		taken[list->sections[i]->spec.lid] = true;
	for (size_t i = 0; i < list->count; i++) {
		struct switch_spec *spec = &list->sections[i]->spec;

		while (!spec->lid)
			spec->lid = taken[++lid] ? 0 : lid;
	}
}

/* A speed that is not given is 0, and loses to any that is. */
static struct link_speed choose_speed(struct link_speed a, struct link_speed b, bool faster)
{
	if (!a.speed || !b.speed)
		return a.speed ? a : b;
	return (faster ? link_megabits(b) > link_megabits(a) :
			 link_megabits(b) < link_megabits(a)) ?
		       b :
		       a;
}

/* Unless it or its switches say otherwise, a cable is as fast as any port of its subnet. */
static void assign_speeds(struct switch_list *list, const struct device_section *devices,
			  size_t count)
{
	struct link_speed fastest[MAX_SWITCHES] = { 0 };

	for (const struct device_section *device = devices; device < devices + count; device++) {
		for_each_port_spec(port, device) {
			const uint32_t subnet =
				list->sections[port->attachment.switch_index]->spec.subnet;

			fastest[subnet] = choose_speed(fastest[subnet], port->speed, true);
		}
	}
	for_each_listed_cable(cable, list) {
		const struct switch_section *near =
			list->sections[cable->spec.ends[0].switch_index];
		const struct switch_section *far = list->sections[cable->spec.ends[1].switch_index];
		struct link_speed *speed = &cable->spec.speed;

		if (!speed->speed)
			*speed = choose_speed(near->speed, far->speed, false);
		if (!speed->speed)
			*speed = fastest[near->spec.subnet];
		if (!speed->speed)
			*speed = DEFAULT_LINK_SPEED;
	}
}

int config_settle_topology(struct topology_spec *topology, struct switch_list *list,
			   const struct device_section *devices, size_t count,
			   struct problem *problem)
{
	if (assign_guids(list, devices, count, problem))
		return -1;
	assign_lids(list, devices, count);
	assign_speeds(list, devices, count);
	topology->switches = calloc(list->count + 1, sizeof(*topology->switches));
	topology->cables = calloc(list->cable_count + 1, sizeof(*topology->cables));
	if (!topology->switches || !topology->cables)
		return problem_set(problem, "no memory for the switches");
	for (size_t i = 0; i < list->count; i++)
		topology->switches[topology->switch_count++] = list->sections[i]->spec;
	for_each_listed_cable(cable, list)
		topology->cables[topology->cable_count++] = cable->spec;
	return 0;
}
