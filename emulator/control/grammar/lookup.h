/* SPDX-License-Identifier: MIT */
/* Finding what a command names. A failure says what the fabric does have. */
#ifndef VSIM_CONTROL_GRAMMAR_LOOKUP_H
#define VSIM_CONTROL_GRAMMAR_LOOKUP_H

#include "emulator/control/grammar/command.h"
#include "emulator/hca/core/qp.h"

/* These give NULL or -1, with @problem. The device is found only if it has the port, if any. */
struct device *lookup_device(struct hca *hca, const struct place *place, struct problem *problem);
struct port *lookup_port(struct hca *hca, const struct place *place, struct problem *problem);
int lookup_node(const struct hca *hca, const char *node, struct problem *problem);

struct fabric_switch *lookup_switch(struct hca *hca, const char *name, struct problem *problem);
struct rule *lookup_rule(const struct hca *hca, const char *name, struct problem *problem);

int selector_init(struct selector *selector, struct hca *hca, const struct match *match,
		  struct problem *problem);

/* Whether @place names a real device. An emulated one hides a real one of the same name. */
bool lookup_is_real(const struct hca *hca, const struct place *place);

/*
 * Whether @place is meant as a switch, where it could also be a device's port. A device hides a
 * switch of the same name. An unknown name with no port is taken for a switch's.
 */
bool lookup_is_switch(const struct hca *hca, const struct place *place);

#endif
