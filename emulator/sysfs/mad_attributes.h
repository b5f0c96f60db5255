/* SPDX-License-Identifier: MIT */
/* The names, numbers and attributes of a port's umad and issm devices. */
#ifndef VSIM_SYSFS_MAD_ATTRIBUTES_H
#define VSIM_SYSFS_MAD_ATTRIBUTES_H

#include "emulator/sysfs/attributes.h"

/* The N of umadN and issmN. */
uint32_t object_umad(const struct sysfs_object *subject);

/* Of its umad or issm device, or for any other @kind of its uverbs device. */
dev_t object_device_number(const struct sysfs_object *subject, enum sysfs_kind kind);

show_function show_issm_class_link, show_issm_number, show_port_number, show_umad_class_link,
	show_umad_number;

#endif
