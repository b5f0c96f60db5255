/* SPDX-License-Identifier: MIT */
#ifndef VSIM_COMP_SET_H
#define VSIM_COMP_SET_H

#include "comp/channel.h"

/* Takes any channel, fed or not, out of its sets and closes it. */
void comp_channel_close(struct vsim_comp_channel *channel);

#endif
