/* SPDX-License-Identifier: MIT */
/* A device failing, being removed, and coming back. */
#ifndef VSIM_HCA_PORTS_DEVICE_H
#define VSIM_HCA_PORTS_DEVICE_H

#include "emulator/hca/core/hca.h"

void device_init(struct device *device, struct hca *hca, const struct device_spec *spec);

/* It comes back as a new device, with a new index. The old one's contexts never recover. */
void device_set_state(struct device *device, enum device_state state);

uint32_t device_index(const struct device *device);

#endif
