/* SPDX-License-Identifier: MIT */
/* The built-in subnet manager's routes: the fewest hops, spread over the links by LID. */
#ifndef VSIM_FABRIC_ROUTING_H
#define VSIM_FABRIC_ROUTING_H

#include "emulator/fabric/topology.h"

/*
 * Gives the switches their LIDs and tables. Both follow from the ports' LIDs and the active cables
 * alone, so undoing a fault brings the old routes back. False if memory ran out.
 */
bool routing_fill_tables(struct subnet *subnet);

/* As before any manager has reached the switches. */
void routing_clear_tables(struct subnet *subnet);

/* After a cable has gone down or up. RoCE passes wherever there is a way, with no manager. */
void routing_find_islands(struct subnet *subnet);

#endif
