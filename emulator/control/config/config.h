/* SPDX-License-Identifier: MIT */
/*
 * The configuration file says which devices a fabric has. text_file.c cuts it into lines, and
 * config_file.c into sections and keys. settings.c picks each key's value from the command line,
 * the device's section or its card, and a table in config_keys.c sets a field of struct device_spec
 * for it. config.c then fills in the defaults that depend on other keys and other devices.
 *
 * switch_section.c has the keys of a switch, and config_topology.c makes a fabric of the switches.
 */
#ifndef VSIM_CONTROL_CONFIG_CONFIG_H
#define VSIM_CONTROL_CONFIG_CONFIG_H

#include <stdio.h>

#include "emulator/hca/core/device_spec.h"
#include "emulator/shared/text/problem.h"

#define CONFIG_NODE_PREFIX "node" /* and then a number from 1 */

struct config {
	struct device_spec *devices;
	size_t device_count;
	struct topology_spec topology;
};

/* Reads @path, or gives the default fabric if that is NULL. Returns 0, or -1 with @problem. */
int config_load(struct config *config, const char *path, struct problem *problem);

/* What the command line asks for. Each part is optional. */
struct config_request {
	const char *path;
	unsigned int nodes;	     /* node1 and so on, with one device each, instead of a file */
	const char *card;	     /* of each device that names none */
	const char *const *settings; /* KEY=VALUE for every device; ends in NULL */
};

/* Returns as config_load(). */
int config_build(struct config *config, const struct config_request *request,
		 struct problem *problem);

void config_free(struct config *config);

#endif
