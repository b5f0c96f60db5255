/* SPDX-License-Identifier: MIT */
/* The specification's names for management classes, methods and attributes. */
#ifndef VSIM_FABRIC_MAD_NAMES_H
#define VSIM_FABRIC_MAD_NAMES_H

#include "emulator/fabric/packet.h"

struct mad_name {
	char text[80];
};

/* As in "PerfMgt Get(PortCounters)". What has no name is given in hexadecimal. */
struct mad_name mad_name(const struct packet *packet);

#endif
