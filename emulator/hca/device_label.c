// SPDX-License-Identifier: MIT
#include "emulator/hca/device_label.h"

#include <stdio.h>

struct device_label device_label(const struct device *device)
{
	struct device_label label;

	snprintf(label.text, sizeof(label.text), "%s%s%s", device->spec.node,
		 device->spec.node[0] ? ":" : "", device->spec.name);
	return label;
}
