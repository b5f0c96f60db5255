/* SPDX-License-Identifier: MIT */
/* The BTH and the extended transport headers, as bytes. */
#ifndef VSIM_FABRIC_HEADERS_H
#define VSIM_FABRIC_HEADERS_H

#include "emulator/fabric/packet.h"

#define MAX_HEADERS_SIZE (BTH_SIZE + 4 + 28) /* an atomic on XRC */
#define WORD_SIZE 4

/* The zeroes that make a payload whole words. */
static inline uint32_t padding_for(uint32_t length)
{
	return -length % WORD_SIZE;
}

/* Returns the place after them. */
uint8_t *headers_encode(uint8_t *at, const struct packet *packet);

/*
 * Reads @length bytes, from the BTH to the end of the padding, into the zeroed @packet. Its payload
 * then points into @bytes, and has no block. False unless they are a packet that can exist.
 */
bool headers_decode(struct packet *packet, const uint8_t *bytes, uint32_t length);

#endif
