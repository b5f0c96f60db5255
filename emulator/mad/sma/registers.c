// SPDX-License-Identifier: MIT
#include "emulator/mad/sma/registers.h"

#include <stdlib.h>

#include "emulator/hca/ports/link.h"
#include "emulator/hca/ports/sweep.h"

static void forget_settings(struct port_registers *registers)
{
	free(registers->set.sl_to_vl);
	registers->set = (struct port_settings){ 0 };
}

struct port_registers *registers_of(const struct hca *hca, const struct link_end *end)
{
	struct sma *sma = mad_layer_of(hca)->sma;
	struct port_registers *registers;
	const struct device *device;

	if (end->of_switch)
		return &sma->of_switches[end->of_switch - hca->fabric.topology.switches]
					[end->number];
	device = port_of(fabric_port_at(end))->device;
	registers = &sma->of_devices[device - hca->devices][end->number - 1];
	if (registers->power_ups != device->generation + device->boots) {
		registers->power_ups = device->generation + device->boots;
		forget_settings(registers);
	}
	return registers;
}

static void visit_ends(struct hca *hca, void (*visit)(struct hca *hca, struct link_end *end))
{
	for_each_switch(each, &hca->fabric.topology) {
		if (!mad_layer_of(hca)->sma->of_switches[each - hca->fabric.topology.switches])
			continue;
		for (uint32_t number = 0; number <= each->spec.port_count; number++)
			visit(hca, switch_end(each, number));
	}
	for_each_port(port, hca)
		visit(hca, &port->phy.end);
}

static void note_speed(struct hca *hca, struct link_end *end)
{
	registers_of(hca, end)->built_for = link_speed_of(end);
}

bool registers_create(struct hca *hca)
{
	const struct topology *topology = &hca->fabric.topology;
	struct sma *sma = calloc(1, sizeof(*sma) + hca->device_count * sizeof(*sma->of_devices));

	if (!sma)
		return false;
	list_init(&sma->traps);
	sma->of_switches = calloc(topology->switch_count, sizeof(struct port_registers *));
	sma->managers = calloc(topology->switch_count, sizeof(*sma->managers));
	if (!sma->of_switches || !sma->managers) {
		free(sma->of_switches);
		free(sma->managers);
		free(sma);
		return false;
	}
	mad_layer_of(hca)->sma = sma;
	for (size_t i = 0; i < topology->switch_count; i++) {
		sma->of_switches[i] = calloc(topology->switches[i].spec.port_count + 1U,
					     sizeof(struct port_registers));
		if (!sma->of_switches[i])
			return false;
	}
	visit_ends(hca, note_speed);
	return true;
}

static void free_settings(struct hca *hca, struct link_end *end)
{
	forget_settings(registers_of(hca, end));
}

void registers_free(struct hca *hca)
{
	struct sma *sma = mad_layer_of(hca)->sma;

	visit_ends(hca, free_settings);
	for (size_t i = 0; i < hca->fabric.topology.switch_count; i++)
		free(sma->of_switches[i]);
	free(sma->of_switches);
	free(sma->managers);
	free(sma);
}

static void reset_end(struct hca *hca, struct link_end *end, bool keeps_settings)
{
	struct port_registers *registers = registers_of(hca, end);

	registers->barred = registers->best = registers->taken = (struct link_speed){ 0 };
	registers->set.m_key_violations = 0;
	if (keeps_settings)
		return;
	forget_settings(registers);
	if (end->of_switch && !end->number) {
		struct fabric_port *port = fabric_port_at(end);

		port->lmc = port->sm_sl = port->subnet_timeout = 0;
		port->gids.entries[0].gid.global.subnet_prefix = htobe64(LINK_LOCAL_PREFIX);
	}
}

void registers_reset(struct hca *hca)
{
	for_each_subnet(subnet, &hca->fabric.topology) {
		const bool is_managed = subnet_has_outside_manager(subnet);

		list_for_each(struct fabric_switch, each, &subnet->switches, subnet_link) {
			for (uint32_t number = 0; number <= each->spec.port_count; number++)
				reset_end(hca, switch_end(each, number), is_managed);
		}
		list_for_each(struct fabric_port, port, &subnet->ports, link)
			reset_end(hca, &port->end, is_managed);
	}
}
