/* SPDX-License-Identifier: MIT */
/* Management datagrams: what all classes share, as in chapter 13 of the InfiniBand specification.
 */
#ifndef VSIM_FABRIC_MAD_H
#define VSIM_FABRIC_MAD_H

#include "emulator/fabric/packet.h"

#define MAD_SIZE 256
#define MAD_HEADER_SIZE 24

#define SMI_QPN 0
#define GSI_QPN 1
#define GSI_QKEY 0x80010000

#define MAD_BASE_VERSION_1 1

enum mad_class {
	CLASS_SUBN_LID_ROUTED = 0x01,
	CLASS_SUBN_ADM = 0x03,
	CLASS_PERF_MGMT = 0x04,
	CLASS_CM = 0x07,
	CLASS_SUBN_DIRECTED_ROUTE = 0x81,
};

enum mad_method {
	METHOD_GET = 0x01,
	METHOD_SET = 0x02,
	METHOD_SEND = 0x03,
	METHOD_TRAP = 0x05,
	METHOD_REPORT = 0x06,
	METHOD_TRAP_REPRESS = 0x07,
	METHOD_RESPONSE = 0x80, /* a bit */
	METHOD_GET_RESP = METHOD_RESPONSE | METHOD_GET,
};

enum mad_status {
	STATUS_SUCCESS = 0x00,
	STATUS_BAD_VERSION = 0x04,
	STATUS_UNSUPPORTED_METHOD = 0x08,
	STATUS_UNSUPPORTED_ATTRIBUTE = 0x0c, /* with that method */
	STATUS_INVALID_VALUE = 0x1c,	     /* in the attribute or its modifier */
};

#define ATTRIBUTE_SM_INFO 0x0020

/* A field is known by its first bit and its width, as the specification's tables give them. */
typedef uint32_t mad_field;

#define MAD_FIELD(byte, bit, width) (((byte)*8 + (bit)) << 8 | (width))

enum {
	MAD_BASE_VERSION = MAD_FIELD(0, 0, 8),
	MAD_CLASS = MAD_FIELD(1, 0, 8),
	MAD_CLASS_VERSION = MAD_FIELD(2, 0, 8),
	MAD_METHOD = MAD_FIELD(3, 0, 8),
	MAD_STATUS = MAD_FIELD(4, 0, 16),
	MAD_TRANSACTION = MAD_FIELD(8, 0, 64),
	MAD_ATTRIBUTE = MAD_FIELD(16, 0, 16),
	MAD_MODIFIER = MAD_FIELD(20, 0, 32),

	/* Only by directed route. */
	SMP_IS_RETURNING = MAD_FIELD(4, 0, 1),
	SMP_STATUS = MAD_FIELD(4, 1, 15),
	SMP_HOP_POINTER = MAD_FIELD(6, 0, 8),
	SMP_HOP_COUNT = MAD_FIELD(7, 0, 8),
	SMP_DR_SLID = MAD_FIELD(32, 0, 16),
	SMP_DR_DLID = MAD_FIELD(34, 0, 16),
};

/* Two attributes that every class lays out alike. Their fields count from the attribute's start. */
enum {
	CLASS_INFO_BASE_VERSION = MAD_FIELD(0, 0, 8),
	CLASS_INFO_CLASS_VERSION = MAD_FIELD(1, 0, 8),
	CLASS_INFO_CAPABILITIES = MAD_FIELD(2, 0, 16),
	CLASS_INFO_CAPABILITIES2 = MAD_FIELD(4, 0, 27),
	CLASS_INFO_RESPONSE_TIME = MAD_FIELD(7, 3, 5),
	CLASS_INFO_REDIRECT_QPN = MAD_FIELD(33, 0, 24),
	CLASS_INFO_REDIRECT_QKEY = MAD_FIELD(36, 0, 32),

	NOTICE_IS_GENERIC = MAD_FIELD(0, 0, 1),
	NOTICE_TYPE = MAD_FIELD(0, 1, 7),
	NOTICE_PRODUCER = MAD_FIELD(1, 0, 24),
	NOTICE_TRAP_NUMBER = MAD_FIELD(4, 0, 16),
	NOTICE_ISSUER_LID = MAD_FIELD(6, 0, 16),
};

struct mad {
	uint8_t bytes[MAD_SIZE];
};

/* For fields of up to 64 bits, in a datagram or in an attribute that starts at @bytes. */
uint64_t field_get(const uint8_t *bytes, mad_field field);
void field_set(uint8_t *bytes, mad_field field, uint64_t value);

union ibv_gid field_get_gid(const uint8_t *bytes, mad_field field);
void field_set_gid(uint8_t *bytes, mad_field field, const union ibv_gid *gid);

static inline uint64_t mad_get(const struct mad *mad, mad_field field)
{
	return field_get(mad->bytes, field);
}

static inline void mad_set(struct mad *mad, mad_field field, uint64_t value)
{
	field_set(mad->bytes, field, value);
}

static inline union ibv_gid mad_get_gid(const struct mad *mad, mad_field field)
{
	return field_get_gid(mad->bytes, field);
}

static inline void mad_set_gid(struct mad *mad, mad_field field, const union ibv_gid *gid)
{
	field_set_gid(mad->bytes, field, gid);
}

static inline bool class_is_subnet_management(uint64_t class)
{
	return class == CLASS_SUBN_LID_ROUTED || class == CLASS_SUBN_DIRECTED_ROUTE;
}

/* Without the direction of a directed route. */
static inline uint16_t mad_status(const struct mad *mad)
{
	return (uint16_t)mad_get(mad, mad_get(mad, MAD_CLASS) == CLASS_SUBN_DIRECTED_ROUTE ?
					      SMP_STATUS :
					      MAD_STATUS);
}

/* Only QP 0 sends on the management lane, and only QP 0 receives from it. */
static inline bool packet_is_smp(const struct packet *packet)
{
	return packet->transport == TRANSPORT_UD && packet->src_qp == SMI_QPN &&
	       packet->dest_qp == SMI_QPN && !packet->envelope.roce;
}

/* Whether it is from or to QP 0 or QP 1, whatever it holds. */
static inline bool packet_is_on_special_qp(const struct packet *packet)
{
	return packet->transport == TRANSPORT_UD &&
	       (packet->dest_qp == GSI_QPN || packet->src_qp == GSI_QPN || packet_is_smp(packet));
}

static inline bool packet_is_cm(const struct packet *packet)
{
	return packet_is_on_special_qp(packet) && !packet_is_smp(packet) &&
	       packet->payload.length >= MAD_HEADER_SIZE &&
	       field_get((const uint8_t *)packet->payload.data, MAD_CLASS) == CLASS_CM;
}

/* What rules call "op mad". It runs the fabric, and is not part of a program's traffic. */
static inline bool packet_is_management(const struct packet *packet)
{
	return packet_is_on_special_qp(packet) && !packet_is_cm(packet);
}

/* NULL unless @packet brings a whole datagram to QP 0 or QP 1. */
static inline const struct mad *packet_mad(const struct packet *packet)
{
	const bool is_for_gsi = packet->transport == TRANSPORT_UD && packet->dest_qp == GSI_QPN;

	return (is_for_gsi || packet_is_smp(packet)) && packet->op == PACKET_SEND_ONLY &&
			       packet->payload.length == MAD_SIZE ?
		       (const struct mad *)packet->payload.data :
		       NULL;
}

#endif
