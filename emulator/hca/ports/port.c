// SPDX-License-Identifier: MIT
#include "emulator/hca/ports/port.h"

#include "common/clock.h"
#include "emulator/fabric/wire.h"
#include "emulator/hca/direct/lane_count.h"
#include "emulator/hca/ports/link.h"
#include "emulator/hca/ports/sweep.h"

static const struct port_spec *spec_of(const struct port *port)
{
	return &port->device->spec.ports[port->number - 1];
}

void port_follow_link(struct port *port)
{
	link_follow(port->device->hca, &port->phy.end);
}

static void follow_plug(struct plug *plug)
{
	struct port *port = container_of(plug, struct port, plug);

	if (plug->plugged)
		port_unpark_gids(port);
	port_follow_link(port);
	if (!plug->plugged && plug->flap.moves_gids)
		port_park_gids(port);
}

static void forget_manager(struct port *port)
{
	port->phy.lid = UNASSIGNED_LID;
	port->phy.lmc = port->phy.sm_lid = 0;
}

void port_init(struct port *port, struct device *device, uint8_t number)
{
	const struct port_spec *spec = &device->spec.ports[number - 1];
	const bool starts_down = spec->state == IBV_PORT_DOWN;

	port->device = device;
	port->number = port->phy.end.number = number;
	port->speed = spec->speed;
	port->mtu = device->spec.mtu;
	port->phy.mtu = mtu_bytes(port->mtu);
	port->phy.roce = device->spec.roce;
	port->phy.sm_sl = device->spec.port_attr.sm_sl;
	port->phy.subnet_timeout = device->spec.port_attr.subnet_timeout;
	port->pkeys[0] = DEFAULT_PKEY;
	port->netdev = (struct netdev_state){ .index = port_interface(port, 0).index,
					      .has_carrier = true };
	port->plug = (struct plug){ .follow = follow_plug,
				    .timers = &device->hca->timers,
				    .plugged = !starts_down };
	port->held_at = starts_down ? IBV_PORT_ACTIVE : spec->state;
	port_init_gids(port);
	topology_attach(&device->hca->fabric.topology, &port->phy, spec->attachment);
	if (!link_is_managed(&port->phy)) {
		forget_manager(port);
	} else if (!port->phy.roce) {
		port->phy.lid = spec->lid;
		port->phy.sm_lid = device->spec.port_attr.sm_lid;
	}
}

uint32_t port_capabilities(const struct port *port)
{
	uint32_t mask = port->device->spec.port_attr.port_cap_flags;

	if (!link_is_managed(&port->phy))
		mask &= ~(uint32_t)IBV_PORT_SM;
	return port->is_sm || port_shows_built_in_manager(port) ? mask | IBV_PORT_SM : mask;
}

uint16_t port_capabilities2(const struct port *port)
{
	const struct ibv_port_attr *given = &port->device->spec.port_attr;

	if (given->port_cap_flags2 || given->port_cap_flags != DEFAULT_PORT_CAPABILITIES)
		return given->port_cap_flags2;
	return link_capabilities2(spec_of(port)->speed) | link_capabilities2(port->speed);
}

void port_query(const struct port *port, struct port_reply *reply)
{
	const struct device_spec *spec = &port->device->spec;
	struct ibv_port_attr *attr = &reply->attr;

	*attr = spec->port_attr;
	attr->state = port->phy.end.state;
	attr->phys_state = link_physical_state(&port->phy.end);
	attr->port_cap_flags = port_capabilities(port);
	attr->port_cap_flags2 = port_capabilities2(port);
	attr->sm_sl = port->phy.sm_sl;
	attr->subnet_timeout = port->phy.subnet_timeout;
	attr->lmc = port->phy.lmc;
	attr->active_mtu = port->mtu;
	attr->gid_tbl_len = (int)spec->gid_tbl_len;
	attr->bad_pkey_cntr = port->pkey_violations;
	attr->qkey_viol_cntr = port->qkey_violations;
	attr->lid = port->phy.roce ? spec_of(port)->lid : port->phy.lid;
	attr->sm_lid = port->phy.roce ? spec->port_attr.sm_lid : port->phy.sm_lid;
	attr->active_width = (uint8_t)port->speed.width;
	attr->active_speed =
		port->speed.speed < LINK_SPEED_NDR ? (uint8_t)port->speed.speed : LINK_SPEED_NDR;
	reply->active_speed_ex = port->speed.speed;
	reply->megabits = link_megabits(port->speed);
	port_query_gids(port, reply->gids);
	memcpy(reply->pkeys, port->pkeys, sizeof(reply->pkeys));
}

static void hold_at(struct port *port, enum ibv_port_state state)
{
	port->held_at = state;
	link_enable(&port->phy.end);
	plug_set(&port->plug, true);
	if (link_is_managed(&port->phy))
		link_configure(port, state);
}

void port_plug(struct port *port, bool plugged)
{
	if (plugged)
		hold_at(port, IBV_PORT_ACTIVE);
	else
		plug_set(&port->plug, false);
}

/* Commands do without a manager, but leave alone the tables that one has written. */
static void route_by_hand(struct hca *hca, struct subnet *subnet)
{
	if (subnet->has_tables)
		return;
	list_for_each(struct fabric_switch, each, &subnet->switches, subnet_link) {
		for_each_end(end, each) {
			if (end->cable && end->state == IBV_PORT_INIT)
				link_set_state(hca, end, IBV_PORT_ACTIVE);
		}
	}
	sweep_now(hca, subnet);
}

static uint16_t free_lid_for(const struct port *port)
{
	uint16_t lid = spec_of(port)->lid;

	while (port_lid_is_taken(port, lid))
		lid = lid % MAX_UNICAST_LID + 1;
	return lid;
}

void port_set_state(struct port *port, enum ibv_port_state state)
{
	hold_at(port, state);
	if (link_is_managed(&port->phy))
		return;
	if (state != IBV_PORT_INIT) {
		if (!lid_is_unicast(port->phy.lid))
			port_set_lid(port, free_lid_for(port), 0);
		route_by_hand(port->device->hca, port->phy.subnet);
	}
	link_configure(port, state);
}

void port_flap(struct port *port, const struct flap *flap)
{
	port->held_at = IBV_PORT_ACTIVE;
	plug_flap(&port->plug, flap);
	link_enable(&port->phy.end);
}

void port_fail_over(struct port *port)
{
	struct management *management = port->device->hca->management;
	const struct gid_table *table = &port->phy.gids;

	port->failed_over_at = clock_now();
	port->failover_is_new = true;
	for (uint32_t i = table->defaults; port->phy.roce && i < table->length; i++) {
		if (gid_entry_is_empty(&table->entries[i]))
			continue;
		port_announce(port, IBV_EVENT_GID_CHANGE); /* it goes */
		port_announce(port, IBV_EVENT_GID_CHANGE); /* it comes back */
	}
	management->fail_over(management, port);
}

void port_follow_device(struct port *port)
{
	link_follow_device(port);
	/* The card starts afresh. */
	if (!link_is_managed(&port->phy) &&
	    (port->device->state != DEVICE_WORKING || port->device->node_crashed))
		forget_manager(port);
}

bool port_lid_is_taken(const struct port *port, uint16_t lid)
{
	const struct subnet *subnet = port->phy.subnet;

	for_each_port(other, port->device->hca) {
		if (other != port && fabric_port_has_lid(&other->phy, lid) &&
		    (other->phy.subnet == subnet ||
		     (other->phy.subnet->has_manager && subnet->has_manager)))
			return true;
	}
	return false;
}

void port_set_lid(struct port *port, uint16_t lid, uint8_t lmc)
{
	struct hca *hca = port->device->hca;
	struct subnet *subnet = port->phy.subnet;

	if (port->phy.lid == lid && port->phy.lmc == lmc)
		return;
	lanes_count_all(hca); /* on the way to the old LID */
	port->phy.lid = lid;
	port->phy.lmc = lmc;
	if (subnet->has_manager || (!subnet->has_tables && port->phy.end.state >= IBV_PORT_ARMED &&
				    !subnet_has_outside_manager(subnet)))
		sweep_now(hca, subnet);
	port_announce(port, IBV_EVENT_LID_CHANGE);
	port_lose_groups(port);
}

void port_set_sm_lid(struct port *port, uint16_t lid)
{
	if (port->phy.sm_lid == lid)
		return;
	port->phy.sm_lid = lid;
	port_announce(port, IBV_EVENT_SM_CHANGE);
}

void port_set_mtu(struct port *port, enum ibv_mtu mtu)
{
	port->mtu = mtu;
	port->phy.mtu = mtu_bytes(mtu);
}

void port_set_pkeys(struct port *port, uint32_t first, const uint16_t *pkeys, uint32_t count)
{
	struct management *management = port->device->hca->management;

	if (!memcmp(&port->pkeys[first], pkeys, count * sizeof(*pkeys)))
		return;
	memcpy(&port->pkeys[first], pkeys, count * sizeof(*pkeys));
	port_announce(port, IBV_EVENT_PKEY_CHANGE);
	management->follow_pkeys(management, port);
}

int port_find_pkey(const struct port *port, uint16_t pkey)
{
	for (int i = 0; (pkey & PARTITION_MASK) && i < port->device->spec.port_attr.pkey_tbl_len;
	     i++) {
		if (!((port->pkeys[i] ^ pkey) & PARTITION_MASK))
			return i;
	}
	return -1;
}

void port_clear_counters(struct port *port)
{
	link_clear_counters(&port->phy.end);
	port->phy.corrupt_packets = port->phy.long_packets = port->direct_requests = 0;
	port->hw = (struct hw_counters){ 0 };
	port->failover_is_new = false;
	port->bad_pkeys = port->bad_qkeys = port->pkey_violations = port->qkey_violations = 0;
	if (port->phy.wire)
		port->phy.wire->counters = (struct wire_counters){ 0 };
}
