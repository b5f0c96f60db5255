// SPDX-License-Identifier: MIT
#include "emulator/mad/sa/agent.h"

#include <stdlib.h>

#include "emulator/mad/sa/administrator.h"
#include "emulator/mad/sa/state.h"

/* Of the tables that wait for their ACKs. */
#define MAX_TRANSFERS 1024
#define MAX_TRANSFER_BYTES (32 << 20)
#define TRANSFER_RETRIES 3

static struct mad reply_to(const struct mad *request, const struct sa_answer *answer)
{
	const uint8_t method = (uint8_t)mad_get(request, MAD_METHOD);
	struct mad reply = sa_mad((method == METHOD_SET ? METHOD_GET : method) | METHOD_RESPONSE,
				  (uint16_t)mad_get(request, MAD_ATTRIBUTE),
				  mad_get(request, MAD_TRANSACTION));

	mad_set(&reply, MAD_STATUS, answer->status);
	mad_set(&reply, MAD_MODIFIER, mad_get(request, MAD_MODIFIER));
	mad_set(&reply, SA_RECORD_WORDS, answer->count ? answer->record_size / SA_WORD_SIZE : 0);
	mad_set(&reply, SA_COMPONENT_MASK, mad_get(request, SA_COMPONENT_MASK));
	return reply;
}

/* An error comes with the request's own record. */
static void send_datagram(const struct mad_arrival *arrival, const struct sa_answer *answer)
{
	const struct mad_path path = mad_return_path(arrival);
	struct mad reply = reply_to(arrival->mad, answer);

	if (answer->count)
		memcpy(reply.bytes + SA_HEADER_SIZE, answer->records, answer->record_size);
	else
		memcpy(reply.bytes + SA_HEADER_SIZE, arrival->mad->bytes + SA_HEADER_SIZE,
		       SA_DATA_SIZE);
	mad_send(arrival->hca, arrival->at, &path, &reply);
}

static bool has_room(const struct mad_endpoint *transfers, size_t length)
{
	return transfers->send_count < MAX_TRANSFERS &&
	       transfers->held_bytes + length <= MAX_TRANSFER_BYTES;
}

static bool send_table(const struct mad_arrival *arrival, const struct sa_answer *answer)
{
	struct mad_endpoint *transfers = &sa_of(arrival->hca)->transfers;
	const size_t length = SA_HEADER_SIZE + answer->count * answer->record_size;
	uint8_t *message = has_room(transfers, length) ? malloc(length) : NULL;
	const struct mad_posting posting = { .from = arrival->at,
					     .path = mad_return_path(arrival),
					     .retries = TRANSFER_RETRIES,
					     .message = message,
					     .length = length };
	struct mad headers = reply_to(arrival->mad, answer);
	bool is_sent;

	if (!message)
		return false;
	mad_set(&headers, RMPP_IS_ACTIVE, true);
	memcpy(message, headers.bytes, SA_HEADER_SIZE);
	if (answer->count)
		memcpy(message + SA_HEADER_SIZE, answer->records, length - SA_HEADER_SIZE);
	/* The segments of two answers to a repeated request would be mixed up. */
	is_sent = (length > MAD_SIZE && mad_endpoint_has_like(transfers, &posting)) ||
		  !mad_endpoint_post(transfers, &posting);
	free(message);
	return is_sent;
}

static struct sa_answer serve(const struct mad_arrival *arrival)
{
	const struct mad *mad = arrival->mad;
	struct sa_request request = {
		.method = (uint8_t)mad_get(mad, MAD_METHOD),
		.attribute = (uint16_t)mad_get(mad, MAD_ATTRIBUTE),
		.modifier = (uint32_t)mad_get(mad, MAD_MODIFIER),
		.mask = mad_get(mad, SA_COMPONENT_MASK),
		.qpn = arrival->packet->src_qp,
		.is_trusted = mad_get(mad, SA_KEY),
	};

	if (mad_get(mad, MAD_CLASS_VERSION) != SA_CLASS_VERSION)
		return (struct sa_answer){ .status = STATUS_BAD_VERSION };
	memcpy(request.record.bytes, mad->bytes + SA_HEADER_SIZE, SA_DATA_SIZE);
	return sa_serve(port_of(arrival->packet->sender), &request);
}

static void answer_request(const struct mad_arrival *arrival)
{
	const struct sa_answer answer = serve(arrival);

	registry_of(arrival->hca, arrival->at->subnet)->activity++;
	if (answer.status || mad_get(arrival->mad, MAD_METHOD) != SA_GET_TABLE)
		send_datagram(arrival, &answer);
	else if (!send_table(arrival, &answer))
		send_datagram(arrival, &(struct sa_answer){ .status = SA_NO_RESOURCES });
	free(answer.records);
}

bool sa_offer(const struct mad_arrival *arrival)
{
	const struct mad *mad = arrival->mad;

	if (!arrival->at->end.of_switch || !arrival->at->subnet->has_manager ||
	    mad_get(mad, MAD_CLASS) != CLASS_SUBN_ADM || !port_of(arrival->packet->sender))
		return false;
	if (mad_is_response(mad->bytes))
		return true;
	/* Each request that it serves fits one datagram, so it puts none together. */
	if (rmpp_is_active(mad->bytes) && mad_get(mad, RMPP_TYPE) != RMPP_DATA)
		mad_endpoint_take(&sa_of(arrival->hca)->transfers, arrival);
	else
		answer_request(arrival);
	return true;
}

bool sa_start(struct hca *hca)
{
	struct sa *sa = calloc(1, sizeof(*sa) + hca->fabric.topology.switch_count *
							sizeof(struct registry));

	if (!sa)
		return false;
	sa->transfers = (struct mad_endpoint){ .hca = hca, .does_rmpp = true };
	mad_endpoint_open(&sa->transfers);
	mad_layer_of(hca)->sa = sa;
	return true;
}

void sa_stop(struct hca *hca)
{
	struct sa *sa = sa_of(hca);

	if (!sa)
		return;
	sa_reset(hca);
	table_free(&sa->exchanges);
	free(sa);
}
