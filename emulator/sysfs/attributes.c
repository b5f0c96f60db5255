// SPDX-License-Identifier: MIT
#include "emulator/sysfs/attributes.h"

#include <inttypes.h>
#include <net/if_arp.h>

#include "common/clock.h"
#include "emulator/hca/direct/lane.h"
#include "emulator/hca/ports/device.h"
#include "emulator/hca/ports/port.h"
#include "emulator/mad/pma/port_counters.h"

static void show_in_groups(const void *value, size_t size, char *text)
{
	const uint8_t *bytes = value;

	for (size_t i = 0; i < size; i += 2)
		text += sprintf(text, "%s%02x%02x", i ? ":" : "", bytes[i], bytes[i + 1]);
}

static const struct device_spec *spec_of(const struct sysfs_object *subject)
{
	return &subject->device->spec;
}

SHOW(class_link, "../../devices/%s/infiniband/%s", object_home(subject).text,
     spec_of(subject)->name)
SHOW(verbs_class_link, "../../devices/%s/infiniband_verbs/" SYSFS_UVERBS_PREFIX "%u",
     object_home(subject).text, object_uverbs(subject))
SHOW(net_class_link, "../../devices/%s/net/%s", object_home(subject).text, object_netdev(subject))
SHOW(device_link, "../../..%s", strchr(object_home(subject).text, '/'))
SHOW(index, "%u", device_index(subject->device))
SHOW(device_name, "%s", spec_of(subject)->name)
SHOW(device_number, "%d:%u", SYSFS_UVERBS_MAJOR, SYSFS_UVERBS_FIRST_MINOR + object_uverbs(subject))
SHOW(board_id, "%s", spec_of(subject)->board_id)
SHOW(hca_type, "%s", spec_of(subject)->hca_type)
SHOW(fw_ver, "%s", spec_of(subject)->attr.fw_ver)
SHOW(hw_rev, "%x", spec_of(subject)->attr.hw_ver)
SHOW(node_desc, "%s", device_spec_node_desc(spec_of(subject)).text)
SHOW(uevent, "NAME=%s", spec_of(subject)->name)

void show_node_guid(const struct sysfs_object *subject, char text[SYSFS_TEXT_SIZE])
{
	show_in_groups(&spec_of(subject)->attr.node_guid, sizeof(__be64), text);
}

void show_sys_image_guid(const struct sysfs_object *subject, char text[SYSFS_TEXT_SIZE])
{
	show_in_groups(&spec_of(subject)->attr.sys_image_guid, sizeof(__be64), text);
}

static struct ibv_port_attr attr_of(const struct sysfs_object *subject)
{
	struct port_reply reply;

	port_query(subject->port, &reply);
	return reply.attr;
}

static const char *const states[] = {
	[IBV_PORT_NOP] = "NOP",	      [IBV_PORT_DOWN] = "DOWN",
	[IBV_PORT_INIT] = "INIT",     [IBV_PORT_ARMED] = "ARMED",
	[IBV_PORT_ACTIVE] = "ACTIVE", [IBV_PORT_ACTIVE_DEFER] = "ACTIVE_DEFER",
};

static const char *const physical_states[] = {
	"<unknown>", "Sleep", "Polling", "Disabled", "PortConfigurationTraining", "LinkUp",
};

SHOW(cap_mask, "0x%08x", attr_of(subject).port_cap_flags)
SHOW(lid, "0x%x", attr_of(subject).lid)
SHOW(link_layer, "%s", subject->port->phy.roce ? "Ethernet" : "InfiniBand")
SHOW(lmc, "%u", attr_of(subject).lmc)
SHOW(phys_state, "%u: %s", attr_of(subject).phys_state,
     physical_states[attr_of(subject).phys_state])
SHOW(sm_lid, "0x%x", attr_of(subject).sm_lid)
SHOW(sm_sl, "%u", attr_of(subject).sm_sl)
SHOW(state, "%d: %s", attr_of(subject).state, states[attr_of(subject).state])

SHOW(rate, "%g Gb/sec (%uX %s)", link_megabits(subject->port->speed) / 1e3,
     link_lanes(subject->port->speed), link_generation(subject->port->speed))

void show_counter(const struct sysfs_object *subject, char text[SYSFS_TEXT_SIZE])
{
	if (port_counter_is_of_traffic(subject->index))
		lanes_count_all(subject->hca);
	snprintf(text, SYSFS_TEXT_SIZE, "%" PRIu64,
		 port_counter_read(&subject->port->phy.end, subject->index));
}

SHOW(icrc_errors, "%" PRIu64, subject->port->phy.roce ? subject->port->phy.corrupt_packets : 0)

void show_hw_counter(const struct sysfs_object *subject, char text[SYSFS_TEXT_SIZE])
{
	uint32_t value;

	lanes_count_all(subject->hca);
	memcpy(&value, (const char *)&subject->port->hw + subject->index, sizeof(value));
	snprintf(text, SYSFS_TEXT_SIZE, "%u", value);
}

const char *object_netdev(const struct sysfs_object *subject)
{
	return port_interface(subject->port, 0).name;
}

SHOW(dev_port, "%d", subject->port->number - 1)
SHOW(carrier, "%d", fabric_port_is_active(&subject->port->phy))
SHOW(operstate, "%s", fabric_port_is_active(&subject->port->phy) ? "up" : "down")
SHOW(netdev_speed, "%u", link_megabits(subject->port->speed))
SHOW(netdev_type, "%d", subject->port->phy.roce ? ARPHRD_ETHER : ARPHRD_INFINIBAND)
SHOW(ifindex, "%u", subject->port->netdev.index)

SHOW(pkey, "0x%04x", subject->port->pkeys[subject->index])

static const struct gid_entry *gid_of(const struct sysfs_object *subject)
{
	return gid_table_at(&subject->port->phy.gids, subject->index);
}

void show_gid(const struct sysfs_object *subject, char text[SYSFS_TEXT_SIZE])
{
	show_in_groups(&gid_of(subject)->gid, sizeof(union ibv_gid), text);
}

void show_gid_netdev(const struct sysfs_object *subject, char text[SYSFS_TEXT_SIZE])
{
	if (!gid_entry_is_empty(gid_of(subject)))
		snprintf(text, SYSFS_TEXT_SIZE, "%s",
			 port_interface(subject->port, gid_of(subject)->interface).name);
}

void show_gid_type(const struct sysfs_object *subject, char text[SYSFS_TEXT_SIZE])
{
	if (!gid_entry_is_empty(gid_of(subject)))
		snprintf(text, SYSFS_TEXT_SIZE,
			 subject->port->phy.roce && !gid_of(subject)->roce_v1 ? "RoCE v2" :
										"IB/RoCE v1");
}

void object_read(const struct sysfs_object *subject, show_function *show)
{
	const bool is_link_downed = show == show_counter && subject->index == COUNTER_LINK_DOWNED;
	struct port *port;

	if (show != show_state && show != show_phys_state && show != show_carrier &&
	    show != show_operstate && !is_link_downed)
		return;
	port = port_find(&subject->hca->devices[subject->device - subject->hca->devices],
			 subject->port->number);
	if (is_link_downed && port->phy.end.times_downed)
		port->phy.seen_at = clock_now();
	else
		fabric_see_port(&port->phy);
}
