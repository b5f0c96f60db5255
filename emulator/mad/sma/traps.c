// SPDX-License-Identifier: MIT
#include "emulator/mad/sma/traps.h"

#include <stdlib.h>

#include "common/clock.h"
#include "emulator/hca/ports/link.h"
#include "emulator/hca/ports/port.h"
#include "emulator/hca/ports/sweep.h"
#include "emulator/mad/sma/manager_watch.h"
#include "emulator/mad/sma/registers.h"

/* A manager that is stopped or cut off must not keep the fabric busy. Its next sweep will do. */
#define MOST_SENDS 8
#define RESEND_INTERVAL_NS NS_PER_S

enum trap_number {
	TRAP_LINK_STATE = 128,
	TRAP_CAPABILITIES = 144,
	TRAP_BAD_M_KEY = 256,
	TRAP_BAD_PKEY = 257,
	TRAP_BAD_QKEY = 258,
};

enum notice_type {
	NOTICE_URGENT = 1,
	NOTICE_SECURITY = 2,
	NOTICE_INFORMATIONAL = 4,
};

enum {
	LINK_STATE_LID = MAD_FIELD(SMP_DATA + 10, 0, 16),

	CAPABILITIES_LID = MAD_FIELD(SMP_DATA + 12, 0, 16),
	CAPABILITIES_MASK = MAD_FIELD(SMP_DATA + 16, 0, 32),
	CAPABILITIES_MASK2 = MAD_FIELD(SMP_DATA + 22, 0, 16),

	BAD_M_KEY_LID = MAD_FIELD(SMP_DATA + 12, 0, 16),
	BAD_M_KEY_METHOD = MAD_FIELD(SMP_DATA + 16, 0, 8),
	BAD_M_KEY_ATTRIBUTE = MAD_FIELD(SMP_DATA + 18, 0, 16),
	BAD_M_KEY_MODIFIER = MAD_FIELD(SMP_DATA + 20, 0, 32),
	BAD_M_KEY = MAD_FIELD(SMP_DATA + 24, 0, 64),

	BAD_KEY_SLID = MAD_FIELD(SMP_DATA + 12, 0, 16),
	BAD_KEY_DLID = MAD_FIELD(SMP_DATA + 14, 0, 16),
	BAD_KEY = MAD_FIELD(SMP_DATA + 16, 0, 32),
	BAD_KEY_SL = MAD_FIELD(SMP_DATA + 20, 0, 4),
	BAD_KEY_SOURCE_QP = MAD_FIELD(SMP_DATA + 21, 0, 24),
	BAD_KEY_DESTINATION_QP = MAD_FIELD(SMP_DATA + 25, 0, 24),
	BAD_KEY_SGID = MAD_FIELD(SMP_DATA + 28, 0, 128),
	BAD_KEY_DGID = MAD_FIELD(SMP_DATA + 44, 0, 128),
};

/* One that is not yet repressed. A port has at most one of each number. */
struct trap {
	struct list link;
	struct timer timer;
	struct hca *hca;
	struct fabric_port *from;
	unsigned int sends;
	struct mad mad;
};

static bool has_listener(const struct fabric_port *from)
{
	return !from->roce && from->end.state != IBV_PORT_DOWN && !from->attached_to->down &&
	       lid_is_unicast(from->lid) && lid_is_unicast(from->sm_lid) &&
	       subnet_has_outside_manager(from->subnet);
}

static void end_trap(struct trap *trap)
{
	timer_stop(&trap->hca->timers, &trap->timer);
	list_remove(&trap->link);
	free(trap);
}

static void send_trap(struct timer *timer)
{
	struct trap *trap = container_of(timer, struct trap, timer);
	struct fabric_port *from = trap->from;
	const struct mad_path path = { .envelope = { .slid = from->lid, .dlid = from->sm_lid },
				       .qpn = SMI_QPN,
				       .pkey = DEFAULT_PKEY };

	if (trap->sends == MOST_SENDS || !has_listener(from)) {
		end_trap(trap);
		return;
	}
	timer_start(&trap->hca->timers, timer, hca_scale_time(trap->hca, RESEND_INTERVAL_NS));
	/* opensm ignores a switch after ten traps in a row, so being slow must not bring it more.
	 */
	if (trap->sends && manager_is_at_work(trap->hca, from->subnet))
		return;
	trap->sends++;
	mad_set(&trap->mad, SMP_M_KEY, settings_of(trap->hca, &from->end)->m_key);
	manager_note_trap(trap->hca, from->subnet);
	mad_send(trap->hca, from, &path, &trap->mad);
}

static struct trap *find_trap(const struct hca *hca, const struct fabric_port *from,
			      enum trap_number number)
{
	list_for_each(struct trap, trap, &mad_layer_of(hca)->sma->traps, link) {
		if (trap->from == from &&
		    field_get(trap->mad.bytes + SMP_DATA, NOTICE_TRAP_NUMBER) == number)
			return trap;
	}
	return NULL;
}

/* QPs do not count the time that a manager takes to reroute, so sm_delay stands for it. */
static uint64_t first_delay(const struct hca *hca, const struct fabric_port *from,
			    enum trap_number number)
{
	const struct topology *topology = &hca->fabric.topology;

	if (number != TRAP_LINK_STATE)
		return 0;
	return hca_scale_time(
		hca, topology->switches[from->subnet - topology->subnets].spec.sm_delay_ns);
}

/* @details has the fields that are special to @number. */
static void raise_trap(struct hca *hca, struct fabric_port *from, enum trap_number number,
		       enum notice_type type, const struct mad *details)
{
	struct sma *sma = mad_layer_of(hca)->sma;
	struct trap *trap = find_trap(hca, from, number);
	uint8_t *notice;

	/* A flood of bad packets makes no flood of traps. A newer state replaces an older one. */
	if (trap && (type == NOTICE_SECURITY || (number == TRAP_LINK_STATE && !trap->sends)))
		return;
	if (trap)
		end_trap(trap);
	trap = has_listener(from) ? malloc(sizeof(*trap)) : NULL;
	if (!trap)
		return;
	*trap = (struct trap){ .timer = { send_trap, .is_background = true },
			       .hca = hca,
			       .from = from,
			       .mad = *details };
	mad_set(&trap->mad, MAD_BASE_VERSION, MAD_BASE_VERSION_1);
	mad_set(&trap->mad, MAD_CLASS, CLASS_SUBN_LID_ROUTED);
	mad_set(&trap->mad, MAD_CLASS_VERSION, SMP_CLASS_VERSION);
	mad_set(&trap->mad, MAD_METHOD, METHOD_TRAP);
	mad_set(&trap->mad, MAD_TRANSACTION, ++sma->trap_count);
	mad_set(&trap->mad, MAD_ATTRIBUTE, ATTRIBUTE_NOTICE);
	notice = trap->mad.bytes + SMP_DATA;
	field_set(notice, NOTICE_IS_GENERIC, true);
	field_set(notice, NOTICE_TYPE, type);
	field_set(notice, NOTICE_PRODUCER, port_of(from) ? NODE_CHANNEL_ADAPTER : NODE_SWITCH);
	field_set(notice, NOTICE_TRAP_NUMBER, number);
	field_set(notice, NOTICE_ISSUER_LID, from->lid);
	list_append(&sma->traps, &trap->link);
	/* Even with no delay, the change is whole before the trap looks for its way. */
	timer_start(&hca->timers, &trap->timer, first_delay(hca, from, number));
}

static bool sends_traps(const struct fabric_port *from, uint32_t capability)
{
	return !port_of(from) || port_capabilities(port_of(from)) & capability;
}

void trap_link_changed(struct hca *hca, struct link_end *end)
{
	struct fabric_port *from = fabric_port_at(end);
	struct mad details = { 0 };

	mad_set(&details, LINK_STATE_LID, from->lid);
	raise_trap(hca, from, TRAP_LINK_STATE, NOTICE_URGENT, &details);
}

void trap_capabilities_changed(struct port *port)
{
	struct mad details = { 0 };

	if (!sends_traps(&port->phy, IBV_PORT_CAP_MASK_NOTICE_SUP))
		return;
	mad_set(&details, CAPABILITIES_LID, port->phy.lid);
	mad_set(&details, CAPABILITIES_MASK, port_capabilities(port));
	mad_set(&details, CAPABILITIES_MASK2, port_capabilities2(port));
	raise_trap(port->device->hca, &port->phy, TRAP_CAPABILITIES, NOTICE_INFORMATIONAL,
		   &details);
}

void trap_bad_key(struct port *port, const struct packet *packet, enum key_violation key)
{
	struct mad details = { 0 };

	if (link_is_managed(&port->phy) || !sends_traps(&port->phy, IBV_PORT_TRAP_SUP))
		return;
	mad_set(&details, BAD_KEY_SLID, packet->envelope.slid);
	mad_set(&details, BAD_KEY_DLID, packet->envelope.dlid);
	mad_set(&details, BAD_KEY, key == BAD_PKEY ? packet->pkey : packet->qkey);
	mad_set(&details, BAD_KEY_SL, packet->envelope.sl);
	mad_set(&details, BAD_KEY_SOURCE_QP,
		packet->transport == TRANSPORT_UD ? packet->src_qp : 0);
	mad_set(&details, BAD_KEY_DESTINATION_QP, packet->dest_qp);
	mad_set_gid(&details, BAD_KEY_SGID, &packet->envelope.sgid);
	mad_set_gid(&details, BAD_KEY_DGID, &packet->envelope.dgid);
	raise_trap(port->device->hca, &port->phy, key == BAD_PKEY ? TRAP_BAD_PKEY : TRAP_BAD_QKEY,
		   NOTICE_SECURITY, &details);
}

void trap_bad_m_key(const struct mad_arrival *arrival)
{
	struct mad details = { 0 };

	/* A manager with the wrong key would repress each trap with it, and so raise the next. */
	if (!sends_traps(arrival->at, IBV_PORT_TRAP_SUP) ||
	    mad_get(arrival->mad, MAD_METHOD) == METHOD_TRAP_REPRESS)
		return;
	mad_set(&details, BAD_M_KEY_LID, arrival->packet->envelope.slid);
	mad_set(&details, BAD_M_KEY_METHOD, mad_get(arrival->mad, MAD_METHOD));
	mad_set(&details, BAD_M_KEY_ATTRIBUTE, mad_get(arrival->mad, MAD_ATTRIBUTE));
	mad_set(&details, BAD_M_KEY_MODIFIER, mad_get(arrival->mad, MAD_MODIFIER));
	mad_set(&details, BAD_M_KEY, mad_get(arrival->mad, SMP_M_KEY));
	raise_trap(arrival->hca, arrival->at, TRAP_BAD_M_KEY, NOTICE_SECURITY, &details);
}

void trap_repress(const struct mad_arrival *arrival)
{
	list_for_each(struct trap, trap, &mad_layer_of(arrival->hca)->sma->traps, link) {
		if (trap->from == arrival->at &&
		    mad_get(&trap->mad, MAD_TRANSACTION) == mad_get(arrival->mad, MAD_TRANSACTION))
			end_trap(trap);
	}
}

void traps_cancel_all(struct hca *hca)
{
	list_for_each(struct trap, trap, &mad_layer_of(hca)->sma->traps, link)
		end_trap(trap);
}
