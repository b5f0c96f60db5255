// SPDX-License-Identifier: MIT
#include "emulator/hca/ports/port_record.h"

#include "emulator/fabric/host_network.h"
#include "emulator/hca/ports/link.h"
#include "emulator/hca/ports/sweep.h"

void port_record_take(struct port_record *record, const struct port *port)
{
	*record = (struct port_record){ .netdev = port->netdev,
					.mtu = port->mtu,
					.speed = port->speed,
					.lid = port->phy.lid,
					.sm_lid = port->phy.sm_lid,
					.lmc = port->phy.lmc,
					.sm_sl = port->phy.sm_sl,
					.subnet_timeout = port->phy.subnet_timeout,
					.state = port->phy.end.state,
					.held_at = port->held_at,
					.disabled = port->phy.end.disabled,
					.plug = port->plug };
	memcpy(record->pkeys, port->pkeys, sizeof(record->pkeys));
	record->gids = port->phy.gids;
	for (uint32_t i = 0; i < MAX_GIDS; i++) {
		if (gid_entry_is_empty(&record->gids.entries[i]))
			record->gids.entries[i] = port->phy.parked_gids[i];
	}
}

static void restore_gids(const struct port_record *record, struct port *port)
{
	const struct netdev_state *then = &record->netdev, *now = &port->netdev;
	struct gid_table table = record->gids;

	memset(port->phy.parked_gids, 0, sizeof(port->phy.parked_gids));
	for (uint32_t i = 0; i < table.length; i++) {
		const union ibv_gid *gid = &table.entries[i].gid;

		if (netdev_has_address(then, gid) && !netdev_has_address(now, gid))
			table.entries[i] = (struct gid_entry){ 0 };
	}
	for (unsigned int i = 0; i < now->address_count; i++) {
		if (!netdev_has_address(then, &now->addresses[i]))
			port_place_address(port, &table,
					   (struct gid_entry){ .gid = now->addresses[i] });
	}
	port_set_gids(port, &table);
}

static enum ibv_mtu mtu_to_restore(const struct port_record *record, const struct port *port)
{
	if (port->device->spec.mtu_follows_netdev && port->netdev.index &&
	    port->netdev.mtu != record->netdev.mtu)
		return roce_mtu_within(port->netdev.mtu);
	return record->mtu;
}

static bool is_ours(const struct port *port)
{
	return port->phy.roce || !subnet_has_outside_manager(port->phy.subnet);
}

static void restore_managed_part(const struct port_record *record, struct port *port)
{
	port->phy.sm_sl = record->sm_sl;
	port->phy.subnet_timeout = record->subnet_timeout;
	port_record_restore_lids(record, port);
	port_set_mtu(port, mtu_to_restore(record, port));
	port_set_pkeys(port, 0, record->pkeys, MAX_PKEYS);
	restore_gids(record, port);
}

void port_record_restore(const struct port_record *record, struct port *port)
{
	port->speed = record->speed;
	if (is_ours(port))
		restore_managed_part(record, port);
	port->neighbours.learned = 0;
	port->held_at = record->held_at;
	port->phy.end.disabled = record->disabled;
	plug_restore(&port->plug, &record->plug);
}

void port_record_restore_lids(const struct port_record *record, struct port *port)
{
	if (!is_ours(port))
		return;
	port_set_lid(port, record->lid, record->lmc);
	port_set_sm_lid(port, record->sm_lid);
}

void port_record_settle(const struct port_record *record, struct port *port)
{
	if (link_is_managed(&port->phy))
		link_configure(port, record->held_at);
	else if (is_ours(port) && record->state != IBV_PORT_DOWN)
		link_configure(port, record->state);
}
