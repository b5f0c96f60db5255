/* SPDX-License-Identifier: MIT */
/* Finding what a command names. A failure says what the fabric does have. */
#ifndef VSIM_CONTROL_LOOKUP_H
#define VSIM_CONTROL_LOOKUP_H

#include "emulator/control/command.h"
#include "emulator/hca/qp.h"

/* DEV, or NODE:DEV for one on a named node. */
struct device_label {
	char text[2 * MAX_NAME_SIZE];
};

struct device_label device_label(const struct device *device);

/* These give NULL or -1, with @problem. The device is found only if it has the port, if any. */
struct device *lookup_device(struct hca *hca, const struct place *place, struct problem *problem);
int lookup_node(const struct hca *hca, const char *node, struct problem *problem);

struct selector {
	const struct match *match;
	const struct device *on;
	const struct device *to;
};

int selector_init(struct selector *selector, struct hca *hca, const struct match *match,
		  struct problem *problem);

/* Judges only the parts of the match that are about the owner. */
bool selector_takes_context(const struct selector *selector, const struct context *context);
bool selector_takes_qp(const struct selector *selector, const struct qp *qp);

/* Whether anything but the owner has to match. */
bool selector_needs_qp(const struct selector *selector);

#endif
