/* SPDX-License-Identifier: MIT */
/*
 * What Linux's ib_mad does for one agent. It sends a message, in segments if that asks for RMPP,
 * and tries again until it is acknowledged or answered. It puts arriving segments together, and
 * passes on a response only if a request is waiting for it.
 *
 * To send a long reply, set RMPP_IS_ACTIVE in it, and post it with a few retries and no time-out.
 * Then give mad_endpoint_take() each arrival for which rmpp_is_active(): its ACKs are among them.
 * One endpoint can serve many ports.
 */
#ifndef VSIM_MAD_TRANSFER_ENDPOINT_H
#define VSIM_MAD_TRANSFER_ENDPOINT_H

#include "emulator/mad/core/mad_layer.h"
#include "emulator/mad/transfer/rmpp.h"

#define SEND_BUCKETS 128

struct mad_posting {
	struct fabric_port *from; /* NULL if it is lost before it leaves */
	struct mad_path path;
	uint32_t timeout_ms; /* for a response; 0 if none is expected */
	uint32_t retries;
	const uint8_t *message;
	size_t length;	  /* at least MAD_HEADER_SIZE. A single datagram is padded with zeros */
	const void *note; /* a copy comes back with a time-out */
	size_t note_size;
};

/* Either callback may be NULL. Both may post, and neither may close the endpoint. */
struct mad_endpoint {
	struct hca *hca;
	bool does_rmpp; /* otherwise segments and ACKs are datagrams like any other */
	/* A whole message, which @arrival has completed. */
	void (*receive)(struct mad_endpoint *endpoint, const struct mad_arrival *arrival,
			const uint8_t *message, size_t length);
	void (*time_out)(struct mad_endpoint *endpoint, const struct mad_posting *posting);

	struct list sends[SEND_BUCKETS]; /* by transaction */
	struct list assemblies;
	size_t send_count;
	size_t assembly_count;
	size_t held_bytes; /* by both */
};

/* The caller has set the fields down to the callbacks. */
void mad_endpoint_open(struct mad_endpoint *endpoint);

/* Forgets all that is under way, in silence. It can be used again. */
void mad_endpoint_close(struct mad_endpoint *endpoint);

/* Copies what it needs. Returns 0, EINVAL for a bad length, or ENOMEM if too much is under way. */
int mad_endpoint_post(struct mad_endpoint *endpoint, const struct mad_posting *posting);

void mad_endpoint_take(struct mad_endpoint *endpoint, const struct mad_arrival *arrival);

/* Whether the peer could not tell @posting from one that is under way. */
bool mad_endpoint_has_like(const struct mad_endpoint *endpoint, const struct mad_posting *posting);

/*
 * A program has been given @request, and may have to wait for a CPU before it answers. So the
 * rest of this try's time-out runs on program time.
 */
void mad_endpoint_await_program(struct mad_endpoint *endpoint, const struct mad_arrival *request);

/* For the datagram that starts with @headers. */
bool mad_is_response(const uint8_t *headers);

#endif
