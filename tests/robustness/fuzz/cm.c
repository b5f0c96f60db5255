// SPDX-License-Identifier: MIT
/* A peer sends what it likes to QP 1, while a program listens, connects, answers and leaves. */
#include "emulator/cm/cm.h"
#include "tests/robustness/fuzz/support/cm_owner.h"
#include "tests/robustness/fuzz/support/peer.h"
#include "tests/robustness/fuzz/support/target.h"

#define MOST_STEPS 64
#define PEER_GUID 0x200
#define PEER_ID 0x300
#define PEER_QPN 0x400
#define PEERS 8
#define NAMED_IDS 32

enum action {
	READ_EVENTS = 6, /* those below send a datagram */
	ACCEPT,
	REJECT,
	DISCONNECT,
	NOTIFY,
	USE_QP,
	DESTROY,
	LISTEN,
	CONNECT,
	WAIT,
	ACTIONS,
};

enum step_flag {
	OVER_IPV6 = 1 << 0,  /* in the first step */
	IN_A_HURRY = 1 << 1, /* the HCA does not run before the next step */
};

/* The ids that get_busy() leaves, by their handles. */
enum id_name {
	LISTENER,
	DATAGRAM_LISTENER,
	NATIVE_LISTENER,
	NOT_YET_LISTENING,
	CALLER,
	DATAGRAM_CALLER,
	XRC_CALLER,
	ESTABLISHED_CALLER,
	UNDECIDED,
	ACCEPTED,
	FIRST_NEW_ID,
};

/* A datagram is one that its addressee could expect, with a few bits flipped. */
struct step {
	uint8_t action;
	uint8_t id;
	uint8_t kind; /* of datagram, counted from MAD_REQ */
	uint8_t flags;
	uint8_t service;
	uint8_t peer; /* tells one connection of the peer's from another */
	uint8_t value;
	struct {
		uint8_t place;
		uint8_t bits;
	} flips[3];
	struct damage damage;
};

static void describe_request(struct mad *mad, const struct cm_owner *owner, const struct step *step)
{
	const struct fixture *fixture = owner->client->fixture;
	const enum service_name service = step->service % SERVICES;
	const struct cm_address source = service_address(service, &fixture->peer);
	const struct cm_address destination = service_address(service, &fixture->address);
	const struct ip_header header = ip_header_for(&source, &destination);

	mad_set(mad, MAD_SERVICE, destination.space << SERVICE_PORT_BITS | destination.port);
	mad_set_private(mad, 0, &header, sizeof(header));
	if (mad_get(mad, MAD_ATTRIBUTE) == MAD_SIDR_REQ)
		return;
	mad_set(mad, REQ_GUID, PEER_GUID);
	mad_set(mad, REQ_QPN, PEER_QPN + step->peer / PEERS % PEERS);
	mad_set(mad, REQ_TRANSPORT, step->value);
	mad_set(mad, REQ_EXTENDED_TRANSPORT, MAD_EXTENDED_XRC);
	mad_set(mad, REQ_INITIATOR_DEPTH, 1);
	mad_set(mad, REQ_PKEY, UINT16_MAX);
	mad_set(mad, REQ_MTU, IBV_MTU_1024);
	mad_set(mad, REQ_CM_RETRIES, 2);
	mad_set(mad, REQ_ACK_TIMEOUT, 14);
	mad_set_gid(mad, REQ_SENDER_GID, &fixture->peer);
	mad_set_gid(mad, REQ_RECEIVER_GID, &fixture->address);
}

static struct mad compose(const struct cm_owner *owner, const struct step *step)
{
	static const struct cm_connection none;
	const struct cm_id *id = table_get(&owner->channel->cm->ids, step->id % NAMED_IDS);
	const struct cm_connection *connection = id && id->connection ? id->connection : &none;
	const enum mad_kind kind = MAD_REQ + step->kind % (MAD_KINDS_END - MAD_REQ);
	struct mad mad = mad_start(kind, connection->transaction);

	mad_set(&mad, MAD_SENDER_ID,
		connection->peer_id ? connection->peer_id : PEER_ID + step->peer % PEERS);
	mad_set(&mad, MAD_RECEIVER_ID, connection->own_id);
	if (kind == MAD_REQ || kind == MAD_SIDR_REQ) {
		describe_request(&mad, owner, step);
	} else if (kind == MAD_REP) {
		mad_set(&mad, REP_GUID, PEER_GUID);
		mad_set(&mad, REP_QPN, PEER_QPN + step->peer / PEERS % PEERS);
	} else if (kind == MAD_MRA) {
		mad_set(&mad, MAD_ANSWERS, step->value);
	} else if (kind == MAD_REJ) {
		mad_set(&mad, REJ_REASON, step->value);
		mad_set(&mad, REJ_INFO_GUID, PEER_GUID);
	} else if (kind == MAD_DREQ) {
		mad_set(&mad, DREQ_RECEIVER_QPN, connection->own_qpn);
	} else if (kind == MAD_SIDR_REP) {
		mad_set(&mad, MAD_SENDER_ID, connection->own_id);
		mad_set(&mad, SIDR_REP_STATUS, step->value);
	}
	return mad;
}

static void send_datagram(const struct cm_owner *owner, const struct step *step)
{
	struct mad mad = compose(owner, step);
	const struct packet packet = {
		.transport = TRANSPORT_UD,
		.op = PACKET_SEND_ONLY,
		.dest_qp = GSI_QPN,
		.src_qp = GSI_QPN,
		.pkey = UINT16_MAX,
		.qkey = GSI_QKEY,
		.payload = { .data = (char *)mad.bytes, .length = MAD_SIZE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(step->flips); i++)
		mad.bytes[step->flips[i].place] ^= step->flips[i].bits;
	peer_send(owner->client, &packet, step->damage);
}

static void take_step(struct cm_owner *owner, const struct step *step)
{
	const uint32_t id = step->id % NAMED_IDS;

	switch (step->action % ACTIONS) {
	case READ_EVENTS:
		owner_read_events(owner);
		break;
	case ACCEPT:
		owner_accept(owner, id, step->value);
		break;
	case REJECT:
		owner_reject(owner, id, step->value);
		break;
	case DISCONNECT:
		owner_command(owner, RDMA_USER_CM_CMD_DISCONNECT,
			      (union cm_command){ .disconnect.id = id });
		break;
	case NOTIFY:
		owner_command(owner, RDMA_USER_CM_CMD_NOTIFY,
			      (union cm_command){ .notify = { id, IBV_EVENT_COMM_EST } });
		break;
	case USE_QP:
		owner_use_qp(owner, id);
		break;
	case DESTROY:
		owner_command(owner, RDMA_USER_CM_CMD_DESTROY_ID,
			      (union cm_command){ .destroy.id = id });
		break;
	case LISTEN:
		owner_listen(owner, id);
		break;
	case CONNECT:
		owner_connect(owner, step->service % SERVICES);
		break;
	case WAIT:
		fixture_wait(owner->client->fixture, step->value % 64 + 1);
		break;
	default:
		send_datagram(owner, step);
	}
	if (!(step->flags & IN_A_HURRY))
		fixture_run(owner->client->fixture);
}

#define DATAGRAM(type, ...)                               \
	{                                                 \
		.kind = MAD_##type - MAD_REQ, __VA_ARGS__ \
	}
#define PEER(number) .peer = (number)*PEERS + (number)

static enum connection_state state_of(const struct cm_owner *owner, enum id_name name)
{
	const struct cm_id *id = table_get(&owner->channel->cm->ids, name);

	return id && id->connection ? id->connection->state : CONNECTION_IDLE;
}

static void get_busy(struct cm_owner *owner)
{
	static const struct step steps[] = {
		{ LISTEN, .id = LISTENER },
		{ LISTEN, .id = DATAGRAM_LISTENER },
		{ LISTEN, .id = NATIVE_LISTENER },
		{ CONNECT, .service = STREAM_SERVICE },
		{ CONNECT, .service = DATAGRAM_SERVICE },
		{ CONNECT, .service = XRC_SERVICE },
		{ CONNECT, .service = STREAM_SERVICE },
		DATAGRAM(REP, .id = ESTABLISHED_CALLER, PEER(5)),
		{ ACCEPT, .id = ESTABLISHED_CALLER },
		DATAGRAM(REQ, PEER(6)),
		DATAGRAM(REQ, PEER(7)),
		{ .action = READ_EVENTS },
		{ ACCEPT, .id = ACCEPTED },
	};

	for (enum service_name service = 0; service < SERVICES; service++)
		owner_bind(owner, service);
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		take_step(owner, &steps[i]);
	REQUIRE(state_of(owner, CALLER) == CONNECTION_REQ_SENT);
	REQUIRE(state_of(owner, DATAGRAM_CALLER) == CONNECTION_SIDR_SENT);
	REQUIRE(state_of(owner, XRC_CALLER) == CONNECTION_REQ_SENT);
	REQUIRE(state_of(owner, ESTABLISHED_CALLER) == CONNECTION_ESTABLISHED);
	REQUIRE(state_of(owner, UNDECIDED) == CONNECTION_REQ_RECEIVED);
	REQUIRE(state_of(owner, ACCEPTED) == CONNECTION_REP_SENT);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct step *steps = (const struct step *)data;
	const size_t count = size / sizeof(*steps);
	struct fixture fixture;
	struct client client;
	struct cm_owner owner;

	fixture_open(&fixture, count && (steps->flags & OVER_IPV6));
	client_open(&client, &fixture);
	owner_open(&owner, &client);
	get_busy(&owner);
	for (size_t i = 0; i < count && i < MOST_STEPS; i++)
		take_step(&owner, &steps[i]);
	owner_close(&owner);
	fixture_close(&fixture);
	return 0;
}

void make_seeds(void)
{
	SEED("serve", DATAGRAM(REQ, .flags = OVER_IPV6), { .action = READ_EVENTS },
	     DATAGRAM(REQ, .id = FIRST_NEW_ID), { USE_QP, .id = FIRST_NEW_ID },
	     { ACCEPT, .id = FIRST_NEW_ID }, DATAGRAM(RTU, .id = FIRST_NEW_ID),
	     DATAGRAM(DREQ, .id = FIRST_NEW_ID), { DISCONNECT, .id = FIRST_NEW_ID },
	     DATAGRAM(DREQ, .id = FIRST_NEW_ID), { WAIT, .value = 1 });
	SEED("call", DATAGRAM(MRA, .id = CALLER), DATAGRAM(REP, .id = CALLER),
	     DATAGRAM(REP, .id = CALLER), { USE_QP, .id = CALLER }, { ACCEPT, .id = CALLER },
	     DATAGRAM(REP, .id = CALLER), { DISCONNECT, .id = CALLER },
	     DATAGRAM(DREP, .id = CALLER));
	SEED("xrc", DATAGRAM(REP, .id = XRC_CALLER), { USE_QP, .id = XRC_CALLER },
	     DATAGRAM(REQ, .service = NATIVE_SERVICE, .value = MAD_TRANSPORT_EXTENDED, PEER(1)),
	     { .action = READ_EVENTS }, { USE_QP, .id = FIRST_NEW_ID },
	     { ACCEPT, .id = FIRST_NEW_ID });
	SEED("lookups", DATAGRAM(SIDR_REP, .id = DATAGRAM_CALLER),
	     DATAGRAM(SIDR_REQ, .service = DATAGRAM_SERVICE), { .action = READ_EVENTS },
	     { ACCEPT, .id = FIRST_NEW_ID }, DATAGRAM(SIDR_REQ, .service = STREAM_SERVICE));
	SEED("refusals", DATAGRAM(REJ, .id = CALLER, .value = REJECT_BY_CONSUMER),
	     DATAGRAM(REJ, .id = ACCEPTED, .value = REJECT_TIMEOUT), { REJECT, .id = UNDECIDED });
	SEED("stale", DATAGRAM(REQ, .peer = 5 * PEERS), DATAGRAM(REP, .id = CALLER, PEER(7)));
	SEED("early", DATAGRAM(REQ, .service = XRC_SERVICE), { WAIT, .value = 1 },
	     { LISTEN, .id = NOT_YET_LISTENING }, { WAIT, .value = 1 },
	     { DESTROY, .id = NOT_YET_LISTENING });
	SEED("silence", { NOTIFY, .id = ACCEPTED }, { DISCONNECT, .id = ESTABLISHED_CALLER },
	     { WAIT, .value = 63 }, { WAIT, .value = 15 });
}
