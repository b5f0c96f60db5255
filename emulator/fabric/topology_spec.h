/* SPDX-License-Identifier: MIT */
/* What the switches of a fabric, and the cables between them, are built from. */
#ifndef VSIM_FABRIC_TOPOLOGY_SPEC_H
#define VSIM_FABRIC_TOPOLOGY_SPEC_H

#include "emulator/fabric/link_speed.h"
#include "emulator/shared/shm/capacity.h"

#define MAX_SWITCH_PORTS 254 /* a port's number has 8 bits, and 255 means none */
#define NODE_DESC_SIZE 64

struct switch_spec {
	char name[MAX_NAME_SIZE];
	char node_desc[NODE_DESC_SIZE + 1];
	uint64_t guid; /* in host byte order; also that of its ports */
	uint64_t sys_image_guid;
	uint32_t vendor_id;
	uint16_t device_id;
	uint16_t lid; /* that the built-in manager gives it, unless a port takes that */
	uint8_t port_count;
	/*
	 * A switch with more InfiniBand ports than can be numbered is built as a director switch
	 * is, from leaves that are cabled to it. They have its index here, and others have their
	 * own.
	 */
	uint32_t chassis;
	/* The lowest index of the switches that cables join it to. That one has the rest. */
	uint32_t subnet;
	bool lacks_manager;
	uint64_t sm_delay_ns;
};

struct attachment {
	uint32_t switch_index;
	uint8_t port; /* 0 for a RoCE port, which InfiniBand's management does not see */
};

struct cable_spec {
	struct attachment ends[2];
	struct link_speed speed;
};

struct topology_spec {
	struct switch_spec *switches;
	size_t switch_count;
	struct cable_spec *cables;
	size_t cable_count;
};

#endif
