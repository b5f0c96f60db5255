/* SPDX-License-Identifier: MIT */
#ifndef VSIM_CM_ARRIVAL_H
#define VSIM_CM_ARRIVAL_H

#include "emulator/cm/cm.h"

/* A datagram that has reached a port. */
struct arrival {
	struct cm *cm;
	struct port *port;
	struct path return_path;
	struct mad mad;
};

/* Acts on a packet that has reached QP 1. */
void cm_receive(struct management *management, struct port *port, const struct packet *packet);

static inline uint32_t arrival_field(const struct arrival *arrival, mad_field field)
{
	return (uint32_t)mad_get(&arrival->mad, field);
}

/* The start of an answer that needs no connection. */
static inline struct mad arrival_answer(const struct arrival *arrival, enum mad_kind kind)
{
	struct mad mad = mad_start(kind, mad_get(&arrival->mad, MAD_TRANSACTION));

	mad_set(&mad, MAD_RECEIVER_ID, arrival_field(arrival, MAD_SENDER_ID));
	return mad;
}

void cm_receive_req(const struct arrival *arrival);
void cm_receive_sidr_req(const struct arrival *arrival);

/* Answers a repeated REQ or REP that the program has yet to accept. See cm_dup_req_handler(). */
void cm_send_mra(struct cm_connection *connection);

#endif
