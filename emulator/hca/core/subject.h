/* SPDX-License-Identifier: MIT */
/* Whom a packet, completion, event or call is about, in the terms that commands match. */
#ifndef VSIM_HCA_CORE_SUBJECT_H
#define VSIM_HCA_CORE_SUBJECT_H

#include <stdbool.h>
#include <stdint.h>

#include "emulator/shared/ib/qp_types.h"

enum traffic_op {
	TRAFFIC_NONE,
	TRAFFIC_SEND,
	TRAFFIC_WRITE,
	TRAFFIC_READ,
	TRAFFIC_READ_RESPONSE,
	TRAFFIC_ATOMIC,
	TRAFFIC_ACK,
	TRAFFIC_CM,
	TRAFFIC_MAD, /* only a match that names it takes it */
	TRAFFIC_OPS,
};

/* In the order of their attribute IDs. Both datagrams of a SIDR exchange count as one kind. */
enum cm_message {
	MESSAGE_NONE,
	MESSAGE_REQ,
	MESSAGE_MRA,
	MESSAGE_REJ,
	MESSAGE_REP,
	MESSAGE_RTU,
	MESSAGE_DREQ,
	MESSAGE_DREP,
	MESSAGE_SIDR,
};

enum traffic_type {
	TYPE_NONE,
	TYPE_RC,
	TYPE_UC,
	TYPE_UD,
	TYPE_XRC,
};

static inline enum traffic_type traffic_type_of(enum transport transport)
{
	switch (transport) {
	case TRANSPORT_RC:
		return TYPE_RC;
	case TRANSPORT_UC:
		return TYPE_UC;
	case TRANSPORT_UD:
		return TYPE_UD;
	default:
		return TYPE_XRC;
	}
}

/* Takes any number. */
static inline enum traffic_type traffic_type_of_qp(uint32_t type)
{
	return qp_type(type)->traits ? traffic_type_of(qp_type(type)->transport) : TYPE_NONE;
}

enum cq_role {
	CQ_EITHER,
	CQ_SEND,
	CQ_RECV,
};

/* What does not apply is zero. */
struct subject {
	const struct device *device; /* the sender's, or the owner's */
	const struct port *to;
	const char *node;    /* of a call on no device; from counters_keep_name() */
	const char *program; /* an attendee's name; see roster.h */
	uint32_t qp_num;
	uint8_t message; /* enum cm_message */
	uint8_t port;
	uint8_t op;   /* enum traffic_op */
	uint8_t cq;   /* enum cq_role */
	uint8_t type; /* enum traffic_type */

	/* Counters do not tell these apart. */
	uint8_t tclass;
	bool has_tclass;
	bool has_size;
	uint64_t size;
};

#endif
