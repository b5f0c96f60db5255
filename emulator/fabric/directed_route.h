/* SPDX-License-Identifier: MIT */
/* Subnet management packets that name their way port by port, and so need no LIDs or tables. */
#ifndef VSIM_FABRIC_DIRECTED_ROUTE_H
#define VSIM_FABRIC_DIRECTED_ROUTE_H

#include "emulator/fabric/forwarding.h"
#include "emulator/fabric/mad.h"

/* Whether the first hop of @smp is one that a device's @port can make. Linux refuses any other. */
bool directed_route_can_start(const struct fabric_port *port, const struct mad *smp);

/*
 * Follows the whole way, with any parts at its ends that go by LID. @smp and @envelope are changed
 * as the nodes on the way change them.
 */
struct trip_end directed_route_follow(struct fabric_port *sender, struct mad *smp,
				      struct envelope *envelope, struct traffic load);

#endif
