// SPDX-License-Identifier: MIT
#include "emulator/control/config/config_keys.h"

#include <endian.h>
#include <inttypes.h>
#include <stddef.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "common/list.h"
#include "emulator/control/config/config_pci.h"
#include "emulator/control/config/config_values.h"
#include "emulator/control/config/quantity.h"
#include "emulator/hca/core/names.h"

#define MAX_TIMEOUT_CODE 31
#define MOST_TYPOS 3
#define MOST_SUGGESTIONS 3

struct key {
	const char *name;
	int (*set)(struct device_section *section, const struct key *key, const char *value,
		   struct problem *problem);
	/* For an integer: its place in struct device_spec, and its range. */
	size_t offset, size;
	uint64_t least, most;
};

static void store(struct device_section *section, const struct key *key, uint64_t number)
{
	void *field = (char *)&section->spec + key->offset;

	switch (key->size) {
	case sizeof(uint8_t):
		*(uint8_t *)field = (uint8_t)number;
		break;
	case sizeof(uint16_t):
		*(uint16_t *)field = (uint16_t)number;
		break;
	case sizeof(uint32_t):
		*(uint32_t *)field = (uint32_t)number;
		break;
	default:
		memcpy(field, &number, sizeof(number));
	}
}

static uint64_t load(const struct device_spec *spec, const struct key *key)
{
	const void *field = (const char *)spec + key->offset;

	switch (key->size) {
	case sizeof(uint8_t):
		return *(const uint8_t *)field;
	case sizeof(uint16_t):
		return *(const uint16_t *)field;
	case sizeof(uint32_t):
		return *(const uint32_t *)field;
	default:
		return *(const uint64_t *)field;
	}
}

static int store_in_range(struct device_section *section, const struct key *key, uint64_t number,
			  struct problem *problem)
{
	if (config_check_range(number, key->least, key->most, problem))
		return -1;
	store(section, key, number);
	return 0;
}

static int set_number(struct device_section *section, const struct key *key, const char *value,
		      struct problem *problem)
{
	uint64_t number;

	if (config_parse_number(value, &number, problem))
		return -1;
	return store_in_range(section, key, number, problem);
}

static int set_size(struct device_section *section, const struct key *key, const char *value,
		    struct problem *problem)
{
	uint64_t bytes;

	if (config_parse_size(value, &bytes, problem))
		return -1;
	return store_in_range(section, key, bytes, problem);
}

static int set_guid(struct device_section *section, const struct key *key, const char *value,
		    struct problem *problem)
{
	uint64_t guid;

	if (config_parse_guid(value, &guid, problem))
		return -1;
	if (guid < key->least || guid > key->most)
		return problem_set(problem, "%s is not between 0x%" PRIx64 " and 0x%" PRIx64, value,
				   key->least, key->most);
	store(section, key, htobe64(guid));
	return 0;
}

static int set_link(struct device_section *section, const struct key *key, const char *value,
		    struct problem *problem)
{
	(void)key;
	return config_parse_link(value, &section->spec.roce, problem);
}

/* The card's keys come as a list of their own. */
static int set_card(struct device_section *section, const struct key *key, const char *value,
		    struct problem *problem)
{
	(void)section;
	(void)key;
	(void)value;
	(void)problem;
	return 0;
}

static int set_addresses(struct device_section *section, const struct key *key, const char *value,
			 struct problem *problem)
{
	(void)key;
	for (char *rest = strdupa(value); rest;) {
		const char *list = config_trim(strsep(&rest, ","));

		if (section->address_count == MAX_PORTS)
			return problem_set(problem, "a device has at most %d ports", MAX_PORTS);
		section->address_count++;
		if (!strcasecmp(list, "auto"))
			section->auto_addresses |= 1U << section->address_count;
		else if (strcasecmp(list, "none") != 0 &&
			 config_parse_addresses(list, &section->spec,
						(uint8_t)section->address_count, problem))
			return -1;
	}
	return 0;
}

static int set_interfaces(struct device_section *section, const struct key *key, const char *value,
			  struct problem *problem)
{
	(void)key;
	for (char *rest = strdupa(value); rest; section->interface_count++) {
		if (section->interface_count == MAX_PORTS)
			return problem_set(problem, "a device has at most %d ports", MAX_PORTS);
		if (config_parse_netdev(config_trim(strsep(&rest, ",")),
					section->spec.ports[section->interface_count].interface,
					problem))
			return -1;
	}
	return 0;
}

static int set_gid_types(struct device_section *section, const struct key *key, const char *value,
			 struct problem *problem)
{
	(void)key;
	section->spec.gid_types = 0;
	for (char *rest = strdupa(value); rest;) {
		const char *type = config_trim(strsep(&rest, ","));

		if (!strcasecmp(type, "v1"))
			section->spec.gid_types |= ROCE_V1;
		else if (!strcasecmp(type, "v2"))
			section->spec.gid_types |= ROCE_V2;
		else
			return problem_set(problem,
					   "\"%s\" is neither v1 nor v2; for both, write v1, v2",
					   type);
	}
	return 0;
}

static int set_switches(struct device_section *section, const struct key *key, const char *value,
			struct problem *problem)
{
	(void)key;
	for (char *rest = strdupa(value); rest; section->switch_count++) {
		struct port_spec *port = &section->spec.ports[section->switch_count];

		if (section->switch_count == MAX_PORTS)
			return problem_set(problem, "a device has at most %d ports", MAX_PORTS);
		if (config_parse_switch_port(config_trim(strsep(&rest, ",")), port->switch_name,
					     &port->attachment.port, problem))
			return -1;
	}
	return 0;
}

#define PCI_SETTER(part)                                                                 \
	static int set_pci_##part(struct device_section *section, const struct key *key, \
				  const char *value, struct problem *problem)            \
	{                                                                                \
		(void)key;                                                               \
		return pci_parse_##part(value, &section->spec.pci, problem);             \
	}

PCI_SETTER(placement)
PCI_SETTER(vendor)
PCI_SETTER(subsystem)
PCI_SETTER(link)
PCI_SETTER(driver)
PCI_SETTER(numa_node)

static int set_hw_counters(struct device_section *section, const struct key *key, const char *value,
			   struct problem *problem)
{
	(void)key;
	return config_parse_on_off(value, &section->spec.hw_counters, problem);
}

static int set_speeds(struct device_section *section, const struct key *key, const char *value,
		      struct problem *problem)
{
	struct port_spec *ports = section->spec.ports;
	unsigned int count = 0;

	(void)key;
	for (char *rest = strdupa(value); rest; count++) {
		if (count == MAX_PORTS)
			return problem_set(problem, "a device has at most %d ports", MAX_PORTS);
		if (link_speed_parse(config_trim(strsep(&rest, ",")), &ports[count].speed, problem))
			return -1;
	}
	section->speed_count = count;
	while (count < MAX_PORTS)
		ports[count++].speed = ports[0].speed;
	return 0;
}

static int set_netdevs(struct device_section *section, const struct key *key, const char *value,
		       struct problem *problem)
{
	(void)key;
	for (char *rest = strdupa(value); rest; section->netdev_count++) {
		if (section->netdev_count == MAX_PORTS)
			return problem_set(problem, "a device has at most %d ports", MAX_PORTS);
		if (config_parse_netdev(config_trim(strsep(&rest, ",")),
					section->spec.ports[section->netdev_count].netdev, problem))
			return -1;
	}
	return 0;
}

static int set_wire(struct device_section *section, const struct key *key, const char *value,
		    struct problem *problem)
{
	(void)key;
	return config_parse_on_off(value, &section->spec.wire, problem);
}

static int set_peers(struct device_section *section, const struct key *key, const char *value,
		     struct problem *problem)
{
	struct prefix_list *peers = &section->spec.peers;

	(void)key;
	for (char *rest = strdupa(value); rest; peers->count++) {
		if (peers->count == MAX_PREFIXES)
			return problem_set(problem, "the list has room for %d", MAX_PREFIXES);
		if (config_parse_prefix(config_trim(strsep(&rest, ",")),
					&peers->items[peers->count], problem))
			return -1;
	}
	return 0;
}

static int set_mtu(struct device_section *section, const struct key *key, const char *value,
		   struct problem *problem)
{
	uint64_t bytes;

	if (config_parse_size(value, &bytes, problem))
		return -1;
	for (enum ibv_mtu mtu = IBV_MTU_256; mtu <= IBV_MTU_4096; mtu++) {
		if (bytes == UINT64_C(128) << mtu) {
			store(section, key, mtu);
			return 0;
		}
	}
	return problem_set(problem, "%s is none of 256, 512, 1024, 2048 and 4096", value);
}

static int set_text(struct device_section *section, const struct key *key, const char *value,
		    struct problem *problem)
{
	return config_parse_text(value, (char *)&section->spec + key->offset, key->size, problem);
}

static int set_queue_trait(struct device_section *section, const struct key *key, const char *value,
			   struct problem *problem)
{
	return config_parse_on_off(value, (bool *)((char *)&section->spec + key->offset), problem);
}

static int set_memlock(struct device_section *section, const struct key *key, const char *value,
		       struct problem *problem)
{
	section->spec.memlock_is_ulimit = !strcasecmp(value, "ulimit");
	return section->spec.memlock_is_ulimit ? 0 : set_size(section, key, value, problem);
}

static int set_vendor_errs(struct device_section *section, const struct key *key, const char *value,
			   struct problem *problem)
{
	(void)key;
	return config_parse_vendor_errs(value, &section->spec.vendor_errs, problem);
}

/* The name of a file in sysfs that only some drivers have. */
static int set_label(struct device_section *section, const struct key *key, const char *value,
		     struct problem *problem)
{
	return set_text(section, key, strcasecmp(value, "none") ? value : "", problem);
}

static int set_atomic_cap(struct device_section *section, const struct key *key, const char *value,
			  struct problem *problem)
{
	(void)key;
	return config_parse_atomic_cap(value, &section->spec.attr.atomic_cap, problem);
}

/* Each setting adds to those that are weaker, unless it says "none". */
static int set_without(struct device_section *section, const struct key *key, const char *value,
		       struct problem *problem)
{
	(void)key;
	return config_parse_features(value, &section->spec.without, &section->without_is_whole,
				     problem);
}

static int set_lids(struct device_section *section, const struct key *key, const char *value,
		    struct problem *problem)
{
	for (char *rest = strdupa(value); rest; section->lid_count++) {
		uint64_t lid;

		if (section->lid_count == MAX_PORTS)
			return problem_set(problem, "a device has at most %d ports", MAX_PORTS);
		if (config_parse_between(config_trim(strsep(&rest, ",")), key->least, key->most,
					 &lid, problem))
			return -1;
		section->lids[section->lid_count] = (uint16_t)lid;
	}
	return 0;
}

static int set_states(struct device_section *section, const struct key *key, const char *value,
		      struct problem *problem)
{
	struct port_spec *ports = section->spec.ports;

	(void)key;
	for (char *rest = strdupa(value); rest; section->state_count++) {
		const char *state = config_trim(strsep(&rest, ","));
		uint32_t number;

		if (section->state_count == MAX_PORTS)
			return problem_set(problem, "a device has at most %d ports", MAX_PORTS);
		if (!name_table_find(&port_state_names, state, &number))
			return problem_set(problem,
					   "\"%s\" is none of down, init, armed and active", state);
		ports[section->state_count].state = number;
	}
	for (unsigned int i = section->state_count; i < MAX_PORTS; i++)
		ports[i].state = ports[0].state;
	return 0;
}

static int set_sm(struct device_section *section, const struct key *key, const char *value,
		  struct problem *problem)
{
	(void)key;
	return config_parse_manager(value, &section->lacks_manager, problem);
}

static int set_sm_delay(struct device_section *section, const struct key *key, const char *value,
			struct problem *problem)
{
	(void)key;
	return duration_parse(value, &section->sm_delay_ns, problem);
}

static int set_port_guids(struct device_section *section, const struct key *key, const char *value,
			  struct problem *problem)
{
	(void)key;
	for (char *rest = strdupa(value); rest; section->guid_count++) {
		const char *text = config_trim(strsep(&rest, ","));
		uint64_t guid = 0;

		if (section->guid_count == MAX_PORTS)
			return problem_set(problem, "a device has at most %d ports", MAX_PORTS);
		if (strcasecmp(text, "auto") != 0 &&
		    (config_parse_guid(text, &guid, problem) || !guid))
			return problem_set(
				problem,
				"\"%s\" is neither auto nor a GUID such as 0002:c903:0000:0100",
				text);
		section->spec.ports[section->guid_count].guid = guid;
	}
	return 0;
}

#define FIELD(member) \
	offsetof(struct device_spec, member), sizeof(((struct device_spec *)0)->member)

static const struct key keys[] = {
	{ .name = "card", .set = set_card },
	{ .name = "link", .set = set_link },
	{ "ports", set_number, FIELD(attr.phys_port_cnt), 1, MAX_PORTS },
	{ .name = "switch", .set = set_switches },
	{ .name = "address", .set = set_addresses },
	{ .name = "interface", .set = set_interfaces },
	{ .name = "gid_types", .set = set_gid_types },
	{ "gid_tbl_len", set_number, FIELD(gid_tbl_len), 1, MAX_GID_TABLE },
	{ .name = "netdev", .set = set_netdevs },
	{ .name = "wire", .set = set_wire },
	{ .name = "peers", .set = set_peers },
	{ "mtu", set_mtu, FIELD(mtu), 0, 0 },
	{ .name = "speed", .set = set_speeds },
	{ "memlock", set_memlock, FIELD(memlock), 0, UINT64_MAX },
	{ "pins_queues", set_queue_trait, FIELD(pins_queues), 0, 0 },
	{ "segmented_queues", set_queue_trait, FIELD(segmented_queues), 0, 0 },
	{ "max_send_queue_size", set_size, FIELD(max_send_queue_size), 64, UINT64_MAX },
	{ .name = "vendor_err", .set = set_vendor_errs },
	{ .name = "pci", .set = set_pci_placement },
	{ .name = "pci_vendor", .set = set_pci_vendor },
	{ .name = "pci_subsystem", .set = set_pci_subsystem },
	{ .name = "pci_link", .set = set_pci_link },
	{ .name = "pci_driver", .set = set_pci_driver },
	{ .name = "numa_node", .set = set_pci_numa_node },
	{ .name = "hw_counters", .set = set_hw_counters },
	{ "fw_ver", set_text, FIELD(attr.fw_ver), 0, 0 },
	{ "node_guid", set_guid, FIELD(attr.node_guid), 1, UINT64_MAX - MAX_PORTS },
	{ "sys_image_guid", set_guid, FIELD(attr.sys_image_guid), 1, UINT64_MAX },
	{ "node_desc", set_text, FIELD(node_desc), 0, 0 },
	{ "vendor_id", set_number, FIELD(attr.vendor_id), 0, 0xffffff },
	{ "vendor_part_id", set_number, FIELD(attr.vendor_part_id), 0, UINT32_MAX },
	{ "hw_ver", set_number, FIELD(attr.hw_ver), 0, UINT32_MAX },
	{ "max_inline_data", set_size, FIELD(max_inline_data), 0, MAX_INLINE_DATA },
	{ "max_mr_size", set_size, FIELD(attr.max_mr_size), 1, UINT64_MAX },
	{ "max_qp", set_number, FIELD(attr.max_qp), 1, INT32_MAX },
	{ "max_qp_wr", set_number, FIELD(attr.max_qp_wr), 1, INT32_MAX },
	{ "max_sge", set_number, FIELD(attr.max_sge), 1, INT32_MAX },
	{ "max_sge_rd", set_number, FIELD(attr.max_sge_rd), 0, INT32_MAX },
	{ "max_cq", set_number, FIELD(attr.max_cq), 1, INT32_MAX },
	{ "max_cqe", set_number, FIELD(attr.max_cqe), 1, INT32_MAX },
	{ "max_mr", set_number, FIELD(attr.max_mr), 1, INT32_MAX },
	{ "max_pd", set_number, FIELD(attr.max_pd), 1, INT32_MAX },
	{ "max_qp_rd_atom", set_number, FIELD(attr.max_qp_rd_atom), 0, INT32_MAX },
	{ "max_qp_init_rd_atom", set_number, FIELD(attr.max_qp_init_rd_atom), 0, INT32_MAX },
	{ "max_res_rd_atom", set_number, FIELD(attr.max_res_rd_atom), 0, INT32_MAX },
	{ "max_srq", set_number, FIELD(attr.max_srq), 0, INT32_MAX },
	{ "max_srq_wr", set_number, FIELD(attr.max_srq_wr), 0, INT32_MAX },
	{ "max_srq_sge", set_number, FIELD(attr.max_srq_sge), 0, INT32_MAX },
	{ "max_ah", set_number, FIELD(attr.max_ah), 0, INT32_MAX },
	{ "max_mw", set_number, FIELD(attr.max_mw), 0, INT32_MAX },
	{ "max_mcast_grp", set_number, FIELD(attr.max_mcast_grp), 0, INT32_MAX },
	{ "max_mcast_qp_attach", set_number, FIELD(attr.max_mcast_qp_attach), 0, INT32_MAX },
	{ "max_total_mcast_qp_attach", set_number, FIELD(attr.max_total_mcast_qp_attach), 0,
	  INT32_MAX },
	{ "max_dm_size", set_size, FIELD(max_dm_size), 0, MAX_MESSAGE_SIZE },
	{ "max_pkeys", set_number, FIELD(attr.max_pkeys), 0, UINT16_MAX },
	{ .name = "without", .set = set_without },
	{ "board_id", set_label, FIELD(board_id), 0, 0 },
	{ "hca_type", set_label, FIELD(hca_type), 0, 0 },
	{ .name = "atomic_cap", .set = set_atomic_cap },
	{ "page_size_cap", set_number, FIELD(attr.page_size_cap), 0, UINT64_MAX },
	{ "device_cap_flags", set_number, FIELD(attr.device_cap_flags), 0, UINT32_MAX },
	{ "device_cap_flags_ex", set_number, FIELD(extended.device_cap_flags_ex), 0, UINT64_MAX },
	{ "local_ca_ack_delay", set_number, FIELD(attr.local_ca_ack_delay), 0, MAX_TIMEOUT_CODE },
	{ "num_comp_vectors", set_number, FIELD(num_comp_vectors), 1, INT32_MAX },
	{ "general_odp_caps", set_number, FIELD(extended.odp_caps.general_caps), 0, UINT64_MAX },
	{ "rc_odp_caps", set_number, FIELD(extended.odp_caps.per_transport_caps.rc_odp_caps), 0,
	  UINT32_MAX },
	{ "uc_odp_caps", set_number, FIELD(extended.odp_caps.per_transport_caps.uc_odp_caps), 0,
	  UINT32_MAX },
	{ "ud_odp_caps", set_number, FIELD(extended.odp_caps.per_transport_caps.ud_odp_caps), 0,
	  UINT32_MAX },
	{ "xrc_odp_caps", set_number, FIELD(extended.xrc_odp_caps), 0, UINT32_MAX },
	{ "completion_timestamp_mask", set_number, FIELD(extended.completion_timestamp_mask), 0,
	  UINT64_MAX },
	{ "hca_core_clock", set_number, FIELD(extended.hca_core_clock), 0, UINT32_MAX },
	{ "max_cq_count", set_number, FIELD(extended.cq_mod_caps.max_cq_count), 0, UINT16_MAX },
	{ "max_cq_period", set_number, FIELD(extended.cq_mod_caps.max_cq_period), 0, UINT16_MAX },

	/* Of each port. */
	{ "max_mtu", set_mtu, FIELD(port_attr.max_mtu), 0, 0 },
	{ .name = "state", .set = set_states },
	{ .name = "port_guid", .set = set_port_guids },
	{ .name = "port_lid", .set = set_lids, .most = MAX_UNICAST_LID },
	{ .name = "sm", .set = set_sm },
	{ .name = "sm_delay", .set = set_sm_delay },
	{ "sm_lid", set_number, FIELD(port_attr.sm_lid), 0, MAX_UNICAST_LID },
	{ "max_msg_sz", set_number, FIELD(port_attr.max_msg_sz), 1, UINT32_MAX },
	{ "port_cap_flags", set_number, FIELD(port_attr.port_cap_flags), 0, UINT32_MAX },
	{ "port_cap_flags2", set_number, FIELD(port_attr.port_cap_flags2), 0, UINT16_MAX },
	{ "pkey_tbl_len", set_number, FIELD(port_attr.pkey_tbl_len), 1, MAX_PKEYS },
	{ "max_vl_num", set_number, FIELD(port_attr.max_vl_num), 0, UINT8_MAX },
	{ "sm_sl", set_number, FIELD(port_attr.sm_sl), 0, UINT8_MAX },
	{ "subnet_timeout", set_number, FIELD(port_attr.subnet_timeout), 0, UINT8_MAX },
	{ "init_type_reply", set_number, FIELD(port_attr.init_type_reply), 0, UINT8_MAX },

	/* Only shown: the verbs behind these are refused. */
	{ "max_ee_rd_atom", set_number, FIELD(attr.max_ee_rd_atom), 0, INT32_MAX },
	{ "max_ee_init_rd_atom", set_number, FIELD(attr.max_ee_init_rd_atom), 0, INT32_MAX },
	{ "max_ee", set_number, FIELD(attr.max_ee), 0, INT32_MAX },
	{ "max_rdd", set_number, FIELD(attr.max_rdd), 0, INT32_MAX },
	{ "max_raw_ipv6_qp", set_number, FIELD(attr.max_raw_ipv6_qp), 0, INT32_MAX },
	{ "max_raw_ethy_qp", set_number, FIELD(attr.max_raw_ethy_qp), 0, INT32_MAX },
	{ "max_fmr", set_number, FIELD(attr.max_fmr), 0, INT32_MAX },
	{ "max_map_per_fmr", set_number, FIELD(attr.max_map_per_fmr), 0, INT32_MAX },
	{ "raw_packet_caps", set_number, FIELD(extended.raw_packet_caps), 0, UINT32_MAX },
	{ "max_tso", set_number, FIELD(extended.tso_caps.max_tso), 0, UINT32_MAX },
	{ "tso_supported_qpts", set_number, FIELD(extended.tso_caps.supported_qpts), 0,
	  UINT32_MAX },
	{ "max_rwq_indirection_tables", set_number,
	  FIELD(extended.rss_caps.max_rwq_indirection_tables), 0, UINT32_MAX },
	{ "max_rwq_indirection_table_size", set_number,
	  FIELD(extended.rss_caps.max_rwq_indirection_table_size), 0, UINT32_MAX },
	{ "rx_hash_function", set_number, FIELD(extended.rss_caps.rx_hash_function), 0, UINT8_MAX },
	{ "rx_hash_fields_mask", set_number, FIELD(extended.rss_caps.rx_hash_fields_mask), 0,
	  UINT64_MAX },
	{ "rss_supported_qpts", set_number, FIELD(extended.rss_caps.supported_qpts), 0,
	  UINT32_MAX },
	{ "max_wq_type_rq", set_number, FIELD(extended.max_wq_type_rq), 0, UINT32_MAX },
	{ "qp_rate_limit_min", set_number, FIELD(extended.packet_pacing_caps.qp_rate_limit_min), 0,
	  UINT32_MAX },
	{ "qp_rate_limit_max", set_number, FIELD(extended.packet_pacing_caps.qp_rate_limit_max), 0,
	  UINT32_MAX },
	{ "pacing_supported_qpts", set_number, FIELD(extended.packet_pacing_caps.supported_qpts), 0,
	  UINT32_MAX },
	{ "max_rndv_hdr_size", set_number, FIELD(extended.tm_caps.max_rndv_hdr_size), 0,
	  UINT32_MAX },
	{ "max_num_tags", set_number, FIELD(extended.tm_caps.max_num_tags), 0, UINT32_MAX },
	{ "max_ops", set_number, FIELD(extended.tm_caps.max_ops), 0, UINT32_MAX },
	{ "tm_max_sge", set_number, FIELD(extended.tm_caps.max_sge), 0, UINT32_MAX },
	{ "tm_flags", set_number, FIELD(extended.tm_caps.flags), 0, UINT32_MAX },
};

#define KEY_COUNT ARRAY_SIZE(keys)
_Static_assert(KEY_COUNT <= MAX_CONFIG_KEYS, "a section needs room for every key");

/* KEY_COUNT if there is no such key. */
static size_t row_of(const char *name)
{
	/* What ibv_devinfo calls the keys that have a shorter name. */
	static const char *const aliases[][2] = { { "active_mtu", "mtu" },
						  { "phys_port_cnt", "ports" } };
	size_t index = 0;

	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
		name = strcasecmp(name, aliases[i][0]) ? name : aliases[i][1];
	while (index < KEY_COUNT && strcasecmp(name, keys[index].name) != 0)
		index++;
	return index;
}

/* A part left out or added, as in "lid" or "link_layer", counts as one typo. */
static size_t typos(const char *word, const char *name)
{
	const bool is_shorter = strlen(word) < strlen(name);
	const char *part = is_shorter ? word : name, *whole = is_shorter ? name : word;
	const char *at = *part ? strcasestr(whole, part) : NULL;

	if (at && (at == whole || at[-1] == '_') && strchr("_", at[strlen(part)]))
		return 1;
	return config_typos(word, name);
}

int config_refuse_key(const char *name, const char *whose, const char *(*known)(size_t row),
		      struct problem *problem)
{
	size_t fewest = MIN(MOST_TYPOS, strlen(name) / 3), suggestions = 0;

	for (size_t i = 0; known(i); i++) {
		const size_t count = typos(name, known(i));

		fewest = MIN(fewest, count);
	}
	problem_set(problem, "unknown key \"%.200s\"%s", name, whose);
	for (size_t i = 0; known(i) && suggestions < MOST_SUGGESTIONS; i++) {
		if (typos(name, known(i)) == fewest)
			problem_append(problem, "%s%s", suggestions++ ? " or " : " (did you mean ",
				       known(i));
	}
	return problem_append(problem, "%s",
			      suggestions ? "?)" : "; man verbsim-config lists the keys");
}

int config_key_find(const char *name, size_t *key, struct problem *problem)
{
	*key = row_of(name);
	return *key == KEY_COUNT ? config_refuse_key(name, "", config_key_name, problem) : 0;
}

const char *config_key_name(size_t key)
{
	return key < KEY_COUNT ? keys[key].name : NULL;
}

int config_key_set(struct device_section *section, const struct setting *setting,
		   struct problem *problem)
{
	const struct key *key = &keys[setting->key];
	struct problem cause;

	if (section->given[setting->key] && (key->set != set_without || section->without_is_whole))
		return 0;
	if (!*setting->value)
		return problem_set(problem, "%s has no value", key->name);
	if (key->set(section, key, setting->value, &cause))
		return problem_set(problem, "%s: %s", key->name, cause.text);
	section->given[setting->key] = setting;
	return 0;
}

bool config_key_takes_text(const char *name)
{
	size_t index = row_of(name);

	return index < KEY_COUNT && (keys[index].set == set_text || keys[index].set == set_label ||
				     keys[index].set == set_card);
}

const struct setting *config_key_given(const struct device_section *section, const char *name)
{
	size_t index = row_of(name);

	return index < KEY_COUNT ? section->given[index] : NULL;
}

const char *config_key_place(const struct device_section *section, const char *name)
{
	const struct setting *setting = config_key_given(section, name);

	return setting ? setting->place : NULL;
}

static bool lies_in(const struct key *key, size_t offset, size_t size)
{
	return key->offset >= offset && key->offset < offset + size;
}

static bool is_queried(const struct key *key)
{
	return lies_in(key, FIELD(attr)) || lies_in(key, FIELD(extended)) ||
	       lies_in(key, FIELD(port_attr));
}

bool config_next_number(const struct device_spec *spec, size_t *cursor,
			struct config_number *number)
{
	while (*cursor < KEY_COUNT) {
		const struct key *key = &keys[(*cursor)++];

		if (key->set == set_number || key->set == set_size) {
			*number = (struct config_number){ key->name, load(spec, key), key->least,
							  key->most, is_queried(key) };
			return true;
		}
	}
	return false;
}
