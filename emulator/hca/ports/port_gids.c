// SPDX-License-Identifier: MIT
#include "emulator/hca/ports/port_gids.h"

#include <endian.h>

#include "emulator/hca/core/event.h"
#include "emulator/hca/direct/route.h"
#include "emulator/shared/host/interface_index.h"

#define LOOPBACK_IFINDEX 1

void port_announce(struct port *port, enum ibv_event_type type)
{
	routes_review(port->device->hca);
	event_on_port(port, type);
}

void port_lose_groups(const struct port *port)
{
	struct management *management = port->device->hca->management;

	if (!port->phy.roce)
		management->lose_groups(management, port);
}

struct port_interface port_interface(const struct port *port, uint8_t which)
{
	const struct device_spec *spec = &port->device->spec;
	const char *name = which ? spec->addresses[which - 1].interface :
				   spec->ports[port->number - 1].interface;

	if (port_netdev_name(port))
		return (struct port_interface){ port_netdev_name(port), port->netdev.index };
	if (*name)
		return (struct port_interface){ name, named_interface_index(name) };
	return (struct port_interface){ "lo", LOOPBACK_IFINDEX };
}

bool port_index_is_v1(const struct port *port, uint32_t index)
{
	return port->phy.roce && port->device->spec.gid_types & ROCE_V1 &&
	       index % port->phy.gids.defaults == 0;
}

static bool is_free(const struct port *port, const struct gid_table *table, uint32_t index)
{
	return gid_entry_is_empty(&table->entries[index]) &&
	       gid_entry_is_empty(&port->phy.parked_gids[index]);
}

static bool has_entry(const struct gid_table *table, const struct gid_entry *wanted)
{
	for (uint32_t i = 0; i < table->length; i++) {
		if (gid_entry_is(&table->entries[i], &wanted->gid, wanted->roce_v1) &&
		    table->entries[i].interface == wanted->interface)
			return true;
	}
	return false;
}

static void place_from(const struct port *port, struct gid_table *table, struct gid_entry address,
		       uint32_t lowest)
{
	for (uint32_t version = 0; version < table->defaults; version++) {
		uint32_t index = lowest > table->defaults ? lowest : table->defaults;

		address.roce_v1 = port_index_is_v1(port, version);
		while (index < table->length && !is_free(port, table, index))
			index++;
		if (index < table->length && !has_entry(table, &address))
			table->entries[index] = address;
	}
}

void port_place_address(const struct port *port, struct gid_table *table, struct gid_entry address)
{
	place_from(port, table, address, 0);
}

void port_init_gids(struct port *port)
{
	const struct device_spec *spec = &port->device->spec;
	const union ibv_gid own = { .global = {
					    htobe64(LINK_LOCAL_PREFIX),
					    htobe64(device_spec_port_guid(spec, port->number)) } };
	struct gid_table *table = &port->phy.gids;
	uint32_t lowest = 0;

	table->length = usable_gids(spec);
	table->defaults = gids_per_address(spec);
	for (uint32_t i = 0; i < table->defaults; i++)
		table->entries[i] = (struct gid_entry){ own, .roce_v1 = port_index_is_v1(port, i) };
	if (!spec->roce)
		return;
	for_each_address(each, spec, port->number) {
		struct gid_entry address = { each->prefix.address,
					     .prefix_bits = each->prefix.bits };

		lowest = each->gid_index ?: lowest;
		if (*each->interface)
			address.interface = (uint8_t)(each - spec->addresses + 1);
		place_from(port, table, address, lowest);
	}
}

void port_query_gids(const struct port *port, struct gid_reply gids[MAX_GIDS])
{
	for (uint32_t i = 0; i < MAX_GIDS; i++) {
		const struct gid_entry *entry = gid_table_at(&port->phy.gids, i);

		gids[i] = (struct gid_reply){ entry->gid, .type = IBV_GID_TYPE_IB };
		if (!port->phy.roce || gid_entry_is_empty(entry))
			continue;
		gids[i].type = entry->roce_v1 ? IBV_GID_TYPE_ROCE_V1 : IBV_GID_TYPE_ROCE_V2;
		gids[i].interface_index = port_interface(port, entry->interface).index;
	}
}

void port_set_gid(struct port *port, uint32_t index, const struct gid_entry *entry)
{
	const bool is_same =
		gid_entry_is(&port->phy.gids.entries[index], &entry->gid, entry->roce_v1);

	if (is_same) {
		port->phy.gids.entries[index] = *entry;
		return;
	}
	fabric_set_gid(&port->device->hca->fabric, &port->phy, index, entry);
	port_announce(port, IBV_EVENT_GID_CHANGE);
}

void port_set_gids(struct port *port, const struct gid_table *table)
{
	for (uint32_t i = 0; i < table->length; i++)
		port_set_gid(port, i, &table->entries[i]);
}

void port_park_gids(struct port *port)
{
	const struct gid_table *table = &port->phy.gids;

	for (uint32_t i = table->defaults; i < table->length; i++) {
		if (gid_entry_is_empty(&table->entries[i]))
			continue;
		port->phy.parked_gids[i] = table->entries[i];
		port_set_gid(port, i, &(struct gid_entry){ 0 });
	}
}

void port_unpark_gids(struct port *port)
{
	const struct gid_table *table = &port->phy.gids;

	for (uint32_t old = table->defaults; old < table->length; old++) {
		uint32_t index = old;

		if (gid_entry_is_empty(&port->phy.parked_gids[old]))
			continue;
		do {
			index = index + 1 < table->length ? index + 1 : table->defaults;
		} while (index != old && !is_free(port, table, index));
		port_set_gid(port, index, &port->phy.parked_gids[old]);
	}
	memset(port->phy.parked_gids, 0, sizeof(port->phy.parked_gids));
}
