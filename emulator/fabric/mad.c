// SPDX-License-Identifier: MIT
#include "emulator/fabric/mad.h"

#include <string.h>

static unsigned int first_bit(mad_field field)
{
	return field >> 8;
}

static unsigned int end_bit(mad_field field)
{
	return first_bit(field) + (field & 0xff);
}

uint64_t field_get(const uint8_t *bytes, mad_field field)
{
	uint64_t value = 0;

	for (unsigned int bit = first_bit(field); bit < end_bit(field); bit++)
		value = value << 1 | (bytes[bit / 8] >> (7 - bit % 8) & 1);
	return value;
}

void field_set(uint8_t *bytes, mad_field field, uint64_t value)
{
	for (unsigned int bit = end_bit(field); bit-- > first_bit(field); value >>= 1) {
		uint8_t mask = 0x80 >> bit % 8;

		bytes[bit / 8] = (bytes[bit / 8] & ~mask) | (value & 1 ? mask : 0);
	}
}

union ibv_gid field_get_gid(const uint8_t *bytes, mad_field field)
{
	union ibv_gid gid;

	memcpy(&gid, &bytes[first_bit(field) / 8], sizeof(gid));
	return gid;
}

void field_set_gid(uint8_t *bytes, mad_field field, const union ibv_gid *gid)
{
	memcpy(&bytes[first_bit(field) / 8], gid, sizeof(*gid));
}
