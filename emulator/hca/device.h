/* SPDX-License-Identifier: MIT */
#ifndef VSIM_HCA_DEVICE_H
#define VSIM_HCA_DEVICE_H

#include "emulator/hca/hca.h"

int device_init(struct device *device, struct hca *hca, const struct device_spec *spec);

/* Contexts that were open when it stopped working never recover; new ones do. */
void device_set_state(struct device *device, enum device_state state);

#endif
