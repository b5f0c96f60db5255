/* SPDX-License-Identifier: MIT */
/* The configuration file: which devices a fabric has. */
#ifndef VSIM_CONTROL_CONFIG_H
#define VSIM_CONTROL_CONFIG_H

#include <stddef.h>

#include "emulator/hca/device_spec.h"
#include "emulator/shared/problem.h"

struct config {
	struct device_spec *devices;
	size_t device_count;
};

/* Reads @path, or gives the default fabric if that is NULL. Returns 0, or -1 with @problem. */
int config_load(struct config *config, const char *path, struct problem *problem);
void config_free(struct config *config);

#endif
