/* SPDX-License-Identifier: MIT */
/* What serves QP 0 and QP 1 on every device and switch, as Linux's ib_mad does on one host. */
#ifndef VSIM_MAD_CORE_MAD_LAYER_H
#define VSIM_MAD_CORE_MAD_LAYER_H

#include "emulator/fabric/mad.h"
#include "emulator/hca/core/hca.h"

struct mad_layer {
	struct mad_hooks hooks;
	struct sma *sma;
	struct sa *sa;
	uint32_t next_psn;
	struct umad *umad;
};

static inline struct mad_layer *mad_layer_of(const struct hca *hca)
{
	return container_of(hca->mad_hooks, struct mad_layer, hooks);
}

/* A datagram that has passed the checks of its P_Key and Q_Key. Nothing in it is to be trusted. */
struct mad_arrival {
	struct hca *hca;
	struct fabric_port *at; /* a device's port, or port 0 of a switch; see port_of() */
	const struct packet *packet;
	const struct mad *mad;
};

/* The QP that a datagram goes to, and how. It leaves from the QP of its class. */
struct mad_path {
	struct envelope envelope;
	uint32_t qpn;
	uint32_t qkey;
	uint16_t pkey;
	const char *program; /* as in struct packet */
	uint64_t flow;	     /* as in struct packet_identity */
	uint64_t attempt;
};

/* Only queues it. */
void mad_send(struct hca *hca, struct fabric_port *from, const struct mad_path *path,
	      const struct mad *mad);

/* The first entry that admits @pkey, or -1. Two limited members do not admit each other. */
int mad_pkey_index(const struct port *port, uint16_t pkey);

/* Back to the sender of @arrival. */
struct mad_path mad_return_path(const struct mad_arrival *arrival);

/* Sends @reply, which began as a copy of the request, as its GetResp. */
void mad_answer(const struct mad_arrival *arrival, struct mad *reply, uint16_t status);

#endif
