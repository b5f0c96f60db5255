/* SPDX-License-Identifier: MIT */
/*
 * Subnet administration (SA), as in chapter 15 of the InfiniBand specification. A request holds a
 * record, and a mask that says which of its components count. The answer holds the records that
 * match. These are the layouts that the administrator and its clients share.
 */
#ifndef VSIM_MAD_SA_RECORDS_H
#define VSIM_MAD_SA_RECORDS_H

#include <string.h>

#include "emulator/fabric/mad.h"

#define SA_CLASS_VERSION 2
#define SA_HEADER_SIZE 56
#define SA_DATA_SIZE (MAD_SIZE - SA_HEADER_SIZE)
#define SA_WORD_SIZE 8 /* records are padded to it */

/* Of every path of the built-in manager's. Times are 4.096 µs times a power of two. */
#define PACKET_LIFETIME 16

enum {
	SA_KEY = MAD_FIELD(36, 0, 64),
	SA_RECORD_WORDS = MAD_FIELD(44, 0, 16),
	SA_COMPONENT_MASK = MAD_FIELD(48, 0, 64),
};

enum sa_method {
	SA_GET_TABLE = 0x12,
	SA_DELETE = 0x15,
};

enum sa_status {
	SA_NO_RESOURCES = 0x100,
	SA_REQUEST_INVALID = 0x200,
	SA_NO_RECORDS = 0x300,
	SA_TOO_MANY_RECORDS = 0x400,
	SA_INSUFFICIENT_COMPONENTS = 0x600,
};

enum sa_attribute {
	SA_CLASS_PORT_INFO = 0x01,
	SA_NOTICE = 0x02,
	SA_INFORM_INFO = 0x03,
	SA_NODE_RECORD = 0x11,
	SA_PORT_INFO_RECORD = 0x12,
	SA_SL_TO_VL_RECORD = 0x13,
	SA_SWITCH_INFO_RECORD = 0x14,
	SA_LINEAR_FORWARDING_RECORD = 0x15,
	SA_MULTICAST_FORWARDING_RECORD = 0x17,
	SA_SM_INFO_RECORD = 0x18,
	SA_LINK_RECORD = 0x20,
	SA_GUID_INFO_RECORD = 0x30,
	SA_SERVICE_RECORD = 0x31,
	SA_PKEY_TABLE_RECORD = 0x33,
	SA_PATH_RECORD = 0x35,
	SA_VL_ARBITRATION_RECORD = 0x36,
	SA_MEMBER_RECORD = 0x38,
	SA_INFORM_INFO_RECORD = 0xf3,
};

/* An MTU, a rate or a packet lifetime has 6 bits, and follows 2 bits with one of these. */
enum sa_selector {
	SELECT_GREATER,
	SELECT_LESS,
	SELECT_EXACTLY,
	SELECT_BEST,
};

#define SELECTOR_BITS 2
#define SELECTED_BITS 6

struct sa_record {
	uint8_t bytes[SA_DATA_SIZE];
};

#define PATH_RECORD_SIZE 64

enum {
	PATH_SERVICE = MAD_FIELD(0, 0, 64),
	PATH_DGID = MAD_FIELD(8, 0, 128),
	PATH_SGID = MAD_FIELD(24, 0, 128),
	PATH_DLID = MAD_FIELD(40, 0, 16),
	PATH_SLID = MAD_FIELD(42, 0, 16),
	PATH_FLOW_LABEL = MAD_FIELD(44, 4, 20),
	PATH_HOP_LIMIT = MAD_FIELD(47, 0, 8),
	PATH_TRAFFIC_CLASS = MAD_FIELD(48, 0, 8),
	PATH_IS_REVERSIBLE = MAD_FIELD(49, 0, 1),
	PATH_COUNT = MAD_FIELD(49, 1, 7),
	PATH_PKEY = MAD_FIELD(50, 0, 16),
	PATH_QOS_CLASS = MAD_FIELD(52, 0, 12),
	PATH_SL = MAD_FIELD(53, 4, 4),
	PATH_MTU = MAD_FIELD(54, 2, 6),
	PATH_RATE = MAD_FIELD(55, 2, 6),
	PATH_LIFETIME = MAD_FIELD(56, 2, 6),
};

/* Bits of the component mask. An MTU, a rate or a lifetime comes with its selector. */
enum {
	PATH_BY_SERVICE = 3 << 0,
	PATH_BY_DGID = 1 << 2,
	PATH_BY_SGID = 1 << 3,
	PATH_BY_DLID = 1 << 4,
	PATH_BY_SLID = 1 << 5,
	PATH_BY_TRAFFIC_CLASS = 1 << 10,
	PATH_BY_REVERSIBLE = 1 << 11,
	PATH_BY_COUNT = 1 << 12,
	PATH_BY_PKEY = 1 << 13,
	PATH_BY_QOS_CLASS = 1 << 14,
	PATH_BY_SL = 1 << 15,
};

/* MCMemberRecord: a port's place in a multicast group. */
#define MEMBER_RECORD_SIZE 56

enum {
	MEMBER_MGID = MAD_FIELD(0, 0, 128),
	MEMBER_PORT_GID = MAD_FIELD(16, 0, 128),
	MEMBER_QKEY = MAD_FIELD(32, 0, 32),
	MEMBER_MLID = MAD_FIELD(36, 0, 16),
	MEMBER_MTU = MAD_FIELD(38, 2, 6),
	MEMBER_TRAFFIC_CLASS = MAD_FIELD(39, 0, 8),
	MEMBER_PKEY = MAD_FIELD(40, 0, 16),
	MEMBER_RATE = MAD_FIELD(42, 2, 6),
	MEMBER_LIFETIME = MAD_FIELD(43, 2, 6),
	MEMBER_SL = MAD_FIELD(44, 0, 4),
	MEMBER_FLOW_LABEL = MAD_FIELD(44, 4, 20),
	MEMBER_HOP_LIMIT = MAD_FIELD(47, 0, 8),
	MEMBER_SCOPE = MAD_FIELD(48, 0, 4),
	MEMBER_JOIN_STATE = MAD_FIELD(48, 4, 4),
	MEMBER_IS_PROXY = MAD_FIELD(49, 0, 1),
};

enum {
	MEMBER_BY_MGID = 1 << 0,
	MEMBER_BY_PORT_GID = 1 << 1,
	MEMBER_BY_QKEY = 1 << 2,
	MEMBER_BY_MTU = 3 << 4,
	MEMBER_BY_TRAFFIC_CLASS = 1 << 6,
	MEMBER_BY_PKEY = 1 << 7,
	MEMBER_BY_RATE = 3 << 8,
	MEMBER_BY_SL = 1 << 12,
	MEMBER_BY_FLOW_LABEL = 1 << 13,
	MEMBER_BY_HOP_LIMIT = 1 << 14,
	MEMBER_BY_JOIN_STATE = 1 << 16,
	MEMBER_BY_PROXY = 1 << 17,

	/* What each join and leave has to name, and what a join adds if it may make the group. */
	MEMBER_IDENTITY = MEMBER_BY_MGID | MEMBER_BY_PORT_GID | MEMBER_BY_JOIN_STATE,
	MEMBER_CREATION = MEMBER_BY_QKEY | MEMBER_BY_TRAFFIC_CLASS | MEMBER_BY_PKEY | MEMBER_BY_SL |
			  MEMBER_BY_FLOW_LABEL,
};

enum join_state {
	JOIN_FULL = 1 << 0,
	JOIN_SEND_ONLY_FULL = 1 << 3,
};

/* An MGID's second 16 bits say what it was made from. */
#define SIGNATURE_IPV4 0x401b
#define SIGNATURE_IPV6 0x601b
#define SIGNATURE_ASSIGNED 0xa01b

#define SERVICE_RECORD_SIZE 176
#define SERVICE_KEY_AT 32
#define SERVICE_KEY_SIZE 16
#define SERVICE_NAME_AT 48
#define SERVICE_NAME_SIZE 64

enum {
	SERVICE_ID = MAD_FIELD(0, 0, 64),
	SERVICE_GID = MAD_FIELD(8, 0, 128),
	SERVICE_PKEY = MAD_FIELD(24, 0, 16),
	SERVICE_LEASE = MAD_FIELD(28, 0, 32),
};

enum {
	SERVICE_BY_ID = 1 << 0,
	SERVICE_BY_GID = 1 << 1,
	SERVICE_BY_PKEY = 1 << 2,
	SERVICE_BY_LEASE = 1 << 4,
	SERVICE_BY_NAME = 1 << 6,
};

struct sa_request {
	uint8_t method;
	uint16_t attribute;
	uint32_t modifier;
	uint64_t mask;
	uint32_t qpn;	 /* that sent it */
	bool is_trusted; /* it has an SM_Key */
	bool is_kernels; /* rdma_cm's, and not a program's datagram */
	struct sa_record record;
};

struct sa_answer {
	uint16_t status;
	size_t record_size;
	size_t count;
	uint8_t *records;
};

static inline struct mad sa_mad(uint8_t method, uint16_t attribute, uint64_t transaction)
{
	struct mad mad = { { MAD_BASE_VERSION_1, CLASS_SUBN_ADM, SA_CLASS_VERSION, method } };

	mad_set(&mad, MAD_TRANSACTION, transaction);
	mad_set(&mad, MAD_ATTRIBUTE, attribute);
	return mad;
}

static inline union ibv_gid mgid_prefix(uint16_t signature, uint16_t pkey)
{
	return (union ibv_gid){ .raw = { 0xff, 0x12, signature >> 8, signature & 0xff,
					 (pkey | FULL_MEMBER_BIT) >> 8, pkey & 0xff } };
}

/* Of IPoIB's group for the partition, as in RFC 4391. */
static inline union ibv_gid broadcast_mgid(uint16_t pkey)
{
	union ibv_gid gid = mgid_prefix(SIGNATURE_IPV4, pkey);

	memset(&gid.raw[sizeof(gid) - sizeof(uint32_t)], 0xff, sizeof(uint32_t));
	return gid;
}

#endif
