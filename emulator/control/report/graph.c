// SPDX-License-Identifier: MIT
/* "status --dot": the topology in Graphviz's language. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "emulator/control/report/report.h"
#include "emulator/hca/core/names.h"
#include "emulator/hca/ports/cable.h"
#include "emulator/hca/ports/link.h"
#include "emulator/shared/text/shortage.h"

#define FAILED_NODE ", style=filled, fillcolor=mistyrose, color=red"
#define NO_LEVEL (UINT_MAX - 1)

/* A description, unless it only repeats @usual. Names need no escapes. */
static void print_description(const char *text, const char *usual, FILE *output)
{
	if (!*text || !strcmp(text, usual))
		return;
	fputs("\\n", output);
	for (; *text; text++) {
		/* In a label, Graphviz reads HTML's entities too. */
		if (strchr("\"\\&", *text))
			fputs(*text == '"' ? "\\\"" : *text == '&' ? "&amp;" : "\\\\", output);
		else
			fputc(*text, output);
	}
}

static void print_switch(const struct fabric_switch *of, FILE *output)
{
	const char *name = of->spec.name;

	fprintf(output, "  \"switch %s\" [shape=box, label=\"%s", name, name);
	print_description(of->spec.node_desc, name, output);
	fprintf(output, "%s];\n", of->chassis->down ? "\\ndown\"" FAILED_NODE : "\"");
}

static void print_device(const struct device *device, FILE *output)
{
	const struct device_label label = device_label(device);

	fprintf(output, "  \"device %s\" [label=\"%s", label.text, label.text);
	print_description(device->spec.node_desc, "", output);
	if (device->state != DEVICE_WORKING || device->node_crashed)
		fprintf(output, "\\n%s\"" FAILED_NODE "];\n", device_state_text(device));
	else
		fputs("\"];\n", output);
}

/* Ends an edge, by the end of the link that is the less ready. @far is NULL on RoCE. */
static void print_state(const struct link_end *near, const struct link_end *far, FILE *output)
{
	const struct link_end *end =
		far && (far->state < near->state || far->disabled) ? far : near;

	fprintf(output, "tooltip=\"%s\"", link_speed_name(link_speed_of(end)).text);
	if (end->state != IBV_PORT_ACTIVE)
		fprintf(output, ", label=\"%s\", %s", link_state_text(end),
			end->state == IBV_PORT_DOWN ?
				"style=dashed, color=red, fontcolor=red" :
				"style=dotted, color=orange, fontcolor=orange");
	fputs("];\n", output);
}

static void print_port(const struct port *port, FILE *output)
{
	const struct link_end *far = port->phy.end.peer;

	fprintf(output, "  \"switch %s\" -- \"device %s\" [",
		(far ? far->of_switch : port->phy.attached_to)->spec.name,
		device_label(port->device).text);
	if (far)
		fprintf(output, "taillabel=%u, ", far->number);
	fprintf(output, "headlabel=%u, ", port->number);
	print_state(&port->phy.end, far, output);
	list_for_each(const struct cut, cut, &port->phy.cuts, link) {
		const struct port *other = port_of(cut->other);

		if (port < other)
			fprintf(output,
				"  \"device %s\" -- \"device %s\" [taillabel=%u, headlabel=%u, label=cut, "
				"style=dashed, color=red, fontcolor=red, constraint=false];\n",
				device_label(port->device).text, device_label(other->device).text,
				port->number, other->number);
	}
}

static unsigned int *level_at(const struct hca *hca, unsigned int *levels,
			      const struct link_end *end)
{
	return &levels[end->of_switch - hca->fabric.topology.switches];
}

/* How many cables each switch is from one with a device. */
static void find_levels(const struct hca *hca, unsigned int *levels)
{
	for (size_t i = 0; i < hca->fabric.topology.switch_count; i++)
		levels[i] = NO_LEVEL;
	for_each_port(port, hca)
		*level_at(hca, levels,
			  port->phy.end.peer ?: &port->phy.attached_to->management.end) = 0;
	for (bool changed = true; changed;) {
		changed = false;
		for_each_cable(cable, hca) {
			unsigned int *a = level_at(hca, levels, cable->end);
			unsigned int *b = level_at(hca, levels, cable->end->peer);
			unsigned int *low = *a < *b ? a : b, *high = *a < *b ? b : a;

			if (*high > *low + 1) {
				*high = *low + 1;
				changed = true;
			}
		}
	}
}

/* dot draws an edge's first node above its second, which puts spines above leaves. */
static void print_cable(const struct hca *hca, unsigned int *levels, const struct link_end *end,
			FILE *output)
{
	const unsigned int level = *level_at(hca, levels, end);
	const struct link_end *upper = level >= *level_at(hca, levels, end->peer) ? end : end->peer;

	fprintf(output, "  \"switch %s\" -- \"switch %s\" [taillabel=%u, headlabel=%u, ",
		upper->of_switch->spec.name, upper->peer->of_switch->spec.name, upper->number,
		upper->peer->number);
	print_state(upper, upper->peer, output);
}

int report_graph(const struct hca *hca, FILE *output, struct problem *problem)
{
	unsigned int *levels = calloc(hca->fabric.topology.switch_count, sizeof(*levels));

	if (!levels)
		return problem_set(problem, HCA_LACKS_MEMORY_WORDS);
	fputs("graph fabric {\n  ranksep=1.2;\n  edge [fontsize=9];\n", output);
	for_each_switch(each, &hca->fabric.topology)
		print_switch(each, output);
	for (size_t i = 0; i < hca->device_count; i++)
		print_device(&hca->devices[i], output);
	find_levels(hca, levels);
	for_each_cable(cable, hca)
		print_cable(hca, levels, cable->end, output);
	for_each_port(port, hca)
		print_port(port, output);
	fputs("}\n", output);
	free(levels);
	return 0;
}
