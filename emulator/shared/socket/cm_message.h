/* SPDX-License-Identifier: MIT */
/*
 * The kernel's ucma commands, as the library relays them to the HCA.
 *
 * A channel is one end of a socket pair, so the kernel tracks its copies and its last close. The
 * HCA sends it a token for each event, and says in each reply how many tokens are now stale.
 */
#ifndef VSIM_SHARED_SOCKET_CM_MESSAGE_H
#define VSIM_SHARED_SOCKET_CM_MESSAGE_H

#include <stdint.h>

#include <rdma/rdma_user_cm.h>

/* A channel's abstract address is this prefix and then its struct cm_channel_name. */
#define CM_CHANNEL_PREFIX "\0verbsim rdma_cm "

struct cm_channel_name {
	uint32_t number;
	uint32_t opener; /* the number that its process got on attaching */
	uint32_t nonce[2];
};

/* What Linux 6.18 added, under names that cannot clash with those of a newer header. */
enum {
	CM_RESOLVE_IB_SERVICE = RDMA_USER_CM_CMD_JOIN_MCAST + 1,
	CM_WRITE_EVENT,
};

#define CM_QUERY_IB_SERVICE (RDMA_USER_CM_QUERY_GID + 1)

struct cm_resolve_ib_service {
	uint32_t id;
	uint32_t reserved;
	uint64_t service_id;
	char name[64];
	uint32_t flags; /* enum cm_service_flag */
};

enum cm_service_flag {
	CM_SERVICE_BY_ID = 1 << 0,
	CM_SERVICE_BY_NAME = 1 << 1,
};

#define CM_SERVICE_RECORD_SIZE 176

/* The kernel gives as many records as there is room for. The HCA gives one at a time. */
struct cm_services {
	uint32_t count;
	uint32_t reserved;
	uint8_t record[CM_SERVICE_RECORD_SIZE];
};

struct cm_write_event {
	uint32_t id;
	uint32_t reserved;
	uint32_t event;
	uint32_t status;
	uint64_t argument;
};

/* Codes beside the kernel's, for a channel that shares its ids with the kernel's device. */
enum cm_own_code {
	CM_FIRST_OWN_CODE = 0x1000,
	CM_LOCATE = CM_FIRST_OWN_CODE, /* has the command of a bind, and only reports */
	CM_UNBIND,		       /* has that of a listen, and takes a bind back */
	CM_CHECK_LISTEN,	       /* the same, and only says how a listen would fail */
	CM_SET_ASIDE,		       /* the same, and retires the id but for its written events */
};

enum cm_address_kind {
	CM_ADDRESS_WILDCARD,
	CM_ADDRESS_EMULATED, /* a port's own, or a loopback address */
	CM_ADDRESS_OF_HOST,  /* that of another of the host's interfaces */
	CM_ADDRESS_FOREIGN,
};

struct cm_location {
	uint32_t kind; /* enum cm_address_kind */
	uint32_t port;
};

union cm_command {
	struct rdma_ucm_create_id create;
	struct rdma_ucm_destroy_id destroy;
	struct rdma_ucm_bind bind;
	struct rdma_ucm_resolve_addr resolve_addr;
	struct rdma_ucm_resolve_route resolve_route;
	struct rdma_ucm_query query;
	struct rdma_ucm_connect connect;
	struct rdma_ucm_listen listen;
	struct rdma_ucm_accept accept;
	struct rdma_ucm_reject reject;
	struct rdma_ucm_disconnect disconnect;
	struct rdma_ucm_init_qp_attr qp_attr;
	struct rdma_ucm_notify notify;
	struct rdma_ucm_join_mcast join;
	struct cm_resolve_ib_service resolve_service;
	struct cm_write_event write_event;
	/* The library turns these three into the commands that took their place. */
	struct rdma_ucm_bind_ip bind_ip;
	struct rdma_ucm_resolve_ip resolve_ip;
	struct rdma_ucm_join_ip_mcast join_ip;
	struct {
		struct rdma_ucm_set_option set;
		union {
			int32_t flag;
			uint8_t byte;
			struct ib_path_rec_data path; /* the primary one of those given */
		};
	} option;
	struct {
		struct rdma_ucm_migrate_id id;
		struct cm_channel_name from;
	} migrate;
	struct {
		struct rdma_ucm_query query;
		uint32_t index;
	} query_service;
};

/* Where a command names the id that it uses. NULL for one that makes, moves or destroys one. */
uint32_t *cm_command_id(uint32_t code, union cm_command *command);

struct cm_request {
	struct cm_channel_name channel;
	uint32_t code;	/* RDMA_USER_CM_CMD_* */
	int32_t thread; /* the caller's gettid(), in a listen or a connect */
	union cm_command command;
};

union cm_response {
	uint32_t number; /* of a new id or group, or of the events reported */
	struct rdma_ucm_query_addr_resp addresses;
	struct rdma_ucm_query_route_resp route;
	struct {
		uint32_t count;
		uint32_t reserved;
		struct ib_path_rec_data primary;
	} paths;
	struct cm_services services;
	struct ib_uverbs_qp_attr qp_attr;
	struct rdma_ucm_event_resp event;
	struct cm_location location;
};

struct cm_reply {
	uint32_t stale_tokens; /* after a migration, of the channel that the id left */
	uint32_t length;
	union cm_response response;
};

#endif
