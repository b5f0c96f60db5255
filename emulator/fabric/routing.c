// SPDX-License-Identifier: MIT
#include "emulator/fabric/routing.h"

#include "emulator/fabric/forwarding.h"

#define UNREACHED UINT32_MAX

/* NULL unless a cable leads to it, with both ends in @least or beyond. */
static struct fabric_switch *neighbour_at(const struct link_end *end, enum ibv_port_state least)
{
	return end->cable && end->state >= least && end->peer->state >= least ?
		       end->peer->of_switch :
		       NULL;
}

/* Breadth first. The switches that it reaches are chained through next_found, from @origin. */
static void search_from(struct fabric_switch *origin, enum ibv_port_state least)
{
	struct fabric_switch *last = origin;

	origin->hops = 0;
	origin->next_found = NULL;
	for (const struct fabric_switch *at = origin; at; at = at->next_found) {
		for_each_end(end, at) {
			struct fabric_switch *next = neighbour_at(end, least);

			if (!next || next->hops != UNREACHED)
				continue;
			next->hops = at->hops + 1;
			next->next_found = NULL;
			last = last->next_found = next;
		}
	}
}

static void forget_search(struct subnet *subnet)
{
	list_for_each(struct fabric_switch, each, &subnet->switches, subnet_link)
		each->hops = UNREACHED;
}

void routing_find_islands(struct subnet *subnet)
{
	forget_search(subnet);
	list_for_each(struct fabric_switch, origin, &subnet->switches, subnet_link) {
		if (origin->hops != UNREACHED)
			continue;
		search_from(origin, IBV_PORT_INIT);
		for (struct fabric_switch *at = origin; at; at = at->next_found)
			at->island = origin;
	}
}

/* A device's port may take any LID, so a switch makes way. */
static void assign_lids(struct subnet *subnet)
{
	bool taken[MAX_UNICAST_LID + 1] = { false };
	uint16_t spare = 1;

	list_for_each(const struct fabric_port, port, &subnet->ports, link) {
		for (uint32_t lid = port->lid; fabric_port_has_lid(port, (uint16_t)lid); lid++)
			taken[lid] = true;
	}
	list_for_each(struct fabric_switch, each, &subnet->switches, subnet_link) {
		each->management.lid = taken[each->spec.lid] ? 0 : each->spec.lid;
		taken[each->spec.lid] = true;
	}
	list_for_each(struct fabric_switch, each, &subnet->switches, subnet_link) {
		for (; !each->management.lid && spare <= MAX_UNICAST_LID; spare++)
			each->management.lid = taken[spare] ? 0 : spare;
	}
}

/* The ports by which a switch gets one hop nearer to the origin of the search. */
struct choices {
	unsigned int count;
	uint8_t ports[MAX_SWITCH_PORTS];
};

static void find_choices(const struct fabric_switch *at, struct choices *choices)
{
	choices->count = 0;
	for_each_end(end, at) {
		const struct fabric_switch *next = neighbour_at(end, IBV_PORT_ACTIVE);

		if (next && next->hops < at->hops)
			choices->ports[choices->count++] = end->number;
	}
}

/* Enters the port that is behind @last, which is on the origin of the search. */
static bool enter(struct fabric_switch *at, const struct link_end *last,
		  const struct choices *choices)
{
	const struct fabric_port *port = fabric_port_at(last->peer ?: last);

	for (uint16_t lid = port->lid; fabric_port_has_lid(port, lid); lid++) {
		if (!forwarding_set_port(at, lid,
					 choices->count ? choices->ports[lid % choices->count] :
							  last->number))
			return false;
		if (lid > at->lid_top)
			at->lid_top = lid;
	}
	return true;
}

static bool route_to(struct fabric_switch *target)
{
	bool complete = true;

	forget_search(target->management.subnet);
	search_from(target, IBV_PORT_ACTIVE);
	for (struct fabric_switch *at = target; at; at = at->next_found) {
		struct choices choices;

		find_choices(at, &choices);
		complete &= enter(at, &target->management.end, &choices);
		for_each_end(end, target) {
			if (link_leads_to_device(end))
				complete &= enter(at, end, &choices);
		}
	}
	return complete;
}

void routing_clear_tables(struct subnet *subnet)
{
	list_for_each(struct fabric_switch, each, &subnet->switches, subnet_link) {
		each->lid_count = each->mask_count = 0;
		each->lid_top = each->management.lid = each->management.sm_lid = 0;
	}
}

bool routing_fill_tables(struct subnet *subnet)
{
	bool complete = true;

	routing_clear_tables(subnet);
	assign_lids(subnet);
	list_for_each(struct fabric_switch, each, &subnet->switches, subnet_link)
		complete &= route_to(each);
	return complete;
}
