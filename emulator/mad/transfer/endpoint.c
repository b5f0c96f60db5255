// SPDX-License-Identifier: MIT
#include "emulator/mad/transfer/endpoint.h"

#include <errno.h>
#include <sys/param.h>

#include "common/clock.h"
#include "emulator/hca/core/program_clock.h"

#define TRANSACTION_OFFSET 8
#define CLASS_BASEBOARD_MGMT 0x05
#define BASEBOARD_IS_RESPONSE 1 /* in the modifier */

/* Linux's times. */
#define ACK_TIMEOUT_MS 2000
#define ASSEMBLY_TIMEOUT_NS (40 * NS_PER_S)
#define LINGER_NS (10 * NS_PER_S)

/*
 * Linux rounds a time-out up to a tick, and a long one further. libibmad waits just as long by its
 * own clock, and so gives up before it hears of the time-out, and does not try again.
 */
#define LATE_BY_NS (4 * NS_PER_MS)
#define LATE_BY_ONE_IN 16

/* libibmad gives responses a time-out too, so a busy server has a whole second's waiting. */
#define MAX_SENDS (1 << 18)
#define MAX_ASSEMBLIES 1024
#define MAX_HELD_BYTES (4 * (size_t)MAX_RMPP_MESSAGE)

/* A posting that waits for an ACK or a response. */
struct send {
	struct list link;
	struct mad_endpoint *endpoint;
	struct mad_posting posting;
	struct rmpp_sender rmpp; /* has no segments for a single datagram */
	struct timer timer;
	uint64_t tried_at; /* by the clock */
	bool is_on_program_time;
	uint32_t retries_left;
	_Alignas(uint64_t) uint8_t copies[]; /* of the note and the message */
};

/* A message that comes in segments. Once complete, it stays a while to repeat its last ACK. */
struct assembly {
	struct list link;
	struct mad_endpoint *endpoint;
	struct fabric_port *at;
	struct mad_path return_path;
	struct mad first;
	struct rmpp_receiver rmpp;
	struct timer timer;
	uint64_t completed_at;
};

bool mad_is_response(const uint8_t *headers)
{
	const uint64_t method = field_get(headers, MAD_METHOD);

	return (method & METHOD_RESPONSE) || method == METHOD_TRAP_REPRESS ||
	       (field_get(headers, MAD_CLASS) == CLASS_BASEBOARD_MGMT &&
		(field_get(headers, MAD_MODIFIER) & BASEBOARD_IS_RESPONSE));
}

static size_t bucket_of(const uint8_t *headers)
{
	return field_get(headers, MAD_TRANSACTION) % SEND_BUCKETS;
}

/* Each arrival is held against hundreds, so this does not decode the id. */
static bool share_transaction(const uint8_t *a, const uint8_t *b)
{
	return !memcmp(a + TRANSACTION_OFFSET, b + TRANSACTION_OFFSET, sizeof(uint64_t)) &&
	       field_get(a, MAD_CLASS) == field_get(b, MAD_CLASS);
}

static bool share_destination(const struct envelope *a, const struct envelope *b)
{
	return a->global == b->global &&
	       (a->global ? gid_equal(&a->dgid, &b->dgid) : a->dlid == b->dlid);
}

static void answer(const struct mad_arrival *arrival, struct mad mad)
{
	const struct mad_path path = mad_return_path(arrival);

	mad_send(arrival->hca, arrival->at, &path, &mad);
}

static void stop_timer(struct send *send)
{
	if (send->is_on_program_time)
		program_timer_stop(send->endpoint->hca, &send->timer);
	else
		timer_stop(&send->endpoint->hca->timers, &send->timer);
	send->is_on_program_time = false;
}

static void detach_send(struct send *send)
{
	stop_timer(send);
	list_remove(&send->link);
	send->endpoint->send_count--;
	send->endpoint->held_bytes -= send->posting.length;
}

static void end_send(struct send *send)
{
	detach_send(send);
	free(send);
}

static bool awaits_ack(const struct send *send)
{
	return send->rmpp.acked < send->rmpp.segments;
}

static uint64_t patience_of(const struct send *send)
{
	const uint64_t ms = send->posting.timeout_ms;
	const uint64_t ns =
		(awaits_ack(send) && (!ms || ms > ACK_TIMEOUT_MS) ? ACK_TIMEOUT_MS : ms) *
		NS_PER_MS;

	return ns + ns / LATE_BY_ONE_IN + LATE_BY_NS;
}

/* timer-scale does not apply: the sender chose the time, and measures it by its own clock too. */
static void start_timer(struct send *send)
{
	stop_timer(send);
	send->tried_at = clock_now();
	timer_start(&send->endpoint->hca->timers, &send->timer, patience_of(send));
}

static void move_to_program_time(struct send *send, uint64_t spent_ns)
{
	const uint64_t patience = patience_of(send);

	stop_timer(send);
	send->is_on_program_time = true;
	program_timer_start(send->endpoint->hca, &send->timer, patience - MIN(patience, spent_ns));
}

static void emit(struct hca *hca, struct mad_posting *posting, const struct mad *mad)
{
	if (posting->from)
		mad_send(hca, posting->from, &posting->path, mad);
	posting->path.attempt++;
}

static void emit_whole(struct hca *hca, struct mad_posting *posting)
{
	struct mad mad = { 0 };

	memcpy(mad.bytes, posting->message, posting->length);
	emit(hca, posting, &mad);
}

static void transmit(struct send *send)
{
	struct mad segment;

	if (!send->rmpp.segments)
		emit_whole(send->endpoint->hca, &send->posting);
	while (awaits_ack(send) && rmpp_next_segment(&send->rmpp, &segment))
		emit(send->endpoint->hca, &send->posting, &segment);
	start_timer(send);
}

static void send_expired(struct timer *timer)
{
	struct send *send = container_of(timer, struct send, timer);
	struct mad_endpoint *endpoint = send->endpoint;
	const uint64_t due = send->tried_at + patience_of(send);

	/* Program time moves in steps, and a timer that starts within one gains the rest of it. */
	if (send->is_on_program_time && clock_now() < due) {
		stop_timer(send);
		timer_start_at(&endpoint->hca->timers, timer, due);
		return;
	}
	/* As in Linux, a transfer that has been acknowledged is not tried again. */
	if (send->retries_left && (!send->rmpp.segments || awaits_ack(send))) {
		send->retries_left--;
		send->rmpp.sent = send->rmpp.acked;
		transmit(send);
		return;
	}
	detach_send(send);
	if (endpoint->time_out)
		endpoint->time_out(endpoint, &send->posting);
	free(send);
}

int mad_endpoint_post(struct mad_endpoint *endpoint, const struct mad_posting *posting)
{
	const uint8_t *message = posting->message;
	const size_t length = posting->length;
	const bool is_segmented =
		endpoint->does_rmpp && length >= RMPP_HEADER_END && rmpp_is_active(message);
	struct send *send;

	if (is_segmented ? length < mad_data_offset(field_get(message, MAD_CLASS)) :
			   length > MAD_SIZE)
		return EINVAL;
	if (!is_segmented && !posting->timeout_ms) {
		struct mad_posting once = *posting;

		emit_whole(endpoint->hca, &once);
		return 0;
	}
	if (length > MAX_RMPP_MESSAGE || endpoint->send_count == MAX_SENDS ||
	    endpoint->held_bytes + length > MAX_HELD_BYTES)
		return ENOMEM;
	send = malloc(sizeof(*send) + posting->note_size + length);
	if (!send)
		return ENOMEM;
	/* Managers and monitors keep short waits going. A long one is what its program is doing. */
	*send = (struct send){ .endpoint = endpoint,
			       .posting = *posting,
			       .timer = { .expire = send_expired,
					  .is_background = posting->timeout_ms <= ACK_TIMEOUT_MS },
			       .retries_left = posting->retries };
	if (posting->note_size)
		send->posting.note = memcpy(send->copies, posting->note, posting->note_size);
	send->posting.message = memcpy(send->copies + posting->note_size, message, length);
	if (is_segmented)
		send->rmpp = rmpp_start(send->posting.message, length);
	list_append(&endpoint->sends[bucket_of(message)], &send->link);
	endpoint->send_count++;
	endpoint->held_bytes += length;
	transmit(send);
	return 0;
}

bool mad_endpoint_has_like(const struct mad_endpoint *endpoint, const struct mad_posting *posting)
{
	const bool is_response = mad_is_response(posting->message);

	list_for_each(const struct send, send, &endpoint->sends[bucket_of(posting->message)],
		      link) {
		const struct mad_posting *earlier = &send->posting;

		if (share_transaction(earlier->message, posting->message) &&
		    mad_is_response(earlier->message) == is_response &&
		    (!is_response ||
		     share_destination(&earlier->path.envelope, &posting->path.envelope)))
			return true;
	}
	return false;
}

void mad_endpoint_await_program(struct mad_endpoint *endpoint, const struct mad_arrival *request)
{
	/* The time that a rule kept the request counts. The time that the HCA took does not. */
	const uint64_t released_at = MIN(request->packet->tampering.due, clock_now());

	list_for_each(struct send, send, &endpoint->sends[bucket_of(request->mad->bytes)], link) {
		if (!send->is_on_program_time && !mad_is_response(send->posting.message) &&
		    share_transaction(send->posting.message, request->mad->bytes))
			move_to_program_time(send, released_at - MIN(released_at, send->tried_at));
	}
}

/* Anybody may answer a request, at the address that it left from. */
static bool answers(const struct mad_arrival *arrival, const struct mad_posting *posting)
{
	const struct envelope *out = &posting->path.envelope, *in = &arrival->packet->envelope;
	const bool is_response = mad_is_response(arrival->mad->bytes);

	if (posting->from != arrival->at ||
	    !share_transaction(posting->message, arrival->mad->bytes))
		return false;
	if (mad_get(arrival->mad, MAD_CLASS) == CLASS_SUBN_DIRECTED_ROUTE)
		return true;
	if (mad_is_response(posting->message) == is_response || out->global != in->global)
		return false;
	if (!is_response)
		return in->global ? gid_equal(&out->dgid, &in->sgid) : out->dlid == in->slid;
	return in->global ? gid_equal(&out->sgid, &in->dgid) :
			    !((out->slid ^ in->dlid) & ((1U << arrival->at->lmc) - 1));
}

static struct send *find_send(const struct mad_endpoint *endpoint,
			      const struct mad_arrival *arrival)
{
	list_for_each(struct send, send, &endpoint->sends[bucket_of(arrival->mad->bytes)], link) {
		if (answers(arrival, &send->posting))
			return send;
	}
	return NULL;
}

/* Linux hands over the response to a directed route of no hops itself, with no request to match. */
static bool is_local(const struct mad_arrival *arrival)
{
	return mad_get(arrival->mad, MAD_CLASS) == CLASS_SUBN_DIRECTED_ROUTE &&
	       !mad_get(arrival->mad, SMP_HOP_COUNT) && arrival->packet->sender == arrival->at;
}

static void deliver(struct mad_endpoint *endpoint, const struct mad_arrival *arrival,
		    const uint8_t *message, size_t length)
{
	if (mad_is_response(message)) {
		struct send *request = find_send(endpoint, arrival);

		/* An owner that does RMPP itself needs the segments after the first. */
		if (request)
			end_send(request);
		else if (!is_local(arrival) && (endpoint->does_rmpp || !rmpp_is_active(message)))
			return;
	}
	if (endpoint->receive)
		endpoint->receive(endpoint, arrival, message, length);
}

static void release_message(struct assembly *assembly)
{
	timer_stop(&assembly->endpoint->hca->timers, &assembly->timer);
	assembly->endpoint->held_bytes -= assembly->rmpp.room;
	free(assembly->rmpp.message);
	assembly->rmpp.message = NULL;
	assembly->rmpp.room = 0;
}

static void end_assembly(struct assembly *assembly)
{
	release_message(assembly);
	list_remove(&assembly->link);
	assembly->endpoint->assembly_count--;
	free(assembly);
}

static void assembly_expired(struct timer *timer)
{
	struct assembly *assembly = container_of(timer, struct assembly, timer);
	const struct mad refusal = rmpp_refusal(&assembly->first, RMPP_TOOK_TOO_LONG);

	mad_send(assembly->endpoint->hca, assembly->at, &assembly->return_path, &refusal);
	end_assembly(assembly);
}

static bool continues(const struct mad_arrival *arrival, const struct assembly *assembly)
{
	const struct mad *mad = arrival->mad, *first = &assembly->first;
	const struct envelope *in = &arrival->packet->envelope;
	const struct mad_path *back = &assembly->return_path;

	return share_transaction(mad->bytes, first->bytes) && arrival->at == assembly->at &&
	       arrival->packet->src_qp == back->qpn &&
	       (in->roce ? gid_equal(&in->sgid, &back->envelope.dgid) :
			   in->slid == back->envelope.dlid) &&
	       mad_get(mad, MAD_CLASS_VERSION) == mad_get(first, MAD_CLASS_VERSION) &&
	       mad_get(mad, MAD_METHOD) == mad_get(first, MAD_METHOD);
}

/* Complete ones end here and not by a timer, which would keep the fabric from being idle. */
static struct assembly *find_assembly(struct mad_endpoint *endpoint,
				      const struct mad_arrival *arrival)
{
	const uint64_t now = clock_now();

	list_for_each(struct assembly, assembly, &endpoint->assemblies, link) {
		const bool is_wanted = continues(arrival, assembly);

		if (assembly->completed_at &&
		    (now - assembly->completed_at > LINGER_NS ||
		     (!is_wanted && endpoint->assembly_count == MAX_ASSEMBLIES)))
			end_assembly(assembly);
		else if (is_wanted)
			return assembly;
	}
	return NULL;
}

static struct assembly *start_assembly(struct mad_endpoint *endpoint,
				       const struct mad_arrival *arrival)
{
	struct assembly *assembly =
		endpoint->assembly_count < MAX_ASSEMBLIES ? malloc(sizeof(*assembly)) : NULL;

	if (!assembly)
		return NULL;
	*assembly = (struct assembly){ .endpoint = endpoint,
				       .at = arrival->at,
				       .return_path = mad_return_path(arrival),
				       .first = *arrival->mad,
				       .timer = { assembly_expired, .is_background = true } };
	list_append(&endpoint->assemblies, &assembly->link);
	endpoint->assembly_count++;
	timer_start(&endpoint->hca->timers, &assembly->timer, ASSEMBLY_TIMEOUT_NS);
	return assembly;
}

static void take_segment(struct mad_endpoint *endpoint, const struct mad_arrival *arrival)
{
	struct assembly *assembly = find_assembly(endpoint, arrival);
	enum rmpp_progress progress;

	if (!assembly && mad_get(arrival->mad, RMPP_IS_FIRST))
		assembly = start_assembly(endpoint, arrival);
	if (!assembly)
		return;
	endpoint->held_bytes -= assembly->rmpp.room;
	progress = endpoint->held_bytes > MAX_HELD_BYTES ?
			   RMPP_HAS_NO_ROOM :
			   rmpp_take_segment(&assembly->rmpp, arrival->mad);
	endpoint->held_bytes += assembly->rmpp.room;
	if (progress != RMPP_GOES_ON)
		answer(arrival, rmpp_reply(&assembly->rmpp, arrival->mad, progress));
	if (progress == RMPP_HAS_NO_ROOM)
		end_assembly(assembly);
	if (progress == RMPP_COMPLETED) {
		assembly->completed_at = clock_now();
		deliver(endpoint, arrival, assembly->rmpp.message, assembly->rmpp.length);
		release_message(assembly);
	}
}

static enum rmpp_status take_ack(struct send *send, const struct mad_arrival *arrival)
{
	const struct rmpp_sender before = send->rmpp;
	const bool has_reached_program = send->is_on_program_time;
	const enum rmpp_status status = rmpp_take_ack(&send->rmpp, arrival->mad);

	if (status ||
	    (send->rmpp.acked == before.acked && send->rmpp.window_last == before.window_last))
		return status;
	if (send->rmpp.acked > before.acked)
		send->retries_left = send->posting.retries;
	if (!awaits_ack(send) && !send->posting.timeout_ms) {
		end_send(send);
		return RMPP_NORMAL;
	}
	/* In a double-sided transfer, this tells the peer that the response may start. */
	if (!awaits_ack(send))
		answer(arrival, rmpp_ack(arrival->mad, 0, 1));
	transmit(send);
	if (has_reached_program && !awaits_ack(send))
		move_to_program_time(send, 0);
	return RMPP_NORMAL;
}

void mad_endpoint_take(struct mad_endpoint *endpoint, const struct mad_arrival *arrival)
{
	const uint64_t type = mad_get(arrival->mad, RMPP_TYPE);
	enum rmpp_status status;
	struct send *send;

	if (!endpoint->does_rmpp || !rmpp_is_active(arrival->mad->bytes)) {
		deliver(endpoint, arrival, arrival->mad->bytes, MAD_SIZE);
		return;
	}
	status = rmpp_check(arrival->mad);
	if (!status && type == RMPP_DATA) {
		take_segment(endpoint, arrival);
		return;
	}
	send = find_send(endpoint, arrival);
	if (send && !awaits_ack(send))
		send = NULL;
	if (send && !status && type == RMPP_ACK) {
		status = take_ack(send, arrival);
		if (!status)
			return;
	}
	/* As in Linux, the owner hears nothing of a transfer that is aborted. */
	if (send)
		end_send(send);
	if (status)
		answer(arrival, rmpp_refusal(arrival->mad, status));
}

void mad_endpoint_open(struct mad_endpoint *endpoint)
{
	for (size_t i = 0; i < SEND_BUCKETS; i++)
		list_init(&endpoint->sends[i]);
	list_init(&endpoint->assemblies);
	endpoint->send_count = endpoint->assembly_count = endpoint->held_bytes = 0;
}

void mad_endpoint_close(struct mad_endpoint *endpoint)
{
	for (size_t i = 0; i < SEND_BUCKETS; i++) {
		list_for_each(struct send, send, &endpoint->sends[i], link)
			end_send(send);
	}
	list_for_each(struct assembly, assembly, &endpoint->assemblies, link)
		end_assembly(assembly);
}
