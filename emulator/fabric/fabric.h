/* SPDX-License-Identifier: MIT */
/* The switches: they carry packets between ports, in order, or drop them. */
#ifndef VSIM_FABRIC_FABRIC_H
#define VSIM_FABRIC_FABRIC_H

#include "emulator/fabric/packet.h"
#include "emulator/shared/capacity.h"

#define MAX_UNICAST_LID 0xbfff

struct fabric_switch {
	struct list link;
	struct list ports;
	char name[MAX_NAME_SIZE];
};

struct traffic {
	uint64_t packets;
	uint64_t bytes; /* of payload */
};

struct fabric_port {
	struct list link;
	struct fabric_switch *attached_to;
	union ibv_gid gids[MAX_GIDS];
	struct traffic sent;
	struct traffic received;
	uint16_t lid;
	bool up;
};

struct fabric {
	struct list switches;
	struct list in_flight;
	struct payload_pool payloads;
	/* The packet is the fabric's again when this returns. */
	void (*deliver)(struct fabric_port *port, const struct packet *packet);
	struct fabric_port *by_lid[MAX_UNICAST_LID + 1];
};

/* @fabric is zeroed. */
void fabric_init(struct fabric *fabric,
		 void (*deliver)(struct fabric_port *port, const struct packet *packet));
void fabric_cleanup(struct fabric *fabric);

/* Makes the switch if it is new. False if memory ran out. */
bool fabric_attach(struct fabric *fabric, struct fabric_port *port, const char *switch_name);

/* False if another port has that LID. */
bool fabric_set_lid(struct fabric *fabric, struct fabric_port *port, uint16_t lid);

/* The port that a packet on @route would reach now, or NULL. */
struct fabric_port *fabric_resolve(struct fabric *fabric, const struct fabric_port *sender,
				   const struct route *route);

/* Queues a copy of @packet. Nothing is delivered before fabric_drain(). */
void fabric_send(struct fabric *fabric, const struct packet *packet);

/* Delivers until nothing is in flight, replies included. */
void fabric_drain(struct fabric *fabric);

bool gid_is_zero(const union ibv_gid *gid);

/* -1 if the port lacks it. */
int fabric_port_find_gid(const struct fabric_port *port, const union ibv_gid *gid);

#endif
