// SPDX-License-Identifier: MIT
#include "emulator/hca/core/device_spec.h"

#include <stdio.h>

#define CLOCK_KHZ 1000000
#define FOUR_LANES 3 /* as max_vl_num encodes it */
#define SUBNET_TIMEOUT 18

#define ODP_DATAGRAM (IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_RECV | IBV_ODP_SUPPORT_SRQ_RECV)
#define ODP_UNRELIABLE (ODP_DATAGRAM | IBV_ODP_SUPPORT_WRITE)
#define ODP_RELIABLE (ODP_UNRELIABLE | IBV_ODP_SUPPORT_READ | IBV_ODP_SUPPORT_ATOMIC)

void device_spec_init(struct device_spec *spec)
{
	*spec = (struct device_spec){
		.mtu = IBV_MTU_4096,
		.max_inline_data = 828,
		.max_dm_size = 256 << 10,
		.max_send_queue_size = UINT64_MAX,
		.memlock = UINT64_MAX,
		.gid_tbl_len = 16,
		.gid_types = ROCE_V2,
		.pins_queues = true,
		.board_id = "verbsim",
		.hca_type = "verbsim",
		.num_comp_vectors = 8,
		.extended = {
			.odp_caps = { IBV_ODP_SUPPORT | IBV_ODP_SUPPORT_IMPLICIT,
				      { ODP_RELIABLE, ODP_UNRELIABLE, ODP_DATAGRAM } },
			.xrc_odp_caps = ODP_RELIABLE & ~IBV_ODP_SUPPORT_RECV,
			.completion_timestamp_mask = INT64_MAX,
			.hca_core_clock = CLOCK_KHZ,
			.cq_mod_caps = { UINT16_MAX, UINT16_MAX },
		},
		.port_attr = {
			.max_mtu = IBV_MTU_4096,
			.port_cap_flags = DEFAULT_PORT_CAPABILITIES,
			.max_msg_sz = MAX_MESSAGE_SIZE,
			.pkey_tbl_len = MAX_PKEYS,
			.sm_lid = 1,
			.max_vl_num = FOUR_LANES,
			.subnet_timeout = SUBNET_TIMEOUT,
			.link_layer = IBV_LINK_LAYER_INFINIBAND,
		},
		.pci = { .generation = 4, .lanes = 16, .numa_node = -1, .driver = "verbsim" },
		.attr = {
			.fw_ver = VERBSIM_VERSION,
			.max_mr_size = UINT64_MAX,
			.page_size_cap = ~UINT64_C(0xfff),
			.vendor_id = 0x020000,
			.vendor_part_id = 1,
			.max_qp = 1 << 17,
			.max_qp_wr = MAX_QUEUE_DEPTH,
			.device_cap_flags = IBV_DEVICE_PORT_ACTIVE_EVENT |
					    IBV_DEVICE_SYS_IMAGE_GUID | IBV_DEVICE_RC_RNR_NAK_GEN |
					    IBV_DEVICE_CURR_QP_STATE_MOD |
					    IBV_DEVICE_BAD_PKEY_CNTR | IBV_DEVICE_BAD_QKEY_CNTR |
					    IBV_DEVICE_AUTO_PATH_MIG | IBV_DEVICE_CHANGE_PHY_PORT |
					    IBV_DEVICE_SRQ_RESIZE | IBV_DEVICE_XRC |
					    IBV_DEVICE_MEM_WINDOW | IBV_DEVICE_MEM_WINDOW_TYPE_2B |
					    IBV_DEVICE_MEM_MGT_EXTENSIONS,
			.max_sge = 30,
			.max_sge_rd = 30,
			.max_cq = 1 << 17,
			.max_cqe = MAX_CQ_DEPTH,
			.max_mr = 1 << 20,
			.max_pd = 1 << 17,
			.max_qp_rd_atom = 16,
			.max_res_rd_atom = 16 << 17,
			.max_qp_init_rd_atom = 16,
			.atomic_cap = IBV_ATOMIC_HCA,
			.max_mw = 1 << 20,
			.max_mcast_grp = 8192,
			.max_mcast_qp_attach = 240,
			.max_total_mcast_qp_attach = 8192 * 240,
			.max_ah = 1 << 20,
			.max_srq = 4096,
			.max_srq_wr = MAX_QUEUE_DEPTH,
			.max_srq_sge = 31,
			.max_pkeys = MAX_PKEYS,
			.local_ca_ack_delay = 16,
			.phys_port_cnt = 1,
		},
	};
	for (size_t i = 0; i < MAX_PORTS; i++)
		spec->ports[i] =
			(struct port_spec){ .speed = DEFAULT_LINK_SPEED, .state = IBV_PORT_ACTIVE };
}

struct node_desc device_spec_node_desc(const struct device_spec *spec)
{
	char names[2 * MAX_NAME_SIZE];
	struct node_desc desc;

	snprintf(names, sizeof(names), "%s%s%s", spec->node, *spec->node ? " " : "", spec->name);
	snprintf(desc.text, sizeof(desc.text), "%.*s", NODE_DESC_SIZE,
		 *spec->node_desc ? spec->node_desc : names);
	return desc;
}

void device_spec_choose_roce(struct device_spec *spec)
{
	spec->roce = true;
	spec->attr.max_pkeys = 1;
	spec->attr.device_cap_flags &= ~(unsigned int)IBV_DEVICE_AUTO_PATH_MIG;
	spec->port_attr = (struct ibv_port_attr){
		.max_mtu = IBV_MTU_4096,
		.port_cap_flags = IBV_PORT_IP_BASED_GIDS,
		.max_msg_sz = MAX_MESSAGE_SIZE,
		.pkey_tbl_len = 1,
		.link_layer = IBV_LINK_LAYER_ETHERNET,
		.flags = IBV_QPF_GRH_REQUIRED,
	};
}
