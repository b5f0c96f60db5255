// SPDX-License-Identifier: MIT
#include "emulator/fabric/directed_route.h"

#define MAX_HOPS 63 /* that its path has room for */

#define INITIAL_PATH 128
#define RETURN_PATH 192

struct way {
	bool is_returning;
	unsigned int hops;
	uint16_t near_lid; /* permissive unless the way starts by LID */
	uint16_t far_lid;  /* likewise for its end */
};

/* False if the counts make no sense for a packet that has yet to make a hop. */
static bool read_way(const struct mad *smp, struct way *way)
{
	way->is_returning = mad_get(smp, SMP_IS_RETURNING);
	way->hops = (unsigned int)mad_get(smp, SMP_HOP_COUNT);
	way->near_lid = (uint16_t)mad_get(smp, way->is_returning ? SMP_DR_DLID : SMP_DR_SLID);
	way->far_lid = (uint16_t)mad_get(smp, way->is_returning ? SMP_DR_SLID : SMP_DR_DLID);
	return way->hops <= MAX_HOPS &&
	       mad_get(smp, SMP_HOP_POINTER) == (way->is_returning ? way->hops + 1 : 0);
}

/* @step counts from 1. */
static uint8_t exit_at(const struct mad *smp, const struct way *way, unsigned int step)
{
	return smp->bytes[way->is_returning ? RETURN_PATH + way->hops + 1 - step :
					      INITIAL_PATH + step];
}

bool directed_route_can_start(const struct fabric_port *port, const struct mad *smp)
{
	struct way way;
	const bool is_sound = read_way(smp, &way);

	if (way.near_lid != PERMISSIVE_LID)
		return true;
	return is_sound && (way.hops ? exit_at(smp, &way, 1) == port->end.number :
				       way.far_lid == PERMISSIVE_LID);
}

struct trip_end directed_route_follow(struct fabric_port *sender, struct mad *smp,
				      struct envelope *envelope, struct traffic load)
{
	const struct trip_end nowhere = { .last = &sender->end, .obstacle = OBSTACLE_NO_ENTRY };
	const struct trip trip = { CARGO_SMP, load };
	struct trip_end at = { .port = sender, .last = &sender->end };
	struct way way;

	if (!read_way(smp, &way))
		return nowhere;
	if (way.near_lid != PERMISSIVE_LID)
		at = forwarding_follow(sender, envelope->dlid, &trip);
	for (unsigned int step = 1; at.port && step <= way.hops; step++) {
		const uint8_t number = exit_at(smp, &way, step);
		struct link_end *out = NULL;

		/* A device forwards nothing. */
		if (at.last->of_switch)
			out = switch_end(at.last->of_switch, number);
		else if (step == 1 && at.port == sender && number == sender->end.number)
			out = &sender->end;
		if (!out || !number)
			return nowhere;
		at = forwarding_cross(out, &trip);
		if (!way.is_returning)
			smp->bytes[RETURN_PATH + step] = at.last->number;
	}
	if (!at.port)
		return at;
	mad_set(smp, SMP_HOP_POINTER, way.is_returning ? 0 : way.hops + 1);
	envelope->dlid = way.far_lid;
	envelope->slid = way.far_lid == PERMISSIVE_LID ? PERMISSIVE_LID : at.port->lid;
	if (way.far_lid == PERMISSIVE_LID)
		return at;
	return at.last->of_switch ? forwarding_follow(at.port, way.far_lid, &trip) : nowhere;
}
