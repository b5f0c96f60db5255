/* SPDX-License-Identifier: MIT */
/* ServiceRecord: what programs have registered with the built-in manager, each for its lease. */
#ifndef VSIM_MAD_SA_SERVICES_H
#define VSIM_MAD_SA_SERVICES_H

#include "emulator/mad/sa/search.h"

extern const struct record_kind service_records;

void services_clear(struct registry *registry);

#endif
