// SPDX-License-Identifier: MIT
#include "emulator/mad/sma/handlers.h"

#include <sys/param.h>

#include "emulator/hca/direct/lane_count.h"
#include "emulator/hca/direct/route.h"
#include "emulator/hca/ports/link.h"
#include "emulator/hca/ports/port.h"
#include "emulator/hca/ports/sweep.h"
#include "emulator/mad/sma/speeds.h"

#define KNOWS_EXTENDED_SPEEDS (1U << 31) /* in the modifier */
#define EIGHT_LANES 4			 /* as VLCap encodes it */
#define FIFTEEN_LANES 5
#define RESPONSE_TIME 16 /* 4.096 us * 2^16 */

#define SWITCH_CAPABILITIES                                                      \
	(IBV_PORT_TRAP_SUP | IBV_PORT_SL_MAP_SUP | IBV_PORT_SYS_IMAGE_GUID_SUP | \
	 IBV_PORT_EXTENDED_SPEEDS_SUP | IBV_PORT_CAP_MASK2_SUP)

/* NULL if the node lacks it. On a device, 0 means the port that the datagram came to. */
static struct link_end *named_port(const struct smp_target *target)
{
	const uint32_t number = target->modifier & ~KNOWS_EXTENDED_SPEEDS;
	struct port *port = port_of(target->at);

	if (!port)
		return switch_end(target->in->of_switch, number);
	if (number)
		port = port_find(port->device, number);
	return port ? &port->phy.end : NULL;
}

/* NULL on a switch. */
static struct port *device_port(const struct link_end *end)
{
	return end ? port_of(fabric_port_at(end)) : NULL;
}

static uint8_t vl_cap(const struct link_end *end)
{
	const struct port *port = device_port(end);

	return port ? MIN(MAX(port->device->spec.port_attr.max_vl_num, 1), FIFTEEN_LANES) :
		      EIGHT_LANES;
}

/*
 * A manager derives active MTUs, and those of paths, from the ends' capabilities. So the switch's
 * end shows the MTU that the device is configured for, and to a program that manages it, both do.
 */
static enum ibv_mtu mtu_cap(const struct link_end *end)
{
	const struct port *own = device_port(end), *port = own ?: device_port(end->peer);

	if (!port)
		return IBV_MTU_4096;
	if (own && link_is_managed(&own->phy))
		return MAX(own->device->spec.port_attr.max_mtu, own->mtu);
	return MAX(port->device->spec.mtu, port->mtu);
}

static enum ibv_mtu neighbour_mtu(const struct link_end *end, const struct port_settings *set)
{
	const struct port *port = device_port(end) ?: device_port(end->peer);

	if (set->neighbour_mtu)
		return MIN(set->neighbour_mtu, mtu_cap(end));
	return port ? port->mtu : IBV_MTU_4096;
}

static void show_device_port(const struct port *port, uint8_t *data)
{
	field_set(data, PORT_CAPABILITIES, port_capabilities(port));
	field_set(data, PORT_CAPABILITIES2, port_capabilities2(port));
	field_set(data, PORT_INIT_TYPE_REPLY, port->device->spec.port_attr.init_type_reply);
	field_set(data, PORT_PKEY_VIOLATIONS, port->pkey_violations);
	field_set(data, PORT_QKEY_VIOLATIONS, port->qkey_violations);
	field_set(data, PORT_GUID_CAP, MIN(port->device->spec.gid_tbl_len, UINT8_MAX));
}

static void show_port_zero(const struct fabric_port *port, uint8_t *data)
{
	const struct subnet *subnet = port->subnet;
	const struct fabric_port *first = list_first(&subnet->ports, struct fabric_port, link);

	field_set(data, PORT_CAPABILITIES,
		  SWITCH_CAPABILITIES | (subnet_manager_port(subnet) == port ? IBV_PORT_SM : 0));
	field_set(data, PORT_CAPABILITIES2,
		  link_capabilities2((struct link_speed){ LINK_WIDTH_4X, LINK_SPEED_XDR }));
	field_set(data, PORT_GUID_CAP, 1);
	if (subnet->has_manager && first)
		field_set(data, PORT_SM_LID, first->sm_lid);
}

static void show_end_port(const struct fabric_port *port, const struct port_settings *set,
			  uint8_t *data)
{
	field_set(data, PORT_M_KEY, set->m_key);
	field_set(data, PORT_M_KEY_LEASE, set->lease_seconds);
	field_set(data, PORT_M_KEY_PROTECTION, set->protection);
	field_set(data, PORT_M_KEY_VIOLATIONS, set->m_key_violations);
	field_set(data, PORT_GID_PREFIX, be64toh(port->gids.entries[0].gid.global.subnet_prefix));
	field_set(data, PORT_LID, port->lid);
	field_set(data, PORT_LMC, port->lmc);
	field_set(data, PORT_SM_LID, port->sm_lid);
	field_set(data, PORT_SM_SL, port->sm_sl);
	field_set(data, PORT_SUBNET_TIMEOUT, port->subnet_timeout);
	field_set(data, PORT_RESPONSE_TIME, RESPONSE_TIME);
	if (port_of(port))
		show_device_port(port_of(port), data);
	else
		show_port_zero(port, data);
}

uint16_t get_port_info(const struct smp_target *target, uint8_t *data)
{
	const struct link_end *end = named_port(target);
	const struct port_settings *set;

	if (!end)
		return STATUS_INVALID_VALUE;
	set = settings_of(target->hca, end);
	if (is_end_port(end))
		show_end_port(fabric_port_at(end), set, data);
	speeds_show(target->hca, end, IN_PORT_INFO, data);
	field_set(data, PORT_LOCAL_PORT, target->in->number);
	field_set(data, PORT_STATE, end->state);
	field_set(data, PORT_PHYSICAL_STATE, link_physical_state(end));
	field_set(data, PORT_LINK_DOWN_DEFAULT, PHYSICAL_POLLING);
	field_set(data, PORT_MTU_CAP, mtu_cap(end));
	field_set(data, PORT_NEIGHBOUR_MTU, neighbour_mtu(end, set));
	field_set(data, PORT_VL_CAP, vl_cap(end));
	field_set(data, PORT_OPERATIONAL_VLS,
		  set->operational_vls ?: MIN(vl_cap(end), vl_cap(end->peer ?: end)));
	field_set(data, PORT_VL_HIGH_LIMIT, set->vl_high_limit);
	field_set(data, PORT_VL_ARBITRATION_HIGH_CAP, VL_ARBITRATION_ENTRIES);
	field_set(data, PORT_VL_ARBITRATION_LOW_CAP, VL_ARBITRATION_ENTRIES);
	field_set(data, PORT_STALL_COUNT_AND_LIFETIME, set->stall_count_and_lifetime);
	field_set(data, PORT_ERROR_THRESHOLDS, set->error_thresholds);
	return STATUS_SUCCESS;
}

/* No port sleeps. */
static bool states_are_valid(const struct link_end *end, const uint8_t *data)
{
	const uint64_t state = field_get(data, PORT_STATE);
	const uint64_t physical = field_get(data, PORT_PHYSICAL_STATE);
	const uint64_t when_down = field_get(data, PORT_LINK_DOWN_DEFAULT);

	if (when_down && when_down != PHYSICAL_POLLING)
		return false;
	if (state == IBV_PORT_NOP || state == IBV_PORT_DOWN)
		return !physical || physical == PHYSICAL_POLLING || physical == PHYSICAL_DISABLED;
	return !physical && (state == IBV_PORT_ARMED || state == IBV_PORT_ACTIVE) &&
	       end->state == state - 1;
}

static bool link_is_valid(const struct link_end *end, const uint8_t *data)
{
	const uint64_t mtu = field_get(data, PORT_NEIGHBOUR_MTU);

	return states_are_valid(end, data) && mtu >= IBV_MTU_256 && mtu <= mtu_cap(end) &&
	       field_get(data, PORT_OPERATIONAL_VLS) <= vl_cap(end);
}

static bool lids_are_valid(const struct link_end *end, const uint8_t *data)
{
	const uint16_t lid = (uint16_t)field_get(data, PORT_LID);
	const struct port *port = device_port(end);

	/* The built-in manager, like any, would let no two ports keep one LID. */
	if (port && port->phy.subnet->has_manager && port_lid_is_taken(port, lid))
		return false;
	return lid_is_unicast(lid) && lid_is_unicast((uint16_t)field_get(data, PORT_SM_LID));
}

static void set_link(struct link_end *end, struct port_settings *set, const uint8_t *data)
{
	const enum ibv_mtu mtu = (enum ibv_mtu)field_get(data, PORT_NEIGHBOUR_MTU);
	struct port *port = device_port(end);

	set->operational_vls =
		(uint8_t)field_get(data, PORT_OPERATIONAL_VLS) ?: set->operational_vls;
	set->vl_high_limit = (uint8_t)field_get(data, PORT_VL_HIGH_LIMIT);
	set->stall_count_and_lifetime = (uint8_t)field_get(data, PORT_STALL_COUNT_AND_LIFETIME);
	set->error_thresholds = (uint8_t)field_get(data, PORT_ERROR_THRESHOLDS);
	if (mtu == neighbour_mtu(end, set))
		return;
	if (port) {
		port_set_mtu(port, mtu);
		routes_review(port->device->hca);
	} else {
		set->neighbour_mtu = (uint8_t)mtu;
	}
}

static void set_device_port(struct port *port, const uint8_t *data)
{
	const __be64 prefix = htobe64(field_get(data, PORT_GID_PREFIX));
	struct gid_table gids = port->phy.gids;

	/* A counter can only be cleared. */
	if (!field_get(data, PORT_PKEY_VIOLATIONS))
		port->pkey_violations = 0;
	if (!field_get(data, PORT_QKEY_VIOLATIONS))
		port->qkey_violations = 0;
	port_set_lid(port, (uint16_t)field_get(data, PORT_LID), (uint8_t)field_get(data, PORT_LMC));
	port_set_sm_lid(port, (uint16_t)field_get(data, PORT_SM_LID));
	if (prefix != gids.entries[0].gid.global.subnet_prefix) {
		for (uint32_t i = 0; i < gids.length; i++) {
			if (!gid_entry_is_empty(&gids.entries[i]))
				gids.entries[i].gid.global.subnet_prefix = prefix;
		}
		port_set_gids(port, &gids);
	}
	if (field_get(data, PORT_CLIENT_REREGISTER) &&
	    port_capabilities(port) & IBV_PORT_CLIENT_REG_SUP) {
		port_announce(port, IBV_EVENT_CLIENT_REREGISTER);
		port_lose_groups(port);
	}
}

/* It is a base port 0, which has no LMC. */
static void set_port_zero(struct hca *hca, struct fabric_port *port, const uint8_t *data)
{
	port->gids.entries[0].gid.global.subnet_prefix = htobe64(field_get(data, PORT_GID_PREFIX));
	/* The built-in manager would put its own values back at once. */
	if (port->subnet->has_manager)
		return;
	lanes_count_all(hca);
	port->lid = (uint16_t)field_get(data, PORT_LID);
	port->sm_lid = (uint16_t)field_get(data, PORT_SM_LID);
	routes_review(hca);
}

static void set_end_port(struct hca *hca, struct fabric_port *port, const uint8_t *data)
{
	struct port_settings *set = settings_of(hca, &port->end);

	set->m_key = field_get(data, PORT_M_KEY);
	set->lease_seconds = (uint16_t)field_get(data, PORT_M_KEY_LEASE);
	set->protection = (uint8_t)field_get(data, PORT_M_KEY_PROTECTION);
	if (!field_get(data, PORT_M_KEY_VIOLATIONS))
		set->m_key_violations = 0;
	port->sm_sl = (uint8_t)field_get(data, PORT_SM_SL);
	port->subnet_timeout = (uint8_t)field_get(data, PORT_SUBNET_TIMEOUT);
	if (port_of(port))
		set_device_port(port_of(port), data);
	else
		set_port_zero(hca, port, data);
}

static void set_states(struct hca *hca, struct link_end *end, const uint8_t *data)
{
	const enum ibv_port_state state = (enum ibv_port_state)field_get(data, PORT_STATE);
	const uint64_t physical = field_get(data, PORT_PHYSICAL_STATE);

	if (physical == PHYSICAL_DISABLED)
		link_set_disabled(hca, end, true);
	else if (physical == PHYSICAL_POLLING || (state == IBV_PORT_DOWN && !end->disabled))
		link_retrain(hca, end);
	else if (state > IBV_PORT_DOWN)
		link_set_state(hca, end, state);
	else /* the ends may have a speed in common now */
		link_follow(hca, end);
}

uint16_t set_port_info(const struct smp_target *target, const uint8_t *data)
{
	struct link_end *end = named_port(target);
	struct port_registers *registers = registers_of(target->hca, end);
	struct link_speed barred = registers->barred;
	const bool has_link = end->number;

	if (is_end_port(end) && !lids_are_valid(end, data))
		return STATUS_INVALID_VALUE;
	if (has_link && (!link_is_valid(end, data) ||
			 !speeds_parse(target->hca, end, IN_PORT_INFO, data, &barred)))
		return STATUS_INVALID_VALUE;
	registers->barred = barred;
	if (has_link)
		set_link(end, &registers->set, data);
	if (is_end_port(end))
		set_end_port(target->hca, fabric_port_at(end), data);
	if (has_link)
		set_states(target->hca, end, data);
	return STATUS_SUCCESS;
}

uint16_t get_mellanox_port_info(const struct smp_target *target, uint8_t *data)
{
	if (!named_port(target))
		return STATUS_INVALID_VALUE;
	speeds_show(target->hca, named_port(target), IN_MELLANOX_PORT_INFO, data);
	return STATUS_SUCCESS;
}

uint16_t set_mellanox_port_info(const struct smp_target *target, const uint8_t *data)
{
	const struct link_end *end = named_port(target);

	return speeds_parse(target->hca, end, IN_MELLANOX_PORT_INFO, data,
			    &registers_of(target->hca, end)->barred) ?
		       STATUS_SUCCESS :
		       STATUS_INVALID_VALUE;
}
