/* SPDX-License-Identifier: MIT */
/* Get and Set of each attribute. A Set that fails changes nothing. */
#ifndef VSIM_MAD_SMA_HANDLERS_H
#define VSIM_MAD_SMA_HANDLERS_H

#include "emulator/mad/sma/registers.h"

#define STATUS_BUSY 0x01

struct smp_target {
	struct hca *hca;
	struct link_end *in;	/* by which the datagram came into the node */
	struct fabric_port *at; /* the end port that takes it */
	uint32_t modifier;
};

/* Both return an enum mad_status. A Get finds @data all zero. */
typedef uint16_t smp_get(const struct smp_target *target, uint8_t *data);
typedef uint16_t smp_set(const struct smp_target *target, const uint8_t *data);

/* node.c */
smp_get get_node_description, get_node_info, get_guid_info, get_pkey_table;
smp_set set_guid_info, set_pkey_table;

/* port_info.c */
smp_get get_port_info, get_mellanox_port_info;
smp_set set_port_info, set_mellanox_port_info;

/* virtual_lanes.c */
smp_get get_sl_to_vl_table, get_vl_arbitration;
smp_set set_sl_to_vl_table, set_vl_arbitration;

/* switch.c */
smp_get get_switch_info, get_linear_table, get_multicast_table;
smp_set set_switch_info, set_linear_table, set_multicast_table;

/* Of a table whose entries are @width bits wide. */
static inline mad_field table_entry(unsigned int index, unsigned int width)
{
	return MAD_FIELD(0, index * width, width);
}

#endif
