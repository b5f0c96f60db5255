/* SPDX-License-Identifier: MIT */
/* Management datagrams that are sound enough to reach an agent's handlers. */
#ifndef VSIM_TESTS_FUZZ_MAD_SAMPLES_H
#define VSIM_TESTS_FUZZ_MAD_SAMPLES_H

#include "emulator/fabric/fabric_port.h"
#include "emulator/fabric/mad.h"

#define SAMPLE_VENDOR_CLASS 0x30 /* with an OUI, and RMPP */
#define SAMPLE_OUI 0x1405

enum mad_family {
	BY_LID,
	BY_DIRECTED_ROUTE,
	PERFORMANCE,
	ADMINISTRATION,
	VENDOR,
	MAD_FAMILIES,
};

/* Any values will do. Zeros give a Get. */
struct mad_choice {
	uint8_t family;
	uint8_t method;
	uint8_t attribute; /* an index among those of the family */
	uint8_t modifier[4];
	uint8_t detail[3]; /* the exits of a directed route, a port and counters, or components */
};

/* How many attributes @family has. */
unsigned int mad_sample_count(enum mad_family family);

/* An SA record names the two ports. */
struct mad mad_sample(struct mad_choice choice, const struct fabric_port *from,
		      const struct fabric_port *to);

#endif
