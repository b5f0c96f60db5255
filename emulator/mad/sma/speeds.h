/* SPDX-License-Identifier: MIT */
/*
 * The widths and speeds of PortInfo. A port supports those up to its link's configured ones. When
 * the link trains, it takes the best that both of its ends have enabled.
 */
#ifndef VSIM_MAD_SMA_SPEEDS_H
#define VSIM_MAD_SMA_SPEEDS_H

#include "emulator/mad/sma/registers.h"

/* Only Mellanox's own attribute tells FDR10 from QDR. */
enum speed_attribute {
	IN_PORT_INFO,
	IN_MELLANOX_PORT_INFO,
};

void speeds_show(struct hca *hca, const struct link_end *end, enum speed_attribute which,
		 uint8_t *data);

/* Changes @barred as the Set in @data asks. False if the port does not support that. */
bool speeds_parse(struct hca *hca, const struct link_end *end, enum speed_attribute which,
		  const uint8_t *data, struct link_speed *barred);

/* As in struct mad_hooks. */
bool speeds_negotiate(struct hca *hca, struct link_end *end);

#endif
