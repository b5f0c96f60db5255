// SPDX-License-Identifier: MIT
#include "emulator/cli/stand_ins/rdma_resources.h"

#include <stdlib.h>
#include <unistd.h>

#include "emulator/cli/stand_ins/rdma_records.h"
#include "emulator/shared/client/remote_control.h"
#include "emulator/shared/host/pid_namespace.h"

#define CAPABILITY_BITS 64

/* clang-format off */
/* By bit, in iproute2's spelling, slips included. */
static const char *const device_capabilities[CAPABILITY_BITS] = {
	"RESIZE_MAX_WR", "BAD_PKEY_CNTR", "BAD_QKEY_CNTR", "RAW_MULTI", "AUTO_PATH_MIG",
	"CHANGE_PHY_PORT", "UD_AV_PORT_ENFORCE_PORT_ENFORCE", "CURR_QP_STATE_MOD", "SHUTDOWN_PORT",
	"INIT_TYPE", "PORT_ACTIVE_EVENT", "SYS_IMAGE_GUID", "RC_RNR_NAK_GEN", "SRQ_RESIZE",
	"N_NOTIFY_CQ", "LOCAL_DMA_LKEY",
	[17] = "MEM_WINDOW", "UD_IP_CSUM", "UD_TSO", "XRC", "MEM_MGT_EXTENSIONS",
	"BLOCK_MULTICAST_LOOPBACK", "MEM_WINDOW_TYPE_2A", "MEM_WINDOW_TYPE_2B", "RC_IP_CSUM",
	"RAW_IP_CSUM", "CROSS_CHANNEL",
	[29] = "MANAGED_FLOW_STEERING", "SIGNATURE_HANDOVER", "ON_DEMAND_PAGING", "SG_GAPS_REG",
	"VIRTUAL_FUNCTION", "RAW_SCATTER_FCS", "RDMA_NETDEV_OPA_VNIC", "PCI_WRITE_END_PADDING",
};

static const char *const port_capabilities[CAPABILITY_BITS] = {
	"RESERVED", "SM", "NOTICE", "TRAP", "OPT_IPD", "AUTO_MIGR", "SL_MAP", "MKEY_NVRAM",
	"PKEY_NVRAM", "LED_INFO", "SM_DISABLED", "SYS_IMAGE_GUID", "PKEY_SW_EXT_PORT_TRAP",
	"CABLE_INFO", "EXTENDED_SPEEDS", "CAP_MASK2", "CM", "SNMP_TUNNEL", "REINIT", "DEVICE_MGMT",
	"VENDOR_CLASS", "DR_NOTICE", "CAP_MASK_NOTICE", "BOOT_MGMT", "LINK_LATENCY", "CLIENT_REG",
	"OTHER_LOCAL_CHANGES", "LINK_SPPED_WIDTH", "VENDOR_SPECIFIC_MADS", "MULT_PKER_TRAP",
	"MULT_FDB", "HIERARCHY_INFO",
	[32] = "SET_NODE_DESC", "EXT_INFO", "VIRT", "SWITCH_POR_STATE_TABLE", "LINK_WIDTH_2X",
	"LINK_SPEED_HDR",
};
/* clang-format on */

/*
 * The answer of report_resources(), or NULL with @problem. With no device @records to add to,
 * there may be no fabric to ask.
 */
static json_t *ask_fabric(const json_t *records, const char *kind, struct problem *problem)
{
	const char *fabric = getenv(ENDPOINT_FABRIC_VARIABLE),
		   *node = getenv(ENDPOINT_NODE_VARIABLE);
	struct resources_request request = { .pid_namespace = own_pid_namespace() };
	json_t *answer = NULL;
	char *text = NULL;
	size_t size = 0;
	FILE *output;
	int error;

	if (!json_array_size(records))
		return json_object();
	problem_set(problem, "rdma: out of memory");
	output = open_memstream(&text, &size);
	if (!output)
		return NULL;
	snprintf(request.node, sizeof(request.node), "%s", node ? node : "");
	error = remote_resources(fabric ? fabric : "", &request, kind, output, problem);
	if (!fclose(output) && !error)
		answer = json_loadb(text, size, 0, NULL);
	free(text);
	return answer;
}

static json_t *part_for(const json_t *answer, const json_t *device, const char *part)
{
	return json_object_get(
		json_object_get(answer, json_string_value(json_object_get(device, "ifname"))),
		part);
}

static json_int_t number_in(const json_t *record, const char *key)
{
	return json_integer_value(json_object_get(record, key));
}

static json_t *capability_names(const json_t *flags, const char *const names[CAPABILITY_BITS])
{
	json_t *list = json_array();

	for (unsigned int bit = 0; bit < CAPABILITY_BITS; bit++) {
		if ((uint64_t)json_integer_value(flags) >> bit & 1)
			json_array_append_new(list,
					      json_string(names[bit] ? names[bit] : "UNKNOWN"));
	}
	return list;
}

int rdma_add_details(json_t *records, struct problem *problem)
{
	json_t *answer = ask_fabric(records, "", problem), *record;
	size_t i;

	if (!answer)
		return -1;
	json_array_foreach(records, i, record) {
		const size_t port = (size_t)number_in(record, "port");

		if (!port) {
			json_object_set_new(record, "adaptive-moderation", json_false());
			json_object_set_new(record, "caps",
					    capability_names(part_for(answer, record, "caps"),
							     device_capabilities));
		} else if (json_object_get(record, "lid")) {
			const json_t *flags = part_for(answer, record, "port_caps");

			json_object_set_new(record, "caps",
					    capability_names(json_array_get(flags, port - 1),
							     port_capabilities));
		}
	}
	json_decref(answer);
	return 0;
}

/* Appends a record that names @device and goes on with @fields. */
static void add_record(json_t *records, const json_t *device, json_t *fields)
{
	json_t *record = json_pack("{s:O, s:O}", "ifindex", json_object_get(device, "ifindex"),
				   "ifname", json_object_get(device, "ifname"));

	json_object_update(record, fields);
	json_array_append_new(records, record);
}

int rdma_read_summaries(json_t *records, const char *only, struct problem *problem)
{
	json_t *devices = json_array(), *answer = NULL, *device;
	size_t i;

	if (!rdma_read_devices(devices, only, problem))
		answer = ask_fabric(devices, "", problem);
	json_array_foreach(devices, i, device)
		add_record(records, device, part_for(answer, device, "summary"));
	json_decref(devices);
	if (!answer)
		return -1;
	json_decref(answer);
	return 0;
}

/* The kernel gives keys only to an administrator. */
static void word_key(json_t *record, const char *name)
{
	if (json_object_get(record, name) && !geteuid())
		json_object_set_new(record, name, json_sprintf("%llx", number_in(record, name)));
	else
		json_object_del(record, name);
}

static void word_address(json_t *record, const char *host, const char *port)
{
	const char *text = json_string_value(json_object_get(record, host));

	if (text)
		json_object_set_new(record, host,
				    json_sprintf("%s:%lld", text, number_in(record, port)));
	json_object_del(record, port);
}

/* An SRQ's QPs, with neighbours joined as in "19-20". */
static void word_ranges(json_t *record)
{
	const json_t *numbers = json_object_get(record, "lqpn");
	json_t *ranges;

	if (!json_is_array(numbers))
		return;
	ranges = json_array();
	for (size_t i = 0; i < json_array_size(numbers);) {
		const json_int_t first = json_integer_value(json_array_get(numbers, i++));
		json_int_t last = first;

		for (; json_integer_value(json_array_get(numbers, i)) == last + 1; i++)
			last++;
		json_array_append_new(ranges, last == first ?
						      json_sprintf("%lld", first) :
						      json_sprintf("%lld-%lld", first, last));
	}
	if (json_array_size(ranges))
		json_object_set(record, "lqpn", ranges);
	else
		json_object_del(record, "lqpn");
	json_decref(ranges);
}

/* Puts the values that filters take as numbers into iproute2's words. */
static void word_values(json_t *record)
{
	word_key(record, "rkey");
	word_key(record, "lkey");
	word_key(record, "local_dma_lkey");
	word_address(record, "src-addr", "src-port");
	word_address(record, "dst-addr", "dst-port");
	word_ranges(record);
}

static int compare_resources(const void *left, const void *right, void *key)
{
	const json_t *a = *(json_t *const *)left, *b = *(json_t *const *)right;
	json_int_t difference = number_in(a, "port") - number_in(b, "port");

	if (!difference)
		difference = number_in(a, key) - number_in(b, key);
	return (difference > 0) - (difference < 0);
}

#define ANY_PORT (-1)

/* Appends those of @list that pass. A resource with no port is on port 0. */
static bool add_resources(json_t *records, const json_t *device, const json_t *list, long port,
			  const struct rdma_filter *filter)
{
	json_t **chosen = calloc(json_array_size(list) + 1, sizeof(json_t *)), *resource;
	size_t i, count = 0;

	if (!chosen)
		return false;
	json_array_foreach(list, i, resource) {
		if ((port == ANY_PORT || port == number_in(resource, "port")) &&
		    rdma_filter_passes(filter, resource))
			chosen[count++] = resource;
	}
	qsort_r(chosen, count, sizeof(json_t *), compare_resources, (void *)filter->kind->order);
	for (i = 0; i < count; i++) {
		const char *order = filter->kind->order;
		json_t *fields =
			filter->kind->has_only_number ?
				json_pack("{s:O}", order, json_object_get(chosen[i], order)) :
				json_incref(chosen[i]);

		word_values(fields);
		add_record(records, device, fields);
		json_decref(fields);
	}
	free(chosen);
	return true;
}

/* A link is DEV, DEV/, DEV/PORT, or DEV/- for what has no port. */
static int find_place(const struct rdma_filter *filter, json_t *devices, long *port,
		      struct problem *problem)
{
	const char *place = filter->place;
	const char *slash =
		place && rdma_kind_is_on_links(filter->kind) ? strchr(place, '/') : NULL;

	*port = ANY_PORT;
	if (!slash)
		return rdma_read_devices(devices, place, problem);
	if (slash[1])
		*port = strtol(slash + 1, NULL, 10);
	if (slash[1] && strcmp(slash, "/-") != 0)
		return rdma_read_links(devices, place, problem);
	return rdma_read_devices(devices, strndupa(place, (size_t)(slash - place)), problem);
}

int rdma_read_resources(json_t *records, const struct rdma_filter *filter, struct problem *problem)
{
	json_t *devices = json_array(), *answer = NULL;
	long port;
	int result;

	if (!find_place(filter, devices, &port, problem))
		answer = ask_fabric(devices, filter->kind->name, problem);
	result = answer ? 0 : -1;
	for (size_t i = 0; !result && i < json_array_size(devices); i++) {
		const json_t *device = json_array_get(devices, i);

		if (!add_resources(records, device, part_for(answer, device, "list"), port, filter))
			result = problem_set(problem, "rdma: out of memory");
	}
	json_decref(devices);
	json_decref(answer);
	return result;
}
