/* SPDX-License-Identifier: MIT */
/* Giving an HCA its management datagrams, and each datagram its agent. */
#ifndef VSIM_MAD_DISPATCH_H
#define VSIM_MAD_DISPATCH_H

#include "emulator/hca/core/hca.h"

/* False if memory ran out. */
bool mad_layer_start(struct hca *hca);
void mad_layer_stop(struct hca *hca);

#endif
