/* SPDX-License-Identifier: MIT */
/* The subnet management agent of every InfiniBand device and every switch. */
#ifndef VSIM_MAD_SMA_AGENT_H
#define VSIM_MAD_SMA_AGENT_H

#include "emulator/mad/core/mad_layer.h"

/* False if memory ran out. sma_stop() follows either way. */
bool sma_start(struct hca *hca);
void sma_stop(struct hca *hca);

/* Forgets what datagrams have set, but for the work of a program that is a subnet's manager. */
void sma_reset(struct hca *hca);

/* Takes Get, Set and TrapRepress, but not of SMInfo. */
bool sma_offer(const struct mad_arrival *arrival);

#endif
