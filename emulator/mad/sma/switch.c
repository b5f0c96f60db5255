// SPDX-License-Identifier: MIT
/* SwitchInfo and the forwarding tables. */
#include "emulator/mad/sma/handlers.h"

#include <sys/param.h>

#include "emulator/fabric/forwarding.h"
#include "emulator/hca/direct/lane_count.h"
#include "emulator/hca/direct/route.h"

#define LINEAR_LIDS (MAX_UNICAST_LID + 1)

enum {
	SWITCH_LINEAR_CAP = MAD_FIELD(0, 0, 16),
	SWITCH_MULTICAST_CAP = MAD_FIELD(4, 0, 16),
	SWITCH_LINEAR_TOP = MAD_FIELD(6, 0, 16),
	SWITCH_PACKET_LIFETIME = MAD_FIELD(11, 0, 5),
	SWITCH_PORT_STATE_CHANGE = MAD_FIELD(11, 5, 1),
};

uint16_t get_switch_info(const struct smp_target *target, uint8_t *data)
{
	const struct fabric_switch *node = target->in->of_switch;

	field_set(data, SWITCH_LINEAR_CAP, LINEAR_LIDS);
	field_set(data, SWITCH_MULTICAST_CAP, MULTICAST_LIDS);
	field_set(data, SWITCH_LINEAR_TOP, node->lid_top);
	field_set(data, SWITCH_PACKET_LIFETIME,
		  settings_of(target->hca, &target->at->end)->packet_lifetime);
	field_set(data, SWITCH_PORT_STATE_CHANGE, node->port_state_change);
	return STATUS_SUCCESS;
}

uint16_t set_switch_info(const struct smp_target *target, const uint8_t *data)
{
	struct fabric_switch *node = target->in->of_switch;
	const uint16_t top = (uint16_t)field_get(data, SWITCH_LINEAR_TOP);

	if (top >= LINEAR_LIDS)
		return STATUS_INVALID_VALUE;
	settings_of(target->hca, &target->at->end)->packet_lifetime =
		(uint8_t)field_get(data, SWITCH_PACKET_LIFETIME);
	/* Writing 1 clears it. */
	if (field_get(data, SWITCH_PORT_STATE_CHANGE))
		node->port_state_change = false;
	if (top != node->lid_top) {
		lanes_count_all(target->hca);
		node->lid_top = top;
		target->at->subnet->has_tables = true;
		routes_review(target->hca);
	}
	return STATUS_SUCCESS;
}

static uint16_t linear_lid(const struct smp_target *target, unsigned int index)
{
	return (uint16_t)(target->modifier * LINEAR_LIDS_IN_BLOCK + index);
}

uint16_t get_linear_table(const struct smp_target *target, uint8_t *data)
{
	if (target->modifier >= LINEAR_LIDS / LINEAR_LIDS_IN_BLOCK)
		return STATUS_INVALID_VALUE;
	for (unsigned int i = 0; i < LINEAR_LIDS_IN_BLOCK; i++)
		data[i] = forwarding_port(target->in->of_switch, linear_lid(target, i));
	return STATUS_SUCCESS;
}

uint16_t set_linear_table(const struct smp_target *target, const uint8_t *data)
{
	bool has_room = true;

	lanes_count_all(target->hca); /* on the cables that the old entries chose */
	for (unsigned int i = 0; has_room && i < LINEAR_LIDS_IN_BLOCK; i++)
		has_room =
			forwarding_set_port(target->in->of_switch, linear_lid(target, i), data[i]);
	target->at->subnet->has_tables = true;
	routes_review(target->hca);
	return has_room ? STATUS_SUCCESS : STATUS_BUSY;
}

static unsigned int position_of(const struct smp_target *target)
{
	return target->modifier >> 28;
}

/* The last entry of the last block would be for the permissive LID. */
static unsigned int multicast_lid(const struct smp_target *target, unsigned int index)
{
	return FIRST_MULTICAST_LID + (target->modifier & 0x1ff) * MULTICAST_LIDS_IN_BLOCK + index;
}

uint16_t get_multicast_table(const struct smp_target *target, uint8_t *data)
{
	const struct fabric_switch *node = target->in->of_switch;

	if (position_of(target) * PORTS_IN_POSITION > node->spec.port_count)
		return STATUS_INVALID_VALUE;
	for (unsigned int i = 0; i < MULTICAST_LIDS_IN_BLOCK; i++) {
		const struct port_mask mask =
			forwarding_mask(node, (uint16_t)multicast_lid(target, i));

		field_set(data, table_entry(i, 16), mask.positions[position_of(target)]);
	}
	return STATUS_SUCCESS;
}

uint16_t set_multicast_table(const struct smp_target *target, const uint8_t *data)
{
	struct fabric_switch *node = target->in->of_switch;
	const unsigned int position = position_of(target);
	const unsigned int ports =
		MIN(node->spec.port_count + 1U - position * PORTS_IN_POSITION, PORTS_IN_POSITION);

	target->at->subnet->has_tables = true;
	for (unsigned int i = 0;
	     i < MULTICAST_LIDS_IN_BLOCK && multicast_lid(target, i) != PERMISSIVE_LID; i++) {
		const uint16_t lid = (uint16_t)multicast_lid(target, i);
		struct port_mask mask = forwarding_mask(node, lid);

		mask.positions[position] =
			(uint16_t)(field_get(data, table_entry(i, 16)) & ((1U << ports) - 1));
		if (!forwarding_set_mask(node, lid, &mask))
			return STATUS_BUSY;
	}
	return STATUS_SUCCESS;
}
