/* SPDX-License-Identifier: MIT */
/* SMInfo: how the built-in manager shows itself to tools, and to other managers. */
#ifndef VSIM_MAD_SA_SM_INFO_H
#define VSIM_MAD_SA_SM_INFO_H

#include "emulator/mad/sa/search.h"

extern const struct record_kind sm_info_records;

/* Takes the SMPs about SMInfo that are for the built-in manager. */
bool sm_info_offer(const struct mad_arrival *arrival);

#endif
