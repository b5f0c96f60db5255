/* SPDX-License-Identifier: MIT */
/* PathRecord: one for each pair of ports that can talk, or for a multicast group. */
#ifndef VSIM_MAD_SA_PATHS_H
#define VSIM_MAD_SA_PATHS_H

#include "emulator/mad/sa/search.h"

extern const struct record_kind path_records;

#endif
