/* SPDX-License-Identifier: MIT */
/*
 * The values in the emulated sysfs, in the kernel's words. Each leaves @text alone if it has none.
 */
#ifndef VSIM_SYSFS_ATTRIBUTES_H
#define VSIM_SYSFS_ATTRIBUTES_H

#include <stdio.h>

#include "emulator/sysfs/sysfs_object.h"

typedef void show_function(const struct sysfs_object *subject, char text[SYSFS_TEXT_SIZE]);

#define SHOW(name, ...)                                                                  \
	void show_##name(const struct sysfs_object *subject, char text[SYSFS_TEXT_SIZE]) \
	{                                                                                \
		snprintf(text, SYSFS_TEXT_SIZE, __VA_ARGS__);                            \
	}

/* Of a device. */
show_function show_class_link, show_device_link, show_device_name, show_device_number,
	show_board_id, show_fw_ver, show_hca_type, show_hw_rev, show_index, show_node_desc,
	show_node_guid, show_sys_image_guid, show_uevent;
show_function show_numa_node, show_verbs_class_link;

/* Of its PCI function. */
show_function show_local_cpulist, show_local_cpus, show_pci_class, show_pci_config, show_pci_device,
	show_pci_link_speed, show_pci_link_width, show_pci_modalias, show_pci_resource,
	show_pci_subsystem_device, show_pci_subsystem_vendor, show_pci_uevent, show_pci_vendor;
show_function show_bus_class_link, show_link_from_bus, show_link_from_driver,
	show_link_from_verbsim, show_pci_driver_link;

/* Of a port. */
show_function show_cap_mask, show_lid, show_link_layer, show_lmc, show_phys_state, show_rate,
	show_sm_lid, show_sm_sl, show_state;
show_function show_counter, show_hw_counter, show_icrc_errors;

/* Of an entry in a port's tables. */
show_function show_gid, show_gid_netdev, show_gid_type, show_pkey;

/* Of a port's interface. */
show_function show_carrier, show_dev_port, show_ifindex, show_net_class_link, show_netdev_speed,
	show_netdev_type, show_operstate;

/* A program is about to read what @show gives, and may learn from it that a port has failed. */
void object_read(const struct sysfs_object *subject, show_function *show);

struct device_home {
	char text[sizeof("verbsim/") + MAX_NAME_SIZE];
};

/* The device's directory under /sys/devices: its PCI function's, or else one in "verbsim". */
struct device_home object_home(const struct sysfs_object *subject);

/* The interface that a port's addresses are on. */
const char *object_netdev(const struct sysfs_object *subject);

/* Of a node. */
show_function show_boot_id, show_machine_id;

/* The four bytes of /etc/hostid. */
show_function show_host_id;

#endif
