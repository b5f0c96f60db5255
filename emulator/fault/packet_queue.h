/* SPDX-License-Identifier: MIT */
/* The packets that a rule keeps back. */
#ifndef VSIM_FAULT_PACKET_QUEUE_H
#define VSIM_FAULT_PACKET_QUEUE_H

#include "emulator/fault/rule.h"

#define UNTIL_RELEASED UINT64_MAX

/* Takes the packet, and lets it go on at @due. With no room it is lost, as in a switch. */
void packet_queue_keep(struct rule *rule, struct packet *packet, uint64_t due);
void packet_queue_let_go(struct rule *rule);

/* A read's or an atomic's slot in the responder is taken for as long as its answer is held. */
void packet_takes_slot(struct hca *hca, const struct packet *packet);
void packet_frees_slots(struct hca *hca, const struct packet *packet);

#endif
