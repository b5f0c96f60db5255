// SPDX-License-Identifier: MIT
#include "emulator/mad/sma/speeds.h"

#include "emulator/hca/ports/link.h"

enum {
	MELLANOX_MAY_CHANGE = MAD_FIELD(3, 7, 1),
	MELLANOX_SPEED_SUPPORTED = MAD_FIELD(7, 0, 8),
	MELLANOX_SPEED_ENABLED = MAD_FIELD(11, 0, 8),
	MELLANOX_SPEED_ACTIVE = MAD_FIELD(15, 0, 8),
};

#define NEVER 0xffff

/* Three fields that hold some bits of struct link_speed, moved down to bit 0. */
static const struct group {
	enum speed_attribute attribute;
	bool is_width;
	uint16_t bits;
	mad_field supported, enabled, active;
	/* The values of @enabled that, in a Set, are no set of bits. */
	uint16_t unchanged, none, all;
} groups[] = {
	{ IN_PORT_INFO, true, 0x1f, PORT_WIDTH_SUPPORTED, PORT_WIDTH_ENABLED, PORT_WIDTH_ACTIVE, 0,
	  NEVER, 255 },
	{ IN_PORT_INFO, false, LINK_SPEED_FDR10 - 1, PORT_SPEED_SUPPORTED, PORT_SPEED_ENABLED,
	  PORT_SPEED_ACTIVE, 0, NEVER, 15 },
	{ IN_PORT_INFO, false, LINK_SPEED_XDR - LINK_SPEED_FDR, PORT_SPEED_EXT_SUPPORTED,
	  PORT_SPEED_EXT_ENABLED, PORT_SPEED_EXT_ACTIVE, 0, 30, 31 },
	{ IN_PORT_INFO, false, LINK_SPEED_XDR, PORT_SPEED_EXT2_SUPPORTED, PORT_SPEED_EXT2_ENABLED,
	  PORT_SPEED_EXT2_ACTIVE, 0, 6, 7 },
	{ IN_MELLANOX_PORT_INFO, false, LINK_SPEED_FDR10, MELLANOX_SPEED_SUPPORTED,
	  MELLANOX_SPEED_ENABLED, MELLANOX_SPEED_ACTIVE, NEVER, 0, NEVER },
};

static uint16_t *part_for(const struct group *group, struct link_speed *set)
{
	return group->is_width ? &set->width : &set->speed;
}

static unsigned int in_group(const struct group *group, struct link_speed set)
{
	return (*part_for(group, &set) & group->bits) >> __builtin_ctz(group->bits);
}

/* @top, and all that a link falls back to from there. */
static struct link_speed up_to(struct link_speed top)
{
	struct link_speed set = top, each;

	set.speed |= (top.speed - 1) & ~LINK_SPEED_FDR10;
	for (unsigned int i = 0; link_speed_at(i, &each) && each.speed == 1; i++) {
		if (link_lanes(each) < link_lanes(top) &&
		    (each.width != LINK_WIDTH_2X || top.speed >= LINK_SPEED_HDR))
			set.width |= each.width;
	}
	return set;
}

/* What the link could do with all enabled. A command may have changed that since it trained. */
static struct link_speed best_of(struct hca *hca, const struct link_end *end)
{
	const struct port_registers *registers = registers_of(hca, end);
	const struct link_speed now = link_speed_of(end);

	return now.width == registers->taken.width && now.speed == registers->taken.speed ?
		       registers->best :
		       now;
}

static struct link_speed supported_by(struct hca *hca, const struct link_end *end)
{
	const struct link_speed built = up_to(registers_of(hca, end)->built_for);
	const struct link_speed best = up_to(best_of(hca, end));

	return (struct link_speed){ built.width | best.width, built.speed | best.speed };
}

static struct link_speed without(struct link_speed set, struct link_speed barred)
{
	return (struct link_speed){ set.width & ~barred.width, set.speed & ~barred.speed };
}

static uint16_t highest_bit(unsigned int bits)
{
	return (uint16_t)(1U << (31 - __builtin_clz(bits)));
}

/* A field that is too old for the speed shows the fastest that it has. */
static unsigned int active_in(const struct group *group, struct link_speed active)
{
	if (!group->is_width && group->attribute == IN_PORT_INFO && active.speed > group->bits)
		active.speed = highest_bit(group->bits);
	return in_group(group, active);
}

void speeds_show(struct hca *hca, const struct link_end *end, enum speed_attribute which,
		 uint8_t *data)
{
	const struct link_speed supported = supported_by(hca, end);
	const struct link_speed enabled = without(supported, registers_of(hca, end)->barred);

	for (const struct group *group = groups; group < groups + ARRAY_SIZE(groups); group++) {
		if (group->attribute != which || !in_group(group, supported))
			continue;
		field_set(data, group->supported, in_group(group, supported));
		field_set(data, group->enabled, in_group(group, enabled) ?: group->none);
		field_set(data, group->active, active_in(group, link_speed_of(end)));
	}
}

bool speeds_parse(struct hca *hca, const struct link_end *end, enum speed_attribute which,
		  const uint8_t *data, struct link_speed *barred)
{
	const struct link_speed supported = supported_by(hca, end);

	if (which == IN_MELLANOX_PORT_INFO && !field_get(data, MELLANOX_MAY_CHANGE))
		return true;
	for (const struct group *group = groups; group < groups + ARRAY_SIZE(groups); group++) {
		const unsigned int offered = in_group(group, supported);
		unsigned int wanted = (unsigned int)field_get(data, group->enabled);

		if (group->attribute != which || wanted == group->unchanged)
			continue;
		if (wanted == group->all || wanted == group->none)
			wanted = wanted == group->all ? offered : 0;
		if (wanted & ~offered)
			return false;
		*part_for(group, barred) &= ~group->bits;
		*part_for(group, barred) |= (offered & ~wanted) << __builtin_ctz(group->bits);
	}
	return true;
}

bool speeds_negotiate(struct hca *hca, struct link_end *end)
{
	struct port_registers *near = registers_of(hca, end), *far = registers_of(hca, end->peer);
	const struct link_speed best = best_of(hca, end);
	const struct link_speed common = without(without(up_to(best), near->barred), far->barred);
	struct link_speed chosen = { 0 }, each;

	if (!common.width || !common.speed)
		return false;
	for (unsigned int i = 0; link_speed_at(i, &each) && each.speed == 1; i++) {
		if (each.width & common.width &&
		    (!chosen.width || link_lanes(each) > link_lanes(chosen)))
			chosen.width = each.width;
	}
	chosen.speed = highest_bit(common.speed);
	near->best = far->best = best;
	near->taken = far->taken = chosen;
	link_set_speed(end, chosen);
	return true;
}
