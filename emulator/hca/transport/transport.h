/* SPDX-License-Identifier: MIT */
/*
 * The packet path: chapter 9 of the InfiniBand specification ("IBA" in comments), in the three
 * roles that Linux's rxe gives a QP. The requester cuts send requests into packets, numbered by
 * PSN. The peer's responder executes them in PSN order, and on RC and XRC answers with an ACK, a
 * NAK or data. The completer takes the answers and completes the requests, or makes the requester
 * go back.
 *
 * deliver.c hands a packet that has reached a port to the responder or completer that it is for.
 * A role that finds an error names it (core/outcome.h), and qp_state.h stops the QP.
 */
#ifndef VSIM_HCA_TRANSPORT_TRANSPORT_H
#define VSIM_HCA_TRANSPORT_TRANSPORT_H

#include "emulator/hca/core/qp.h"

/* The fabric's callback for a packet that has reached @phy. */
bool deliver_packet(struct fabric *fabric, struct fabric_port *phy, const struct packet *packet);

/* The fabric's callback for a packet to another host. */
void deliver_to_wire(struct packet *packet);

void responder_receive(struct qp *qp, const struct packet *packet);

/* One turn: carries on with a long read, and then with the requests behind it. */
void responder_run(struct qp *qp);

void completer_receive(struct qp *qp, const struct packet *packet);
void completer_timer_expired(struct timer *timer);

/* After the turn's packets are delivered: completes unreliable sends, and notices a drain. */
void completer_end_turn(struct qp *qp);

#endif
