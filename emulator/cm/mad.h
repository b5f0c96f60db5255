/* SPDX-License-Identifier: MIT */
/* The connection manager's datagrams, as in chapter 12 of the InfiniBand specification. */
#ifndef VSIM_CM_MAD_H
#define VSIM_CM_MAD_H

#include "emulator/fabric/mad.h"

enum mad_kind {
	MAD_REQ = 0x10,
	MAD_MRA,
	MAD_REJ,
	MAD_REP,
	MAD_RTU,
	MAD_DREQ,
	MAD_DREP,
	MAD_SIDR_REQ,
	MAD_SIDR_REP,
	MAD_KINDS_END,
};

#define FIELD(byte, bit, width) MAD_FIELD(MAD_HEADER_SIZE + (byte), bit, width)

enum {
	MAD_PREAMBLE = MAD_FIELD(0, 0, 32), /* versions, class and method */
	MAD_SENDER_ID = FIELD(0, 0, 32),    /* in a SIDR exchange, always the requester's */
	MAD_RECEIVER_ID = FIELD(4, 0, 32),  /* not in a REQ or a SIDR exchange */
	MAD_SERVICE = FIELD(8, 0, 64),	    /* in both kinds of request */
	MAD_ANSWERS = FIELD(8, 0, 2),	    /* in an MRA or REJ: enum mad_subject */

	REQ_GUID = FIELD(16, 0, 64),
	REQ_QPN = FIELD(32, 0, 24),
	REQ_RESPONDER_RESOURCES = FIELD(35, 0, 8),
	REQ_INITIATOR_DEPTH = FIELD(39, 0, 8),
	REQ_RECEIVER_TIMEOUT = FIELD(43, 0, 5),
	REQ_TRANSPORT = FIELD(43, 5, 2),
	REQ_FLOW_CONTROL = FIELD(43, 7, 1),
	REQ_PSN = FIELD(44, 0, 24),
	REQ_SENDER_TIMEOUT = FIELD(47, 0, 5),
	REQ_RETRY_COUNT = FIELD(47, 5, 3),
	REQ_PKEY = FIELD(48, 0, 16),
	REQ_MTU = FIELD(50, 0, 4),
	REQ_RNR_RETRY_COUNT = FIELD(50, 5, 3),
	REQ_CM_RETRIES = FIELD(51, 0, 4),
	REQ_SRQ = FIELD(51, 4, 1),
	REQ_EXTENDED_TRANSPORT = FIELD(51, 5, 3),
	REQ_SENDER_LID = FIELD(52, 0, 16),
	REQ_RECEIVER_LID = FIELD(54, 0, 16),
	REQ_SENDER_GID = FIELD(56, 0, 128),
	REQ_RECEIVER_GID = FIELD(72, 0, 128),
	REQ_FLOW_LABEL = FIELD(88, 0, 20),
	REQ_RATE = FIELD(91, 2, 6),
	REQ_TRAFFIC_CLASS = FIELD(92, 0, 8),
	REQ_HOP_LIMIT = FIELD(93, 0, 8),
	REQ_SL = FIELD(94, 0, 4),
	REQ_SUBNET_LOCAL = FIELD(94, 4, 1),
	REQ_ACK_TIMEOUT = FIELD(95, 0, 5),

	MRA_SERVICE_TIMEOUT = FIELD(9, 0, 5),

	REJ_INFO_LENGTH = FIELD(9, 0, 7),
	REJ_REASON = FIELD(10, 0, 16),
	REJ_INFO_GUID = FIELD(12, 0, 64),

	REP_QPN = FIELD(12, 0, 24),
	REP_EE_CONTEXT = FIELD(16, 0, 24), /* on XRC, the QP's number */
	REP_PSN = FIELD(20, 0, 24),
	REP_RESPONDER_RESOURCES = FIELD(24, 0, 8),
	REP_INITIATOR_DEPTH = FIELD(25, 0, 8),
	REP_ACK_DELAY = FIELD(26, 0, 5),
	REP_FLOW_CONTROL = FIELD(26, 7, 1),
	REP_RNR_RETRY_COUNT = FIELD(27, 0, 3),
	REP_SRQ = FIELD(27, 3, 1),
	REP_GUID = FIELD(28, 0, 64),

	DREQ_RECEIVER_QPN = FIELD(8, 0, 24),

	SIDR_REQ_PKEY = FIELD(4, 0, 16),

	SIDR_REP_STATUS = FIELD(4, 0, 8),
	SIDR_REP_QPN = FIELD(8, 0, 24),
	SIDR_REP_SERVICE = FIELD(12, 0, 64),
	SIDR_REP_QKEY = FIELD(20, 0, 32),
};

enum mad_subject {
	ANSWERS_REQ,
	ANSWERS_REP,
	ANSWERS_OTHER,
};

enum mad_transport {
	MAD_TRANSPORT_RC = 0,
	MAD_TRANSPORT_UC = 1,
	MAD_TRANSPORT_EXTENDED = 3,
	MAD_EXTENDED_XRC = 1,
};

enum reject_reason {
	REJECT_TIMEOUT = 4,
	REJECT_INVALID_SERVICE = 8,
	REJECT_INVALID_TRANSPORT = 9,
	REJECT_STALE = 10,
	REJECT_INVALID_GID = 12,
	REJECT_INVALID_MTU = 26,
	REJECT_BY_CONSUMER = 28,
	REJECT_VENDOR_OPTION = 35,
};

enum sidr_status {
	SIDR_SUCCESS,
	SIDR_UNSUPPORTED,
	SIDR_REJECTED,
};

struct mad mad_start(enum mad_kind kind, uint64_t transaction);

/* False unless @data is a whole datagram of a kind that is known here. */
bool mad_parse(struct mad *mad, const void *data, size_t length);

/* Private data fills the end of every datagram. */
size_t mad_private_size(const struct mad *mad);
const uint8_t *mad_private(const struct mad *mad);

/* False if it does not fit. */
bool mad_set_private(struct mad *mad, size_t offset, const void *data, size_t length);

#endif
