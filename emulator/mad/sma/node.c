// SPDX-License-Identifier: MIT
/* What a node is called, and the GUIDs and P_Keys of its end ports. */
#include "emulator/mad/sma/handlers.h"

#include <string.h>
#include <sys/param.h>

#include "emulator/hca/ports/port.h"

uint16_t get_node_description(const struct smp_target *target, uint8_t *data)
{
	const struct port *port = port_of(target->at);
	const struct node_desc of_device =
		port ? device_spec_node_desc(&port->device->spec) : (struct node_desc){ "" };
	const char *text = port ? of_device.text : target->in->of_switch->spec.node_desc;

	memcpy(data, text, strnlen(text, NODE_DESC_SIZE));
	return STATUS_SUCCESS;
}

static void describe_device(const struct port *port, uint8_t *data)
{
	const struct device_spec *spec = &port->device->spec;

	field_set(data, NODE_TYPE, NODE_CHANNEL_ADAPTER);
	field_set(data, NODE_PORT_COUNT, spec->attr.phys_port_cnt);
	field_set(data, NODE_SYSTEM_IMAGE_GUID, be64toh(spec->attr.sys_image_guid));
	field_set(data, NODE_GUID, be64toh(spec->attr.node_guid));
	field_set(data, NODE_PORT_GUID, device_spec_port_guid(spec, port->number));
	field_set(data, NODE_PARTITION_CAP, spec->port_attr.pkey_tbl_len);
	field_set(data, NODE_DEVICE_ID, spec->attr.vendor_part_id);
	field_set(data, NODE_REVISION, spec->attr.hw_ver);
	field_set(data, NODE_VENDOR_ID, spec->attr.vendor_id);
}

static void describe_switch(const struct fabric_switch *node, uint8_t *data)
{
	field_set(data, NODE_TYPE, NODE_SWITCH);
	field_set(data, NODE_PORT_COUNT, node->spec.port_count);
	field_set(data, NODE_SYSTEM_IMAGE_GUID, node->spec.sys_image_guid);
	field_set(data, NODE_GUID, node->spec.guid);
	field_set(data, NODE_PORT_GUID, node->spec.guid);
	field_set(data, NODE_PARTITION_CAP, PKEYS_IN_BLOCK);
	field_set(data, NODE_DEVICE_ID, node->spec.device_id);
	field_set(data, NODE_VENDOR_ID, node->spec.vendor_id);
}

uint16_t get_node_info(const struct smp_target *target, uint8_t *data)
{
	field_set(data, NODE_BASE_VERSION, MAD_BASE_VERSION_1);
	field_set(data, NODE_CLASS_VERSION, SMP_CLASS_VERSION);
	field_set(data, NODE_LOCAL_PORT, target->in->number);
	if (target->in->of_switch)
		describe_switch(target->in->of_switch, data);
	else
		describe_device(port_of(target->at), data);
	return STATUS_SUCCESS;
}

uint16_t get_guid_info(const struct smp_target *target, uint8_t *data)
{
	const struct port *port = port_of(target->at);
	const uint32_t count = port ? MIN(port->device->spec.gid_tbl_len, UINT8_MAX) : 1;

	if (target->modifier >= howmany(count, GUIDS_IN_BLOCK))
		return STATUS_INVALID_VALUE;
	for (uint32_t i = 0; i < GUIDS_IN_BLOCK; i++) {
		const struct gid_entry *entry =
			gid_table_at(&target->at->gids, target->modifier * GUIDS_IN_BLOCK + i);

		field_set(data, table_entry(i, 64), be64toh(entry->gid.global.interface_id));
	}
	return STATUS_SUCCESS;
}

/* The first GUID is the port's own, and cannot be set. */
uint16_t set_guid_info(const struct smp_target *target, const uint8_t *data)
{
	const uint32_t first = target->modifier * GUIDS_IN_BLOCK;
	struct gid_table table = target->at->gids;

	for (uint32_t index = first ?: 1; index < first + GUIDS_IN_BLOCK; index++) {
		const uint64_t guid = field_get(data, table_entry(index - first, 64));

		if (index >= table.length && guid)
			return STATUS_INVALID_VALUE;
		if (index >= table.length)
			continue;
		table.entries[index] = guid ? table.entries[0] : (struct gid_entry){ 0 };
		table.entries[index].gid.global.interface_id = htobe64(guid);
	}
	if (port_of(target->at))
		port_set_gids(port_of(target->at), &table);
	return STATUS_SUCCESS;
}

/* Returns how many entries the block has. A switch's other ports enforce no partitions. */
static uint32_t find_pkey_block(const struct smp_target *target, uint16_t **block)
{
	struct port *port = port_of(target->at);
	const uint32_t first = (target->modifier & UINT16_MAX) * PKEYS_IN_BLOCK;
	struct port_settings *set = settings_of(target->hca, &target->at->end);

	if (port && first < port->device->spec.port_attr.pkey_tbl_len) {
		*block = &port->pkeys[first];
		return MIN(port->device->spec.port_attr.pkey_tbl_len - first, PKEYS_IN_BLOCK);
	}
	if (port || target->modifier)
		return 0;
	if (!set->has_pkeys)
		set->pkeys[0] = DEFAULT_PKEY;
	set->has_pkeys = true;
	*block = set->pkeys;
	return PKEYS_IN_BLOCK;
}

uint16_t get_pkey_table(const struct smp_target *target, uint8_t *data)
{
	uint16_t *block;
	const uint32_t count = find_pkey_block(target, &block);

	for (uint32_t i = 0; i < count; i++)
		field_set(data, table_entry(i, 16), block[i]);
	return count ? STATUS_SUCCESS : STATUS_INVALID_VALUE;
}

uint16_t set_pkey_table(const struct smp_target *target, const uint8_t *data)
{
	struct port *port = port_of(target->at);
	uint16_t *block, pkeys[PKEYS_IN_BLOCK];
	const uint32_t count = find_pkey_block(target, &block);

	if (!count)
		return STATUS_INVALID_VALUE;
	for (uint32_t i = 0; i < count; i++)
		pkeys[i] = (uint16_t)field_get(data, table_entry(i, 16));
	if (port)
		port_set_pkeys(port, (uint32_t)(block - port->pkeys), pkeys, count);
	else
		memcpy(block, pkeys, count * sizeof(*pkeys));
	return STATUS_SUCCESS;
}
