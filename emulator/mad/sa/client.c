// SPDX-License-Identifier: MIT
#include "emulator/mad/sa/client.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/clock.h"
#include "emulator/hca/core/program_clock.h"
#include "emulator/hca/ports/port.h"
#include "emulator/mad/sa/administrator.h"
#include "emulator/mad/sa/state.h"

/* Linux divides the time-out by this, and then tries once more than that. */
#define RETRIES 10

/* The high half of a transaction names the agent. The low half is a serial and a table's number. */
#define KERNELS_AGENT UINT64_C(1)
#define NUMBER_BITS 22
#define MAX_EXCHANGES (UINT32_C(1) << NUMBER_BITS)

struct sa_exchange {
	struct sa_query *query;
	struct port *port;
	uint32_t number;
	uint64_t transaction;
	struct sa_request request;
	struct timer timer;
	uint64_t interval_ns;
	uint32_t tries;
	uint32_t most_tries;
	struct rmpp_receiver table;
};

void sa_query_cancel(struct sa_query *query)
{
	struct sa_exchange *exchange = query->exchange;
	struct hca *hca;

	if (!exchange)
		return;
	hca = exchange->port->device->hca;
	program_timer_stop(hca, &exchange->timer);
	table_remove(&sa_of(hca)->exchanges, exchange->number);
	free(exchange->table.message);
	free(exchange);
	query->exchange = NULL;
}

/* The port may learn of another manager between two tries. */
static void transmit(struct sa_exchange *exchange)
{
	const struct sa_request *request = &exchange->request;
	struct port *port = exchange->port;
	const struct mad_path path = {
		.envelope = { .slid = port->phy.lid,
			      .dlid = port->phy.sm_lid,
			      .sl = port->phy.sm_sl },
		.qpn = GSI_QPN,
		.qkey = GSI_QKEY,
		.pkey = port->pkeys[MAX(port_find_pkey(port, DEFAULT_PKEY), 0)],
	};
	struct mad mad = sa_mad(request->method, request->attribute, exchange->transaction);

	mad_set(&mad, SA_COMPONENT_MASK, request->mask);
	memcpy(mad.bytes + SA_HEADER_SIZE, request->record.bytes, SA_DATA_SIZE);
	mad_send(port->device->hca, &port->phy, &path, &mad);
}

/* False unless the fabric itself has answered. */
static bool serve_at_once(struct sa_query *query, struct port *port, struct sa_request request)
{
	struct sa_answer answer;

	if (!subnet_is_routed_by_fabric(port->phy.subnet) || !fabric_try_port(&port->phy))
		return false;
	sa_query_cancel(query);
	request.is_kernels = true;
	answer = sa_serve(port, &request);
	query->done(query, answer.status ? EINVAL : 0, &answer);
	free(answer.records);
	return true;
}

static void try_again(struct timer *timer)
{
	struct sa_exchange *exchange = container_of(timer, struct sa_exchange, timer);
	struct sa_query *query = exchange->query;

	if (exchange->tries++ == exchange->most_tries) {
		sa_query_cancel(query);
		query->done(query, ETIMEDOUT, NULL);
		return;
	}
	if (serve_at_once(query, exchange->port, exchange->request))
		return;
	/* A manager that has sent part of a table repeats the rest itself. */
	if (!subnet_is_routed_by_fabric(exchange->port->phy.subnet) && !exchange->table.received)
		transmit(exchange);
	program_timer_start(exchange->port->device->hca, timer, exchange->interval_ns);
}

void sa_query_start(struct sa_query *query, struct port *port, const struct sa_request *request,
		    uint32_t timeout_ms)
{
	struct hca *hca = port->device->hca;
	struct sa *sa = sa_of(hca);
	struct sa_exchange *exchange;
	uint32_t serial;

	if (serve_at_once(query, port, *request))
		return;
	exchange = calloc(1, sizeof(*exchange));
	if (!exchange ||
	    !table_insert(&sa->exchanges, exchange, MAX_EXCHANGES, &exchange->number)) {
		free(exchange);
		query->done(query, ENOMEM, NULL);
		return;
	}
	serial = ++sa->queries_sent << NUMBER_BITS;
	exchange->query = query;
	exchange->port = port;
	exchange->transaction = KERNELS_AGENT << 32 | serial | exchange->number;
	exchange->request = *request;
	exchange->timer.expire = try_again;
	exchange->interval_ns = hca_scale_time(hca, MAX(timeout_ms / RETRIES, 1) * NS_PER_MS);
	exchange->most_tries = MIN(timeout_ms, RETRIES) + 1;
	query->exchange = exchange;
	try_again(&exchange->timer);
}

/* @message has at least its headers. */
static void finish(struct sa_exchange *exchange, const uint8_t *message, size_t length)
{
	struct sa_query *query = exchange->query;
	uint8_t *assembled = exchange->table.message;
	struct sa_answer answer = { .status = (uint16_t)field_get(message, MAD_STATUS),
				    .record_size = SA_DATA_SIZE,
				    .count = 1,
				    .records = (uint8_t *)message + SA_HEADER_SIZE };

	if (exchange->request.method == SA_GET_TABLE) {
		answer.record_size = field_get(message, SA_RECORD_WORDS) * SA_WORD_SIZE;
		answer.count =
			answer.record_size ? (length - SA_HEADER_SIZE) / answer.record_size : 0;
	}
	exchange->table.message = NULL;
	sa_query_cancel(query);
	query->done(query, answer.status ? EINVAL : 0, &answer);
	free(assembled);
}

static void take_segment(struct sa_exchange *exchange, const struct mad_arrival *arrival)
{
	struct rmpp_receiver *table = &exchange->table;
	const struct mad_path back = mad_return_path(arrival);
	enum rmpp_progress progress;
	struct mad reply;

	if (rmpp_check(arrival->mad) || mad_get(arrival->mad, RMPP_TYPE) != RMPP_DATA ||
	    exchange->request.method != SA_GET_TABLE)
		return;
	progress = rmpp_take_segment(table, arrival->mad);
	if (progress == RMPP_GOES_ON)
		return;
	reply = rmpp_reply(table, arrival->mad, progress);
	mad_send(arrival->hca, arrival->at, &back, &reply);
	if (progress == RMPP_COMPLETED)
		finish(exchange, table->message, table->length);
}

bool sa_client_offer(const struct mad_arrival *arrival)
{
	const struct mad *mad = arrival->mad;
	struct sa_exchange *exchange;
	uint64_t transaction;

	if (mad_get(mad, MAD_CLASS) != CLASS_SUBN_ADM || !mad_is_response(mad->bytes))
		return false;
	transaction = mad_get(mad, MAD_TRANSACTION);
	if (transaction >> 32 != KERNELS_AGENT)
		return false;
	exchange = table_get(&sa_of(arrival->hca)->exchanges, transaction % MAX_EXCHANGES);
	if (!exchange || arrival->at != &exchange->port->phy ||
	    transaction != exchange->transaction)
		return true;
	if (rmpp_is_active(mad->bytes))
		take_segment(exchange, arrival);
	else
		finish(exchange, mad->bytes, MAD_SIZE);
	return true;
}
