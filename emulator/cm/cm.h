/* SPDX-License-Identifier: MIT */
/*
 * The connection manager (CM). It does for every node what Linux's ucma, cma and cm modules do for
 * one host. librdmacm writes commands to a channel (commands.c) and reads events from it (event.h).
 * An id is a struct rdma_cm_id. Once it is bound (binding.h) and has a path (resolve.h), it talks
 * to its peer in management datagrams (mad.h) on QP 1, as in chapter 12 of the InfiniBand
 * specification. handshake.c sends those that a call causes; receive.c and request.c take them.
 *
 *   rdma_connect()     -- REQ, request -------->  CONNECT_REQUEST, with a new id
 *   CONNECT_RESPONSE   <- REP, reply -----------  rdma_accept(); rdma_reject() sends a REJ
 *   librdmacm accepts  -- RTU, ready to use --->  ESTABLISHED
 *   rdma_disconnect()  -- DREQ ---------------->  DISCONNECTED
 *   DISCONNECTED       <- DREP -----------------  rdma_disconnect()
 *
 * REQ and REP carry each end's QP number and first PSN, with which librdmacm takes the QPs to RTS.
 * A REQ, REP or DREQ is repeated until it is answered (connection.h). While a program has yet to
 * accept, a repeat gets an MRA (message receipt acknowledgement), which lengthens the sender's
 * wait. A UD id only asks for its peer's QP number and Q_Key: service ID resolution, or SIDR.
 *
 * Functions that can fail return 0 or an errno value.
 */
#ifndef VSIM_CM_CM_H
#define VSIM_CM_CM_H

#include "emulator/cm/address.h"
#include "emulator/cm/census.h"
#include "emulator/cm/mad.h"
#include "emulator/cm/path.h"
#include "emulator/mad/sa/client.h"
#include "emulator/shared/ib/qp_types.h"

#define SERVICE_PORT_BITS 16

struct thread_name {
	uint64_t pid_namespace;
	int32_t id; /* what gettid() gives it */
};

struct cm {
	struct management management;
	struct hca *hca;
	struct table channels;
	struct table ids;
	struct table connections;
	struct table memberships;
	struct list groups; /* see port_group.h */
	struct list early_requests;
	unsigned int early_count;
	struct census census;

	/* Trees for tsearch(). */
	void *bindings;
	void *by_peer_id;
	void *by_peer_qp;

	uint64_t next_transaction;
	uint32_t random_id_operand; /* keeps another run's datagrams from matching */
};

static inline struct cm *cm_of(const struct hca *hca)
{
	return container_of(hca->management, struct cm, management);
}

struct cm_channel {
	struct cm *cm;
	struct cm_channel_name name;
	struct list ids;
	struct list events;
	uint32_t pending;
	uint32_t tokens;
	int fd; /* the HCA's end; the opener's to close */
	int32_t pid;
	const char *program;
	char node[MAX_NAME_SIZE];
	bool beside_real_devices;
};

enum cm_id_state {
	ID_IDLE,
	ID_BOUND,
	ID_LISTENING,
	ID_RESOLVING_SERVICE,
	ID_RESOLVING_ADDRESS,
	ID_ADDRESS_RESOLVED,
	ID_RESOLVING_ROUTE,
	ID_ROUTE_RESOLVED,
	ID_CONNECTING, /* or connected: its connection knows */
	ID_DISCONNECTED,
	ID_DEVICE_REMOVED,
	ID_SET_ASIDE, /* its twin in the kernel has taken over */
};

struct cm_id {
	struct cm *cm;
	struct cm_channel *channel;
	struct list channel_link;
	struct list events;
	/* For when memory has run out, or a program would wait for ever. */
	struct cm_event *spare_event;
	struct list memberships;
	uint64_t user_id; /* 0 for a request that has not been accepted, which gets no events */
	uint32_t handle;
	uint32_t events_reported;
	enum cm_id_state state;
	enum ibv_qp_type qp_type;
	uint16_t space; /* enum rdma_ucm_port_space */

	struct cm_address source;
	struct cm_address destination;
	struct port *port; /* NULL until an address chooses one */
	struct path path;
	bool has_route;
	uint32_t backlog_room;
	struct binding *binding;
	struct list binding_link;

	struct timer resolution_timer;
	uint64_t resolution_time_left;
	int resolution_error; /* to report if the time runs out */
	uint32_t service_count;
	uint8_t *services; /* the ServiceRecords that it has found */
	struct sa_query query;

	struct cm_connection *connection;
	struct thread_name connector; /* the caller of rdma_connect() */
	uint32_t qkey;

	int16_t ack_timeout; /* -1 unless set */
	int8_t family_only;  /* the same */
	uint8_t type_of_service;
	bool reuses_address;
};

static inline bool id_is_datagram(const struct cm_id *id)
{
	return qp_type_has(id->qp_type, QP_DATAGRAM);
}

/* The service ID that @address, one of the id's two, stands for. */
static inline uint64_t id_service(const struct cm_id *id, const struct cm_address *address)
{
	return (address->space ? address->space : id->space) << SERVICE_PORT_BITS | address->port;
}

static inline size_t id_header_size(const struct cm_id *id)
{
	return id->source.family == AF_IB ? 0 : sizeof(struct ip_header);
}

enum connection_state {
	CONNECTION_IDLE,
	CONNECTION_REQ_SENT,
	CONNECTION_REQ_RECEIVED,
	CONNECTION_REP_SENT,
	CONNECTION_REP_RECEIVED,
	CONNECTION_ESTABLISHED,
	CONNECTION_DREQ_SENT,
	CONNECTION_DREQ_RECEIVED,
	CONNECTION_TIMEWAIT,
	CONNECTION_SIDR_SENT,
	CONNECTION_SIDR_RECEIVED,
};

/* An id's end of the protocol. */
struct cm_connection {
	struct cm *cm;
	struct cm_id *id;
	struct port *port;
	struct path path;
	union ibv_gid host; /* the peer's, if it is reached over a wire; otherwise zero */
	enum connection_state state;
	uint32_t number;
	uint32_t own_id;
	uint64_t transaction; /* of the latest request, which its answers repeat */
	uint64_t identity;    /* with @times_sent, seeds the rules that strike by chance */
	uint16_t times_sent[MAD_KINDS_END];

	uint64_t peer_guid;
	uint32_t peer_id;
	uint32_t peer_qpn;
	bool known_by_peer_id;
	bool known_by_peer_qp;

	enum ibv_qp_type qp_type;
	uint32_t own_qpn;
	uint32_t receive_psn;
	uint32_t send_psn;
	uint8_t responder_resources;
	uint8_t initiator_depth;
	uint8_t retry_count;
	uint8_t rnr_retry_count;
	uint8_t ack_timeout;

	struct mad unanswered;
	struct timer timer;
	uint64_t response_timeout_ns;
	uint64_t early_ns; /* on a wire, the first repeats come sooner and cost no retries */
	uint8_t max_cm_retries;
	uint8_t retries_left;
};

/* An id's place in a multicast group. */
struct cm_membership {
	struct list link;
	struct cm_id *id;
	struct port_group *group; /* NULL on RoCE, which has no manager, and after an error */
	struct list group_link;
	uint64_t user_id;
	uint32_t handle;
	uint32_t events_reported;
	uint8_t join_state; /* enum join_state */
	bool is_admitted;
};

/* @pid_namespace is the caller's. Fills in @reply, which is zeroed, even if it fails. */
int cm_execute(struct cm *cm, uint64_t pid_namespace, const struct cm_request *request,
	       struct cm_reply *reply);

/* False if memory ran out. */
bool cm_start(struct hca *hca);

/* Every channel has been closed. */
void cm_stop(struct hca *hca);

#endif
