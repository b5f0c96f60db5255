/* SPDX-License-Identifier: MIT */
/* Numbers as packets carry them. */
#ifndef VSIM_FABRIC_BIG_ENDIAN_H
#define VSIM_FABRIC_BIG_ENDIAN_H

#include <limits.h>
#include <stdint.h>

/* Returns the place after what it wrote. */
static inline uint8_t *put_number(uint8_t *at, uint64_t value, unsigned int size)
{
	while (size--)
		*at++ = (uint8_t)(value >> size * CHAR_BIT);
	return at;
}

/* Moves @at past what it read. */
static inline uint64_t take_number(const uint8_t **at, unsigned int size)
{
	uint64_t value = 0;

	while (size--)
		value = value << CHAR_BIT | *(*at)++;
	return value;
}

#endif
