// SPDX-License-Identifier: MIT
#include "emulator/control/execute/hardware.h"

#include "emulator/control/grammar/lookup.h"
#include "emulator/fault/faults.h"
#include "emulator/fault/misses.h"
#include "emulator/hca/core/names.h"
#include "emulator/hca/ports/cable.h"
#include "emulator/hca/ports/device.h"
#include "emulator/hca/ports/link.h"
#include "emulator/shared/text/shortage.h"

static int plug(struct invocation *in, bool plugged)
{
	if (in->cable)
		cable_plug(in->cable, plugged);
	else
		port_plug(in->port, plugged);
	return 0;
}

int run_port_down(struct invocation *in)
{
	return plug(in, false);
}

int run_port_up(struct invocation *in)
{
	return plug(in, true);
}

int check_port_flap(struct invocation *in)
{
	if (in->command->flap.moves_gids && in->cable)
		return problem_set(in->problem, "move-gid needs a device's port");
	if (in->command->flap.moves_gids && !in->device->spec.roce)
		return problem_set(in->problem, "move-gid needs a RoCE port, and %s is InfiniBand",
				   device_label(in->device).text);
	return 0;
}

int run_port_flap(struct invocation *in)
{
	if (in->cable)
		cable_flap(in->cable, &in->command->flap);
	else
		port_flap(in->port, &in->command->flap);
	return 0;
}

int run_port_failover(struct invocation *in)
{
	port_fail_over(in->port);
	return 0;
}

static int check_gid(struct invocation *in)
{
	const struct device_spec *spec = &in->device->spec;
	const uint32_t version = in->command->set.value;

	if (in->command->set.index >= spec->gid_tbl_len)
		return problem_set(in->problem, "no GID index %u (the table has %u entries)",
				   in->command->set.index, spec->gid_tbl_len);
	if (!spec->roce && (version || in->command->set.address.bits))
		return problem_set(
			in->problem,
			"%s is an InfiniBand device, whose GIDs have no version or prefix length",
			device_label(in->device).text);
	if (version & ~spec->gid_types)
		return problem_set(in->problem, "the gid_types of %s lack v%d",
				   device_label(in->device).text, version == ROCE_V1 ? 1 : 2);
	return 0;
}

int check_port_set(struct invocation *in)
{
	const enum port_setting setting = in->command->set.setting;
	unsigned int pkeys;

	if (in->named_switch)
		return setting == SETTING_SPEED ?
			       0 :
			       problem_set(
				       in->problem,
				       "%s is a switch, and only the speed of its ports can be set",
				       in->named_switch->spec.name);
	pkeys = in->device->spec.port_attr.pkey_tbl_len;
	if (in->device->spec.roce && setting == SETTING_STATE &&
	    (in->command->set.value == IBV_PORT_INIT || in->command->set.value == IBV_PORT_ARMED))
		return problem_set(in->problem,
				   "%s is a RoCE device, whose ports are either down or active",
				   device_label(in->device).text);
	if (in->device->spec.roce && (setting == SETTING_LID || setting == SETTING_SM_LID))
		return problem_set(in->problem, "%s is a RoCE device, which has no LIDs",
				   device_label(in->device).text);
	if (setting == SETTING_PKEY && in->command->set.index >= pkeys)
		return problem_set(in->problem, "no P_Key index %u (the table has %u entries)",
				   in->command->set.index, pkeys);
	return setting == SETTING_GID ? check_gid(in) : 0;
}

/* What the command leaves out is as in the entry that it replaces, or in the address's subnet. */
static void set_gid(struct port *port, uint32_t index, const struct prefix *address,
		    uint32_t version)
{
	const struct gid_entry *subnet = gid_table_subnet_of(&port->phy.gids, &address->address);
	const struct gid_entry *old = gid_table_at(&port->phy.gids, index);
	struct gid_entry entry = subnet ? *subnet : (struct gid_entry){ 0 };

	entry.gid = address->address;
	if (address->bits)
		entry.prefix_bits = address->bits;
	if (version)
		entry.roce_v1 = version == ROCE_V1;
	else
		entry.roce_v1 =
			gid_entry_is_empty(old) ? port_index_is_v1(port, index) : old->roce_v1;
	port_set_gid(port, index, gid_entry_is_empty(&entry) ? &(struct gid_entry){ 0 } : &entry);
}

int run_port_set(struct invocation *in)
{
	uint32_t index = in->command->set.index, value = in->command->set.value;

	switch (in->command->set.setting) {
	case SETTING_STATE:
		if (value == IBV_PORT_DOWN)
			port_plug(in->port, false);
		else
			port_set_state(in->port, value);
		break;
	case SETTING_LID:
		if (port_lid_is_taken(in->port, (uint16_t)value))
			return problem_set(in->problem, "another port has LID %u", value);
		port_set_lid(in->port, (uint16_t)value, 0);
		break;
	case SETTING_SM_LID:
		port_set_sm_lid(in->port, (uint16_t)value);
		break;
	case SETTING_MTU:
		port_set_mtu(in->port, value);
		break;
	case SETTING_SPEED:
		*(in->cable ? &in->cable->speed : &in->port->speed) = in->command->set.speed;
		break;
	case SETTING_PKEY:
		port_set_pkeys(in->port, index, &(uint16_t){ (uint16_t)value }, 1);
		break;
	case SETTING_GID:
		set_gid(in->port, index, &in->command->set.address, value);
		break;
	}
	return 0;
}

int run_device_fatal(struct invocation *in)
{
	device_set_state(in->device, DEVICE_FAILED);
	return 0;
}

int run_device_remove(struct invocation *in)
{
	device_set_state(in->device, DEVICE_REMOVED);
	return 0;
}

int run_device_add(struct invocation *in)
{
	device_set_state(in->device, DEVICE_WORKING);
	return 0;
}

/* Of the switches that "link" names, with any of their ports. */
static bool is_named_cable(const struct invocation *in, const struct link_end *end)
{
	const uint8_t near = in->command->place.port, far = in->command->other_end.port;

	return end->cable && end->peer->of_switch == in->other_switch &&
	       (!near || near == end->number) && (!far || far == end->peer->number);
}

static int check_cables(struct invocation *in)
{
	const struct place *other = &in->command->other_end;

	if (!lookup_is_switch(in->hca, other))
		return problem_set(
			in->problem,
			"%s is a switch, and %s is not; a link is between two switches, or two devices' ports",
			in->named_switch->spec.name, other->device);
	in->other_switch = lookup_switch(in->hca, other->device, in->problem);
	if (!in->other_switch)
		return -1;
	for_each_end(end, in->named_switch) {
		if (is_named_cable(in, end))
			return 0;
	}
	return problem_set(in->problem, "no cable joins %s and %s%s", in->named_switch->spec.name,
			   other->device,
			   other->port || in->command->place.port ? " at those ports" : "");
}

int check_link(struct invocation *in)
{
	const struct port *a = in->port;
	struct port *b;

	if (in->named_switch)
		return check_cables(in);
	if (!a || !in->command->other_end.port)
		return problem_set(in->problem,
				   "expected two of DEV/PORT, such as vsim0/1, or two switches");
	b = lookup_port(in->hca, &in->command->other_end, in->problem);
	if (!b)
		return -1;
	if (a == b)
		return problem_set(in->problem, "a link is between two different ports");
	if (a->phy.subnet != b->phy.subnet)
		return problem_set(in->problem,
				   "these ports have no link: one is on %s, the other on %s",
				   a->phy.attached_to->spec.name, b->phy.attached_to->spec.name);
	in->other_end = b;
	return 0;
}

static int set_cables(struct invocation *in, bool cut)
{
	for_each_end(end, in->named_switch) {
		if (!is_named_cable(in, end))
			continue;
		if (cut)
			cable_cut(end->cable);
		else
			cable_plug(end->cable, true);
	}
	return 0;
}

int run_link_cut(struct invocation *in)
{
	if (in->named_switch)
		return set_cables(in, true);
	if (!fabric_cut(&in->port->phy, &in->other_end->phy))
		return problem_set(in->problem, HCA_LACKS_MEMORY_WORDS);
	return 0;
}

int run_link_heal(struct invocation *in)
{
	if (in->named_switch)
		return set_cables(in, false);
	misses_end_cut(faults_of(in->hca), in->port, in->other_end);
	fabric_heal(&in->port->phy, &in->other_end->phy);
	return 0;
}

int check_switch(struct invocation *in)
{
	in->named_switch = lookup_switch(in->hca, in->command->name, in->problem);
	if (!in->named_switch)
		return -1;
	if (in->named_switch->chassis != in->named_switch)
		return problem_set(in->problem, "%s is a part of switch %s", in->command->name,
				   in->named_switch->chassis->spec.name);
	return 0;
}

int run_switch_down(struct invocation *in)
{
	links_set_switch_down(in->hca, in->named_switch, true);
	return 0;
}

int run_switch_up(struct invocation *in)
{
	links_set_switch_down(in->hca, in->named_switch, false);
	return 0;
}
