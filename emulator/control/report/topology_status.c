// SPDX-License-Identifier: MIT
/* The switches and subnets in "status". */
#include <inttypes.h>

#include "emulator/control/report/report.h"
#include "emulator/hca/core/names.h"
#include "emulator/hca/ports/link.h"

#define MOST_CABLES_IN_FULL 64 /* beyond that, the text lists only ports that are not active */

static const char *const physical_states[] = {
	[PHYSICAL_POLLING] = "polling",
	[PHYSICAL_DISABLED] = "disabled",
	[PHYSICAL_LINK_UP] = "link_up",
};

const char *link_state_text(const struct link_end *end)
{
	return end->disabled ? "down (disabled)" : port_state_names.names[end->state];
}

static const char *switch_state(const struct fabric_switch *of)
{
	return of->chassis->down ? "down" : "up";
}

static int subnet_number(const struct hca *hca, const struct subnet *subnet)
{
	return (int)(subnet - hca->fabric.topology.subnets);
}

/* A subnet goes by the name of its first switch. */
static const char *subnet_name(const struct hca *hca, const struct subnet *subnet)
{
	return hca->fabric.topology.switches[subnet_number(hca, subnet)].spec.name;
}

static json_t *peer_json(const struct link_end *peer)
{
	const struct port *port = peer ? port_of(fabric_port_at(peer)) : NULL;

	if (!peer)
		return json_null();
	if (!port)
		return json_pack("{s:s, s:i}", "switch", peer->of_switch->spec.name, "port",
				 peer->number);
	return json_pack("{s:s, s:s, s:i}", "node", port->device->spec.node, "device",
			 port->device->spec.name, "port", port->number);
}

static json_t *link_json(const struct link_end *end)
{
	return json_pack("{s:s, s:s, s:o}", "state", port_state_names.names[end->state],
			 "physical_state", physical_states[link_physical_state(end)], "peer",
			 peer_json(end->peer));
}

json_t *port_place_json(const struct port *port)
{
	const struct fabric_port *phy = &port->phy;
	json_t *place = link_json(&phy->end);

	json_object_update_new(place, json_pack("{s:o, s:i, s:i, s:s}", "guid",
						guid_json(device_spec_port_guid(&port->device->spec,
										port->number)),
						"lmc", phy->lmc, "sm_lid", phy->sm_lid, "subnet",
						subnet_name(port->device->hca, phy->subnet)));
	return place;
}

static json_t *switch_port_json(const struct link_end *end)
{
	const struct traffic in = link_traffic_in(end), out = link_traffic_out(end);
	json_t *port = json_pack("{s:i}", "port", end->number);

	json_object_update_new(port, link_json(end));
	json_object_update_new(
		port, json_pack("{s:s?, s:{s:I, s:I, s:I, s:I, s:I, s:I}}", "speed",
				end->peer ? link_speed_name(link_speed_of(end)).text : NULL,
				"counters", "packets_sent", (json_int_t)out.packets,
				"packets_received", (json_int_t)in.packets, "bytes_sent",
				(json_int_t)out.bytes, "bytes_received", (json_int_t)in.bytes,
				"packets_unsent", (json_int_t)end->unsent_packets,
				"packets_unrouted", (json_int_t)end->unrouted_packets));
	return port;
}

json_t *switches_json(const struct hca *hca)
{
	json_t *list = json_array();

	for_each_switch(each, &hca->fabric.topology) {
		json_t *ports = json_array();

		for_each_end(end, each)
			json_array_append_new(ports, switch_port_json(end));
		json_array_append_new(
			list,
			json_pack("{s:s, s:s, s:i, s:o, s:o, s:s?, s:s, s:o}", "name",
				  each->spec.name, "state", switch_state(each), "lid",
				  each->management.lid, "guid", guid_json(each->spec.guid),
				  "node_desc", text_json(each->spec.node_desc), "chassis",
				  each->chassis == each ? NULL : each->chassis->spec.name, "subnet",
				  subnet_name(hca, each->management.subnet), "ports", ports));
	}
	return list;
}

/* Of the ports on which programs are managers, the one that most ports answer to. NULL if none. */
static const struct port *outside_manager(const struct subnet *subnet)
{
	const struct port *best = NULL;
	size_t most = 0;

	list_for_each(const struct fabric_port, phy, &subnet->ports, link) {
		size_t followers = 0;

		if (!port_of(phy)->is_sm)
			continue;
		list_for_each(const struct fabric_port, other, &subnet->ports, link)
			followers += fabric_port_has_lid(phy, other->sm_lid);
		if (!best || followers > most) {
			best = port_of(phy);
			most = followers;
		}
	}
	return best;
}

static json_t *subnet_json(const struct hca *hca, const struct subnet *subnet)
{
	const bool is_built_in = subnet->has_manager && !subnet_is_all_roce(subnet);
	const struct port *port = is_built_in ? NULL : outside_manager(subnet);
	json_t *switches = json_array();

	list_for_each(const struct fabric_switch, each, &subnet->switches, subnet_link)
		json_array_append_new(switches, json_string(each->spec.name));
	return json_pack("{s:s, s:s, s:o, s:o}", "name", subnet_name(hca, subnet), "manager",
			 is_built_in ? "built-in" :
			 port	     ? "program" :
				       "none",
			 "manager_port", peer_json(port ? &port->phy.end : NULL), "switches",
			 switches);
}

json_t *subnets_json(const struct hca *hca)
{
	json_t *list = json_array();

	for_each_subnet(subnet, &hca->fabric.topology)
		json_array_append_new(list, subnet_json(hca, subnet));
	return list;
}

static void print_port(const struct link_end *end, FILE *output)
{
	const struct traffic in = link_traffic_in(end), out = link_traffic_out(end);

	fprintf(output,
		"  port %u: %s, %s, to %s; sent %" PRIu64 " packets (%" PRIu64
		" bytes), received %" PRIu64 " (%" PRIu64 " bytes)\n",
		end->number, link_state_text(end), link_speed_name(link_speed_of(end)).text,
		link_end_label(end->peer).text, out.packets, out.bytes, in.packets, in.bytes);
}

static const char *plural(unsigned int count)
{
	return count == 1 ? "" : "s";
}

static void print_switch(const struct fabric_switch *of, bool is_full, FILE *output)
{
	unsigned int devices = 0, cables = 0, inactive = 0;

	for_each_end(end, of) {
		devices += link_leads_to_device(end);
		cables += end->cable != NULL;
		inactive += end->peer && end->state != IBV_PORT_ACTIVE;
	}
	list_for_each(const struct fabric_port, port, &of->management.subnet->ports, link) {
		if (port->roce && port->attached_to == of) {
			devices++;
			inactive += !fabric_port_is_active(port);
		}
	}
	fprintf(output,
		"switch %s: %s, LID %u, GUID %016" PRIx64 "; %u link%s to devices, %u to switches",
		of->spec.name, switch_state(of), of->management.lid, of->spec.guid, devices,
		plural(devices), cables);
	if (inactive)
		fprintf(output, ", %u not active", inactive);
	fputc('\n', output);
	for_each_end(end, of) {
		/* Where no port is active, the count has said it all. */
		const bool stands_out =
			end->state != IBV_PORT_ACTIVE && inactive < devices + cables;

		if (end->peer && (stands_out || (is_full && end->cable)))
			print_port(end, output);
	}
}

static void print_manager(const struct hca *hca, const struct subnet *subnet, FILE *output)
{
	const struct port *port = outside_manager(subnet);

	fprintf(output, "subnet of %s: ", subnet_name(hca, subnet));
	if (subnet_is_all_roce(subnet))
		fputs("RoCE, which needs no manager\n", output);
	else if (subnet->has_manager)
		fputs("managed by the built-in manager\n", output);
	else if (port)
		fprintf(output, "managed by a program on %s\n", port_label(port).text);
	else
		fputs("no subnet manager\n", output);
}

/* Of a lone switch that works, with the built-in manager, the devices' lines say enough. */
void print_topology(const struct hca *hca, FILE *output)
{
	for_each_subnet(subnet, &hca->fabric.topology) {
		if (subnet->has_manager && !subnet->has_cables &&
		    !hca->fabric.topology.switches[subnet_number(hca, subnet)].down)
			continue;
		print_manager(hca, subnet, output);
		list_for_each(const struct fabric_switch, each, &subnet->switches, subnet_link)
			print_switch(each, hca->cable_count <= MOST_CABLES_IN_FULL, output);
	}
}
