// SPDX-License-Identifier: MIT
#include "emulator/control/profile/profile.h"

#include <stdlib.h>
#include <string.h>

#include "emulator/control/config/config_values.h"

#define MAX_FACTS 1024 /* of a device; the tools print fewer than 400 for eight ports */

struct guid_text profile_guid_text(uint64_t guid)
{
	struct guid_text result;

	snprintf(result.text, sizeof(result.text), "%04x:%04x:%04x:%04x", (uint16_t)(guid >> 48),
		 (uint16_t)(guid >> 32), (uint16_t)(guid >> 16), (uint16_t)guid);
	return result;
}

static struct fact *find_fact(const struct profiled_device *device, unsigned int port,
			      const char *key)
{
	for (size_t i = 0; i < device->fact_count; i++) {
		if (device->facts[i].port == port && !strcmp(device->facts[i].key, key))
			return &device->facts[i];
	}
	return NULL;
}

const struct fact *profile_fact(const struct profiled_device *device, unsigned int port,
				const char *key)
{
	const struct fact *fact = find_fact(device, port, key);

	return fact && !fact->lost ? fact : NULL;
}

bool profile_number(const struct profiled_device *device, unsigned int port, const char *key,
		    uint64_t *number)
{
	const struct fact *fact = profile_fact(device, port, key);
	struct problem ignored;

	if (!fact)
		return false;
	return strchr(fact->value, ':') ? !config_parse_guid(fact->value, number, &ignored) :
					  !config_parse_number(fact->value, number, &ignored);
}

/* Where that entry is, or would go. */
static size_t gid_place(const struct profiled_device *device, unsigned int port, unsigned int index)
{
	size_t low = 0, high = device->gid_count;

	while (low < high) {
		const size_t middle = (low + high) / 2;
		const struct gid_fact *gid = &device->gids[middle];

		if (gid->port < port || (gid->port == port && gid->index < index))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct gid_fact *profile_gid(const struct profiled_device *device, unsigned int port,
				   unsigned int index)
{
	const size_t place = gid_place(device, port, index);

	if (place == device->gid_count || device->gids[place].port != port ||
	    device->gids[place].index != index)
		return NULL;
	return &device->gids[place];
}

int profile_add_fact(struct profiled_device *device, const struct fact *fact,
		     struct problem *problem)
{
	struct fact *old = find_fact(device, fact->port, fact->key), *facts;

	if (old) {
		if (!fact->lost)
			*old = *fact;
		return 0;
	}
	if (device->fact_count == MAX_FACTS)
		return problem_set(problem, "a device has at most %d fields", MAX_FACTS);
	facts = reallocarray(device->facts, device->fact_count + 1, sizeof(*facts));
	if (!facts)
		return problem_set(problem, "no memory for the profile");
	device->facts = facts;
	facts[device->fact_count++] = *fact;
	if (fact->port > device->last_port)
		device->last_port = fact->port;
	return 0;
}

int profile_add_gid(struct profiled_device *device, const struct gid_fact *gid,
		    struct problem *problem)
{
	const size_t place = gid_place(device, gid->port, gid->index);
	struct gid_fact *gids = device->gids;

	if (profile_gid(device, gid->port, gid->index)) {
		const struct gid_fact old = gids[place];

		gids[place] = *gid;
		if (!gid->version)
			gids[place].version = old.version;
		if (!gid->interface[0])
			memcpy(gids[place].interface, old.interface, sizeof(old.interface));
		return 0;
	}
	gids = reallocarray(gids, device->gid_count + 1, sizeof(*gids));
	if (!gids)
		return problem_set(problem, "no memory for the profile");
	memmove(&gids[place + 1], &gids[place], (device->gid_count++ - place) * sizeof(*gids));
	gids[place] = *gid;
	device->gids = gids;
	if (gid->port > device->last_port)
		device->last_port = gid->port;
	return 0;
}

void profile_free_device(struct profiled_device *device)
{
	free(device->facts);
	free(device->gids);
	*device = (struct profiled_device){ 0 };
}

void profile_free(struct profile *profile)
{
	for (size_t i = 0; i < profile->device_count; i++)
		profile_free_device(&profile->devices[i]);
	free(profile->devices);
	discovery_free(&profile->discovery);
	*profile = (struct profile){ 0 };
}
