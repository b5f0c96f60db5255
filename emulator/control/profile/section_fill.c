// SPDX-License-Identifier: MIT
#include "emulator/control/profile/section_fill.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/list.h"
#include "emulator/control/config/card.h"
#include "emulator/control/config/config.h"
#include "emulator/control/config/config_keys.h"
#include "emulator/control/config/config_values.h"
#include "emulator/control/profile/filler.h"
#include "emulator/control/profile/section_gids.h"
#include "emulator/shared/shm/envelope.h"

#define MELLANOX_OUI 0x02c9

/* ibstat shows no ids, but Mellanox's drivers make their CA type of the PCI device id. */
static bool find_ids(const struct profiled_device *device, uint64_t *vendor, uint64_t *part)
{
	const struct fact *type = profile_fact(device, 0, "hca_type");
	struct problem ignored;

	if (profile_number(device, 0, "vendor_part_id", part))
		return profile_number(device, 0, "vendor_id", vendor);
	*vendor = MELLANOX_OUI;
	return type && !strncmp(type->value, "MT", 2) &&
	       !config_parse_number(type->value + 2, part, &ignored);
}

static bool load_base(const char *card, bool roce, struct device_spec *spec)
{
	const char *const settings[] = { roce ? "link=roce" : "link=infiniband", NULL };
	const struct config_request request = { .nodes = 1, .card = card, .settings = settings };
	struct problem ignored;
	struct config config;

	if (config_build(&config, &request, &ignored))
		return false;
	*spec = config.devices[0];
	config_free(&config);
	return true;
}

void card_ids_load(struct card_ids *cards)
{
	struct problem names = { "" };
	struct device_spec spec;

	cards_list(&names, "/");
	cards->count = 0;
	for (char *rest = names.text; rest && *rest && cards->count < ARRAY_SIZE(cards->items);) {
		struct card_id *card = &cards->items[cards->count];

		snprintf(card->name, sizeof(card->name), "%.*s", MAX_NAME_SIZE - 1,
			 strsep(&rest, "/"));
		if (!load_base(card->name, true, &spec))
			continue;
		memcpy(card->device_name, spec.name, sizeof(spec.name));
		card->vendor_id = spec.attr.vendor_id;
		card->vendor_part_id = spec.attr.vendor_part_id;
		card->has_both_gid_types = gids_per_address(&spec) == 2;
		cards->count++;
	}
}

const struct card_id *card_ids_match(const struct card_ids *cards, uint64_t vendor, uint64_t part)
{
	for (size_t i = 0; i < cards->count; i++) {
		if (cards->items[i].vendor_id == vendor && cards->items[i].vendor_part_id == part)
			return &cards->items[i];
	}
	return NULL;
}

const struct card_id *card_ids_find(const struct card_ids *cards,
				    const struct profiled_device *device)
{
	uint64_t vendor, part;

	return find_ids(device, &vendor, &part) ? card_ids_match(cards, vendor, part) : NULL;
}

/* Another model with the same driver, going by the device's name or else its vendor; or NULL. */
static const struct card_id *find_relative(const struct card_ids *cards,
					   const struct profiled_device *device)
{
	const struct card_id *of_vendor = NULL;
	uint64_t vendor, part;

	for (const struct card_id *card = cards->items; card < cards->items + cards->count;
	     card++) {
		/* The card's first device ends in 0. */
		if (!strncmp(device->name, card->device_name, strlen(card->device_name) - 1))
			return card;
		if (find_ids(device, &vendor, &part) && vendor == card->vendor_id)
			of_vendor = card;
	}
	return of_vendor;
}

/* Plain facts */

static bool has_value(const struct filler *filler, unsigned int port, const char *key,
		      const char *value)
{
	return !strcmp(filler_value(filler, port, key) ?: "", value);
}

static void add_text(struct filler *filler, const char *key, const char *value)
{
	char *text = config_trim(strdupa(value));
	bool changed = false;

	for (char *at = text; *at; at++) {
		if (!isprint((unsigned char)*at) || strchr("\";#", *at) ||
		    (at == text && *at == '\'')) {
			*at = '_';
			changed = true;
		}
	}
	if (*text)
		section_add_line(filler->section, key, text,
				 changed ? "with _ for what a configuration cannot hold" : NULL);
}

static void add_number(struct filler *filler, const struct config_number *key, const char *text,
		       uint64_t number)
{
	const bool is_limit = !strncmp(key->name, "max_", 4) || strstr(key->name, "_tbl_len");
	char value[32], remark[96];

	if (!is_limit || (number >= key->least && number <= key->most)) {
		/* Zeros fill much of the output, and most say nothing. */
		if (number || key->value || !strcmp(key->name, "hw_ver"))
			section_add_line(filler->section, key->name, text, NULL);
		return;
	}
	snprintf(value, sizeof(value), "%" PRIu64, number < key->least ? key->least : key->most);
	snprintf(remark, sizeof(remark), "%s from %" PRIu64 " to the emulator's %s",
		 number < key->least ? "raised" : "cut", number,
		 number < key->least ? "least" : "most");
	section_add_line(filler->section, key->name, value, remark);
}

static void add_key(struct filler *filler, const char *name, const char *value)
{
	struct config_number key;
	struct problem ignored;
	uint64_t number = 1;
	const bool is_number = !config_parse_number(value, &number, &ignored);
	size_t row;

	if (config_key_takes_text(name)) {
		add_text(filler, name, value);
		return;
	}
	for (size_t cursor = 0; is_number && config_next_number(&filler->base, &cursor, &key);) {
		if (!strcmp(key.name, name)) {
			add_number(filler, &key, value, number);
			return;
		}
	}
	if (!config_key_find(name, &row, &ignored))
		section_add_line(filler->section, name, value, NULL);
	else if (!is_number || number)
		section_comment(filler->section, "not kept: %s = %s (no key holds it)", name,
				value);
}

/* Those that are turned into other keys, or into one value for each port. */
static bool is_translated(const char *key)
{
	static const char *const keys[] = { "link",	    "ports",	    "hw_rev",	 "state",
					    "phys_state",   "port_lid",	    "port_guid", "rate",
					    "active_width", "active_speed", "cap_mask" };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (!strcmp(key, keys[i]))
			return true;
	}
	return false;
}

static void add_fact(struct filler *filler, const struct fact *fact)
{
	const struct fact *shared = fact->port ? filler_shared_fact(filler, fact->key) : fact;

	if (fact->lost && fact->port)
		section_comment(filler->section, "not kept: %s of port %u (%s)", fact->key,
				fact->port, fact->lost);
	else if (fact->lost)
		section_comment(filler->section, "not kept: %s (%s)", fact->key, fact->lost);
	else if (is_translated(fact->key) || !strcmp(fact->value, "0000:0000:0000:0000"))
		return;
	else if (!shared || shared == fact)
		add_key(filler, fact->key, fact->value);
	else if (strcmp(shared->value, fact->value) != 0)
		section_comment(filler->section,
				"not kept: %s = %s of port %u (a device's ports share it)",
				fact->key, fact->value, fact->port);
}

/* A kernel may offer memory windows that its provider cannot allocate. */
static void note_hidden_windows(struct filler *filler)
{
	uint64_t count;

	if (device_spec_lacks(&filler->base, FEATURE_MW) &&
	    profile_number(filler->device, 0, "max_mw", &count) && count)
		section_comment(
			filler->section,
			"not kept: max_mw and the MEM_WINDOW flags (the card is without mw)");
}

/* What ibstat says in its own way, where ibv_devinfo has not said it. */
static void add_ibstat_facts(struct filler *filler)
{
	const char *revision = filler_value(filler, 0, "hw_rev");
	uint64_t vendor, part, mask;
	char text[MAX_FACT_SIZE + 2];

	if (!filler_value(filler, 0, "vendor_part_id") &&
	    find_ids(filler->device, &vendor, &part)) {
		snprintf(text, sizeof(text), "0x%" PRIx64, vendor);
		if (!filler_value(filler, 0, "vendor_id"))
			add_key(filler, "vendor_id", text);
		snprintf(text, sizeof(text), "%" PRIu64, part);
		add_key(filler, "vendor_part_id", text);
	}
	if (revision && !filler_value(filler, 0, "hw_ver")) {
		snprintf(text, sizeof(text), "%s%s", strncmp(revision, "0x", 2) ? "0x" : "",
			 revision);
		if (strspn(text + 2, "0123456789abcdefABCDEF") == strlen(text + 2))
			add_key(filler, "hw_ver", text);
		else
			section_comment(filler->section,
					"not kept: hardware version %s (no key holds it)",
					revision);
	}
	/* The kernel adds this flag for verbs, and not in sysfs, which ibstat reads. */
	if (!filler_shared_fact(filler, "port_cap_flags") &&
	    profile_number(filler->device, filler->main_port, "cap_mask", &mask)) {
		snprintf(text, sizeof(text), "0x%" PRIx64,
			 mask | (filler->roce ? IBV_PORT_IP_BASED_GIDS : 0));
		add_key(filler, "port_cap_flags", text);
	}
}

/* Ports */

static bool is_down(const struct filler *filler, unsigned int port)
{
	if (filler_value(filler, port, "state"))
		return !has_value(filler, port, "state", "active");
	return filler_value(filler, port, "phys_state") &&
	       !has_value(filler, port, "phys_state", "LinkUp");
}

/* The first port that the paste shows, unless a later one is up and it is not. */
static unsigned int choose_main_port(const struct filler *filler)
{
	unsigned int chosen = 0;

	for (unsigned int port = 1; port <= filler->ports; port++) {
		if (filler_link(filler, port) &&
		    (!chosen || (is_down(filler, chosen) && !is_down(filler, port))))
			chosen = port;
	}
	return chosen ?: filler->device->last_port ?: 1;
}

/* ibstat gives only the product of width and speed. Four lanes are the most common. */
static bool speed_from_rate(const char *rate, struct link_speed *speed)
{
	static const unsigned int lane_counts[] = { 4, 2, 1, 8, 12 };
	const uint32_t megabits = !strcmp(rate, "2") || !strcmp(rate, "2.5") ? 2500 :
				  strchr(rate, '.')			     ? 0 :
						      (uint32_t)strtoul(rate, NULL, 10) * 1000;
	struct problem ignored;

	if (strchr(rate, 'x'))
		return !link_speed_parse(rate, speed, &ignored);
	for (size_t i = 0; i < ARRAY_SIZE(lane_counts); i++) {
		for (unsigned int j = 0; link_speed_at(j, speed); j++) {
			if (link_lanes(*speed) == lane_counts[i] &&
			    link_megabits(*speed) == megabits)
				return true;
		}
	}
	return false;
}

static bool find_speed(struct filler *filler, unsigned int port, struct link_speed *speed)
{
	const char *width = filler_value(filler, port, "active_width");
	const char *lane = filler_value(filler, port, "active_speed");
	const char *rate = filler_value(filler, port, "rate");
	char text[2 * MAX_FACT_SIZE];

	if (width && lane) {
		snprintf(text, sizeof(text), "%sx%s", width, lane);
		rate = text;
	}
	if (rate && speed_from_rate(rate, speed))
		return true;
	if (rate)
		section_comment(filler->section,
				"not kept: the rate %s of port %u (no width and speed make it)",
				rate, port);
	else if (width || lane)
		section_comment(filler->section,
				"not kept: the %s of port %u (its %s is not shown)",
				width ? "width" : "speed", port, width ? "speed" : "width");
	return false;
}

static void add_speeds(struct filler *filler)
{
	struct port_list list = { 0 };

	for (unsigned int port = 1; port <= filler->ports; port++) {
		struct link_speed speed;

		if (find_speed(filler, port, &speed))
			list.is_needed = true;
		else
			speed = filler->base.ports[0].speed;
		port_list_append(&list, ", ", link_speed_name(speed).text);
	}
	filler_add_list(filler, "speed", &list);
}

/* Without a manager, a port that is up waits in INIT by itself. RoCE is only down or active. */
static void add_states(struct filler *filler)
{
	struct port_list list = { 0 };

	if (filler->is_unmanaged && !filler->roce)
		section_add_line(filler->section, "sm", "none",
				 "its ports wait in INIT, with no LID");
	for (unsigned int port = 1; port <= filler->ports; port++) {
		const char *state = filler_value(filler, port, "state");
		const char *kept = is_down(filler, port) ? "down" : "active";

		if (state && !filler->roce)
			kept = filler->is_unmanaged && !strcmp(state, "init") ? "active" : state;
		else if (state && strcmp(state, kept) != 0)
			section_comment(filler->section,
					"not kept: the state %s of port %u (it is down instead)",
					state, port);
		list.is_needed |= strcmp(kept, "active") != 0;
		port_list_append(&list, ", ", kept);
		if (!filler_is_on_link(filler, port))
			section_comment(
				filler->section,
				"not kept: link = %s of port %u, with its addresses (a device's ports share one link)",
				filler_link(filler, port), port);
	}
	filler_add_list(filler, "state", &list);
}

/* A port that no subnet manager has reached shows 0 or 65535. The key's 0 takes a free LID. */
static void add_lids(struct filler *filler)
{
	struct port_list list = { 0 };

	for (unsigned int port = 1; port <= filler->ports; port++) {
		uint64_t lid = 0;
		const bool is_shown = filler_is_on_link(filler, port) &&
				      profile_number(filler->device, port, "port_lid", &lid);
		char text[32];

		if (is_shown && (lid > MAX_UNICAST_LID || (!lid && !filler->roce))) {
			if (!filler->is_unmanaged || filler->roce)
				section_comment(filler->section,
						"not kept: port_lid = %" PRIu64 " of port %u (%s)",
						lid, port, "it gets a free one");
			lid = 0;
		}
		list.is_needed |= lid || (is_shown && filler->roce && filler->base.ports[0].lid);
		snprintf(text, sizeof(text), "%" PRIu64, lid);
		port_list_append(&list, ", ", text);
	}
	filler_add_list(filler, "port_lid", &list);
}

static void choose_link(struct filler *filler, const char *card)
{
	const struct config_request request = { .nodes = 1, .card = card };
	const char *link = filler_link(filler, filler->main_port);
	struct problem ignored;
	struct config config;

	if (link) {
		filler->roce = !strcmp(link, "roce");
		section_add_line(filler->section, "link", link, NULL);
		return;
	}
	if (!config_build(&config, &request, &ignored)) {
		filler->roce = config.devices[0].roce;
		config_free(&config);
	}
	section_add_line(filler->section, "link", filler->roce ? "roce" : "infiniband",
			 "a guess: it is not shown");
}

void section_fill(struct section *section, const struct profiled_device *device,
		  const struct card_ids *cards, bool is_unmanaged)
{
	const struct card_id *model = card_ids_find(cards, device);
	const struct card_id *relative = model ? NULL : find_relative(cards, device);
	const char *card = model ? model->name : NULL;
	struct filler filler = {
		.section = section,
		.device = device,
		.is_unmanaged = is_unmanaged,
		.driver_has_both_gid_types = relative && relative->has_both_gid_types,
	};
	char text[32];
	uint64_t ports = 1;

	profile_number(device, 0, "ports", &ports);
	filler.ports = ports > MAX_PORTS ? MAX_PORTS : (unsigned int)ports ?: 1;
	if (device->last_port > filler.ports)
		filler.ports = device->last_port;
	filler.main_port = choose_main_port(&filler);
	if (card)
		section_add_line(section, "card", card, NULL);
	choose_link(&filler, relative ? relative->name : card);
	if (!load_base(card, filler.roce, &filler.base))
		device_spec_init(&filler.base);
	snprintf(text, sizeof(text), "%" PRIu64, ports > filler.ports ? ports : filler.ports);
	if (filler.ports != filler.base.attr.phys_port_cnt)
		section_add_line(section, "ports", ports > MAX_PORTS ? "8" : text,
				 ports > MAX_PORTS ? "cut to the emulator's most" : NULL);

	for (size_t i = 0; i < device->fact_count; i++)
		add_fact(&filler, &device->facts[i]);
	note_hidden_windows(&filler);
	add_ibstat_facts(&filler);
	add_states(&filler);
	add_speeds(&filler);
	add_lids(&filler);
	filler_add_gids(&filler);
}
