/* SPDX-License-Identifier: MIT */
/*
 * The reliable multi-packet protocol of clause 13.6: its datagrams, and the state of its two ends.
 * Nothing here sends or keeps time; endpoint.h does.
 *
 * A message is its class's headers, mad_data_offset() bytes in all, and then any amount of data.
 * Each segment repeats the headers.
 */
#ifndef VSIM_MAD_TRANSFER_RMPP_H
#define VSIM_MAD_TRANSFER_RMPP_H

#include "emulator/fabric/mad.h"

#define RMPP_VERSION_1 1
#define RMPP_HEADER_END 36

/* Enough for the path records between any two of a thousand ports. */
#define MAX_RMPP_MESSAGE (64U << 20)

enum {
	RMPP_VERSION = MAD_FIELD(24, 0, 8),
	RMPP_TYPE = MAD_FIELD(25, 0, 8),
	RMPP_IS_LAST = MAD_FIELD(26, 5, 1),
	RMPP_IS_FIRST = MAD_FIELD(26, 6, 1),
	RMPP_IS_ACTIVE = MAD_FIELD(26, 7, 1),
	RMPP_STATUS = MAD_FIELD(27, 0, 8),
	RMPP_SEGMENT = MAD_FIELD(28, 0, 32),
	RMPP_PAYLOAD_LENGTH = MAD_FIELD(32, 0, 32),
	RMPP_WINDOW_LAST = RMPP_PAYLOAD_LENGTH, /* in an ACK */
};

enum rmpp_type {
	RMPP_DATA = 1,
	RMPP_ACK,
	RMPP_STOP,
	RMPP_ABORT,
};

enum rmpp_status {
	RMPP_NORMAL = 0,
	RMPP_RESOURCES_EXHAUSTED = 1,
	RMPP_TOOK_TOO_LONG = 118, /* the first of an ABORT's */
	RMPP_INCONSISTENT_FIRST = 120,
	RMPP_BAD_TYPE = 121,
	RMPP_WINDOW_TOO_SMALL = 122,
	RMPP_SEGMENT_TOO_BIG = 123,
	RMPP_ILLEGAL_STATUS = 124,
	RMPP_UNSUPPORTED_VERSION = 125,
	RMPP_UNSPECIFIED = 127, /* the last */
};

/* The second range of vendors' classes, whose datagrams name their vendor. */
static inline bool class_has_oui(uint64_t class)
{
	return class >= 0x30 && class <= 0x4f;
}

bool class_has_rmpp(uint64_t class);
size_t mad_data_offset(uint64_t class);

/* Whether the datagram that starts with @headers is part of a transfer. */
bool rmpp_is_active(const uint8_t *headers);

/* What is wrong with the RMPP header of @mad, taken by itself. */
enum rmpp_status rmpp_check(const struct mad *mad);

/* The STOP or ABORT that answers @mad with @status. */
struct mad rmpp_refusal(const struct mad *mad, enum rmpp_status status);

/* The ACK that answers @mad. */
struct mad rmpp_ack(const struct mad *mad, uint32_t segment, uint32_t window_last);

/* Segments count from 1. */
struct rmpp_sender {
	const uint8_t *message;
	size_t length;
	uint32_t segments;
	uint32_t sent;
	uint32_t acked;
	uint32_t window_last;
};

/* @message has at least its headers, and outlasts @sender. */
struct rmpp_sender rmpp_start(const uint8_t *message, size_t length);

/* False if the window holds no more. */
bool rmpp_next_segment(struct rmpp_sender *sender, struct mad *segment);

/* Anything but RMPP_NORMAL ends the transfer. */
enum rmpp_status rmpp_take_ack(struct rmpp_sender *sender, const struct mad *ack);

/* Zeroed, it awaits the first segment. Its owner frees the message. */
struct rmpp_receiver {
	uint8_t *message;
	size_t room;
	size_t length;	   /* once it is complete */
	uint32_t received; /* with no gap */
	uint32_t acked;
	uint32_t window_last;
	uint64_t ahead;	     /* bit i: segment received + 1 + i has come */
	uint32_t last;	     /* the number of the last segment, once that has come */
	uint32_t last_bytes; /* of its data */
};

enum rmpp_progress {
	RMPP_GOES_ON,
	RMPP_WANTS_ACK,
	RMPP_COMPLETED, /* by this segment, which also wants an ACK */
	RMPP_HAS_NO_ROOM,
};

enum rmpp_progress rmpp_take_segment(struct rmpp_receiver *receiver, const struct mad *segment);

/* The ACK or STOP that answers @segment, for any @progress but RMPP_GOES_ON. */
struct mad rmpp_reply(const struct rmpp_receiver *receiver, const struct mad *segment,
		      enum rmpp_progress progress);

#endif
