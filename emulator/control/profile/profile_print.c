// SPDX-License-Identifier: MIT
#include "emulator/control/profile/profile.h"

#include <ctype.h>
#include <string.h>

#include "emulator/control/config/config.h"
#include "emulator/control/config/config_values.h"
#include "emulator/control/profile/discovery_fill.h"

/* Those before @index have their names in @draft's titles. */
static bool is_name_taken(const struct profile *profile, const struct draft *draft, size_t index,
			  const char *name)
{
	for (size_t i = 0; i < profile->device_count; i++) {
		const char *title = draft->sections[i].title;
		const char *other = i < index ? (strchr(title, ':') ?: strchr(title, ' ')) + 1 :
						profile->devices[i].name;

		if (profile->devices[i].node == profile->devices[index].node &&
		    !strcmp(other, name))
			return true;
	}
	return false;
}

static struct section *add_device(struct draft *draft, const struct profile *profile, size_t index,
				  const struct card_id *card)
{
	const struct profiled_device *device = &profile->devices[index];
	const char *model = card ? card->device_name : "vsim";
	char node[MAX_NAME_SIZE] = "", name[MAX_NAME_SIZE];
	int stem = (int)strlen(model);
	struct section *section;
	struct problem ignored;
	unsigned int number = 0;

	if (profile->node_count > 1)
		snprintf(node, sizeof(node), CONFIG_NODE_PREFIX "%u", device->node + 1);
	if (!config_parse_name(device->name, "device", name, &ignored))
		return draft_add(draft, "device", node, name);
	while (stem && isdigit((unsigned char)model[stem - 1]))
		stem--;
	do
		snprintf(name, sizeof(name), "%.*s%u", stem % 48, model, number++);
	while (is_name_taken(profile, draft, index, name));
	section = draft_add(draft, "device", node, name);
	section->remark = *device->name ? "renamed: a configuration cannot hold its name" :
					  "its name is not shown";
	return section;
}

/* Ports wait in INIT with no LID, and none has got further. */
static bool lacks_manager(const struct profile *profile)
{
	bool waits = false;

	for (size_t i = 0; i < profile->device_count; i++) {
		const struct profiled_device *device = &profile->devices[i];

		for (unsigned int port = 1; port <= device->last_port; port++) {
			const struct fact *state = profile_fact(device, port, "state");
			const struct fact *link = profile_fact(device, port, "link");
			uint64_t lid = 1;

			if (!state || !strcmp(state->value, "down") ||
			    (link && !strcmp(link->value, "roce")))
				continue;
			profile_number(device, port, "port_lid", &lid);
			if (strcmp(state->value, "init") != 0 || lid_is_assigned(lid))
				return false;
			waits = true;
		}
	}
	return waits;
}

static int add_devices(struct draft *draft, const struct profile *profile,
		       const struct card_ids *cards, struct problem *problem)
{
	const bool is_unmanaged = lacks_manager(profile);

	for (size_t i = 0; i < profile->device_count; i++) {
		const struct profiled_device *device = &profile->devices[i];

		section_fill(add_device(draft, profile, i, card_ids_find(cards, device)), device,
			     cards, is_unmanaged);
		if (draft_make_loadable(draft, i, problem))
			return -1;
	}
	return 0;
}

int profile_print(FILE *output, const struct profile *profile, struct problem *problem)
{
	const struct discovery *discovery = &profile->discovery;
	struct card_ids cards;
	struct draft draft;
	int result = draft_open(&draft, discovery->count ?: profile->device_count, problem);

	card_ids_load(&cards);
	if (!result)
		result = discovery->count ? discovery_fill(&draft, discovery, &cards, problem) :
					    add_devices(&draft, profile, &cards, problem);
	if (!result)
		result = draft_make_loadable(&draft, 0, problem);
	if (!result)
		draft_print(&draft, 0, output);
	draft_free(&draft);
	return result;
}
