// SPDX-License-Identifier: MIT
#include "emulator/hca/run.h"

#include <stdlib.h>

#include "comp/clock.h"
#include "emulator/hca/completer.h"
#include "emulator/hca/device.h"
#include "emulator/hca/keys.h"
#include "emulator/hca/lane.h"
#include "emulator/hca/qp_state.h"
#include "emulator/hca/requester.h"
#include "emulator/hca/responder.h"
#include "emulator/hca/straggler.h"

#define QPN_QUARANTINE (1 << 16)
#define ID_QUARANTINE 1024

/* A third QP's requests would move the responder out of step with its direct sender. */
static void close_lanes_of_others(struct qp *qp, uint32_t sender)
{
	list_for_each(struct lane, lane, &qp->lanes_in, receiver_link) {
		if (lane->sender && lane->sender->number != sender)
			lane_close(lane);
	}
}

static void deliver(struct fabric_port *wire, const struct packet *packet)
{
	struct port *port = container_of(wire, struct port, wire);
	struct qp *qp = qp_by_number(port->device->hca, packet->dest_qp);
	enum packet_verdict verdict = qp ? qp_judge(qp, port, packet) : PACKET_STRAY;

	port->bad_pkeys += verdict == PACKET_BAD_PKEY;
	if (verdict != PACKET_WELCOME)
		return;
	if (packet_traits(packet) & IS_RESPONSE) {
		completer_receive(qp, packet);
	} else {
		close_lanes_of_others(qp, packet->src_qp);
		responder_receive(qp, packet);
	}
}

struct hca *hca_create(const struct device_spec *specs, size_t count)
{
	struct hca *hca = calloc(1, sizeof(*hca));
	int error;

	if (!hca)
		return NULL;
	hca->started = clock_now();
	hca->qps.quarantine = QPN_QUARANTINE;
	hca->contexts.quarantine = ID_QUARANTINE;
	hca->processes.quarantine = ID_QUARANTINE;
	list_init(&hca->runnable_qps);
	list_init(&hca->failed_cqs);
	list_init(&hca->direct_contexts);
	list_init(&hca->unflushed_qps);
	stragglers_init(hca);
	hca->lanes.quarantine = ID_QUARANTINE;
	hca->direct_allowed = true;
	fabric_init(&hca->fabric, deliver);

	error = keys_open(hca);
	if (error) {
		free(hca);
		errno = error;
		return NULL;
	}
	hca->devices = calloc(count, sizeof(*hca->devices));
	error = hca->devices ? 0 : ENOMEM;
	for (; !error && hca->device_count < count; hca->device_count++)
		error = device_init(&hca->devices[hca->device_count], hca,
				    &specs[hca->device_count]);
	if (error) {
		hca_destroy(hca);
		errno = error;
		return NULL;
	}
	return hca;
}

void hca_destroy(struct hca *hca)
{
	fabric_cleanup(&hca->fabric);
	keys_close(hca);
	table_free(&hca->lanes);
	table_free(&hca->qps);
	table_free(&hca->contexts);
	table_free(&hca->processes);
	free(hca->devices);
	free(hca);
}

static void schedule_busy_qp(void *context, uint32_t handle)
{
	struct qp *qp = qp_find(context, handle);

	if (qp)
		qp_schedule(qp);
}

void hca_answer_doorbell(struct process *process)
{
	list_for_each(struct context, context, &process->contexts, process_link) {
		/* Cleared first: whoever posts after the drain must find it clear, and ring. */
		if (atomic_exchange(&context->header->doorbell_rung, 0))
			pending_set_drain(&context->header->busy_qps, schedule_busy_qp, context);
	}
}

static void fail_qps_of_failed_cqs(struct hca *hca)
{
	struct cq *cq;

	while ((cq = list_first(&hca->failed_cqs, struct cq, failed_link))) {
		list_remove(&cq->failed_link);
		table_for_each(struct qp, qp, &cq->object.context->objects[OBJECT_QP]) {
			if (!qp->object.destroyed && (qp->send_cq == cq || qp->recv_cq == cq) &&
			    qp->attr.qp_state != IBV_QPS_RESET)
				qp_fail(qp, IBV_EVENT_QP_FATAL);
		}
	}
}

static void give_turn(struct qp *qp)
{
	if (qp->attr.qp_state == IBV_QPS_ERR) {
		qp_flush(qp);
		return;
	}
	responder_run(qp);
	requester_run(qp);
}

void hca_run(struct hca *hca)
{
	/* A timer that comes due during the round may yet be stopped by it. */
	uint64_t start = hca->timers.earliest ? clock_now() : 0;
	struct list round;
	struct qp *qp;

	list_move_all(&round, &hca->runnable_qps);
	while ((qp = list_first(&round, struct qp, run_link))) {
		list_remove(&qp->run_link);
		give_turn(qp);
		fabric_drain(&hca->fabric);
	}
	timers_expire(&hca->timers, start);

	list_move_all(&round, &hca->unflushed_qps);
	while ((qp = list_first(&round, struct qp, run_link))) {
		list_remove(&qp->run_link);
		qp_flush(qp);
	}
	fail_qps_of_failed_cqs(hca);
}

uint64_t hca_next_work(const struct hca *hca)
{
	if (!list_is_empty(&hca->runnable_qps) || !list_is_empty(&hca->failed_cqs))
		return 0;
	return hca->timers.earliest ? hca->timers.earliest->deadline : UINT64_MAX;
}
