/* SPDX-License-Identifier: MIT */
/* A command's MATCH, with its names looked up. */
#ifndef VSIM_FAULT_SELECTOR_H
#define VSIM_FAULT_SELECTOR_H

#include "emulator/hca/core/qp.h"

/* The parts of a match that name nothing, and so need no look-up. */
struct qualities {
	uint64_t least_size;
	uint64_t most_size;
	uint32_t state;		  /* that ibv_modify_qp moves to */
	char site[MAX_NAME_SIZE]; /* as site_is_at() takes it */
	uint16_t messages;	  /* a bit for each enum cm_message, or 0 for any packet */
	uint8_t tclass;
	uint8_t types; /* a bit for each enum traffic_type, or 0 for any */
	bool has_size;
	bool has_tclass;
	bool has_state;
};

/*
 * Parts that are empty or zero match everything, but for management datagrams. A subnet manager or
 * a monitor sends those at times of its own, so they count only where "op" names them.
 */
struct selector {
	const struct device *on;
	const struct device *to;
	char node[MAX_NAME_SIZE];
	char process[MAX_NAME_SIZE];
	uint32_t qp_num;
	uint8_t on_port;
	uint8_t to_port;
	uint16_t ops; /* a bit for each enum traffic_op */
	enum cq_role cq;
	struct qualities qualities;
};

bool selector_takes(const struct selector *selector, const struct subject *subject);

/* Judges only "on", "node", "process" and "qp". */
bool selector_takes_origin(const struct selector *selector, const struct subject *subject);

/* Judges only "to". */
bool selector_takes_destination(const struct selector *selector, const struct port *port);

/* Whether "to" takes a port that @address leads to. */
bool selector_takes_address(const struct selector *selector, const struct ibv_ah_attr *address);

/* Judges only "type" and "tclass". */
bool selector_takes_class(const struct selector *selector, const struct subject *subject);

/* Whether "size" takes any from @least to @most. */
bool selector_takes_sizes(const struct selector *selector, uint64_t least, uint64_t most);

/* Judges only the parts of the match that are about the owner. */
bool selector_takes_context(const struct selector *selector, const struct context *context);

/* Leaves out "op", "cq" and "size". */
bool selector_takes_qp(const struct selector *selector, const struct qp *qp);

/* Whether anything but the owner has to match. */
bool selector_needs_qp(const struct selector *selector);

/* Whether anything but the owner and its port has to match. */
bool selector_needs_more_than_port(const struct selector *selector);

/* Whether it takes any request of @sender, or with CQ_RECV any receive of @receiver, on their lane.
 */
bool selector_takes_requests(const struct selector *selector, const struct qp *sender,
			     const struct qp *receiver);

/* Whether it takes any packet that a lane from @sender to @receiver would replace. */
bool selector_takes_lane(const struct selector *selector, const struct qp *sender,
			 const struct qp *receiver);

#endif
