// SPDX-License-Identifier: MIT
#include "emulator/cm/connection.h"

#include <assert.h>
#include <search.h>
#include <stdlib.h>

#include "common/clock.h"
#include "emulator/base/chance.h"
#include "emulator/cm/event.h"
#include "emulator/hca/core/process.h"
#include "emulator/hca/queues/completion_hold.h"
#include "emulator/mad/core/mad_layer.h"

#define MILLISECOND_EXPONENT 8
#define LONGEST_EXPONENT 31

uint64_t protocol_time(unsigned int exponent)
{
	exponent = exponent < LONGEST_EXPONENT ? exponent : LONGEST_EXPONENT;
	return NS_PER_MS << (exponent > MILLISECOND_EXPONENT ? exponent - MILLISECOND_EXPONENT : 0);
}

static int compare_peers(const struct cm_connection *a, const struct cm_connection *b,
			 uint32_t number_a, uint32_t number_b)
{
	if (number_a != number_b)
		return number_a < number_b ? -1 : 1;
	if (a->peer_guid != b->peer_guid)
		return a->peer_guid < b->peer_guid ? -1 : 1;
	if (!gid_equal(&a->host, &b->host))
		return memcmp(&a->host, &b->host, sizeof(a->host));
	return strcmp(a->port->device->spec.node, b->port->device->spec.node);
}

static int compare_peer_ids(const void *left, const void *right)
{
	const struct cm_connection *a = left, *b = right;

	return compare_peers(a, b, a->peer_id, b->peer_id);
}

static int compare_peer_qps(const void *left, const void *right)
{
	const struct cm_connection *a = left, *b = right;

	return compare_peers(a, b, a->peer_qpn, b->peer_qpn);
}

static struct cm_connection *item_of(void *node)
{
	return node ? *(struct cm_connection **)node : NULL;
}

/* Part of each look-up, so that one host cannot touch another host's connection. */
static union ibv_gid host_at_end_of(struct port *port, const struct path *path)
{
	return fabric_is_outside(&port->phy, &path->envelope.dgid) ? path->envelope.dgid :
								     (union ibv_gid){ 0 };
}

static struct cm_connection key_for(const struct arrival *arrival, uint64_t guid, uint32_t number)
{
	return (struct cm_connection){ .port = arrival->port,
				       .host = host_at_end_of(arrival->port, &arrival->return_path),
				       .peer_guid = guid,
				       .peer_id = number,
				       .peer_qpn = number };
}

struct cm_connection *connection_by_own_id(const struct arrival *arrival, uint32_t id)
{
	const union ibv_gid host = host_at_end_of(arrival->port, &arrival->return_path);
	struct cm_connection *connection =
		table_get(&arrival->cm->connections, id ^ arrival->cm->random_id_operand);

	return connection && gid_equal(&connection->host, &host) &&
			       port_is_on_node(arrival->port, connection->port->device->spec.node) ?
		       connection :
		       NULL;
}

struct cm_connection *connection_by_peer_id(const struct arrival *arrival, uint64_t guid,
					    uint32_t id)
{
	const struct cm_connection key = key_for(arrival, guid, id);

	return item_of(tfind(&key, &arrival->cm->by_peer_id, compare_peer_ids));
}

struct cm_connection *connection_by_peer_qp(const struct arrival *arrival, uint64_t guid,
					    uint32_t qpn)
{
	const struct cm_connection key = key_for(arrival, guid, qpn);

	return item_of(tfind(&key, &arrival->cm->by_peer_qp, compare_peer_qps));
}

void connection_learn_peer(struct cm_connection *connection, uint64_t guid, uint32_t id,
			   uint32_t qpn)
{
	struct cm *cm = connection->cm;

	connection->peer_guid = guid;
	connection->peer_id = id;
	connection->peer_qpn = qpn;
	connection->known_by_peer_id =
		item_of(tsearch(connection, &cm->by_peer_id, compare_peer_ids)) == connection;
	connection->known_by_peer_qp = qpn && item_of(tsearch(connection, &cm->by_peer_qp,
							      compare_peer_qps)) == connection;
}

static void forget_peer(struct cm_connection *connection)
{
	if (connection->known_by_peer_id)
		tdelete(connection, &connection->cm->by_peer_id, compare_peer_ids);
	if (connection->known_by_peer_qp)
		tdelete(connection, &connection->cm->by_peer_qp, compare_peer_qps);
	connection->known_by_peer_id = connection->known_by_peer_qp = false;
}

static void start_timer(struct cm_connection *connection, uint64_t ns)
{
	struct hca *hca = connection->cm->hca;
	uint64_t delay = hca_scale_time(hca, ns);

	if (!gid_is_zero(&connection->host))
		delay = timeout_for_wire(delay);
	if (connection->early_ns >= delay)
		connection->early_ns = 0;
	timer_start(&hca->timers, &connection->timer,
		    connection->early_ns ? connection->early_ns : delay);
}

void connection_enter(struct cm_connection *connection, enum connection_state state)
{
	timer_stop(&connection->cm->hca->timers, &connection->timer);
	connection->early_ns = 0;
	connection->state = state;
}

void connection_end(struct cm_connection *connection, bool with_timewait)
{
	connection_enter(connection, with_timewait ? CONNECTION_TIMEWAIT : CONNECTION_IDLE);
	/* As in Linux's cm_enter_timewait(), the peer's QP may connect again without waiting. */
	forget_peer(connection);
	if (with_timewait)
		start_timer(connection, protocol_time(connection->path.lifetime + 1));
}

void connection_report_disconnect(struct cm_connection *connection, int status)
{
	const struct qp *qp = qp_by_number(connection->cm->hca, connection->own_qpn);

	if (connection->id->state != ID_CONNECTING)
		return;
	/* On a card, this news does not overtake the completions of what came before it. */
	if (qp)
		completions_hurry(qp);
	connection->id->state = ID_DISCONNECTED;
	cm_event_raise(connection->id, RDMA_CM_EVENT_DISCONNECTED, status);
}

void connection_free(struct cm_connection *connection)
{
	connection_end(connection, false);
	table_remove(&connection->cm->connections, connection->number);
	connection->id->connection = NULL;
	free(connection);
}

static void leave_timewait(struct cm_connection *connection)
{
	connection_end(connection, false);
	if (connection->id->state == ID_DISCONNECTED)
		cm_event_raise(connection->id, RDMA_CM_EVENT_TIMEWAIT_EXIT, 0);
}

/* When the retries are spent, as Linux's cm_process_send_error(). */
static void timer_expired(struct timer *timer)
{
	struct cm_connection *connection = container_of(timer, struct cm_connection, timer);

	assert(connection->state != CONNECTION_IDLE && connection->state != CONNECTION_ESTABLISHED);
	if (connection->state == CONNECTION_TIMEWAIT) {
		leave_timewait(connection);
	} else if (connection->early_ns || connection->retries_left) {
		connection->retries_left -= !connection->early_ns;
		connection->early_ns *= 2;
		connection_send(connection, &connection->unanswered);
		start_timer(connection, connection->response_timeout_ns);
	} else if (connection->state == CONNECTION_DREQ_SENT) {
		connection_end(connection, true);
		connection_report_disconnect(connection, -ETIMEDOUT);
	} else {
		connection_end(connection, false);
		cm_event_raise(connection->id, RDMA_CM_EVENT_UNREACHABLE, -ETIMEDOUT);
	}
}

static uint64_t next_identity(const struct cm_id *id)
{
	const struct hca *hca = id->cm->hca;
	struct process *process = table_get(&hca->processes, id->channel->name.opener);

	if (!process)
		return NO_IDENTITY;
	process->met_chance = true;
	/* Inverted, so that it is not that of the process's QP with the same number. */
	return identity_of(identity_of(~process->identity, process->cm_connections++),
			   (uint64_t)(id->port->device - hca->devices));
}

struct cm_connection *connection_create(struct cm_id *id)
{
	struct cm_connection *connection = malloc(sizeof(*connection));
	struct cm *cm = id->cm;

	assert(!id->connection);
	if (!connection)
		return NULL;
	*connection = (struct cm_connection){
		.cm = cm,
		.id = id,
		.port = id->port,
		.path = id->path,
		.host = host_at_end_of(id->port, &id->path),
		.identity = next_identity(id),
		.qp_type = id->qp_type,
		.receive_psn = secret_number() & PSN_MASK,
		.timer.expire = timer_expired,
		.response_timeout_ns =
			protocol_time(RESPONSE_TIMEOUT) + 2 * protocol_time(id->path.lifetime),
		.max_cm_retries = MAX_CM_RETRIES,
	};
	if (!table_insert(&cm->connections, connection, MAX_CM_IDS, &connection->number)) {
		free(connection);
		return NULL;
	}
	connection->own_id = connection->number ^ cm->random_id_operand;
	id->connection = connection;
	return connection;
}

struct mad connection_mad(const struct cm_connection *connection, enum mad_kind kind)
{
	struct mad mad = mad_start(kind, connection->transaction);

	mad_set(&mad, MAD_SENDER_ID, connection->own_id);
	mad_set(&mad, MAD_RECEIVER_ID, connection->peer_id);
	return mad;
}

/* @connection may be NULL. */
static void transmit_for(struct cm_connection *connection, struct cm *cm, struct port *port,
			 const struct path *path, const struct mad *mad)
{
	struct mad_path to = {
		.envelope = path->envelope, .qpn = GSI_QPN, .qkey = GSI_QKEY, .pkey = path->pkey
	};

	if (connection) {
		const uint64_t kind = mad_get(mad, MAD_ATTRIBUTE);

		to.program = connection->id->channel->program;
		to.flow = connection->identity;
		to.attempt = identity_of(kind, connection->times_sent[kind]++);
	}
	to.envelope.slid = port->phy.lid;
	mad_send(cm->hca, &port->phy, &to, mad);
}

void cm_transmit(struct cm *cm, struct port *port, const struct path *path, const struct mad *mad)
{
	transmit_for(NULL, cm, port, path, mad);
}

void connection_send(struct cm_connection *connection, const struct mad *mad)
{
	transmit_for(connection, connection->cm, connection->port, &connection->path, mad);
}

void connection_send_until_answered(struct cm_connection *connection, enum connection_state state,
				    const struct mad *mad)
{
	connection->state = state;
	connection->unanswered = *mad;
	connection->retries_left = connection->max_cm_retries;
	connection->early_ns = gid_is_zero(&connection->host) ? 0 : timeout_for_wire(0);
	connection_send(connection, mad);
	start_timer(connection, connection->response_timeout_ns);
}

void connection_extend_wait(struct cm_connection *connection, uint8_t timeout)
{
	connection->early_ns = 0;
	start_timer(connection,
		    protocol_time(timeout) + protocol_time(connection->path.lifetime + 1));
}
