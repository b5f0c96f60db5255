// SPDX-License-Identifier: MIT
#include "emulator/control/profile/filler.h"

#include <string.h>

#include "emulator/shared/shm/envelope.h"

void port_list_append(struct port_list *list, const char *separator, const char *item)
{
	const size_t length = strlen(list->text);

	snprintf(list->text + length, sizeof(list->text) - length, "%s%s", length ? separator : "",
		 item);
}

void filler_add_list(struct filler *filler, const char *key, const struct port_list *list)
{
	if (list->is_needed)
		section_add_line(filler->section, key, list->text, NULL);
}

const char *filler_value(const struct filler *filler, unsigned int port, const char *key)
{
	const struct fact *fact = profile_fact(filler->device, port, key);

	return fact ? fact->value : NULL;
}

const struct fact *filler_shared_fact(const struct filler *filler, const char *key)
{
	const struct fact *fact = profile_fact(filler->device, filler->main_port, key);

	for (unsigned int port = 1; !fact && port <= filler->ports; port++)
		fact = profile_fact(filler->device, port, key);
	return fact;
}

const char *filler_link(const struct filler *filler, unsigned int port)
{
	const struct profiled_device *device = filler->device;
	uint64_t lid;

	if (filler_value(filler, port, "link"))
		return filler_value(filler, port, "link");
	for (size_t i = 0; i < device->gid_count; i++) {
		const struct gid_fact *gid = &device->gids[i];

		if (gid->port == port &&
		    (gid->version == 2 || gid->interface[0] || gid_is_ipv4(&gid->gid)))
			return "roce";
	}
	return profile_number(device, port, "sm_lid", &lid) && lid ? "infiniband" : NULL;
}

bool filler_is_on_link(const struct filler *filler, unsigned int port)
{
	const char *link = filler_link(filler, port);

	return !link || !strcmp(link, "roce") == filler->roce;
}
