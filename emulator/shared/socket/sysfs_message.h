/* SPDX-License-Identifier: MIT */
/*
 * The emulated sysfs and /dev. Each node's is a tree in the fabric's directory, which the HCA
 * brings up to date along each path that a program asks about.
 */
#ifndef VSIM_SHARED_SOCKET_SYSFS_MESSAGE_H
#define VSIM_SHARED_SOCKET_SYSFS_MESSAGE_H

#include <stdbool.h>
#include <stdint.h>

#include "emulator/shared/shm/capacity.h"

/* The tree's copy of PATH is FABRIC/SYSFS_FOLDER/SYSFS_NODE_PREFIX<node><suffix>/PATH. */
#define SYSFS_FOLDER "verbsim-view"
#define STAND_IN_FOLDER_PREFIX "/" SYSFS_FOLDER "/bin" /* follows FABRIC, in programs' PATH */
#define SYSFS_NODE_PREFIX "node-"
#define SYSFS_WITH_HOST_SUFFIX ":all"

/* In SYSFS_FOLDER if any device has a PCI function. Without it, PCI paths are all the host's. */
#define SYSFS_PCI_MARKER "has-pci"

#define SYSFS_CLASS_PATH "/sys/class/infiniband"
#define SYSFS_DEVICES_PATH "/sys/devices/verbsim"
#define SYSFS_PCI_BUSES_PATH "/sys/class/pci_bus"
#define SYSFS_UCMA_NAME "rdma_cm"
#define SYSFS_UVERBS_PREFIX "uverbs" /* and then sysfs_uverbs_number() */
#define SYSFS_UVERBS_MAJOR 231
#define SYSFS_UVERBS_FIRST_MINOR 192

/* Holds any path in the emulated sysfs that has no link or dot left in it. */
#define SYSFS_PATH_SIZE (2 * MAX_NAME_SIZE + 128)

enum sysfs_kind {
	SYSFS_OUTSIDE, /* the host's own, as /sys/class is */
	SYSFS_DIRECTORY,
	SYSFS_ATTRIBUTE, /* empty in the tree if it has no value */
	SYSFS_LINK,
	SYSFS_UVERBS, /* the kinds of device are sockets in the tree, which anybody can make */
	SYSFS_UCMA,
	SYSFS_UMAD,
	SYSFS_ISSM,
};

enum sysfs_flags {
	SYSFS_FOLLOW = 1 << 0,	  /* a link at the path's end */
	SYSFS_LIST = 1 << 1,	  /* a directory's entries are wanted too */
	SYSFS_WITH_HOST = 1 << 2, /* the host's devices show beside the node's */
	/* The path is a directory of the host's. Its next emulated entry is wanted instead. */
	SYSFS_NEXT_ENTRY = 1 << 3,
};

static inline const char *sysfs_tree_suffix(uint32_t flags)
{
	return flags & SYSFS_WITH_HOST ? SYSFS_WITH_HOST_SUFFIX : "";
}

/* The kernel's numbers stay below this. */
#define KERNEL_UVERBS_LIMIT 8192

static inline uint32_t sysfs_uverbs_number(uint32_t position, bool with_host)
{
	return position + (with_host ? KERNEL_UVERBS_LIMIT : 0);
}

/* The kernel's indexes count up from 0, by one for each device that it has had since it booted. */
#define FIRST_DEVICE_INDEX 1000000
#define INDEXED_GENERATIONS (1 << 20)

/* What libibverbs, rdma_cm and the rdma command tell a device by. It fits an int. */
static inline uint32_t sysfs_device_index(uint32_t position, uint32_t generation)
{
	return FIRST_DEVICE_INDEX + generation % INDEXED_GENERATIONS * MAX_DEVICES + position;
}

/* An absolute path follows it. */
struct sysfs_request {
	char node[MAX_NAME_SIZE];
	uint32_t flags;
	uint32_t cursor; /* for SYSFS_NEXT_ENTRY: 0, or that of the previous reply */
};

struct export_request {
	char node[MAX_NAME_SIZE];
	uint32_t lasting; /* it is the fabric's, and does not end with this connection */
};

struct sysfs_reply {
	char path[SYSFS_PATH_SIZE];
	uint32_t kind;
	uint32_t walked; /* less than the request's whole path if that leads out of the emulated
			    sysfs */
	uint32_t device_number; /* of a device file other than rdma_cm */
	uint32_t port;		/* its device's position times MAX_PORTS, plus its index there */
	uint32_t cursor;
};

#endif
