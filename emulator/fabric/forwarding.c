// SPDX-License-Identifier: MIT
#include "emulator/fabric/forwarding.h"

#include <stdlib.h>
#include <string.h>

#define TABLE_STEP 256

/* Returns @table with a row @index, and new rows filled with @empty; or NULL. */
static void *grow(void *table, uint32_t *count, uint32_t index, size_t row_size, uint8_t empty)
{
	const uint32_t wanted = (index / TABLE_STEP + 1) * TABLE_STEP;

	if (index < *count)
		return table;
	table = reallocarray(table, wanted, row_size);
	if (!table)
		return NULL;
	memset((char *)table + *count * row_size, empty, (wanted - *count) * row_size);
	*count = wanted;
	return table;
}

bool forwarding_set_port(struct fabric_switch *at, uint16_t lid, uint8_t port)
{
	uint8_t *table = grow(at->ports_by_lid, &at->lid_count, lid, sizeof(*table), NO_PORT);

	if (table) {
		at->ports_by_lid = table;
		table[lid] = port;
	}
	return table;
}

struct port_mask forwarding_mask(const struct fabric_switch *at, uint16_t lid)
{
	const uint32_t index = lid - (uint32_t)FIRST_MULTICAST_LID;

	return index < at->mask_count ? at->masks_by_lid[index] : (struct port_mask){ 0 };
}

bool forwarding_set_mask(struct fabric_switch *at, uint16_t lid, const struct port_mask *mask)
{
	const uint32_t index = lid - (uint32_t)FIRST_MULTICAST_LID;
	struct port_mask *table = grow(at->masks_by_lid, &at->mask_count, index, sizeof(*table), 0);

	if (table) {
		at->masks_by_lid = table;
		table[index] = *mask;
	}
	return table;
}

static struct trip_end lost(struct link_end *at, enum obstacle obstacle)
{
	return (struct trip_end){ NULL, at, obstacle };
}

static struct trip_end arrived(struct link_end *at)
{
	return (struct trip_end){ fabric_port_at(at), at, OBSTACLE_NONE };
}

static bool sends(const struct link_end *end, enum cargo cargo)
{
	return end->state >= (enum ibv_port_state)cargo;
}

static bool receives(const struct link_end *end, enum cargo cargo)
{
	return sends(end, cargo) || end->state == IBV_PORT_ARMED;
}

struct trip_end forwarding_cross(struct link_end *out, const struct trip *trip)
{
	struct link_end *in = out->peer;

	if (!in || !sends(out, trip->cargo)) {
		out->unsent_packets += trip->load.packets;
		return lost(out, OBSTACLE_STATE);
	}
	if (out->cable)
		traffic_add(&out->sent, trip->load);
	if (!receives(in, trip->cargo))
		return lost(in, OBSTACLE_STATE);
	if (in->cable)
		traffic_add(&in->received, trip->load);
	return arrived(in);
}

struct trip_end forwarding_follow(const struct fabric_port *sender, uint16_t dlid,
				  const struct trip *trip)
{
	struct trip_end at = arrived(&fabric_port_at(&sender->end)->end);

	if (fabric_port_has_lid(sender, dlid))
		return sends(at.last, trip->cargo) ? at : lost(at.last, OBSTACLE_STATE);
	if (!sender->end.of_switch)
		at = forwarding_cross(at.last, trip);
	for (unsigned int hops = 0; at.port && !fabric_port_has_lid(at.port, dlid); hops++) {
		struct fabric_switch *here = at.last->of_switch;
		struct link_end *out;

		if (!here)
			return lost(at.last, OBSTACLE_WRONG_LID);
		if (hops == sender->subnet->switch_count)
			return lost(at.last, OBSTACLE_LOOP);
		out = switch_end(here,
				 dlid <= here->lid_top ? forwarding_port(here, dlid) : NO_PORT);
		if (!out || !out->number) {
			at.last->unrouted_packets += trip->load.packets;
			return lost(at.last, OBSTACLE_NO_ENTRY);
		}
		at = forwarding_cross(out, trip);
	}
	return at;
}

static bool floods(const struct link_end *out, uint16_t dlid)
{
	const struct fabric_switch *at = out->of_switch;

	return sends(out, CARGO_DATA) &&
	       (subnet_is_routed_by_fabric(at->management.subnet) ||
		forwarding_mask(at, dlid).positions[out->number / 16] >> out->number % 16 & 1);
}

static bool is_flooded(const struct fabric_switch *at)
{
	return at->last_flood == at->management.subnet->floods;
}

/* NOLINTNEXTLINE(misc-no-recursion): it enters each switch once */
static void flood_across(struct link_end *out, uint16_t dlid, const struct trip *trip)
{
	struct fabric_switch *at = out->peer->of_switch;

	if (is_flooded(at) || !forwarding_cross(out, trip).port)
		return;
	at->last_flood = at->management.subnet->floods;
	for_each_end(next, at) {
		if (next->cable && floods(next, dlid))
			flood_across(next, dlid, trip);
	}
}

void forwarding_flood(struct fabric_port *sender, uint16_t dlid, struct traffic load)
{
	sender->subnet->floods++;
	if (sender->end.peer)
		flood_across(&sender->end, dlid, &(struct trip){ CARGO_DATA, load });
}

bool forwarding_flood_reaches(const struct fabric_port *port, uint16_t dlid)
{
	return is_flooded(port->end.peer->of_switch) && floods(port->end.peer, dlid);
}
