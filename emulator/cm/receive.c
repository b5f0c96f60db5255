// SPDX-License-Identifier: MIT
/* Acting on the datagrams that reach QP 1. */
#include "emulator/cm/arrival.h"
#include "emulator/cm/connection.h"
#include "emulator/cm/early.h"
#include "emulator/cm/event.h"
#include "emulator/cm/handshake.h"

/* Until a REP has come, any peer's id will do. */
static struct cm_connection *addressee(const struct arrival *arrival)
{
	struct cm_connection *connection =
		connection_by_own_id(arrival, arrival_field(arrival, MAD_RECEIVER_ID));

	if (connection && connection->state != CONNECTION_REQ_SENT &&
	    connection->peer_id != arrival_field(arrival, MAD_SENDER_ID))
		return NULL;
	return connection;
}

static void learn_rep(struct cm_connection *connection, const struct arrival *arrival)
{
	struct rdma_ucm_conn_param *report;
	struct cm_event *event;

	connection->send_psn = arrival_field(arrival, REP_PSN);
	connection->initiator_depth = arrival_field(arrival, REP_RESPONDER_RESOURCES);
	connection->responder_resources = arrival_field(arrival, REP_INITIATOR_DEPTH);
	connection->rnr_retry_count = arrival_field(arrival, REP_RNR_RETRY_COUNT);

	event = cm_event_raise(connection->id, RDMA_CM_EVENT_CONNECT_RESPONSE, 0);
	if (!event)
		return;
	cm_event_add_private(event, &arrival->mad, 0);
	report = &event->report.param.conn;
	cm_event_add_conn_param(event, connection);
	report->flow_control = arrival_field(arrival, REP_FLOW_CONTROL);
	report->srq = arrival_field(arrival, REP_SRQ);
}

static void receive_first_rep(struct cm_connection *connection, const struct arrival *arrival)
{
	const uint64_t guid = mad_get(&arrival->mad, REP_GUID);
	const uint32_t qpn = arrival_field(
		arrival,
		qp_type_has(connection->qp_type, QP_XRC_INITIATOR) ? REP_EE_CONTEXT : REP_QPN);
	struct cm_connection *stale = connection_by_peer_qp(arrival, guid, qpn);

	if (stale) {
		struct mad mad = arrival_answer(arrival, MAD_REJ);

		mad_set(&mad, MAD_SENDER_ID, connection->own_id);
		mad_set(&mad, MAD_ANSWERS, ANSWERS_REP);
		mad_set(&mad, REJ_REASON, REJECT_STALE);
		connection_send(connection, &mad);
		connection_send_dreq(stale);
		return;
	}
	connection_enter(connection, CONNECTION_REP_RECEIVED);
	connection_learn_peer(connection, guid, arrival_field(arrival, MAD_SENDER_ID), qpn);
	learn_rep(connection, arrival);
}

static void receive_rep(const struct arrival *arrival)
{
	struct cm_connection *connection = addressee(arrival);

	if (!connection)
		return;
	if (connection->state == CONNECTION_REQ_SENT) {
		receive_first_rep(connection, arrival);
	} else if (connection->state == CONNECTION_REP_RECEIVED) {
		cm_send_mra(connection);
	} else if (connection->state == CONNECTION_ESTABLISHED) {
		const struct mad again = connection_mad(connection, MAD_RTU);

		connection_send(connection, &again);
	}
}

static void receive_rtu(const struct arrival *arrival)
{
	struct cm_connection *connection = addressee(arrival);

	if (!connection || connection->state != CONNECTION_REP_SENT)
		return;
	connection_enter(connection, CONNECTION_ESTABLISHED);
	cm_event_raise(connection->id, RDMA_CM_EVENT_ESTABLISHED, 0);
}

static void receive_mra(const struct arrival *arrival)
{
	struct cm_connection *connection = addressee(arrival);
	const enum connection_state waiting = arrival_field(arrival, MAD_ANSWERS) == ANSWERS_REQ ?
						      CONNECTION_REQ_SENT :
						      CONNECTION_REP_SENT;

	if (connection && connection->state == waiting)
		connection_extend_wait(connection, arrival_field(arrival, MRA_SERVICE_TIMEOUT));
}

static void receive_rej(const struct arrival *arrival)
{
	const enum reject_reason reason = arrival_field(arrival, REJ_REASON);
	struct cm_connection *connection =
		reason == REJECT_TIMEOUT ?
			connection_by_peer_id(arrival, mad_get(&arrival->mad, REJ_INFO_GUID),
					      arrival_field(arrival, MAD_SENDER_ID)) :
			addressee(arrival);
	struct cm_event *event;

	if (reason == REJECT_TIMEOUT)
		cm_withdraw_early(arrival);
	if (!connection || connection->state < CONNECTION_REQ_SENT ||
	    connection->state > CONNECTION_DREQ_SENT)
		return;
	connection_end(connection,
		       reason == REJECT_STALE || connection->state >= CONNECTION_REP_RECEIVED);
	event = cm_event_raise(connection->id, RDMA_CM_EVENT_REJECTED, (int)reason);
	if (event)
		cm_event_add_private(event, &arrival->mad, 0);
}

static void receive_dreq(const struct arrival *arrival)
{
	struct cm_connection *connection = addressee(arrival);
	const enum connection_state state = connection ? connection->state : CONNECTION_IDLE;

	if (state == CONNECTION_IDLE || state == CONNECTION_TIMEWAIT) {
		struct mad mad = arrival_answer(arrival, MAD_DREP);

		mad_set(&mad, MAD_SENDER_ID, arrival_field(arrival, MAD_RECEIVER_ID));
		cm_transmit(arrival->cm, arrival->port, &arrival->return_path, &mad);
	} else if ((state == CONNECTION_REP_SENT || state == CONNECTION_ESTABLISHED ||
		    state == CONNECTION_DREQ_SENT) &&
		   connection->own_qpn == arrival_field(arrival, DREQ_RECEIVER_QPN)) {
		connection_enter(connection, CONNECTION_DREQ_RECEIVED);
		connection->transaction = mad_get(&arrival->mad, MAD_TRANSACTION);
		connection_report_disconnect(connection, 0);
	}
}

static void receive_drep(const struct arrival *arrival)
{
	struct cm_connection *connection = addressee(arrival);

	if (!connection || (connection->state != CONNECTION_DREQ_SENT &&
			    connection->state != CONNECTION_DREQ_RECEIVED))
		return;
	connection_end(connection, true);
	connection_report_disconnect(connection, 0);
}

static void receive_sidr_rep(const struct arrival *arrival)
{
	struct cm_connection *connection =
		connection_by_own_id(arrival, arrival_field(arrival, MAD_SENDER_ID));
	const enum sidr_status status = arrival_field(arrival, SIDR_REP_STATUS);
	struct rdma_ucm_ud_param *report;
	struct cm_event *event;

	if (!connection || connection->state != CONNECTION_SIDR_SENT)
		return;
	connection_end(connection, false);
	event = cm_event_raise(connection->id,
			       status ? RDMA_CM_EVENT_UNREACHABLE : RDMA_CM_EVENT_ESTABLISHED,
			       (int)status);
	if (!event)
		return;
	cm_event_add_private(event, &arrival->mad, 0);
	if (status)
		return;
	report = &event->report.param.ud;
	report->ah_attr = path_address_vector(&connection->path, connection->port);
	report->qp_num = arrival_field(arrival, SIDR_REP_QPN);
	report->qkey = arrival_field(arrival, SIDR_REP_QKEY);
}

/* Each follows its namesake in Linux's cm.c: cm_req_handler(), cm_mra_handler() and so on. */
static void (*const handlers[MAD_KINDS_END])(const struct arrival *arrival) = {
	[MAD_REQ] = cm_receive_req,	   [MAD_MRA] = receive_mra,
	[MAD_REJ] = receive_rej,	   [MAD_REP] = receive_rep,
	[MAD_RTU] = receive_rtu,	   [MAD_DREQ] = receive_dreq,
	[MAD_DREP] = receive_drep,	   [MAD_SIDR_REQ] = cm_receive_sidr_req,
	[MAD_SIDR_REP] = receive_sidr_rep,
};

void cm_receive(struct management *management, struct port *port, const struct packet *packet)
{
	struct arrival arrival = {
		.cm = container_of(management, struct cm, management),
		.port = port,
		.return_path = path_of_reply(port, packet),
	};

	if (mad_parse(&arrival.mad, packet->payload.data, packet->payload.length))
		handlers[mad_get(&arrival.mad, MAD_ATTRIBUTE)](&arrival);
}
