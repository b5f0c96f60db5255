/* SPDX-License-Identifier: MIT */
/* The performance management agent of each InfiniBand device and switch. */
#ifndef VSIM_MAD_PMA_PMA_H
#define VSIM_MAD_PMA_PMA_H

#include "emulator/mad/core/mad_layer.h"

/* Returns whether it has taken the datagram. */
bool pma_offer(const struct mad_arrival *arrival);

#endif
