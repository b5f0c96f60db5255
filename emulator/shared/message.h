/* SPDX-License-Identifier: MIT */
/* What travels on the HCA's socket. Every request but OP_RELEASE gets one reply. */
#ifndef VSIM_SHARED_MESSAGE_H
#define VSIM_SHARED_MESSAGE_H

#include <infiniband/verbs.h>

#include "emulator/shared/context_layout.h"
#include "emulator/shared/endpoint.h"
#include "emulator/shared/memory.h"

/* Raise it with any change to this folder's layouts. */
#define PROTOCOL_VERSION 1

enum op {
	/* From anybody. */
	OP_COMMAND, /* the text follows the request; the reply brings a file with the output */
	OP_FACTS,   /* the reply may bring a file with the cause of a refusal */
	OP_STOP,
	OP_LIST_DEVICES, /* the reply brings a file of struct device_listing */
	OP_ATTACH,	 /* brings memory and /proc/self; the reply, the doorbell and the keys */

	/* From an attached process. */
	OP_OPEN_DEVICE, /* brings the async channel's tokens; the reply, the arena */

	/* On a context. */
	OP_CLOSE_DEVICE,
	OP_DESTROY,
	OP_RELEASE, /* the library is done with a destroyed object's handle and memory */

	/* On a context whose device works. */
	OP_QUERY_DEVICE,
	OP_QUERY_PORT,
	OP_ALLOC_PD,
	OP_REG_MR,
	OP_CREATE_CHANNEL, /* brings the channel's tokens */
	OP_CREATE_CQ,
	OP_RESIZE_CQ,
	OP_MODERATE_CQ,
	OP_CREATE_QP,
	OP_MODIFY_QP,
	OP_QUERY_QP,
	OP_ROUTE, /* the reply brings the peer's arena, memory and, if it has a channel, tokens */
	OP_COUNT,
};

#define NO_HANDLE UINT32_MAX

struct device_listing {
	char name[MAX_NAME_SIZE];
	__be64 guid;
	uint32_t index;
};

struct attach_request {
	struct memory_identity memory;
	char name[MAX_NAME_SIZE];
};

struct mr_request {
	uint32_t pd;
	uint32_t access;
	uint64_t address;
	uint64_t length;
	uint64_t iova;
};

struct cq_request {
	int32_t entries;
	uint32_t channel;
};

struct qp_request {
	uint32_t pd;
	uint32_t send_cq;
	uint32_t recv_cq;
	uint32_t type;
	struct ibv_qp_cap cap;
};

struct modify_qp_request {
	struct ibv_qp_attr attr;
	uint32_t mask;
};

struct request {
	uint32_t version; /* stays first in every version */
	uint32_t op;
	uint32_t context;
	uint32_t handle; /* of the object, port or device that the request is about */
	uint64_t secret; /* the context's: its opener knows it, and children of that process */
	union {
		struct {
			char name[MAX_NAME_SIZE];
			uint32_t given;
		} node;
		struct attach_request attach;
		uint32_t kind; /* enum object_kind */
		struct mr_request mr;
		struct cq_request cq;
		struct ibv_moderate_cq moderation;
		struct qp_request qp;
		struct modify_qp_request modify_qp;
	};
};

struct command_request {
	struct request request;
	char text[MAX_COMMAND_SIZE];
};

struct port_reply {
	struct ibv_port_attr attr;
	union ibv_gid gids[MAX_GIDS];
	uint16_t pkeys[MAX_PKEYS];
};

struct cq_reply {
	uint64_t ring;
	uint32_t capacity;
};

struct qp_reply {
	uint64_t send_ring;
	uint64_t recv_ring;
	uint32_t qp_num;
	struct ibv_qp_cap cap;
};

/* Leave to use the direct path, while the sender's epoch lasts. Offsets are in the peer's arena. */
struct route_reply {
	uint32_t epoch;
	uint32_t mtu;
	uint16_t slid;
	uint8_t sl;

	uint64_t peer_serial; /* of its context; never reused */
	struct memory_identity memory;
	uint32_t process;
	uint32_t domain;
	uint32_t rights; /* enum ibv_access_flags */

	uint64_t lane;
	uint32_t lane_id;
	uint32_t lane_index;
	uint32_t lane_cells;

	uint64_t recv_ring;
	uint32_t recv_depth;
	uint32_t recv_max_sge;

	uint64_t cq;
	uint64_t marked_lanes;
	uint64_t channel; /* 0 for none */
	uint64_t channel_serial;
	uint32_t cq_handle;
};

struct reply {
	int32_t error; /* stays first in every version; EPROTO if the versions differ */
	uint32_t handle;
	uint64_t offset; /* of a new object's header in the arena */
	union {
		uint64_t devices_opened;
		uint64_t secret;
		uint32_t id; /* a process's or PD's number in the fabric, or a key */
		struct ibv_device_attr device;
		struct port_reply port;
		struct cq_reply cq;
		struct qp_reply qp;
		struct ibv_qp_attr qp_attr;
		struct route_reply route;
	};
};

/*
 * Sends @request and waits for its reply. @fds, which may be NULL, holds descriptors to lend and
 * then those received. Returns the reply's error, or EIO if the HCA has gone, or EAGAIN if the
 * socket has a time limit that ran out.
 */
int message_call(int socket, struct request *request, size_t length, struct reply *reply,
		 struct fd_bundle *fds);

#endif
