// SPDX-License-Identifier: MIT
#include "emulator/cm/handshake.h"

#include <endian.h>
#include <infiniband/ib.h>
#include <stdlib.h>

#include "emulator/cm/connection.h"
#include "emulator/cm/event.h"
#include "emulator/hca/ports/port.h"

#define MAX_QP_RETRIES 7
#define RDMA_UDP_QKEY 0x01234567
#define IPOIB_QKEY 0xb1b
#define LONGEST_ACK_TIMEOUT 31

uint32_t cm_qkey(const struct cm_id *id)
{
	if (id->qkey)
		return id->qkey;
	return id->space == RDMA_PS_IPOIB ? IPOIB_QKEY : RDMA_UDP_QKEY;
}

static uint64_t own_guid(const struct cm_connection *connection)
{
	return be64toh(connection->port->device->spec.attr.node_guid);
}

static uint8_t limit_retries(uint8_t count)
{
	return count < MAX_QP_RETRIES ? count : MAX_QP_RETRIES;
}

static void start_transaction(struct cm_connection *connection)
{
	connection->transaction = (uint64_t)connection->cm->random_id_operand << 32 |
				  (uint32_t)connection->cm->next_transaction++;
}

static void take_conn_param(struct cm_connection *connection,
			    const struct rdma_ucm_conn_param *parameters)
{
	connection->own_qpn = parameters->qp_num & PSN_MASK;
	connection->responder_resources = parameters->responder_resources;
	connection->initiator_depth = parameters->initiator_depth;
}

static void describe_path(struct mad *mad, const struct path *path)
{
	const struct envelope *envelope = &path->envelope;

	mad_set(mad, REQ_PKEY, path->pkey);
	mad_set(mad, REQ_MTU, path->mtu);
	mad_set(mad, REQ_SENDER_LID, envelope->global ? PERMISSIVE_LID : envelope->slid);
	mad_set(mad, REQ_RECEIVER_LID, envelope->global ? PERMISSIVE_LID : envelope->dlid);
	mad_set_gid(mad, REQ_SENDER_GID, &envelope->sgid);
	mad_set_gid(mad, REQ_RECEIVER_GID, &envelope->dgid);
	mad_set(mad, REQ_FLOW_LABEL, envelope->flow_label);
	mad_set(mad, REQ_RATE, path->rate);
	mad_set(mad, REQ_TRAFFIC_CLASS, envelope->traffic_class);
	mad_set(mad, REQ_HOP_LIMIT, envelope->hop_limit);
	mad_set(mad, REQ_SL, envelope->sl);
	mad_set(mad, REQ_SUBNET_LOCAL, !envelope->global);
}

/* A round trip plus the CA's ACK delay, as exponents. Rounded as in Linux's cm_ack_timeout(). */
static uint8_t ack_timeout_for(const struct cm_connection *connection)
{
	const int travel = connection->path.lifetime + 1;
	const int delay = connection->port->device->spec.attr.local_ca_ack_delay;
	const int sum = (travel > delay ? travel : delay) + (abs(travel - delay) <= 1);

	return sum < LONGEST_ACK_TIMEOUT ? sum : LONGEST_ACK_TIMEOUT;
}

static struct mad make_req(struct cm_connection *connection,
			   const struct rdma_ucm_conn_param *parameters)
{
	struct mad mad = connection_mad(connection, MAD_REQ);

	take_conn_param(connection, parameters);
	connection->retry_count = limit_retries(parameters->retry_count);
	connection->ack_timeout = ack_timeout_for(connection);

	mad_set(&mad, REQ_GUID, own_guid(connection));
	mad_set(&mad, REQ_QPN, connection->own_qpn);
	mad_set(&mad, REQ_PSN, connection->receive_psn);
	mad_set(&mad, REQ_INITIATOR_DEPTH, connection->initiator_depth);
	mad_set(&mad, REQ_RETRY_COUNT, connection->retry_count);
	mad_set(&mad, REQ_ACK_TIMEOUT, connection->ack_timeout);
	mad_set(&mad, REQ_FLOW_CONTROL, !!parameters->flow_control);
	mad_set(&mad, REQ_SENDER_TIMEOUT, RESPONSE_TIMEOUT);
	mad_set(&mad, REQ_RECEIVER_TIMEOUT, RESPONSE_TIMEOUT);
	mad_set(&mad, REQ_CM_RETRIES, MAX_CM_RETRIES);
	if (qp_type_has(connection->qp_type, QP_XRC_INITIATOR)) {
		mad_set(&mad, REQ_TRANSPORT, MAD_TRANSPORT_EXTENDED);
		mad_set(&mad, REQ_EXTENDED_TRANSPORT, MAD_EXTENDED_XRC);
	} else {
		mad_set(&mad, REQ_TRANSPORT,
			qp_type_has(connection->qp_type, QP_RELIABLE) ? MAD_TRANSPORT_RC :
									MAD_TRANSPORT_UC);
		mad_set(&mad, REQ_RESPONDER_RESOURCES, connection->responder_resources);
		mad_set(&mad, REQ_RNR_RETRY_COUNT, limit_retries(parameters->rnr_retry_count));
		mad_set(&mad, REQ_SRQ, !!parameters->srq);
	}
	describe_path(&mad, &connection->path);
	return mad;
}

static struct mad make_sidr_req(const struct cm_connection *connection)
{
	struct mad mad = connection_mad(connection, MAD_SIDR_REQ);

	mad_set(&mad, SIDR_REQ_PKEY, connection->path.pkey);
	return mad;
}

static bool can_connect(const struct cm_id *id)
{
	return id->state == ID_ROUTE_RESOLVED && port_find_pkey(id->port, id->path.pkey) >= 0 &&
	       qp_type_has(id->qp_type, QP_SENDS);
}

int cm_connect(struct cm_id *id, const struct rdma_ucm_conn_param *parameters)
{
	const struct ip_header header = ip_header_for(&id->source, &id->destination);
	struct cm_connection *connection;
	struct mad mad;

	if (!parameters->valid || !can_connect(id))
		return EINVAL;
	connection = connection_create(id);
	if (!connection)
		return ENOMEM;
	start_transaction(connection);
	mad = id_is_datagram(id) ? make_sidr_req(connection) : make_req(connection, parameters);
	mad_set(&mad, MAD_SERVICE, id_service(id, &id->destination));
	mad_set_private(&mad, 0, &header, id_header_size(id));
	if (!mad_set_private(&mad, id_header_size(id), parameters->private_data,
			     parameters->private_data_len)) {
		connection_free(connection);
		return EINVAL;
	}
	id->state = ID_CONNECTING;
	connection_send_until_answered(
		connection, id_is_datagram(id) ? CONNECTION_SIDR_SENT : CONNECTION_REQ_SENT, &mad);
	return 0;
}

/* As Linux's ib_send_cm_sidr_rep(). */
static bool send_sidr_rep(struct cm_id *id, enum sidr_status status, uint32_t qpn, const void *data,
			  size_t length)
{
	struct cm_connection *connection = id->connection;
	struct mad mad = mad_start(MAD_SIDR_REP, connection->transaction);

	if (!mad_set_private(&mad, 0, data, length))
		return false;
	mad_set(&mad, MAD_SENDER_ID, connection->peer_id);
	mad_set(&mad, SIDR_REP_STATUS, status);
	mad_set(&mad, SIDR_REP_SERVICE, id_service(id, &id->source));
	if (status == SIDR_SUCCESS) {
		mad_set(&mad, SIDR_REP_QPN, qpn);
		mad_set(&mad, SIDR_REP_QKEY, cm_qkey(id));
	}
	connection_send(connection, &mad);
	connection_end(connection, false);
	return true;
}

/* The fields are those of Linux's cm_format_rep(). */
static bool send_rep(struct cm_connection *connection, const struct rdma_ucm_conn_param *parameters)
{
	struct mad mad = connection_mad(connection, MAD_REP);

	if (!mad_set_private(&mad, 0, parameters->private_data, parameters->private_data_len))
		return false;
	take_conn_param(connection, parameters);
	mad_set(&mad, REP_GUID, own_guid(connection));
	mad_set(&mad, REP_PSN, connection->receive_psn);
	mad_set(&mad, REP_RESPONDER_RESOURCES, connection->responder_resources);
	mad_set(&mad, REP_RNR_RETRY_COUNT, limit_retries(parameters->rnr_retry_count));
	mad_set(&mad, REP_ACK_DELAY, connection->port->device->spec.attr.local_ca_ack_delay);
	if (qp_type_has(connection->qp_type, QP_XRC_TARGET)) {
		mad_set(&mad, REP_EE_CONTEXT, connection->own_qpn);
		mad_set(&mad, REP_SRQ, true);
	} else {
		mad_set(&mad, REP_QPN, connection->own_qpn);
		mad_set(&mad, REP_INITIATOR_DEPTH, connection->initiator_depth);
		mad_set(&mad, REP_FLOW_CONTROL, !!parameters->flow_control);
		mad_set(&mad, REP_SRQ, !!parameters->srq);
	}
	connection_send_until_answered(connection, CONNECTION_REP_SENT, &mad);
	return true;
}

static bool send_rtu(struct cm_connection *connection)
{
	const struct mad mad = connection_mad(connection, MAD_RTU);

	if (connection->state != CONNECTION_REP_RECEIVED)
		return false;
	connection_enter(connection, CONNECTION_ESTABLISHED);
	connection_send(connection, &mad);
	return true;
}

static bool try_to_accept(struct cm_id *id, const struct rdma_ucm_conn_param *parameters)
{
	struct cm_connection *connection = id->connection;

	if (connection->state == CONNECTION_SIDR_RECEIVED) {
		if (id->source.family == AF_IB && parameters->qkey)
			id->qkey = parameters->qkey;
		return send_sidr_rep(id, SIDR_SUCCESS, parameters->qp_num, parameters->private_data,
				     parameters->private_data_len);
	}
	if (!parameters->valid)
		return send_rtu(connection);
	return connection->state == CONNECTION_REQ_RECEIVED && send_rep(connection, parameters);
}

/* Also ends the connection. False if it is too late for that, or the data does not fit. */
static bool send_rej(struct cm_connection *connection, enum reject_reason reason, const void *data,
		     size_t length)
{
	struct mad mad = connection_mad(connection, MAD_REJ);
	const enum connection_state state = connection->state;

	if (state < CONNECTION_REQ_SENT || state > CONNECTION_REP_RECEIVED ||
	    !mad_set_private(&mad, 0, data, length))
		return false;
	mad_set(&mad, MAD_ANSWERS,
		state == CONNECTION_REQ_RECEIVED ? ANSWERS_REQ :
		state == CONNECTION_REP_RECEIVED ? ANSWERS_REP :
						   ANSWERS_OTHER);
	mad_set(&mad, REJ_REASON, reason);
	if (reason == REJECT_TIMEOUT) {
		/* The peer's id is not yet known, so the peer finds the connection by GUID. */
		mad_set(&mad, REJ_INFO_LENGTH, sizeof(uint64_t));
		mad_set(&mad, REJ_INFO_GUID, own_guid(connection));
	}
	connection_send(connection, &mad);
	connection_end(connection, state == CONNECTION_REP_SENT);
	return true;
}

static bool refuse(struct cm_id *id, enum reject_reason reason, const void *data, size_t length)
{
	if (id->connection->state == CONNECTION_SIDR_RECEIVED)
		return send_sidr_rep(id, SIDR_REJECTED, 0, data, length);
	return send_rej(id->connection, reason, data, length);
}

int cm_accept(struct cm_id *id, const struct rdma_ucm_conn_param *parameters)
{
	if (id->state != ID_CONNECTING)
		return EINVAL;
	if (try_to_accept(id, parameters))
		return 0;
	refuse(id, REJECT_BY_CONSUMER, NULL, 0);
	return EINVAL;
}

int cm_reject(struct cm_id *id, const struct rdma_ucm_reject *command)
{
	const enum reject_reason reason = command->reason ? command->reason : REJECT_BY_CONSUMER;

	if (!id->connection || (reason != REJECT_BY_CONSUMER && reason != REJECT_VENDOR_OPTION))
		return EINVAL;
	return refuse(id, reason, command->private_data, command->private_data_len) ? 0 : EINVAL;
}

bool connection_send_dreq(struct cm_connection *connection)
{
	struct mad mad;

	if (connection->state != CONNECTION_ESTABLISHED)
		return false;
	start_transaction(connection);
	mad = connection_mad(connection, MAD_DREQ);
	mad_set(&mad, DREQ_RECEIVER_QPN, connection->peer_qpn);
	connection_send_until_answered(connection, CONNECTION_DREQ_SENT, &mad);
	return true;
}

int cm_disconnect(struct cm_id *id)
{
	struct cm_connection *connection = id->connection;

	if (!connection)
		return EINVAL;
	if (!connection_send_dreq(connection) && connection->state == CONNECTION_DREQ_RECEIVED) {
		const struct mad mad = connection_mad(connection, MAD_DREP);

		connection_send(connection, &mad);
		connection_end(connection, true);
	}
	return 0;
}

int cm_notify(struct cm_id *id, uint32_t event)
{
	struct cm_connection *connection = id->connection;

	if (!connection || event != IBV_EVENT_COMM_EST)
		return EINVAL;
	if (connection->state != CONNECTION_REP_SENT)
		return connection->state == CONNECTION_ESTABLISHED ? EISCONN : EINVAL;
	connection_enter(connection, CONNECTION_ESTABLISHED);
	cm_event_raise(id, RDMA_CM_EVENT_ESTABLISHED, 0);
	return 0;
}

void cm_destroy_connection(struct cm_id *id)
{
	struct cm_connection *connection = id->connection;

	if (!connection)
		return;
	refuse(id, connection->state == CONNECTION_REQ_SENT ? REJECT_TIMEOUT : REJECT_BY_CONSUMER,
	       NULL, 0);
	/* An XRC receive QP belongs to its domain, and may live on. */
	if (!qp_type_has(connection->qp_type, QP_XRC_TARGET) ||
	    connection->state != CONNECTION_ESTABLISHED)
		cm_disconnect(id);
	connection_free(connection);
}
