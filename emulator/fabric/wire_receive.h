/* SPDX-License-Identifier: MIT */
/* Taking packets from other hosts. Nothing in them is trusted. */
#ifndef VSIM_FABRIC_WIRE_RECEIVE_H
#define VSIM_FABRIC_WIRE_RECEIVE_H

#include "emulator/fabric/icrc.h"
#include "emulator/fabric/wire.h"

/* Reads and delivers some of what the socket has. */
void wire_receive(struct wire *wire, struct wire_socket *socket);

/* Puts the payload of one UDP datagram in flight as a packet, or counts why not. */
void wire_take(struct wire *wire, const struct envelope *envelope, struct udp_origin origin,
	       uint8_t *bytes, uint32_t length);

#endif
