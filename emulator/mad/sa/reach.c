// SPDX-License-Identifier: MIT
#include "emulator/mad/sa/reach.h"

#include "emulator/fabric/forwarding.h"
#include "emulator/hca/ports/link.h"
#include "emulator/hca/ports/port.h"
#include "emulator/mad/sa/records.h"

struct fabric_port *subnet_port_after(struct subnet *subnet, const struct fabric_port *port)
{
	struct fabric_switch *next;

	if (port && port->end.of_switch) {
		next = list_next(&subnet->switches, port->end.of_switch, subnet_link);
		return next ? &next->management : NULL;
	}
	for (struct list *link = port ? port->link.next : subnet->ports.next;
	     link != &subnet->ports; link = link->next) {
		if (!container_of(link, struct fabric_port, link)->roce)
			return container_of(link, struct fabric_port, link);
	}
	next = list_first(&subnet->switches, struct fabric_switch, subnet_link);
	return &next->management;
}

struct fabric_port *subnet_find_gid(struct subnet *subnet, const union ibv_gid *gid)
{
	if (gid_is_zero(gid))
		return NULL;
	for_each_subnet_port(port, subnet) {
		if (fabric_port_find_gid(port, gid) >= 0)
			return port;
	}
	return NULL;
}

/* The port's own entry for the partition, a full member's before a limited one's; or 0. */
static uint16_t entry_for(const struct fabric_port *phy, uint16_t pkey)
{
	const struct port *port = port_of(phy);
	int index;

	pkey |= FULL_MEMBER_BIT;
	if (!port)
		return pkey == FULL_MEMBER_BIT ? 0 : pkey;
	index = port_find_pkey(port, pkey);
	for (int i = index; i >= 0 && i < MAX_PKEYS; i++) {
		if (port->pkeys[i] == pkey)
			return pkey;
	}
	return index < 0 ? 0 : port->pkeys[index];
}

bool port_is_in_partition(const struct fabric_port *port, uint16_t pkey)
{
	return entry_for(port, pkey);
}

/* Two limited members cannot talk to each other. */
static bool may_talk(const struct fabric_port *a, const struct fabric_port *b, uint16_t pkey)
{
	const uint16_t first = entry_for(a, pkey), second = entry_for(b, pkey);

	return first && second && (a == b || (first | second) & FULL_MEMBER_BIT);
}

/* 0 if there is none. */
static uint16_t common_pkey(const struct fabric_port *a, const struct fabric_port *b)
{
	const struct port *port = port_of(a) ?: port_of(b);

	for (unsigned int i = 0; port && i < MAX_PKEYS; i++) {
		if (port->pkeys[i] && may_talk(a, b, port->pkeys[i]))
			return port->pkeys[i];
	}
	return port ? 0 : DEFAULT_PKEY;
}

/* NULL for a port whose link is down. */
static const struct fabric_switch *island_of(const struct fabric_port *port)
{
	if (port->end.of_switch)
		return port->end.of_switch->island;
	return port->end.peer && port->end.state != IBV_PORT_DOWN ?
		       port->end.peer->of_switch->island :
		       NULL;
}

bool sa_shows(const struct port *requester, const struct fabric_port *port)
{
	return island_of(port) && island_of(port) == island_of(&requester->phy) &&
	       lid_is_unicast(port->lid) && common_pkey(&requester->phy, port);
}

static uint32_t slower(uint32_t megabits, const struct link_end *end)
{
	const uint32_t own = link_megabits(link_speed_of(end));

	return own < megabits ? own : megabits;
}

/* The tables are known to lead from @from to @dlid. */
static uint32_t slowest_link(const struct fabric_port *from, uint16_t dlid)
{
	const struct link_end *at = &from->end;
	uint32_t megabits = UINT32_MAX;

	while (!fabric_port_has_lid(fabric_port_at(at), dlid)) {
		if (at->of_switch)
			at = switch_end(at->of_switch, forwarding_port(at->of_switch, dlid));
		megabits = slower(megabits, at);
		at = at->peer;
	}
	return megabits == UINT32_MAX ? slower(megabits, at) : megabits;
}

static enum ibv_mtu mtu_of(const struct fabric_port *port)
{
	return port_of(port) ? port_of(port)->mtu : IBV_MTU_4096;
}

bool sa_find_path(const struct fabric_port *from, const struct fabric_port *to,
		  struct sa_path *path)
{
	if (!path->pkey)
		path->pkey = common_pkey(from, to);
	if (!may_talk(from, to, path->pkey) || !fabric_are_linked(from, to) ||
	    forwarding_follow(from, path->dlid, &(struct trip){ .cargo = CARGO_DATA }).port != to)
		return false;
	/* Switches carry the largest MTU. */
	path->mtu = mtu_of(from) < mtu_of(to) ? mtu_of(from) : mtu_of(to);
	path->rate = path_rate_within(slowest_link(from, path->dlid));
	return true;
}
