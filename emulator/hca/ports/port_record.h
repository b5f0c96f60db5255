/* SPDX-License-Identifier: MIT */
/* What commands can change of a port, kept so that they can return to it. */
#ifndef VSIM_HCA_PORTS_PORT_RECORD_H
#define VSIM_HCA_PORTS_PORT_RECORD_H

#include "emulator/hca/ports/port.h"

struct port_record {
	struct netdev_state netdev;
	struct plug plug;
	struct gid_table gids;
	uint16_t pkeys[MAX_PKEYS];
	enum ibv_mtu mtu;
	struct link_speed speed;
	uint16_t lid;
	uint16_t sm_lid;
	uint8_t lmc;
	uint8_t sm_sl;
	uint8_t subnet_timeout;
	enum ibv_port_state state;
	enum ibv_port_state held_at;
	bool disabled;
};

void port_record_take(struct port_record *record, const struct port *port);

/*
 * Ends any flapping. What the host has done to the port's interface since the record stays, and so
 * does the work of a program that is the subnet's manager.
 */
void port_record_restore(const struct port_record *record, struct port *port);

/* That part alone. A card that is both failed and crashed loses its LIDs again on its way back. */
void port_record_restore_lids(const struct port_record *record, struct port *port);

/* Once its device is restored too: the state of its link. */
void port_record_settle(const struct port_record *record, struct port *port);

#endif
