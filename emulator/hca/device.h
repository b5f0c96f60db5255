/* SPDX-License-Identifier: MIT */
#ifndef VSIM_HCA_DEVICE_H
#define VSIM_HCA_DEVICE_H

#include "emulator/hca/hca.h"

/* DEV, or NODE:DEV for one on a named node. */
struct device_label {
	char text[2 * MAX_NAME_SIZE];
};

struct device_label device_label(const struct device *device);

int device_init(struct device *device, struct hca *hca, const struct device_spec *spec);

/* Contexts that were open when it stopped working never recover; new ones do. */
void device_set_state(struct device *device, enum device_state state);

#endif
