// SPDX-License-Identifier: MIT
#include "emulator/cm/mad.h"

/* Base version 1, the CM's class at version 2, and the method Send. */
#define CM_PREAMBLE 0x01070203

static const uint8_t private_sizes[MAD_KINDS_END] = {
	[MAD_REQ] = 92,	  [MAD_MRA] = 222,	[MAD_REJ] = 148,
	[MAD_REP] = 196,  [MAD_RTU] = 224,	[MAD_DREQ] = 220,
	[MAD_DREP] = 224, [MAD_SIDR_REQ] = 216, [MAD_SIDR_REP] = 136,
};

struct mad mad_start(enum mad_kind kind, uint64_t transaction)
{
	struct mad mad = { 0 };

	mad_set(&mad, MAD_PREAMBLE, CM_PREAMBLE);
	mad_set(&mad, MAD_TRANSACTION, transaction);
	mad_set(&mad, MAD_ATTRIBUTE, kind);
	return mad;
}

bool mad_parse(struct mad *mad, const void *data, size_t length)
{
	if (length != MAD_SIZE)
		return false;
	memcpy(mad->bytes, data, MAD_SIZE);
	return mad_get(mad, MAD_PREAMBLE) == CM_PREAMBLE &&
	       mad_get(mad, MAD_ATTRIBUTE) >= MAD_REQ &&
	       mad_get(mad, MAD_ATTRIBUTE) < MAD_KINDS_END;
}

size_t mad_private_size(const struct mad *mad)
{
	return private_sizes[mad_get(mad, MAD_ATTRIBUTE)];
}

const uint8_t *mad_private(const struct mad *mad)
{
	return mad->bytes + MAD_SIZE - mad_private_size(mad);
}

bool mad_set_private(struct mad *mad, size_t offset, const void *data, size_t length)
{
	size_t room = mad_private_size(mad);

	if (offset + length > room)
		return false;
	if (length)
		memcpy(mad->bytes + MAD_SIZE - room + offset, data, length);
	return true;
}
