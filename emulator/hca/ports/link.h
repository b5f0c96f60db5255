/* SPDX-License-Identifier: MIT */
/*
 * The ports' state machine. A link trains while both of its ends can, and they are then in INIT. A
 * subnet manager takes each on to ARMED and ACTIVE. The built-in one does so at once, and RoCE
 * needs none. Each change is in force on both paths before its event is raised.
 *
 * No QP changes state: a reliable QP fails later, if it runs out of retries.
 */
#ifndef VSIM_HCA_PORTS_LINK_H
#define VSIM_HCA_PORTS_LINK_H

#include "emulator/hca/core/hca.h"

/* PortInfo's encodings. */
enum physical_state {
	PHYSICAL_POLLING = 2,
	PHYSICAL_DISABLED = 3,
	PHYSICAL_LINK_UP = 5,
};

enum physical_state link_physical_state(const struct link_end *end);
struct link_speed link_speed_of(const struct link_end *end);

/* @end has a cable, or a device at either end. */
void link_set_speed(struct link_end *end, struct link_speed speed);

/* Follows a change in whether @end can train. */
void link_follow(struct hca *hca, struct link_end *end);

/* The same for a change in the state of its device, which gives the port no event. */
void link_follow_device(struct port *port);

/* Trains every link of a new fabric, with no event. Returns 0 or ENOMEM. */
int links_start(struct hca *hca);

void links_set_switch_down(struct hca *hca, struct fabric_switch *chassis, bool down);

/* These three are what a Set of PortInfo can do. @end is not DOWN, and nor is @state. */
void link_set_state(struct hca *hca, struct link_end *end, enum ibv_port_state state);
void link_retrain(struct hca *hca, struct link_end *end);
void link_set_disabled(struct hca *hca, struct link_end *end, bool disabled);

/* Puts a port whose link is up in @state, with the switch's port that it needs for that. */
void link_configure(struct port *port, enum ibv_port_state state);

/* Whether ports go on from INIT with no help from a program. */
static inline bool link_is_managed(const struct fabric_port *port)
{
	return port->roce || port->subnet->has_manager;
}

#endif
