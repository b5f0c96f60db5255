/* SPDX-License-Identifier: MIT */
/*
 * The kernel's client of subnet administration, as Linux's sa_query.c. It sends a request to the
 * port's sm_lid, and repeats it until that answers or the time is up.
 */
#ifndef VSIM_MAD_SA_CLIENT_H
#define VSIM_MAD_SA_CLIENT_H

#include "emulator/fabric/forwarding.h"
#include "emulator/mad/core/mad_layer.h"
#include "emulator/mad/sa/records.h"

/* Its owner embeds it, zeroed. */
struct sa_query {
	/* @error is EINVAL for an answer with a status, or ETIMEDOUT. The query may be freed. */
	void (*done)(struct sa_query *query, int error, const struct sa_answer *answer);
	struct sa_exchange *exchange; /* NULL unless it waits for its answer */
};

/*
 * The time-out is in program time. Where the fabric does its own routing, it answers with no
 * datagram, and the query may be done before this returns.
 */
void sa_query_start(struct sa_query *query, struct port *port, const struct sa_request *request,
		    uint32_t timeout_ms);

/* It is then never done. */
void sa_query_cancel(struct sa_query *query);

/* Takes the answers. */
bool sa_client_offer(const struct mad_arrival *arrival);

#endif
