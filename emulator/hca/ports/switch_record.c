// SPDX-License-Identifier: MIT
#include "emulator/hca/ports/switch_record.h"

#include <stdlib.h>

#include "emulator/fabric/routing.h"
#include "emulator/hca/ports/link.h"
#include "emulator/hca/ports/sweep.h"

struct end_record {
	struct link_end *end; /* NULL after the last */
	enum ibv_port_state state;
	bool disabled;
	/* Of its cable, if it has one. */
	struct plug plug;
	struct link_speed speed;
	bool is_cut;
	/* For port 0. */
	bool switch_down;
	bool port_state_change;
	bool subnet_has_tables;
};

static struct end_record record_of(struct link_end *end)
{
	struct end_record record = {
		.end = end,
		.state = end->state,
		.disabled = end->disabled,
		.switch_down = end->of_switch->down,
		.port_state_change = end->of_switch->port_state_change,
		.subnet_has_tables = fabric_port_at(end)->subnet->has_tables,
	};

	if (end->cable) {
		record.plug = end->cable->plug;
		record.speed = end->cable->speed;
		record.is_cut = end->cable->is_cut;
	}
	return record;
}

struct end_record *switch_records_take(struct hca *hca)
{
	struct end_record *records, *next;
	size_t count = 1;

	for_each_switch(each, &hca->fabric.topology)
		count += each->spec.port_count + 1U;
	next = records = calloc(count, sizeof(*records));
	for_each_switch(each, &hca->fabric.topology) {
		for (uint32_t number = 0; next && number <= each->spec.port_count; number++)
			*next++ = record_of(switch_end(each, number));
	}
	return records;
}

static struct cable *cable_from(const struct link_end *end)
{
	return end->cable && end->cable->end == end ? end->cable : NULL;
}

void switch_records_restore(const struct end_record *records)
{
	for (const struct end_record *record = records; record->end; record++) {
		record->end->disabled = record->disabled;
		record->end->of_switch->down = record->switch_down;
	}
	for (const struct end_record *record = records; record->end; record++) {
		struct cable *cable = cable_from(record->end);

		if (cable) {
			cable->speed = record->speed;
			cable->is_cut = record->is_cut;
			plug_restore(&cable->plug, &record->plug);
		}
	}
}

static bool has_port_with_lid(const struct subnet *subnet)
{
	list_for_each(const struct fabric_port, port, &subnet->ports, link) {
		if (lid_is_unicast(port->lid))
			return true;
	}
	return false;
}

/* With no manager, ports that commands had configured are routed as they were then. */
static void restore_tables(struct hca *hca, struct subnet *subnet, bool had_tables)
{
	if (had_tables && !subnet->has_manager)
		return;
	subnet->has_tables = false;
	routing_clear_tables(subnet);
	if (subnet->has_manager || has_port_with_lid(subnet))
		sweep_now(hca, subnet);
}

void switch_records_settle(const struct end_record *records, struct hca *hca)
{
	for_each_subnet(subnet, &hca->fabric.topology) {
		bool had_tables = false;

		if (subnet_has_outside_manager(subnet))
			continue;
		for (const struct end_record *record = records; record->end; record++) {
			struct link_end *end = record->end;

			if (fabric_port_at(end)->subnet != subnet)
				continue;
			had_tables = record->subnet_has_tables;
			if (end->state != record->state && end->state != IBV_PORT_DOWN &&
			    record->state != IBV_PORT_DOWN)
				link_set_state(hca, end, record->state);
		}
		restore_tables(hca, subnet, had_tables);
	}
	for (const struct end_record *record = records; record->end; record++) {
		if (!record->end->number &&
		    !subnet_has_outside_manager(fabric_port_at(record->end)->subnet))
			record->end->of_switch->port_state_change = record->port_state_change;
	}
}

void switch_records_resume_flaps(const struct end_record *records)
{
	for (const struct end_record *record = records; record->end; record++) {
		if (cable_from(record->end))
			plug_resume_flap(&record->end->cable->plug, &record->plug);
	}
}
