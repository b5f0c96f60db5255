/* SPDX-License-Identifier: MIT */
/* The records of nodes, ports, links and tables. Most hold what the node's own agent would give. */
#ifndef VSIM_MAD_SA_INVENTORY_H
#define VSIM_MAD_SA_INVENTORY_H

#include "emulator/mad/sa/search.h"

extern const struct record_kind node_records, port_info_records, link_records, switch_info_records,
	guid_info_records, pkey_table_records, sl_to_vl_records, vl_arbitration_records,
	linear_forwarding_records, multicast_forwarding_records;

#endif
