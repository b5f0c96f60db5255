// SPDX-License-Identifier: MIT
#include "emulator/control/config/config.h"

#include <ctype.h>
#include <endian.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "emulator/base/chance.h"
#include "emulator/control/config/card.h"
#include "emulator/control/config/config_addresses.h"
#include "emulator/control/config/config_file.h"
#include "emulator/control/config/config_keys.h"
#include "emulator/control/config/config_topology.h"
#include "emulator/control/config/config_values.h"
#include "emulator/control/config/pci_addresses.h"
#include "emulator/shared/shm/envelope.h"

#define DEFAULT_DEVICE "vsim0"
#define DEFAULT_DEVICE_COUNT 2
#define DEFAULT_SWITCH "switch0"
#define GUID_BASE UINT64_C(0x0200000000000000) /* locally administered */
#define GUID_SPACING 256		       /* a port's GUID is the node's plus its number */

#define SWITCH_OWNER (MAX_DEVICES + 1) /* plus the switch's index */

/* A port's address, or else the interface that it follows. */
struct claim {
	const struct device_section *section;
	const struct port_spec *port;
	uint32_t subnet;
	struct address_spec address;
};

struct draft {
	const struct config_request *request;
	struct setting_list options; /* from --set */
	struct setting card_option;  /* with no value if --card is not given */
	struct card *cards;
	size_t count;
	uint16_t lid_owners[MAX_UNICAST_LID + 1]; /* a device's index plus 1, or SWITCH_OWNER's */
	void *claims[2];			  /* a search tree for each link */
	struct device_section *sections; /* room for MAX_DEVICES, which is too much to clear */
	struct setting_list own_settings[MAX_DEVICES];
	struct switch_list switches;
	bool is_in_switch; /* the section that is being read is a switch's */
};

static int add_device(struct draft *draft, const char *node, const char *name, unsigned int line,
		      struct problem *problem)
{
	struct device_section *section = &draft->sections[draft->count];
	struct device_spec *spec;

	if (draft->count == MAX_DEVICES)
		return problem_set(problem, "a fabric has at most %d devices", MAX_DEVICES);
	*section = (struct device_section){ .line = line };
	spec = &section->spec;
	device_spec_init(spec);
	if ((node && config_parse_name(node, "node", spec->node, problem)) ||
	    config_parse_name(name, "device", spec->name, problem))
		return -1;

	for (const struct device_section *other = draft->sections; other < section; other++) {
		if (!strcmp(other->spec.node, spec->node) && !strcmp(other->spec.name, name))
			return problem_set(problem, "device \"%s\" is already declared on line %u",
					   name, other->line);
	}
	draft->count++;
	return 0;
}

static int begin_device(void *context, const char *node, const char *name, unsigned int line,
			struct problem *problem)
{
	struct draft *draft = context;

	draft->is_in_switch = false;
	return add_device(draft, node, name, line, problem);
}

static int begin_switch(void *context, const char *name, unsigned int line, struct problem *problem)
{
	struct draft *draft = context;

	draft->is_in_switch = true;
	return switch_list_add(&draft->switches, name, line, problem) ? 0 : -1;
}

static int begin_link(void *context, const char *link, struct problem *problem)
{
	struct draft *draft = context;

	if (draft->is_in_switch)
		return problem_set(
			problem,
			"[link %s] belongs after a device's keys; a switch has \"links = NAME, NAME\"",
			link);
	if (!draft->count)
		return problem_set(problem, "[link %s] comes before any [device NAME] section",
				   link);
	return settings_begin_link(&draft->own_settings[draft->count - 1], link, problem);
}

static int add_key(void *context, const char *name, const char *value, unsigned int line,
		   struct problem *problem)
{
	struct draft *draft = context;

	if (draft->is_in_switch)
		return switch_list_set_key(&draft->switches, name, value, line, problem);
	if (!draft->count)
		return problem_set(problem, "\"%s\" comes before any [device NAME] section", name);
	return settings_add(&draft->own_settings[draft->count - 1], name, value,
			    draft->request->path, line, problem);
}

/* Names a second device in a message: by the line of its @key, or else of its title, or by name. */
static int append_device(struct problem *problem, const struct device_section *section,
			 const char *key)
{
	const struct setting *setting = config_key_given(section, key);
	const struct device_spec *spec = &section->spec;

	if (section->line)
		return problem_append(problem, "the device on line %u",
				      setting && setting->file ? setting->line : section->line);
	return problem_append(problem, "%s%s%s", spec->node, *spec->node ? ":" : "", spec->name);
}

/* Of a device that names none. A file with only switches gets the default devices on its first. */
static const char *default_switch(const struct draft *draft)
{
	const struct switch_list *list = &draft->switches;

	if (draft->sections[0].line || !list->count || switch_list_find(list, DEFAULT_SWITCH))
		return DEFAULT_SWITCH;
	for (size_t i = 0; i < list->cable_count; i++) {
		if (!strcmp(list->cables[i].far_name, DEFAULT_SWITCH))
			return DEFAULT_SWITCH;
	}
	return list->sections[0]->spec.name;
}

static int connect_ports(struct device_section *section, const char *unnamed, uint16_t *last_lid,
			 struct problem *problem)
{
	struct port_spec *ports = section->spec.ports;
	unsigned int count = section->spec.attr.phys_port_cnt;

	if (section->switch_count > 1 && section->switch_count != count)
		return problem_set(problem,
				   "%s: switch: %u names, but ports = %u; "
				   "give one name, or one for each port",
				   config_key_place(section, "switch"), section->switch_count,
				   count);
	if (section->speed_count > 1 && section->speed_count != count)
		return problem_set(problem,
				   "%s: speed: %u given, but ports = %u; "
				   "give one speed, or one for each port",
				   config_key_place(section, "speed"), section->speed_count, count);
	if (section->state_count > 1 && section->state_count != count)
		return problem_set(problem,
				   "%s: state: %u given, but ports = %u; "
				   "give one state, or one for each port",
				   config_key_place(section, "state"), section->state_count, count);
	if (section->switch_count < count && ports[0].attachment.port)
		return problem_set(
			problem, "%s: switch: one port is named, but ports = %u; give one for each",
			config_key_place(section, "switch"), count);
	if (!section->switch_count)
		snprintf(ports[0].switch_name, MAX_NAME_SIZE, "%s", unnamed);
	for (unsigned int i = 0; i < count; i++) {
		if (!ports[i].switch_name[0])
			memcpy(ports[i].switch_name, ports[0].switch_name, MAX_NAME_SIZE);
		ports[i].lid = ++*last_lid;
		if (section->spec.roce &&
		    (ports[i].state == IBV_PORT_INIT || ports[i].state == IBV_PORT_ARMED))
			return problem_set(problem,
					   "%s: state: a RoCE port is either down or active",
					   config_key_place(section, "state"));
	}
	return 0;
}

static int settle_limits(struct device_section *section, struct problem *problem)
{
	struct device_spec *spec = &section->spec;
	struct ibv_device_attr *attr = &spec->attr;

	if (!config_key_given(section, "max_sge_rd"))
		attr->max_sge_rd = attr->max_sge;
	if (!config_key_given(section, "pkey_tbl_len") && !spec->roce)
		spec->port_attr.pkey_tbl_len = MAX(1, MIN(attr->max_pkeys, MAX_PKEYS));
	if (!config_key_given(section, "device_cap_flags") &&
	    config_key_given(section, "device_cap_flags_ex"))
		attr->device_cap_flags = (uint32_t)spec->extended.device_cap_flags_ex;
	if (spec->mtu > spec->port_attr.max_mtu && config_key_given(section, "mtu"))
		return problem_set(problem, "%s: mtu: it is over the max_mtu at %s",
				   config_key_place(section, "mtu"),
				   config_key_place(section, "max_mtu"));
	spec->mtu = MIN(spec->mtu, spec->port_attr.max_mtu);
	return 0;
}

/* On RoCE a LID means nothing, and is only shown. On InfiniBand, a card's would clash. */
static int claim_lids(struct draft *draft, struct device_section *section, struct problem *problem)
{
	const struct setting *given = config_key_given(section, "port_lid");
	const unsigned int count = section->spec.attr.phys_port_cnt;

	if (!given || section->spec.roce)
		return 0;
	if (given->file && given->file != draft->request->path) {
		memset(section->lids, 0, sizeof(section->lids));
		return 0;
	}
	if (section->lid_count != count)
		return problem_set(problem,
				   "%s: port_lid: %u given, but ports = %u; give one for each port",
				   given->place, section->lid_count, count);
	for (const uint16_t *lid = section->lids; lid < section->lids + count; lid++) {
		if (*lid && draft->lid_owners[*lid]) {
			problem_set(problem, "%s: port_lid: %u is taken by ", given->place, *lid);
			return append_device(problem, &draft->sections[draft->lid_owners[*lid] - 1],
					     "port_lid");
		}
		draft->lid_owners[*lid] = (uint16_t)(section - draft->sections + 1);
	}
	return 0;
}

/* After the devices' claims. */
static int claim_switch_lids(struct draft *draft, struct problem *problem)
{
	const struct switch_list *list = &draft->switches;

	for (size_t i = 0; i < list->count; i++) {
		const struct switch_section *section = list->sections[i];
		const uint16_t lid = section->spec.lid, owner = draft->lid_owners[lid];

		if (lid && owner) {
			problem_set(problem, "%s:%u: lid: %u is taken by ", list->path,
				    section->lines[SWITCH_LID], lid);
			if (owner < SWITCH_OWNER)
				return append_device(problem, &draft->sections[owner - 1],
						     "port_lid");
			return problem_append(
				problem, "the switch on line %u",
				list->sections[owner - SWITCH_OWNER]->lines[SWITCH_LID]);
		}
		draft->lid_owners[lid] = (uint16_t)(SWITCH_OWNER + i);
	}
	return 0;
}

/* Until now, each port's LID was its number in the fabric. */
static void settle_lids(struct draft *draft, struct device_section *section)
{
	for (unsigned int i = 0; i < section->spec.attr.phys_port_cnt; i++) {
		uint16_t *lid = &section->spec.ports[i].lid;

		if (section->lids[i] || section->spec.roce) {
			*lid = section->lids[i];
			continue;
		}
		while (draft->lid_owners[*lid])
			++*lid;
		draft->lid_owners[*lid] = (uint16_t)(section - draft->sections + 1);
	}
}

static int settle_netdevs(struct device_section *section, struct problem *problem)
{
	struct device_spec *spec = &section->spec;
	const char *place = config_key_place(section, "netdev");

	if (!place)
		return 0;
	if (!spec->roce)
		return problem_set(problem, "%s: netdev: only a port with link = roce has one",
				   place);
	if (config_key_place(section, "address"))
		return problem_set(problem,
				   "%s: netdev: the interface gives the addresses; "
				   "leave out \"address\" at %s",
				   place, config_key_place(section, "address"));
	if (section->netdev_count != spec->attr.phys_port_cnt)
		return problem_set(problem,
				   "%s: netdev: %u given, but ports = %u; give one for each port",
				   place, section->netdev_count, spec->attr.phys_port_cnt);
	spec->mtu_follows_netdev = !config_key_place(section, "mtu");
	return 0;
}

static int settle_wire(struct device_section *section, struct problem *problem)
{
	struct device_spec *spec = &section->spec;
	const char *place = config_key_place(section, "wire");

	if (!place && spec->peers.count)
		return problem_set(problem, "%s: peers: they are for a device with wire = on",
				   config_key_place(section, "peers"));
	if (!spec->wire)
		return 0;
	if (!spec->roce)
		return problem_set(problem, "%s: wire: it speaks RoCEv2, and so needs link = roce",
				   place);
	spec->mtu_follows_netdev = !config_key_place(section, "mtu");
	return 0;
}

/* Equal if the two ports could not be told apart in their subnet. */
static int compare_claims(const void *left, const void *right)
{
	const struct claim *a = left, *b = right;
	int order = memcmp(&a->address.prefix.address, &b->address.prefix.address,
			   sizeof(union ibv_gid));

	if (!order)
		order = strcmp(a->port->netdev, b->port->netdev);
	return order ? order : (a->subnet > b->subnet) - (a->subnet < b->subnet);
}

static int claim_address(struct draft *draft, const struct device_section *section,
			 const struct address_spec *address, struct problem *problem)
{
	const char *key = section->netdev_count ? "netdev" : "address";
	const char *place = config_key_place(section, key);
	const struct port_spec *port = &section->spec.ports[address->port - 1];
	const uint32_t subnet =
		draft->switches.sections[port->attachment.switch_index]->spec.subnet;
	struct claim *claim = malloc(sizeof(*claim));
	const struct claim *const *first = NULL;

	if (claim) {
		*claim = (struct claim){ section, port, subnet, *address };
		first = tsearch(claim, &draft->claims[section->spec.roce], compare_claims);
	}
	if (first && *first == claim)
		return 0;
	free(claim);
	if (!first)
		return problem_set(problem, "no memory for the devices");
	/* A port's VLANs share its link-local address. */
	if ((*first)->port == port && strcmp((*first)->address.interface, address->interface) != 0)
		return 0;
	if (place)
		problem_set(problem, "%s: ", place);
	else
		problem_set(problem, "%s:%u: ", draft->request->path, section->line);
	if ((*first)->port == port)
		return problem_append(problem, "port %u has %s twice", address->port,
				      gid_as_address(&address->prefix.address).text);
	problem_append(problem, "port %u has the same %s and %s as a port of ", address->port, key,
		       strcmp(port->switch_name, (*first)->port->switch_name) ? "subnet" :
										"switch");
	return append_device(problem, (*first)->section, "address");
}

static unsigned int earlier_ports_of_node(const struct draft *draft,
					  const struct device_section *section)
{
	unsigned int count = 0;

	for (const struct device_section *other = draft->sections; other < section; other++) {
		if (!strcmp(other->spec.node, section->spec.node))
			count += other->spec.attr.phys_port_cnt;
	}
	return count;
}

/* Every port has its switch by now. */
static int assign_addresses(struct draft *draft, struct device_section *section,
			    struct problem *problem)
{
	const struct device_spec *spec = &section->spec;

	if (config_settle_addresses(
		    section, section->interface_count ? earlier_ports_of_node(draft, section) : 0,
		    problem))
		return -1;
	for (uint8_t port = 1; section->netdev_count && port <= spec->attr.phys_port_cnt; port++) {
		if (claim_address(draft, section, &(struct address_spec){ .port = port }, problem))
			return -1;
	}
	for (unsigned int i = 0; i < spec->address_count; i++) {
		if (claim_address(draft, section, &spec->addresses[i], problem))
			return -1;
	}
	return 0;
}

/* The first other device that has the node GUID or a port GUID of @section. */
static const struct device_section *find_guid_clash(const struct draft *draft,
						    const struct device_section *section)
{
	uint64_t guid = be64toh(section->spec.attr.node_guid);

	for (size_t i = 0; i < draft->count; i++) {
		const struct device_section *other = &draft->sections[i];
		uint64_t other_guid = be64toh(other->spec.attr.node_guid);

		if (other != section && other_guid &&
		    guid < other_guid + other->spec.attr.phys_port_cnt &&
		    other_guid < guid + section->spec.attr.phys_port_cnt)
			return other;
	}
	return NULL;
}

/* Other hosts' connection managers tell devices apart by GUID, so each fabric needs its own. */
static uint64_t first_guid_to_try(const struct draft *draft, const struct device_section *section)
{
	const union ibv_gid *address = &section->spec.addresses[0].prefix.address;
	uint64_t number = (uint64_t)(section - draft->sections);

	if (section->spec.wire) {
		number = section->address_count ?
				 chance_mix(chance_mix(address->global.subnet_prefix) +
					    address->global.interface_id) :
				 secret_number();
		number >>= 16; /* leaves the first byte, and the last */
	}
	return GUID_BASE + GUID_SPACING * number;
}

static int assign_guids(const struct draft *draft, struct device_section *section,
			struct problem *problem)
{
	struct ibv_device_attr *attr = &section->spec.attr;
	uint64_t guid = first_guid_to_try(draft, section);
	const struct device_section *other;

	if (!attr->node_guid) {
		do {
			guid += GUID_SPACING;
			attr->node_guid = htobe64(guid);
		} while (find_guid_clash(draft, section));
	}
	other = find_guid_clash(draft, section);
	if (other && other < section) {
		problem_set(problem, "%s: node_guid clashes with that of ",
			    config_key_place(section, "node_guid"));
		append_device(problem, other, "node_guid");
		return problem_append(problem, " (a port's GUID is node_guid plus its number)");
	}
	if (!attr->sys_image_guid)
		attr->sys_image_guid = attr->node_guid;
	return 0;
}

/* The device, if any, with another port that has the GUID of port @number of @section. */
static const struct device_section *
find_port_guid(const struct draft *draft, const struct device_section *section, unsigned int number)
{
	const uint64_t guid = device_spec_port_guid(&section->spec, number);

	/* The later of two devices that both give the GUID takes the blame. */
	for (const struct device_section *other = draft->sections;
	     other < draft->sections + draft->count; other++) {
		for (unsigned int i = 1; i <= other->spec.attr.phys_port_cnt; i++) {
			if ((other != section || i != number) &&
			    (other <= section || !other->spec.ports[i - 1].guid) &&
			    device_spec_port_guid(&other->spec, i) == guid)
				return other;
		}
	}
	return NULL;
}

/* Every device has its node GUID by now. */
static int check_port_guids(const struct draft *draft, const struct device_section *section,
			    struct problem *problem)
{
	const char *place = config_key_place(section, "port_guid");

	if (place && section->guid_count != section->spec.attr.phys_port_cnt)
		return problem_set(
			problem, "%s: port_guid: %u given, but ports = %u; give one for each port",
			place, section->guid_count, section->spec.attr.phys_port_cnt);
	for (unsigned int number = 1; number <= section->guid_count; number++) {
		const struct device_section *other = find_port_guid(draft, section, number);

		if (other) {
			problem_set(problem,
				    "%s: port_guid: port %u has the same GUID as a port of ", place,
				    number);
			return append_device(problem, other, "port_guid");
		}
	}
	return 0;
}

static int take_settings(struct draft *draft, size_t device, struct problem *problem)
{
	struct setting_stack stack = { { &draft->options, &draft->own_settings[device] }, 2 };
	const struct setting *card = settings_find(&stack, "card");
	const char *unused_name;

	if (!card && draft->card_option.value)
		card = &draft->card_option;
	if (card)
		draft->sections[device].spec.pci.placement = PCI_AUTOMATIC;
	if (card_push(&draft->cards, card, &stack, &unused_name, problem))
		return -1;
	return settings_apply(&stack, &draft->sections[device], problem);
}

static int complete(struct config *config, struct draft *draft, struct problem *problem)
{
	const char *unnamed = default_switch(draft);
	uint16_t last_lid = 0;

	for (size_t i = 0; i < draft->count; i++) {
		if (take_settings(draft, i, problem))
			return -1;
	}
	if (pci_assign_addresses(draft->sections, draft->count, problem))
		return -1;
	for (size_t i = 0; i < draft->count; i++) {
		struct device_section *section = &draft->sections[i];

		if (connect_ports(section, unnamed, &last_lid, problem) ||
		    settle_limits(section, problem) || claim_lids(draft, section, problem) ||
		    settle_netdevs(section, problem) || settle_wire(section, problem) ||
		    assign_guids(draft, section, problem))
			return -1;
	}
	if (claim_switch_lids(draft, problem) ||
	    config_plug_in(&draft->switches, draft->sections, draft->count, problem))
		return -1;
	for (size_t i = 0; i < draft->count; i++) {
		if (check_port_guids(draft, &draft->sections[i], problem) ||
		    assign_addresses(draft, &draft->sections[i], problem))
			return -1;
		settle_lids(draft, &draft->sections[i]);
	}
	if (config_settle_topology(&config->topology, &draft->switches, draft->sections,
				   draft->count, problem))
		return -1;
	for (size_t i = 0; i < draft->count; i++)
		config->devices[config->device_count++] = draft->sections[i].spec;
	return 0;
}

/* Where no file declares any. They are named as @model is, but for the number at its end. */
static int add_default_devices(struct draft *draft, const char *model, struct problem *problem)
{
	const unsigned int nodes = draft->request->nodes;
	int stem = (int)strlen(model);

	while (stem && isdigit((unsigned char)model[stem - 1]))
		stem--;
	for (unsigned int i = 0; i < (nodes ?: DEFAULT_DEVICE_COUNT); i++) {
		char node[MAX_NAME_SIZE], name[2 * MAX_NAME_SIZE];

		snprintf(node, sizeof(node), CONFIG_NODE_PREFIX "%u", i + 1);
		snprintf(name, sizeof(name), "%.*s%u", stem, model, nodes ? 0 : i);
		if (add_device(draft, nodes ? node : NULL, name, 0, problem))
			return -1;
	}
	return 0;
}

static int read_options(struct draft *draft, const char **device_name, struct problem *problem)
{
	static char card_place[] = "--card";
	const struct config_request *request = draft->request;
	struct setting_stack unused = { 0 };

	for (const char *const *text = request->settings; text && *text; text++) {
		if (settings_add_option(&draft->options, *text, problem))
			return -1;
	}
	if (!request->card)
		return 0;
	draft->card_option =
		(struct setting){ .value = (char *)request->card, .place = card_place };
	return card_push(&draft->cards, &draft->card_option, &unused, device_name, problem);
}

static int build(struct config *config, struct draft *draft, struct problem *problem)
{
	static const struct config_file_ops ops = { begin_device, begin_link, add_key,
						    begin_switch };
	const char *path = draft->request->path, *device_name = NULL;

	draft->sections = malloc(MAX_DEVICES * sizeof(*draft->sections));
	if (!draft->sections || !switch_list_init(&draft->switches, path))
		return problem_set(problem, "no memory for the devices");
	if (read_options(draft, &device_name, problem) ||
	    (path && config_file_read(path, &ops, draft, problem)))
		return -1;
	if (!draft->count && add_default_devices(draft, device_name ?: DEFAULT_DEVICE, problem))
		return -1;
	config->devices = calloc(draft->count, sizeof(*config->devices));
	if (!config->devices)
		return problem_set(problem, "no memory for the devices");
	return complete(config, draft, problem);
}

static void draft_free(struct draft *draft)
{
	tdestroy(draft->claims[false], free);
	tdestroy(draft->claims[true], free);
	for (size_t i = 0; i < draft->count; i++)
		settings_free(&draft->own_settings[i]);
	settings_free(&draft->options);
	switch_list_free(&draft->switches);
	cards_free(draft->cards);
	free(draft->sections);
	free(draft);
}

int config_build(struct config *config, const struct config_request *request,
		 struct problem *problem)
{
	struct draft *draft = calloc(1, sizeof(*draft));
	int result;

	*config = (struct config){ 0 };
	if (!draft)
		return problem_set(problem, "no memory for the configuration");
	draft->request = request;
	result = build(config, draft, problem);
	if (result)
		config_free(config);
	draft_free(draft);
	return result;
}

int config_load(struct config *config, const char *path, struct problem *problem)
{
	return config_build(config, &(struct config_request){ .path = path }, problem);
}

void config_free(struct config *config)
{
	free(config->devices);
	free(config->topology.switches);
	free(config->topology.cables);
	*config = (struct config){ 0 };
}
