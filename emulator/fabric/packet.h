/* SPDX-License-Identifier: MIT */
/* An InfiniBand transport packet, with its headers decoded. */
#ifndef VSIM_FABRIC_PACKET_H
#define VSIM_FABRIC_PACKET_H

#include <infiniband/verbs.h>

#include "common/list.h"
#include "emulator/fabric/payload.h"
#include "emulator/shared/ib/bth.h"
#include "emulator/shared/shm/envelope.h"

/* The two parts of a P_Key. */
#define FULL_MEMBER_BIT 0x8000
#define PARTITION_MASK 0x7fff

#define ROCE_V2_PORT 4791

/* The AETH's syndrome. */
enum syndrome {
	SYNDROME_KIND = 0x60,
	SYNDROME_VALUE = 0x1f,
	SYNDROME_ACK = 0x00,
	SYNDROME_RNR = 0x20,
	SYNDROME_NAK = 0x60,
	ACK_WITHOUT_CREDITS = SYNDROME_ACK | 0x1f,
	NAK_SEQUENCE = SYNDROME_NAK | 0,
	NAK_INVALID_REQUEST = SYNDROME_NAK | 1,
	NAK_REMOTE_ACCESS = SYNDROME_NAK | 2,
	NAK_REMOTE_OPERATION = SYNDROME_NAK | 3,
};

/* What a fault rule makes the responder find. */
enum forced_answer {
	FORCED_NOTHING,
	FORCED_RNR,
	FORCED_SEQUENCE_ERROR,
	FORCED_INVALID_REQUEST,
	FORCED_REMOTE_ACCESS,
	FORCED_REMOTE_OPERATION,
};

/* What faults have done to a packet on its way. */
struct tampering {
	uint64_t passed_rule; /* the serial of the last rule that has seen it */
	uint64_t due;	      /* while a rule keeps it */
	const char *forced_by;
	enum forced_answer forced;
	bool corrupt;
	uint8_t copy; /* which one, of a packet that rules have duplicated */
};

/* What a packet is, in terms that timing does not change. All zero if that is not known. */
struct packet_identity {
	uint64_t flow;	    /* the requester's connection, or an rdma_cm id's */
	uint64_t attempt;   /* which transmission this is, or which one it answers */
	uint32_t first_psn; /* of the flow, since programs choose PSNs at random */
};

enum __attribute__((packed)) crossing {
	WITHIN_FABRIC,
	TO_WIRE,
	FROM_WIRE, /* it has no sender here, and its src_qp is another host's */
};

struct packet {
	struct list link;
	struct fabric_port *sender;
	struct fabric_port
		*recipient;  /* of one copy of a multicast, or of a packet from the wire */
	const char *program; /* that it is sent for, if any; outlives the packet */
	uint64_t sent_at;    /* known only under a tap */
	struct packet_identity identity;
	struct tampering tampering;
	struct envelope envelope;
	enum crossing crossing;
	uint8_t in_port; /* by which a management datagram came into the node that it is for */

	enum transport transport;
	enum packet_op op;
	uint32_t dest_qp;
	uint32_t src_qp; /* on the wire only in a datagram */
	uint32_t psn;
	uint16_t pkey;
	uint16_t source_port; /* of its UDP datagram, if it crosses the wire */
	bool solicited;
	bool ack_request;
	bool migrated; /* MigReq: the sender has no alternate path in readiness */
	uint8_t syndrome;

	uint32_t qkey;
	uint32_t xrc_srq;
	struct ibv_sge remote; /* the RETH or AtomicETH; lkey holds the rkey */
	uint64_t swap_add;     /* in an atomic's ACK, the original value */
	uint64_t compare;
	__be32 immediate; /* or the key to invalidate */
	uint32_t msn;

	struct payload payload;
};

/* GCC copies a larger one with `rep movs`, which takes a tenth of the time that a packet does. */
_Static_assert(sizeof(struct packet) <= 256, "struct packet has grown");

#define PSN_MASK 0xffffffU

static inline uint32_t psn_add(uint32_t psn, uint32_t count)
{
	return (psn + count) & PSN_MASK;
}

/* How far @a is ahead of @b; negative if it is behind. */
static inline int32_t psn_diff(uint32_t a, uint32_t b)
{
	return (int32_t)((a - b) << 8) >> 8;
}

static inline bool packet_is_rnr_nak(const struct packet *packet)
{
	return packet->op == PACKET_ACK && (packet->syndrome & SYNDROME_KIND) == SYNDROME_RNR;
}

/* Its place in its flow, with which copy it is. */
static inline uint64_t packet_place(const struct packet *packet)
{
	return (uint64_t)packet->tampering.copy << 32 |
	       ((packet->psn - packet->identity.first_psn) & PSN_MASK);
}

static inline uint32_t mtu_bytes(enum ibv_mtu mtu)
{
	return 128U << mtu;
}

static inline uint32_t packets_for(uint32_t length, uint32_t mtu)
{
	return length ? (length - 1) / mtu + 1 : 1;
}

extern const uint16_t op_traits[PACKET_OPS];

/* Its enum packet_trait bits; none for an opcode that does not exist. */
static inline unsigned int packet_traits(const struct packet *packet)
{
	return op_traits[packet->op % PACKET_OPS];
}

enum packet_op message_op(const struct message_ops *ops, bool first, bool last);

/* A copy of @model, which shares its payload. NULL if memory ran out. */
struct packet *packet_clone(const struct packet *model);
void packet_free(struct packet *packet);

#endif
