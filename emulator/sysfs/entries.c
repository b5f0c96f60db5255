// SPDX-License-Identifier: MIT
#include "emulator/sysfs/entries.h"

#include <linux/pci_regs.h>
#include <stdio.h>

#include "emulator/mad/pma/port_counters.h"
#include "emulator/sysfs/mad_attributes.h"

static size_t count_devices(const struct sysfs_object *subject)
{
	return subject->hca->device_count;
}

/* A device of another node has no name, since a namesake on this one may be present. */
static bool select_device(struct sysfs_object *subject, size_t i, char name[MAX_NAME_SIZE])
{
	subject->device = &subject->hca->devices[i];
	if (strcmp(subject->device->spec.node, subject->node) != 0)
		return false;
	memcpy(name, subject->device->spec.name, MAX_NAME_SIZE);
	return subject->device->state != DEVICE_REMOVED;
}

static bool select_own_uverbs(struct sysfs_object *subject, size_t i, char name[MAX_NAME_SIZE])
{
	(void)i;
	snprintf(name, MAX_NAME_SIZE, SYSFS_UVERBS_PREFIX "%u", object_uverbs(subject));
	return true;
}

static bool select_uverbs(struct sysfs_object *subject, size_t i, char name[MAX_NAME_SIZE])
{
	bool present = select_device(subject, i, name);

	return *name && select_own_uverbs(subject, 0, name) && present;
}

static size_t count_one(const struct sysfs_object *subject)
{
	(void)subject;
	return 1;
}

static bool select_own_device(struct sysfs_object *subject, size_t i, char name[MAX_NAME_SIZE])
{
	(void)i;
	memcpy(name, subject->device->spec.name, MAX_NAME_SIZE);
	return true;
}

static size_t count_ports(const struct sysfs_object *subject)
{
	return subject->device->spec.attr.phys_port_cnt;
}

static bool select_port(struct sysfs_object *subject, size_t i, char name[MAX_NAME_SIZE])
{
	subject->port = &subject->device->ports[i];
	snprintf(name, MAX_NAME_SIZE, "%u", subject->port->number);
	return true;
}

static bool select_netdev(struct sysfs_object *subject, size_t i, char name[MAX_NAME_SIZE])
{
	subject->port = &subject->device->ports[i];
	/* Ports on one interface share an entry. */
	for (size_t earlier = 0; earlier < i; earlier++) {
		if (subject->device->ports[earlier].netdev.index == subject->port->netdev.index)
			return false;
	}
	snprintf(name, MAX_NAME_SIZE, "%s", object_netdev(subject));
	return subject->port->netdev.index;
}

static size_t count_gids(const struct sysfs_object *subject)
{
	return subject->device->spec.gid_tbl_len;
}

static size_t count_pkeys(const struct sysfs_object *subject)
{
	return subject->device->spec.port_attr.pkey_tbl_len;
}

static bool select_index(struct sysfs_object *subject, size_t i, char name[MAX_NAME_SIZE])
{
	subject->index = (uint32_t)i;
	snprintf(name, MAX_NAME_SIZE, "%zu", i);
	return true;
}

static bool select_board_id(struct sysfs_object *subject, size_t i, char name[MAX_NAME_SIZE])
{
	(void)i;
	snprintf(name, MAX_NAME_SIZE, "board_id");
	return subject->device->spec.board_id[0];
}

static bool select_hca_type(struct sysfs_object *subject, size_t i, char name[MAX_NAME_SIZE])
{
	(void)i;
	snprintf(name, MAX_NAME_SIZE, "hca_type");
	return subject->device->spec.hca_type[0];
}

static size_t count_counters(const struct sysfs_object *subject)
{
	(void)subject;
	return PORT_COUNTERS;
}

static bool select_counter(struct sysfs_object *subject, size_t i, char name[MAX_NAME_SIZE])
{
	subject->index = (uint32_t)i;
	snprintf(name, MAX_NAME_SIZE, "%s", port_counter_places[i].file);
	return true;
}

static bool select_hw_folder(struct sysfs_object *subject, size_t i, char name[MAX_NAME_SIZE])
{
	(void)i;
	snprintf(name, MAX_NAME_SIZE, "hw_counters");
	return subject->device->spec.hw_counters;
}

#define HW_COUNTER(name)                                  \
	{                                                 \
#name, offsetof(struct hw_counters, name) \
	}

static const struct {
	const char *name;
	uint32_t offset;
} hw_counter_places[] = {
	HW_COUNTER(duplicate_request),
	HW_COUNTER(implied_nak_seq_err),
	HW_COUNTER(local_ack_timeout_err),
	HW_COUNTER(out_of_buffer),
	HW_COUNTER(out_of_sequence),
	HW_COUNTER(packet_seq_err),
	HW_COUNTER(req_cqe_error),
	HW_COUNTER(req_cqe_flush_error),
	HW_COUNTER(req_remote_access_errors),
	HW_COUNTER(req_remote_invalid_request),
	HW_COUNTER(req_rnr_retries_exceeded),
	HW_COUNTER(req_transport_retries_exceeded),
	HW_COUNTER(resp_cqe_error),
	HW_COUNTER(resp_cqe_flush_error),
	HW_COUNTER(resp_local_length_error),
	HW_COUNTER(resp_remote_access_errors),
	HW_COUNTER(rnr_nak_retry_err),
	HW_COUNTER(rx_atomic_requests),
	HW_COUNTER(rx_read_requests),
	HW_COUNTER(rx_write_requests),
};

static size_t count_hw_counters(const struct sysfs_object *subject)
{
	(void)subject;
	return ARRAY_SIZE(hw_counter_places);
}

static bool select_hw_counter(struct sysfs_object *subject, size_t i, char name[MAX_NAME_SIZE])
{
	subject->index = hw_counter_places[i].offset;
	snprintf(name, MAX_NAME_SIZE, "%s", hw_counter_places[i].name);
	return true;
}

/* A device of the other kind has no name, since another family lists it. */
static bool select_if_pci_is(bool wanted, struct sysfs_object *subject, size_t i,
			     char name[MAX_NAME_SIZE])
{
	return pci_is_present(&subject->hca->devices[i].spec.pci) == wanted &&
	       select_device(subject, i, name);
}

static bool select_plain_device(struct sysfs_object *subject, size_t i, char name[MAX_NAME_SIZE])
{
	return select_if_pci_is(false, subject, i, name);
}

static bool select_pci_device(struct sysfs_object *subject, size_t i, char name[MAX_NAME_SIZE])
{
	return select_if_pci_is(true, subject, i, name);
}

static bool select_function(struct sysfs_object *subject, size_t i, char name[MAX_NAME_SIZE])
{
	const bool present = select_pci_device(subject, i, name);

	if (*name)
		snprintf(name, MAX_NAME_SIZE, "%s",
			 pci_function_name(subject->device->spec.pci.address).text);
	return present;
}

/* A bus or a driver has the first of its devices as its subject. */

static bool select_function_on_bus(struct sysfs_object *subject, size_t i, char name[MAX_NAME_SIZE])
{
	return pci_same_bus(subject->device->spec.pci.address,
			    subject->hca->devices[i].spec.pci.address) &&
	       select_function(subject, i, name);
}

static bool select_function_of_driver(struct sysfs_object *subject, size_t i,
				      char name[MAX_NAME_SIZE])
{
	return !strcmp(subject->device->spec.pci.driver,
		       subject->hca->devices[i].spec.pci.driver) &&
	       select_function(subject, i, name);
}

static bool select_own_bus(struct sysfs_object *subject, size_t i, char name[MAX_NAME_SIZE])
{
	(void)i;
	snprintf(name, MAX_NAME_SIZE, "%s", pci_bus_name(subject->device->spec.pci.address).text);
	return true;
}

static bool select_bus(struct sysfs_object *subject, size_t i, char name[MAX_NAME_SIZE])
{
	return select_pci_device(subject, i, name) && select_own_bus(subject, 0, name);
}

static bool select_root_bus(struct sysfs_object *subject, size_t i, char name[MAX_NAME_SIZE])
{
	return select_pci_device(subject, i, name) &&
	       snprintf(name, MAX_NAME_SIZE, "pci%s",
			pci_bus_name(subject->device->spec.pci.address).text);
}

static bool select_driver(struct sysfs_object *subject, size_t i, char name[MAX_NAME_SIZE])
{
	return select_pci_device(subject, i, name) &&
	       snprintf(name, MAX_NAME_SIZE, "%s", subject->device->spec.pci.driver);
}

static size_t count_port_places(const struct sysfs_object *subject)
{
	return count_devices(subject) * MAX_PORTS;
}

static bool select_any_netdev(struct sysfs_object *subject, size_t i, char name[MAX_NAME_SIZE])
{
	return select_pci_device(subject, i / MAX_PORTS, name) &&
	       i % MAX_PORTS < count_ports(subject) && select_netdev(subject, i % MAX_PORTS, name);
}

static bool select_umad(struct sysfs_object *subject, size_t i, char name[MAX_NAME_SIZE])
{
	subject->port = &subject->device->ports[i];
	snprintf(name, MAX_NAME_SIZE, "umad%u", object_umad(subject));
	return true;
}

/* RoCE has no subnet management. */
static bool select_issm(struct sysfs_object *subject, size_t i, char name[MAX_NAME_SIZE])
{
	subject->port = &subject->device->ports[i];
	snprintf(name, MAX_NAME_SIZE, "issm%u", object_umad(subject));
	return !subject->port->phy.roce;
}

/* For a family of a device's ports, over all the devices of the node. */
static bool select_on_node(bool (*select)(struct sysfs_object *, size_t, char[MAX_NAME_SIZE]),
			   struct sysfs_object *subject, size_t i, char name[MAX_NAME_SIZE])
{
	bool present;

	if (i % MAX_PORTS >= subject->hca->devices[i / MAX_PORTS].spec.attr.phys_port_cnt)
		return false;
	present = select_device(subject, i / MAX_PORTS, name);
	return *name && select(subject, i % MAX_PORTS, name) && present;
}

static bool select_any_umad(struct sysfs_object *subject, size_t i, char name[MAX_NAME_SIZE])
{
	return select_on_node(select_umad, subject, i, name);
}

static bool select_any_issm(struct sysfs_object *subject, size_t i, char name[MAX_NAME_SIZE])
{
	return select_on_node(select_issm, subject, i, name);
}

static const struct family each_umad = { count_ports, select_umad };
static const struct family each_issm = { count_ports, select_issm };
static const struct family any_umad = { count_port_places, select_any_umad };
static const struct family any_issm = { count_port_places, select_any_issm };
static const struct family each_plain_device = { count_devices, select_plain_device };
static const struct family each_pci_device = { count_devices, select_pci_device };
static const struct family each_function = { count_devices, select_function };
static const struct family each_function_on_bus = { count_devices, select_function_on_bus };
static const struct family each_function_of_driver = { count_devices, select_function_of_driver };
static const struct family each_bus = { count_devices, select_bus };
static const struct family each_root_bus = { count_devices, select_root_bus };
static const struct family each_driver = { count_devices, select_driver };
static const struct family own_bus = { count_one, select_own_bus };
static const struct family any_netdev = { count_port_places, select_any_netdev };
static const struct family own_board_id = { count_one, select_board_id };
static const struct family own_hca_type = { count_one, select_hca_type };
static const struct family hw_folder = { count_one, select_hw_folder };
static const struct family each_counter = { count_counters, select_counter };
static const struct family each_hw_counter = { count_hw_counters, select_hw_counter };
static const struct family each_device = { count_devices, select_device };
static const struct family each_uverbs = { count_devices, select_uverbs };
static const struct family own_device = { count_one, select_own_device };
static const struct family own_uverbs = { count_one, select_own_uverbs };
static const struct family each_port = { count_ports, select_port };
static const struct family each_netdev = { count_ports, select_netdev };
static const struct family each_gid = { count_gids, select_index };
static const struct family each_pkey = { count_pkeys, select_index };

/* clang-format off */
#define ENTRIES(...) (const struct entry[]){ __VA_ARGS__, { 0 } }
#define HOST(label, ...) { .name = label, .kind = SYSFS_OUTSIDE, .children = ENTRIES(__VA_ARGS__) }
#define FOLDER(label, entries) { .name = label, .kind = SYSFS_DIRECTORY, .children = entries }
#define SHARED(label, entries) \
	{ .name = label, .kind = SYSFS_DIRECTORY, .shared = true, .children = entries }
#define FOLDERS(each, entries) { .family = &each, .kind = SYSFS_DIRECTORY, .children = entries }
#define LIVE(label, function) { .name = label, .kind = SYSFS_ATTRIBUTE, .show = function }
#define FIXED(label, value) { .name = label, .kind = SYSFS_ATTRIBUTE, .text = value }
#define LINK(label, function) { .name = label, .kind = SYSFS_LINK, .show = function }
#define FIXED_LINK(label, target) { .name = label, .kind = SYSFS_LINK, .text = target }
#define LINKS(each, function) { .family = &each, .kind = SYSFS_LINK, .show = function }
#define BINARY(label, size, function) \
	{ .name = label, .kind = SYSFS_ATTRIBUTE, .binary_size = size, .show = function }
#define TABLE(label, each, function) \
	FOLDER(label, ENTRIES({ .family = &each, .kind = SYSFS_ATTRIBUTE, .show = function }))

static const struct entry hw_counters[] = {
	{ .family = &each_hw_counter, .kind = SYSFS_ATTRIBUTE, .show = show_hw_counter },
	LIVE("rx_icrc_encapsulated", show_icrc_errors),
	FIXED("lifespan", "0"), /* for which a value is cached, in milliseconds */
	/* There is no congestion notification, adaptive retransmission or DC transport. */
	FIXED("np_cnp_sent", "0"),
	FIXED("np_ecn_marked_roce_packets", "0"),
	FIXED("roce_adp_retrans", "0"),
	FIXED("roce_adp_retrans_to", "0"),
	FIXED("roce_slow_restart", "0"),
	FIXED("roce_slow_restart_cnps", "0"),
	FIXED("roce_slow_restart_trans", "0"),
	FIXED("rp_cnp_handled", "0"),
	FIXED("rp_cnp_ignored", "0"),
	FIXED("rx_dct_connect", "0"),
	{ 0 },
};

static const struct entry port[] = {
	LIVE("cap_mask", show_cap_mask),
	TABLE("counters", each_counter, show_counter),
	FOLDER("gid_attrs", ENTRIES(TABLE("ndevs", each_gid, show_gid_netdev),
				    TABLE("types", each_gid, show_gid_type))),
	TABLE("gids", each_gid, show_gid),
	FOLDERS(hw_folder, hw_counters),
	LIVE("lid", show_lid),
	LIVE("lid_mask_count", show_lmc),
	LIVE("link_layer", show_link_layer),
	LIVE("phys_state", show_phys_state),
	TABLE("pkeys", each_pkey, show_pkey),
	LIVE("rate", show_rate),
	LIVE("sm_lid", show_sm_lid),
	LIVE("sm_sl", show_sm_sl),
	LIVE("state", show_state),
	{ 0 },
};

static const struct entry device[] = {
	{ .family = &own_board_id, .kind = SYSFS_ATTRIBUTE, .show = show_board_id },
	LINK("device", show_device_link),
	LIVE("fw_ver", show_fw_ver),
	{ .family = &own_hca_type, .kind = SYSFS_ATTRIBUTE, .show = show_hca_type },
	LIVE("hw_rev", show_hw_rev),
	LIVE("node_desc", show_node_desc),
	LIVE("node_guid", show_node_guid),
	FIXED("node_type", "1: CA"),
	FOLDER("ports", ENTRIES(FOLDERS(each_port, port))),
	FIXED_LINK("subsystem", "../../../../../class/infiniband"),
	LIVE("sys_image_guid", show_sys_image_guid),
	LIVE("uevent", show_uevent),
	{ 0 },
};

static const struct entry uverbs[] = {
	FIXED("abi_version", "1"),
	LIVE("dev", show_device_number),
	LINK("device", show_device_link),
	LIVE("ibdev", show_device_name),
	{ 0 },
};

#define MAD_ENTRIES(show_number) ENTRIES( \
	LIVE("dev", show_number), \
	LINK("device", show_device_link), \
	LIVE("ibdev", show_device_name), \
	LIVE("port", show_port_number))

static const struct entry mad_devices[] = {
	FOLDERS(each_issm, MAD_ENTRIES(show_issm_number)),
	FOLDERS(each_umad, MAD_ENTRIES(show_umad_number)),
	{ 0 },
};

static const struct entry netdev[] = {
	LIVE("carrier", show_carrier),
	FIXED("dev_id", "0x0"),
	LIVE("dev_port", show_dev_port),
	LINK("device", show_device_link),
	LIVE("ifindex", show_ifindex),
	LIVE("operstate", show_operstate),
	LIVE("speed", show_netdev_speed),
	LIVE("type", show_netdev_type),
	{ 0 },
};

/* "index" is for the rdma command, which would get it over netlink. */
#define HOME_ENTRIES \
	LIVE("index", show_index), \
	FOLDER("infiniband", ENTRIES(FOLDERS(own_device, device))), \
	FOLDER("infiniband_mad", mad_devices), \
	FOLDER("infiniband_verbs", ENTRIES(FOLDERS(own_uverbs, uverbs))), \
	FOLDER("net", ENTRIES(FOLDERS(each_netdev, netdev))), \
	LIVE("numa_node", show_numa_node)

static const struct entry function[] = {
	HOME_ENTRIES,
	LIVE("class", show_pci_class),
	BINARY("config", PCI_STD_HEADER_SIZEOF, show_pci_config),
	LIVE("current_link_speed", show_pci_link_speed),
	LIVE("current_link_width", show_pci_link_width),
	LIVE("device", show_pci_device),
	LINK("driver", show_pci_driver_link),
	FIXED("enable", "1"),
	FIXED("irq", "0"),
	LIVE("local_cpulist", show_local_cpulist),
	LIVE("local_cpus", show_local_cpus),
	LIVE("max_link_speed", show_pci_link_speed),
	LIVE("max_link_width", show_pci_link_width),
	LIVE("modalias", show_pci_modalias),
	LIVE("resource", show_pci_resource),
	FIXED("revision", "0x00"),
	FIXED_LINK("subsystem", "../../../bus/pci"),
	LIVE("subsystem_device", show_pci_subsystem_device),
	LIVE("subsystem_vendor", show_pci_subsystem_vendor),
	LIVE("uevent", show_pci_uevent),
	LIVE("vendor", show_pci_vendor),
	{ 0 },
};

static const struct entry bus[] = {
	LIVE("cpuaffinity", show_local_cpus),
	LIVE("cpulistaffinity", show_local_cpulist),
	{ 0 },
};

/* Each bus is a root of its own, so that no emulated directory is inside a bus of the host's. */
static const struct entry root_bus[] = {
	FOLDERS(each_function_on_bus, function),
	FOLDER("pci_bus", ENTRIES(FOLDERS(own_bus, bus))),
	{ 0 },
};

static const struct entry driver[] = {
	LINKS(each_function_of_driver, show_link_from_driver),
	{ 0 },
};

static const struct entry devices[] = {
	FOLDERS(each_plain_device, ENTRIES(HOME_ENTRIES)),
	LINKS(each_pci_device, show_link_from_verbsim),
	{ 0 },
};

static const struct entry class[] = {
	LINKS(each_device, show_class_link),
	{ 0 },
};

static const struct entry verbs_class[] = {
	FIXED("abi_version", "6"),
	LINKS(each_uverbs, show_verbs_class_link),
	{ 0 },
};

static const struct entry mad_class[] = {
	FIXED("abi_version", "5"),
	LINKS(any_umad, show_umad_class_link),
	LINKS(any_issm, show_issm_class_link),
	{ 0 },
};

static const struct entry device_files[] = {
	{ .name = SYSFS_UCMA_NAME, .kind = SYSFS_UCMA },
	{ .family = &each_uverbs, .kind = SYSFS_UVERBS },
	{ .family = &any_umad, .kind = SYSFS_UMAD },
	{ .family = &any_issm, .kind = SYSFS_ISSM },
	{ 0 },
};

const struct entry sysfs_root = HOST("",
	HOST("dev", SHARED("infiniband", device_files)),
	HOST("etc",
	     BINARY("hostid", sizeof(uint32_t), show_host_id),
	     LIVE("machine-id", show_machine_id)),
	HOST("proc",
	     HOST("net", FIXED("if_inet6", "00000000000000000000000000000001 01 80 10 80       lo")),
	     HOST("sys", HOST("kernel", HOST("random", LIVE("boot_id", show_boot_id))))),
	HOST("var", HOST("lib", HOST("dbus", LIVE("machine-id", show_machine_id)))),
	HOST("sys",
	     HOST("bus", HOST("pci",
		  HOST("devices", LINKS(each_function, show_link_from_bus)),
		  HOST("drivers", FOLDERS(each_driver, driver)))),
	     HOST("class",
		  SHARED("infiniband", class),
		  SHARED("infiniband_mad", mad_class),
		  SHARED("infiniband_verbs", verbs_class),
		  HOST("net", LINKS(any_netdev, show_net_class_link)),
		  HOST("pci_bus", LINKS(each_bus, show_bus_class_link))),
	     HOST("devices", FOLDER("verbsim", devices), FOLDERS(each_root_bus, root_bus))));
/* clang-format on */
