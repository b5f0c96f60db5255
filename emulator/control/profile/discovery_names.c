// SPDX-License-Identifier: MIT
#include "emulator/control/profile/discovery_names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/list.h"
#include "emulator/control/config/config.h"
#include "emulator/control/config/config_values.h"

#define EMULATED_VENDOR_ID 0x020000	       /* with which its GUIDs start too */
#define FACTORY_SUFFIX "Mellanox Technologies" /* of a description that nobody has set */
#define STEM_LENGTH (MAX_NAME_SIZE - (int)sizeof("-4294967295"))

/* The adapters that are kept, in the order of their descriptions. */
struct adapters {
	struct discovered_node *items[MAX_DEVICES];
	size_t count;
	unsigned int last_number; /* of a host's name that was made up */
};

bool node_is_emulated(const struct discovered_node *node)
{
	return node->ids.vendor_id == EMULATED_VENDOR_ID ||
	       node->id.guid >> 40 == EMULATED_VENDOR_ID;
}

static bool copy_name(char name[MAX_NAME_SIZE], const char *text)
{
	struct problem ignored;

	return text && !config_parse_name(text, "", name, &ignored);
}

/* Each run of what a name cannot hold becomes @filler. */
static void make_name(char name[MAX_NAME_SIZE], const char *text, char filler)
{
	size_t length = 0;
	bool has_gap = false;

	if (copy_name(name, text))
		return;
	for (; *text && length + 2 < MAX_NAME_SIZE; text++) {
		if (!isalnum((unsigned char)*text) && (!length || !strchr("_-.", *text))) {
			has_gap = length;
			continue;
		}
		if (has_gap)
			name[length++] = filler;
		has_gap = false;
		name[length++] = *text;
	}
	name[length] = '\0';
}

/* Switches */

static bool has_switch(const struct discovery *discovery, const char *name)
{
	for_each_discovered(node, discovery) {
		if (node_is_switch(node) && !strcmp(node->name, name))
			return true;
	}
	return false;
}

static void number_switch_name(const struct discovery *discovery, const char *stem,
			       unsigned int *number, char name[MAX_NAME_SIZE])
{
	char tried[MAX_NAME_SIZE];

	do
		snprintf(tried, sizeof(tried), "%.*s%u", STEM_LENGTH + 1, stem, ++*number);
	while (has_switch(discovery, tried));
	memcpy(name, tried, sizeof(tried));
}

void discovery_free_switch_name(const struct discovery *discovery, char name[MAX_NAME_SIZE])
{
	if (has_switch(discovery, name))
		number_switch_name(discovery, name, &(unsigned int){ 1 }, name);
}

/* A managed switch is "MF0;NAME:MODEL/U1". A director's chips have a slot, as in "MODEL/L02/U1". */
static void read_switch_name(const struct discovered_node *node, char name[MAX_NAME_SIZE])
{
	char text[DESCRIPTION_SIZE], *model;

	name[0] = '\0';
	memcpy(text, node->description, sizeof(text));
	if (strstr(text, FACTORY_SUFFIX))
		return;
	model = strchr(text, ':');
	if (strncmp(text, "MF0;", strlen("MF0;")) != 0 || !model) {
		make_name(name, text, '-');
		return;
	}
	memmove(model, strchrnul(model, '/'), strlen(strchrnul(model, '/')) + 1);
	if (strrchr(model, '/') && !strcmp(strrchr(model, '/'), "/U1"))
		*strrchr(model, '/') = '\0';
	make_name(name, text + strlen("MF0;"), '.');
}

/* A description that several share names the first alone. */
static void name_switches(const struct discovery *discovery)
{
	unsigned int number = 0;

	for_each_discovered(node, discovery) {
		char name[MAX_NAME_SIZE];

		if (!node_is_switch(node))
			continue;
		read_switch_name(node, name);
		if (*name && !has_switch(discovery, name))
			memcpy(node->name, name, sizeof(name));
	}
	for_each_discovered(node, discovery) {
		node->is_name_made_up = node_is_switch(node) && !*node->name;
		if (node->is_name_made_up)
			number_switch_name(discovery, "switch", &number, node->name);
	}
}

/* Devices */

/* What its driver calls the Nth such card, without the N. */
static const char *device_stem(const struct discovered_node *node)
{
	static const struct {
		uint16_t first, last;
		const char *stem;
	} families[] = {
		{ 0x1002, 0x1010, "mlx4_" },
		{ 0x1011, 0x10ff, "mlx5_" },
		{ 0x6340, 0x67ff, "mlx4_" },
		{ 0xa2d0, 0xa2ff, "mlx5_" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(families); i++) {
		if (node->ids.device_id >= families[i].first &&
		    node->ids.device_id <= families[i].last)
			return families[i].stem;
	}
	return "vsim";
}

static bool is_device_name(const struct discovered_node *node, const char *word)
{
	static const char *const stems[] = { "mlx4_", "mlx5_", "mthca", "qib", "hfi1_",
					     "vsim",  "ibp",   "ibP",	"ibs", "ibo" };

	for (size_t i = 0; i < ARRAY_SIZE(stems); i++) {
		if (!strncmp(word, stems[i], strlen(stems[i])) &&
		    isdigit((unsigned char)word[strlen(stems[i])]))
			return true;
	}
	return node_is_emulated(node);
}

/* openibd numbers a host's cards from HCA-1. */
static bool read_device_name(struct discovered_node *node, const char *word, bool is_last)
{
	struct problem ignored;
	uint64_t number;

	if (!strncasecmp(word, "HCA-", strlen("HCA-")) &&
	    !config_parse_between(word + strlen("HCA-"), 1, MAX_DEVICES, &number, &ignored)) {
		snprintf(node->name, MAX_NAME_SIZE, "%s%u", device_stem(node),
			 (unsigned int)number - 1);
		return true;
	}
	return (is_last || !node_is_emulated(node)) && is_device_name(node, word) &&
	       copy_name(node->name, word);
}

/* Reads "HOST DEVICE", "HOST HCA-N", "HOST" or "DEVICE". False if @text names no host. */
static bool read_names(struct discovered_node *node, const char *text)
{
	char *rest;
	const char *first = strtok_r(strdupa(text), " ", &rest);
	const char *second = first ? strtok_r(NULL, " ", &rest) : NULL;
	const bool has_more = second && strtok_r(NULL, " ", &rest);

	if (!first)
		return false;
	/* A device's own name, alone, is on the default node. */
	if (!second && read_device_name(node, first, true))
		return !strcmp(node->name, first);
	if (second && !read_device_name(node, second, !has_more) && has_more)
		return false;
	return strncmp(first, "localhost", strlen("localhost")) != 0 &&
	       copy_name(node->host, first);
}

static bool has_device(const struct adapters *all, const struct discovered_node *node)
{
	for (size_t i = 0; i < all->count; i++) {
		const struct discovered_node *other = all->items[i];

		if (other != node && !other->is_name_made_up && !strcmp(other->host, node->host) &&
		    (!strcmp(other->name, node->name) || !*node->name))
			return true;
	}
	return false;
}

/* The functions of one card have one system image. Other tools' accounts also tell hosts apart. */
static bool share_a_host(const struct discovered_node *a, const struct discovered_node *b)
{
	return (a->ids.sys_image_guid && a->ids.sys_image_guid == b->ids.sys_image_guid) ||
	       (a->pasted && b->pasted && a->pasted->node == b->pasted->node);
}

/* While its name is being chosen, is_name_made_up keeps a node out of the others' way. */
static void choose_host(struct adapters *all, struct discovered_node *node)
{
	char name[MAX_NAME_SIZE];

	for (size_t i = 0; i < all->count; i++) {
		if (!all->items[i]->is_name_made_up && share_a_host(all->items[i], node)) {
			memcpy(node->host, all->items[i]->host, MAX_NAME_SIZE);
			return;
		}
	}
	memcpy(name, node->name, sizeof(name));
	node->name[0] = '\0';
	do
		snprintf(node->host, MAX_NAME_SIZE, CONFIG_NODE_PREFIX "%u", ++all->last_number);
	while (has_device(all, node));
	memcpy(node->name, name, sizeof(name));
}

static void name_devices(struct adapters *all)
{
	bool lacks_host[MAX_DEVICES];

	for (size_t i = 0; i < all->count; i++)
		all->items[i]->is_name_made_up = true;
	for (size_t i = 0; i < all->count; i++) {
		struct discovered_node *node = all->items[i];
		const bool has_own_host = read_names(node, node->description);
		const bool has_host = read_names(node, node->alias) || has_own_host;

		if (node->pasted)
			copy_name(node->name, node->pasted->name);
		lacks_host[i] = !has_host || (*node->name && has_device(all, node));
		node->is_name_made_up = lacks_host[i];
	}
	for (size_t i = 0; i < all->count; i++) {
		struct discovered_node *node = all->items[i];

		if (lacks_host[i])
			choose_host(all, node);
		for (unsigned int number = 0; !*node->name || has_device(all, node); number++)
			snprintf(node->name, MAX_NAME_SIZE, "%s%u", device_stem(node), number);
		node->is_name_made_up = false;
	}
	for (size_t i = 0; i < all->count; i++)
		all->items[i]->is_name_made_up = lacks_host[i];
}

/* The whole */

static int compare_guids(const struct discovered_node *a, const struct discovered_node *b)
{
	return (a->id.guid > b->id.guid) - (a->id.guid < b->id.guid) ?:
		       (int)a->id.type - (int)b->id.type;
}

/* Those that other tools show come first, so that they are the last to be left out. */
static int compare_descriptions(const void *left, const void *right)
{
	const struct discovered_node *a = *(void *const *)left, *b = *(void *const *)right;

	return !a->pasted - !b->pasted ?: strverscmp(a->alias, b->alias) ?: compare_guids(a, b);
}

/* verbsim's GUIDs rise in the order of its configuration, which decides addresses. */
static int compare_names(const void *left, const void *right)
{
	const struct discovered_node *a = *(void *const *)left, *b = *(void *const *)right;

	if (node_is_emulated(a) || node_is_emulated(b))
		return node_is_emulated(b) - node_is_emulated(a) ?: compare_guids(a, b);
	return strverscmp(a->host, b->host) ?: strverscmp(a->name, b->name) ?: compare_guids(a, b);
}

/* One that ibnetdiscover does not show gets an id that no other node can have. */
static int add_pasted(struct profile *profile, struct problem *problem)
{
	for (size_t i = 0; i < profile->device_count; i++) {
		struct node_id id = { NODE_ADAPTER, 0 };
		struct discovered_node *node = NULL;

		if (profile_number(&profile->devices[i], 0, "node_guid", &id.guid) && id.guid)
			node = discovery_node(&profile->discovery, id, problem);
		if (!node || node->pasted)
			node = discovery_node(&profile->discovery,
					      (struct node_id){ NODE_UNSEEN, i }, problem);
		if (!node)
			return -1;
		node->pasted = &profile->devices[i];
	}
	return 0;
}

int discovery_name_nodes(struct profile *profile, struct paste_warnings *warnings,
			 struct problem *problem)
{
	const struct discovery *discovery = &profile->discovery;
	struct adapters adapters = { .count = 0 };
	size_t surplus = 0;
	struct problem cause;

	if (add_pasted(profile, &cause))
		return problem_set(problem, "%s: %s", warnings->source, cause.text);
	qsort(discovery->nodes, discovery->count, sizeof(void *), compare_descriptions);
	for_each_discovered(node, discovery) {
		if (node_is_switch(node))
			continue;
		if (node->id.type == NODE_ROUTER) {
			node->left_out = "a router";
		} else if (strstr(node->description, "Aggregation Node")) {
			node->left_out = "the switch's own aggregation node, for SHARP";
		} else if (adapters.count == MAX_DEVICES) {
			node->left_out = "a device beyond the most that a fabric has";
			surplus++;
		} else {
			adapters.items[adapters.count++] = node;
		}
	}
	if (!adapters.count)
		return problem_set(problem, "%s: ibnetdiscover's output shows no host's adapter",
				   warnings->source);
	if (surplus)
		paste_warn(
			warnings, 0,
			"a fabric has at most %d devices, so the last %zu by description are left out",
			MAX_DEVICES, surplus);
	name_switches(discovery);
	name_devices(&adapters);
	qsort(discovery->nodes, discovery->count, sizeof(void *), compare_names);
	return 0;
}
