/* SPDX-License-Identifier: MIT */
/* A section while it is filled with one device's facts. */
#ifndef VSIM_CONTROL_PROFILE_FILLER_H
#define VSIM_CONTROL_PROFILE_FILLER_H

#include "emulator/control/profile/profile.h"
#include "emulator/control/profile/section.h"

#define MAX_LIST_SIZE 4000 /* fits a configuration's line */

struct filler {
	struct section *section;
	const struct profiled_device *device;
	struct device_spec base; /* what the card, or else the default device, has on this link */
	unsigned int ports;
	unsigned int main_port; /* whose facts count where all ports must share one value */
	bool roce;
	bool is_unmanaged;
	bool driver_has_both_gid_types; /* where no card plays this model */
};

/* One value for each port. */
struct port_list {
	char text[MAX_LIST_SIZE];
	bool is_needed;
};

void port_list_append(struct port_list *list, const char *separator, const char *item);

/* Adds nothing unless @list is needed. */
void filler_add_list(struct filler *filler, const char *key, const struct port_list *list);

/* NULL if it is not shown. */
const char *filler_value(const struct filler *filler, unsigned int port, const char *key);
/* "roce" or "infiniband", or NULL if nothing tells. */
const char *filler_link(const struct filler *filler, unsigned int port);
/* The fact that sets @key for all ports, or NULL. */
const struct fact *filler_shared_fact(const struct filler *filler, const char *key);
/* False for a port whose link is not the one that the device was given. */
bool filler_is_on_link(const struct filler *filler, unsigned int port);

#endif
