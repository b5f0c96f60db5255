// SPDX-License-Identifier: MIT
#include <endian.h>
#include <inttypes.h>
#include <unistd.h>

#include "emulator/control/report/report.h"
#include "emulator/hca/core/memlock.h"
#include "emulator/hca/core/names.h"
#include "emulator/hca/ports/port_gids.h"
#include "emulator/mad/umad/umad.h"
#include "emulator/trace/trace.h"

static const char *const device_states[] = {
	[DEVICE_WORKING] = "working",
	[DEVICE_FAILED] = "failed",
	[DEVICE_REMOVED] = "removed",
};

const char *device_state_text(const struct device *device)
{
	return device->node_crashed ? "crashed" : device_states[device->state];
}

static const char *link_name(const struct device *device)
{
	return device->spec.roce ? "roce" : "infiniband";
}

static int count_objects(const struct context *context, enum object_kind kind)
{
	int count = 0;

	table_for_each(struct object, object, &context->objects[kind])
		count += !object->destroyed;
	return count;
}

static struct device_label far_end_of(const struct cut *cut)
{
	return port_label(port_of(cut->other));
}

static json_t *cuts_json(const struct port *port)
{
	json_t *list = json_array();

	list_for_each(const struct cut, cut, &port->phy.cuts, link)
		json_array_append_new(list, json_string(far_end_of(cut).text));
	return list;
}

static const char *gid_type(const struct port *port, const struct gid_entry *entry)
{
	if (!port->phy.roce)
		return "ib";
	return entry->roce_v1 ? "v1" : "v2";
}

/* As it is written, so of 32 bits for IPv4. */
static int prefix_length(const struct gid_entry *entry)
{
	return entry->prefix_bits - (gid_is_ipv4(&entry->gid) ? GID_BITS - IPV4_BITS : 0);
}

static json_t *gids_json(const struct port *port)
{
	json_t *list = json_array();

	for (uint32_t i = 0; i < port->phy.gids.length; i++) {
		const struct gid_entry *entry = &port->phy.gids.entries[i];

		if (gid_entry_is_empty(entry))
			continue;
		json_array_append_new(
			list, json_pack("{s:i, s:s, s:s, s:o, s:s}", "index", i, "address",
					gid_as_address(&entry->gid).text, "type",
					gid_type(port, entry), "prefix_length",
					entry->prefix_bits ? json_integer(prefix_length(entry)) :
							     json_null(),
					"interface", port_interface(port, entry->interface).name));
	}
	return list;
}

/* Only where there is a choice to get wrong: of a version, an address or a subnet. */
static void print_gids(const struct port *port, FILE *output)
{
	const struct gid_table *table = &port->phy.gids;
	bool has_choice = false;

	for (uint32_t i = 0; port->phy.roce && i < table->length; i++) {
		const struct gid_entry *entry = &table->entries[i];

		has_choice |= entry->roce_v1 || entry->prefix_bits ||
			      (i > 1 && !gid_entry_is_empty(entry));
	}
	for (uint32_t i = 0; has_choice && i < table->length; i++) {
		const struct gid_entry *entry = &table->entries[i];

		if (gid_entry_is_empty(entry))
			continue;
		fprintf(output, "    GID %u: %s", i, gid_as_address(&entry->gid).text);
		if (entry->prefix_bits)
			fprintf(output, "/%d", prefix_length(entry));
		fprintf(output, ", RoCE %s, on %s\n", gid_type(port, entry),
			port_interface(port, entry->interface).name);
	}
}

static json_t *port_json(const struct port *port)
{
	const struct fabric_port *phy = &port->phy;
	json_t *fields = json_pack(
		"{s:i, s:i, s:i, s:s, s:s, s:{s:I, s:I, s:I, s:I, s:I, s:I, s:I, s:I}, s:o, s:o, s:o}",
		"port", port->number, "lid", phy->lid, "mtu", mtu_bytes(port->mtu), "speed",
		link_speed_name(port->speed).text, "switch", phy->attached_to->spec.name,
		"counters", "packets_sent", (json_int_t)phy->end.sent.packets, "packets_received",
		(json_int_t)phy->end.received.packets, "bytes_sent",
		(json_int_t)phy->end.sent.bytes, "bytes_received",
		(json_int_t)phy->end.received.bytes, "packets_corrupt",
		(json_int_t)phy->corrupt_packets, "bad_pkeys", (json_int_t)port->bad_pkeys,
		"bad_qkeys", (json_int_t)port->bad_qkeys, "direct_requests",
		(json_int_t)port->direct_requests, "wire", wire_json(phy->wire), "cuts",
		cuts_json(port), "gids", gids_json(port));

	json_object_update_new(fields, port_place_json(port));
	return fields;
}

static json_t *device_json(const struct device *device)
{
	const struct pci_spec *pci = &device->spec.pci;
	json_t *ports = json_array();

	for (uint8_t i = 0; i < device->spec.attr.phys_port_cnt; i++)
		json_array_append_new(ports, port_json(&device->ports[i]));
	return json_pack(
		"{s:s, s:s, s:s, s:o, s:o, s:o?, s:i, s:s, s:o}", "node", device->spec.node, "name",
		device->spec.name, "link", link_name(device), "guid",
		guid_json(be64toh(device->spec.attr.node_guid)), "node_desc",
		text_json(device_spec_node_desc(&device->spec).text), "pci",
		pci_is_present(pci) ? json_string(pci_function_name(pci->address).text) : NULL,
		"numa_node", pci->numa_node, "state", device_state_text(device), "ports", ports);
}

static json_t *context_json(const struct context *context)
{
	return json_pack("{s:s, s:s, s:i, s:i, s:i, s:i, s:o, s:o, s:o, s:I}", "node",
			 context->device->spec.node, "device", context->device->spec.name, "pds",
			 count_objects(context, OBJECT_PD), "mrs",
			 count_objects(context, OBJECT_MR), "cqs",
			 count_objects(context, OBJECT_CQ), "srqs",
			 count_objects(context, OBJECT_SRQ), "qps", qps_json(context),
			 "completion_queues", cqs_json(context), "shared_receive_queues",
			 srqs_json(context), "events_lost", (json_int_t)context->events_lost);
}

static void add_umad(const struct umad_summary *file, void *list)
{
	const struct device_spec *spec = &file->port->device->spec;

	json_array_append_new(list,
			      json_pack("{s:s, s:s, s:i, s:s, s:I, s:I}", "node", spec->node,
					"device", spec->name, "port", file->port->number, "kind",
					!file->is_issm	 ? "umad" :
					file->holds_issm ? "issm" :
							   "issm-waiting",
					"agents", (json_int_t)file->agents, "unread",
					(json_int_t)file->unread));
}

static json_t *process_json(const struct process *process)
{
	json_t *contexts = json_array(), *mad_files = json_array();

	umad_visit(process, add_umad, mad_files);
	list_for_each(struct context, context, &process->contexts, process_link) {
		if (!context->device->is_real)
			json_array_append_new(contexts, context_json(context));
	}
	return json_pack("{s:i, s:o, s:s, s:I, s:o, s:o}", "pid", process->memory.identity.pid,
			 "name", text_json(process->name), "label",
			 attendee_of(process->name)->label, "pinned_bytes",
			 (json_int_t)memlock_total(process), "contexts", contexts, "mad_files",
			 mad_files);
}

static const char *check_mode(struct check_setting check)
{
	return !check.findings ? "off" : check.errors_fail ? "fail" : "warn";
}

static json_t *habits_json(unsigned int habits)
{
	json_t *names = json_array();

	for (enum habit habit = 0; habit < HABIT_COUNT; habit++) {
		if (habits_include(habits, habit))
			json_array_append_new(names, json_string(habit_name(habit)));
	}
	return names;
}

static json_t *status_json(const struct hca *hca)
{
	json_t *devices = json_array(), *processes = json_array(), *departed = json_array();

	for (size_t i = 0; i < hca->device_count; i++)
		json_array_append_new(devices, device_json(&hca->devices[i]));
	table_for_each(struct process, process, &hca->processes)
		json_array_append_new(process->disconnected ? departed : processes,
				      process_json(process));
	return json_pack(
		"{s:i, s:I, s:s, s:s, s:b, s:f, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}",
		"pid", getpid(), "counts_kept", (json_int_t)hca->counters.size, "path",
		hca->direct_allowed ? "auto" : "packet", "check", check_mode(hca->check), "quiet",
		hca->quiet, "timer_scale", hca->timer_scale, "seed",
		json_sprintf("%" PRIu64, hca->seed.value), "awkward", habits_json(hca->habits),
		"devices", devices, "switches", switches_json(hca), "subnets", subnets_json(hca),
		"processes", processes, "departed", departed, "cm_ids", cm_ids_json(hca), "rules",
		rules_json(hca), "traces", traces_json(hca));
}

static void print_device(const struct device *device, FILE *output)
{
	fprintf(output, "device %s: %s\n", device_label(device).text, device_state_text(device));
	if (pci_is_present(&device->spec.pci))
		fprintf(output, "  PCI %s, NUMA node %d\n",
			pci_function_name(device->spec.pci.address).text,
			device->spec.pci.numa_node);
	for (uint8_t i = 0; i < device->spec.attr.phys_port_cnt; i++) {
		const struct port *port = &device->ports[i];
		const struct fabric_port *phy = &port->phy;
		const bool shows_number = phy->end.peer && phy->subnet->has_cables;

		fprintf(output,
			"  port %u: %s, LID %u, MTU %u, switch %s; sent %" PRIu64
			" packets (%" PRIu64 " bytes), received %" PRIu64 " (%" PRIu64 " bytes)\n",
			port->number, link_state_text(&phy->end), phy->lid, mtu_bytes(port->mtu),
			shows_number ? link_end_label(phy->end.peer).text :
				       phy->attached_to->spec.name,
			phy->end.sent.packets, phy->end.sent.bytes, phy->end.received.packets,
			phy->end.received.bytes);
		if (memcmp(&port->speed, &DEFAULT_LINK_SPEED, sizeof(port->speed)) != 0)
			fprintf(output, "    speed %s, %g Gb/s\n",
				link_speed_name(port->speed).text,
				link_megabits(port->speed) / 1e3);
		print_gids(port, output);
		if (phy->corrupt_packets || port->bad_pkeys || port->bad_qkeys)
			fprintf(output,
				"    discarded %" PRIu64
				" corrupt, %u with a wrong P_Key, %u with a wrong Q_Key\n",
				phy->corrupt_packets, port->bad_pkeys, port->bad_qkeys);
		list_for_each(const struct cut, cut, &phy->cuts, link)
			fprintf(output, "    cut from %s\n", far_end_of(cut).text);
		if (phy->wire)
			print_wire(phy->wire, output);
	}
}

static void print_umad(const struct umad_summary *file, void *output)
{
	fprintf(output, "  on %s/%u: ", device_label(file->port->device).text, file->port->number);
	if (file->is_issm)
		fprintf(output, "%s\n", file->holds_issm ? "issm" : "waits for issm");
	else
		fprintf(output, "umad, agents %u, unread %u\n", file->agents, file->unread);
}

static void print_process(const struct process *process, FILE *output)
{
	char name[MAX_NAME_SIZE];

	snprintf(name, sizeof(name), "%s", process->name);
	make_printable(name);
	fprintf(output, "process %d (%s)%s\n", process->memory.identity.pid, name,
		process->disconnected ? ", departed; its children hold these" : "");
	list_for_each(struct context, context, &process->contexts, process_link) {
		if (context->device->is_real) {
			fprintf(output, "  on %s: a real device\n",
				device_label(context->device).text);
			continue;
		}
		fprintf(output, "  on %s: PDs %d, MRs %d, CQs %d, QPs %d\n",
			device_label(context->device).text, count_objects(context, OBJECT_PD),
			count_objects(context, OBJECT_MR), count_objects(context, OBJECT_CQ),
			count_objects(context, OBJECT_QP));
		if (context->events_lost)
			fprintf(output,
				"    %" PRIu64 " events lost, since it does not read them\n",
				context->events_lost);
		print_queues(context, output);
	}
	umad_visit(process, print_umad, output);
}

int report_status(const struct hca *hca, bool json, FILE *output, struct problem *problem)
{
	if (json)
		return report_json(status_json(hca), output, problem);
	for (size_t i = 0; i < hca->device_count; i++)
		print_device(&hca->devices[i], output);
	print_topology(hca, output);
	table_for_each(struct process, process, &hca->processes)
		print_process(process, output);
	print_cm_ids(hca, output);
	print_rules(hca, "rule ", output);
	print_traces(hca, output);
	return 0;
}
