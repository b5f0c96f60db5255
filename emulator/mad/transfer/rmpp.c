// SPDX-License-Identifier: MIT
#include "emulator/mad/transfer/rmpp.h"

#include <stdlib.h>
#include <sys/param.h>

#define CLASS_DEVICE_MGMT 0x06
#define CLASS_DEVICE_ADM 0x10
#define CLASS_BOOT_INFORMATION 0x12

#define SA_DATA_OFFSET 56
#define DEVICE_DATA_OFFSET 64
#define VENDOR_DATA_OFFSET 40

/* The protocol counts a class's own header as payload. */
#define SEGMENT_PAYLOAD (MAD_SIZE - RMPP_HEADER_END)

/* Linux's, with its default queue of receives. It is also the width of rmpp_receiver.ahead. */
#define WINDOW 64

size_t mad_data_offset(uint64_t class)
{
	if (class == CLASS_SUBN_ADM)
		return SA_DATA_OFFSET;
	if (class == CLASS_DEVICE_MGMT || class == CLASS_DEVICE_ADM ||
	    class == CLASS_BOOT_INFORMATION)
		return DEVICE_DATA_OFFSET;
	return class_has_oui(class) ? VENDOR_DATA_OFFSET : MAD_HEADER_SIZE;
}

bool class_has_rmpp(uint64_t class)
{
	return mad_data_offset(class) > MAD_HEADER_SIZE;
}

static size_t headers_size(const uint8_t *headers)
{
	return mad_data_offset(field_get(headers, MAD_CLASS));
}

bool rmpp_is_active(const uint8_t *headers)
{
	return class_has_rmpp(field_get(headers, MAD_CLASS)) && field_get(headers, RMPP_IS_ACTIVE);
}

enum rmpp_status rmpp_check(const struct mad *mad)
{
	const uint64_t status = mad_get(mad, RMPP_STATUS), segment = mad_get(mad, RMPP_SEGMENT);

	if (mad_get(mad, RMPP_VERSION) != RMPP_VERSION_1)
		return RMPP_UNSUPPORTED_VERSION;
	switch (mad_get(mad, RMPP_TYPE)) {
	case RMPP_DATA:
		if (status)
			return RMPP_ILLEGAL_STATUS;
		return (segment == 1) == mad_get(mad, RMPP_IS_FIRST) ? RMPP_NORMAL :
								       RMPP_INCONSISTENT_FIRST;
	case RMPP_ACK:
		if (status)
			return RMPP_ILLEGAL_STATUS;
		return mad_get(mad, RMPP_WINDOW_LAST) < segment ? RMPP_WINDOW_TOO_SMALL :
								  RMPP_NORMAL;
	case RMPP_STOP:
		return status == RMPP_RESOURCES_EXHAUSTED ? RMPP_NORMAL : RMPP_ILLEGAL_STATUS;
	case RMPP_ABORT:
		return status >= RMPP_TOOK_TOO_LONG && status <= RMPP_UNSPECIFIED ?
			       RMPP_NORMAL :
			       RMPP_ILLEGAL_STATUS;
	default:
		return RMPP_BAD_TYPE;
	}
}

/* With the other headers of @model, and no data. */
static struct mad start_datagram(const uint8_t *model, enum rmpp_type type)
{
	struct mad mad = { 0 };

	memcpy(mad.bytes, model, headers_size(model));
	memset(mad.bytes + MAD_HEADER_SIZE, 0, RMPP_HEADER_END - MAD_HEADER_SIZE);
	mad_set(&mad, RMPP_VERSION, RMPP_VERSION_1);
	mad_set(&mad, RMPP_TYPE, type);
	mad_set(&mad, RMPP_IS_ACTIVE, true);
	return mad;
}

static struct mad start_answer(const struct mad *mad, enum rmpp_type type)
{
	struct mad answer = start_datagram(mad->bytes, type);

	mad_set(&answer, MAD_METHOD, mad_get(mad, MAD_METHOD) ^ METHOD_RESPONSE);
	return answer;
}

struct mad rmpp_refusal(const struct mad *mad, enum rmpp_status status)
{
	struct mad refusal =
		start_answer(mad, status == RMPP_RESOURCES_EXHAUSTED ? RMPP_STOP : RMPP_ABORT);

	mad_set(&refusal, RMPP_STATUS, status);
	return refusal;
}

struct mad rmpp_ack(const struct mad *mad, uint32_t segment, uint32_t window_last)
{
	struct mad ack = start_answer(mad, RMPP_ACK);

	mad_set(&ack, RMPP_SEGMENT, segment);
	mad_set(&ack, RMPP_WINDOW_LAST, window_last);
	return ack;
}

struct rmpp_sender rmpp_start(const uint8_t *message, size_t length)
{
	const size_t headers = headers_size(message);

	return (struct rmpp_sender){
		.message = message,
		.length = length,
		.segments = packets_for((uint32_t)(length - headers), MAD_SIZE - headers),
		.window_last = 1,
	};
}

bool rmpp_next_segment(struct rmpp_sender *sender, struct mad *segment)
{
	const size_t headers = headers_size(sender->message), step = MAD_SIZE - headers;
	const size_t padding = headers + sender->segments * step - sender->length;
	const size_t start = headers + sender->sent * step;

	if (sender->sent >= MIN(sender->segments, sender->window_last))
		return false;
	*segment = start_datagram(sender->message, RMPP_DATA);
	memcpy(segment->bytes + headers, sender->message + start,
	       MIN(step, sender->length - start));
	mad_set(segment, RMPP_SEGMENT, ++sender->sent);
	if (sender->sent == 1) {
		mad_set(segment, RMPP_IS_FIRST, true);
		mad_set(segment, RMPP_PAYLOAD_LENGTH,
			(size_t)sender->segments * SEGMENT_PAYLOAD - padding);
	}
	if (sender->sent == sender->segments) {
		mad_set(segment, RMPP_IS_LAST, true);
		mad_set(segment, RMPP_PAYLOAD_LENGTH, SEGMENT_PAYLOAD - padding);
	}
	return true;
}

enum rmpp_status rmpp_take_ack(struct rmpp_sender *sender, const struct mad *ack)
{
	const uint32_t segment = (uint32_t)mad_get(ack, RMPP_SEGMENT);
	const uint32_t window_last = (uint32_t)mad_get(ack, RMPP_WINDOW_LAST);

	if (segment > MIN(sender->segments, sender->window_last))
		return RMPP_SEGMENT_TOO_BIG;
	if (segment >= sender->acked && window_last >= sender->window_last) {
		sender->acked = segment;
		sender->sent = MAX(sender->sent, segment);
		sender->window_last = window_last;
	}
	return RMPP_NORMAL;
}

static bool make_room(struct rmpp_receiver *receiver, size_t size)
{
	uint8_t *longer;

	if (size <= receiver->room)
		return true;
	longer = size < MAX_RMPP_MESSAGE + MAD_SIZE ? realloc(receiver->message, 2 * size) : NULL;
	if (!longer)
		return false;
	receiver->message = longer;
	receiver->room = 2 * size;
	return true;
}

/* As Linux does, it takes a length that cannot be right for that of a full segment. */
static uint32_t data_in_last(const struct mad *segment)
{
	const size_t class_header = headers_size(segment->bytes) - RMPP_HEADER_END;
	const size_t payload = MIN(mad_get(segment, RMPP_PAYLOAD_LENGTH), SEGMENT_PAYLOAD);

	return (uint32_t)(MAX(payload, class_header) - class_header);
}

enum rmpp_progress rmpp_take_segment(struct rmpp_receiver *receiver, const struct mad *segment)
{
	const size_t headers = headers_size(segment->bytes), step = MAD_SIZE - headers;
	const uint32_t number = (uint32_t)mad_get(segment, RMPP_SEGMENT);

	receiver->window_last = MAX(receiver->window_last, 1);
	if (number > receiver->window_last)
		return RMPP_GOES_ON;
	if (number <= receiver->acked || receiver->length) {
		receiver->acked = receiver->received;
		return RMPP_WANTS_ACK;
	}
	if (number <= receiver->received)
		return RMPP_GOES_ON;
	if (!make_room(receiver, headers + number * step))
		return RMPP_HAS_NO_ROOM;
	if (number == 1)
		memcpy(receiver->message, segment->bytes, headers);
	memcpy(receiver->message + headers + (number - 1) * step, segment->bytes + headers, step);
	if (mad_get(segment, RMPP_IS_LAST)) {
		receiver->last = number;
		receiver->last_bytes = data_in_last(segment);
	}

	receiver->ahead |= UINT64_C(1) << (number - receiver->received - 1);
	for (; receiver->ahead & 1; receiver->ahead >>= 1) {
		if (++receiver->received == receiver->last) {
			receiver->acked = receiver->received;
			receiver->length =
				headers + (receiver->last - 1) * step + receiver->last_bytes;
			return RMPP_COMPLETED;
		}
	}
	if (receiver->received < receiver->window_last)
		return RMPP_GOES_ON;
	receiver->acked = receiver->received;
	receiver->window_last += WINDOW;
	return RMPP_WANTS_ACK;
}

struct mad rmpp_reply(const struct rmpp_receiver *receiver, const struct mad *segment,
		      enum rmpp_progress progress)
{
	if (progress == RMPP_HAS_NO_ROOM)
		return rmpp_refusal(segment, RMPP_RESOURCES_EXHAUSTED);
	return rmpp_ack(segment, receiver->acked, receiver->window_last);
}
