/* SPDX-License-Identifier: MIT */
/* What a device is built from. */
#ifndef VSIM_HCA_CORE_DEVICE_SPEC_H
#define VSIM_HCA_CORE_DEVICE_SPEC_H

#include <endian.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdint.h>

#include "emulator/fabric/prefix.h"
#include "emulator/fabric/topology_spec.h"
#include "emulator/hca/core/pci.h"
#include "emulator/shared/ib/device_features.h"
#include "emulator/shared/shm/capacity.h"
#include "emulator/shared/shm/vendor_err.h"

/* On InfiniBand. */
#define DEFAULT_PORT_CAPABILITIES                                                              \
	(IBV_PORT_TRAP_SUP | IBV_PORT_AUTO_MIGR_SUP | IBV_PORT_SL_MAP_SUP |                    \
	 IBV_PORT_SYS_IMAGE_GUID_SUP | IBV_PORT_EXTENDED_SPEEDS_SUP | IBV_PORT_CAP_MASK2_SUP | \
	 IBV_PORT_CAP_MASK_NOTICE_SUP | IBV_PORT_CLIENT_REG_SUP)

struct port_spec {
	char switch_name[MAX_NAME_SIZE];
	struct attachment attachment;
	struct link_speed speed;
	uint64_t guid;		   /* in host byte order; 0 for node_guid plus the port's number */
	enum ibv_port_state state; /* at the start */
	uint16_t lid;		   /* on InfiniBand, unique in the fabric */
	char interface[MAX_NETDEV_SIZE]; /* the name that programs see, or empty */
	char netdev[MAX_NETDEV_SIZE]; /* the host's interface that it follows instead, or empty */
};

/* For rdma_cm, and on RoCE also for GIDs. */
struct address_spec {
	struct prefix prefix;		 /* its bits are 0 if no length was given */
	char interface[MAX_NETDEV_SIZE]; /* empty for the port's own */
	uint8_t port;
	uint8_t gid_index; /* of its first entry; 0 for the one after the last address */
};

enum roce_version {
	ROCE_V1 = 1 << 0,
	ROCE_V2 = 1 << 1,
};

struct device_spec {
	char node[MAX_NAME_SIZE]; /* empty for the default node */
	char name[MAX_NAME_SIZE];
	char node_desc[NODE_DESC_SIZE + 1]; /* if it is given; see device_spec_node_desc() */
	bool roce;
	enum ibv_mtu mtu;
	bool mtu_follows_netdev; /* or, with a wire, the interface that has the address */
	bool wire;
	struct prefix_list peers; /* that the wire may talk to; empty for all */
	/* Limits and ids. node_guid is non-zero and unique; phys_port_cnt counts @ports. */
	struct ibv_device_attr attr;
	struct ibv_device_attr_ex extended; /* but for @attr and @max_dm_size */
	struct ibv_port_attr port_attr;	    /* the limits and flags, which all ports share */
	char board_id[MAX_NAME_SIZE];	    /* for sysfs; empty for a driver with no such file */
	char hca_type[MAX_NAME_SIZE];	    /* likewise */
	uint32_t without;		    /* a set of enum feature */
	uint32_t num_comp_vectors;
	uint32_t max_inline_data;
	uint64_t max_dm_size;
	uint32_t gid_tbl_len;
	unsigned int gid_types; /* enum roce_version */
	bool segmented_queues;	/* see queue_sizes.h */
	uint64_t max_send_queue_size;
	uint64_t memlock;	/* bytes that one process may pin; UINT64_MAX for no limit */
	bool memlock_is_ulimit; /* each process's own limit counts instead */
	bool pins_queues;
	struct vendor_errs vendor_errs;
	struct pci_spec pci;
	bool hw_counters; /* whether sysfs shows them */
	struct port_spec ports[MAX_PORTS];
	unsigned int address_count;
	struct address_spec addresses[MAX_ADDRESSES];
};

/* Declares @each, for the addresses of the port with @number. */
#define for_each_address(each, spec, number)                           \
	for (const struct address_spec *each = (spec)->addresses;      \
	     each < (spec)->addresses + (spec)->address_count; each++) \
		if (each->port == (number))

static inline bool device_spec_has_address(const struct device_spec *spec, unsigned int number)
{
	for_each_address(each, spec, number)
		return true;
	return false;
}

/* In host byte order. */
static inline uint64_t device_spec_port_guid(const struct device_spec *spec, unsigned int number)
{
	return spec->ports[number - 1].guid ?: be64toh(spec->attr.node_guid) + number;
}

/* How many GID entries one address takes. */
static inline uint32_t gids_per_address(const struct device_spec *spec)
{
	return spec->roce && spec->gid_types == (ROCE_V1 | ROCE_V2) ? 2 : 1;
}

/* How many entries a port can use. */
static inline uint32_t usable_gids(const struct device_spec *spec)
{
	return spec->gid_tbl_len < MAX_GIDS ? spec->gid_tbl_len : MAX_GIDS;
}

/* Fills in the limits and ids of a ConnectX-like card, leaving names, GUIDs and LIDs empty. */
void device_spec_init(struct device_spec *spec);

struct node_desc {
	char text[NODE_DESC_SIZE + 1];
};

/* NodeDescription, which sysfs shows too. By default it is "NODE NAME", as rdma-ndd makes it. */
struct node_desc device_spec_node_desc(const struct device_spec *spec);

/* Makes a new @spec a RoCE device, with that link's default flags and tables. */
void device_spec_choose_roce(struct device_spec *spec);

static inline bool device_spec_lacks(const struct device_spec *spec, enum feature feature)
{
	return features_include(spec->without, feature);
}

/* The longest message that the device sends. */
static inline uint32_t device_spec_message_limit(const struct device_spec *spec)
{
	return spec->port_attr.max_msg_sz < MAX_MESSAGE_SIZE ? spec->port_attr.max_msg_sz :
							       MAX_MESSAGE_SIZE;
}

#endif
