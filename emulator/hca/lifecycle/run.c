// SPDX-License-Identifier: MIT
#include "emulator/hca/lifecycle/run.h"

#include <stdlib.h>

#include "common/clock.h"
#include "emulator/fabric/wire.h"
#include "emulator/hca/core/call_sites.h"
#include "emulator/hca/core/cq.h"
#include "emulator/hca/core/keys.h"
#include "emulator/hca/core/program_clock.h"
#include "emulator/hca/direct/route.h"
#include "emulator/hca/direct/straggler.h"
#include "emulator/hca/explain/diagnose_path.h"
#include "emulator/hca/ports/cable.h"
#include "emulator/hca/ports/device.h"
#include "emulator/hca/ports/link.h"
#include "emulator/hca/ports/real_device.h"
#include "emulator/hca/queues/congestion.h"
#include "emulator/hca/queues/read_ahead.h"
#include "emulator/hca/transport/qp_state.h"
#include "emulator/hca/transport/requester.h"
#include "emulator/hca/transport/transport.h"

#define QPN_QUARANTINE (1 << 16)
#define ID_QUARANTINE 1024

static bool qp_is_gone(const struct counters *counters, uint32_t number)
{
	return number >= FIRST_QPN &&
	       !qp_by_number(container_of(counters, const struct hca, counters), number);
}

static int add_device(struct hca *hca, struct device *device, const struct device_spec *spec)
{
	int error = 0;

	device_init(device, hca, spec);
	for (uint8_t i = 0; !error && spec->wire && i < spec->attr.phys_port_cnt; i++) {
		if (!wire_attach(&hca->fabric, &device->ports[i].phy, &device->spec.peers,
				 explain_unsent_packet))
			error = ENOMEM;
	}
	return error;
}

struct hca *hca_create(const struct device_spec *specs, size_t count,
		       const struct topology_spec *topology)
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
	list_init(&hca->offered_stages);
	list_init(&hca->trace_listeners);
	list_init(&hca->traces);
	list_init(&hca->holding_cqs);
	list_init(&hca->direct_contexts);
	list_init(&hca->unflushed_qps);
	stragglers_init(hca);
	hca->srqs.quarantine = ID_QUARANTINE;
	hca->lanes.quarantine = ID_QUARANTINE;
	hca->direct_allowed = true;
	hca->timer_scale = 1;
	hca->seed.value = (uint32_t)chance_mix(hca->started);
	fabric_init(&hca->fabric, deliver_packet, deliver_to_wire);
	hca->fabric.on_stray = explain_stray_packet;
	counters_init(&hca->counters, qp_is_gone);

	error = keys_open(hca);
	if (error) {
		free(hca);
		errno = error;
		return NULL;
	}
	hca->devices = calloc(count + MAX_REAL_DEVICES, sizeof(*hca->devices));
	error = hca->devices ? cables_lay(hca, topology) : ENOMEM;
	for (; !error && hca->device_count < count; hca->device_count++)
		error = add_device(hca, &hca->devices[hca->device_count],
				   &specs[hca->device_count]);
	if (!error)
		error = links_start(hca);
	if (error) {
		hca_destroy(hca);
		errno = error;
		return NULL;
	}
	if (!list_is_empty(&hca->fabric.wires))
		keys_conceal(hca);
	return hca;
}

void hca_destroy(struct hca *hca)
{
	wires_free(&hca->fabric);
	fabric_cleanup(&hca->fabric);
	cables_free(hca);
	counters_free(&hca->counters);
	sites_free(hca);
	program_clock_free(hca);
	roster_free(&hca->roster);
	keys_close(hca);
	table_free(&hca->lanes);
	table_free(&hca->qps);
	table_free(&hca->srqs);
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

void hca_will_change(struct hca *hca)
{
	hca->needs_round = true;
	/* Orders changes before all that follows. Pairs with published_copy(). */
	atomic_fetch_add(&hca->status->changes, 1);
	full_fence();
}

void hca_stamp(struct hca *hca, _Atomic uint64_t *stamp)
{
	store_relaxed(&hca->status->next_work, hca_next_work(hca));
	/* Orders the answer and next_work before stamp. Pairs with published_copy(). */
	store_release(stamp, load_relaxed(&hca->status->changes));
}

void hca_answer_doorbell(struct context *context)
{
	hca_will_change(context->hca);
	pending_set_drain(&context->header->busy_qps, schedule_busy_qp, context);
}

static void fail_qps_of_failed_cqs(struct hca *hca)
{
	struct cq *cq;

	while ((cq = list_first(&hca->failed_cqs, struct cq, failed_link))) {
		list_remove(&cq->failed_link);
		table_for_each(struct qp, qp, &hca->qps) {
			if ((qp->send_cq == cq || qp->recv_cq == cq) &&
			    qp->attr.qp_state != IBV_QPS_RESET)
				qp_fail_because(qp, "cq-failed", "one of its CQs has failed");
		}
	}
}

/* A slow interface pushes back, as a card's would. */
static bool wire_holds_back(const struct qp *qp)
{
	const struct wire *wire = qp_is_receiving(qp) ? qp_port(qp)->phy.wire : NULL;

	return wire && wire->is_backed_up && (qp_has(qp, QP_DATAGRAM) || qp_peer_is_remote(qp));
}

static void give_turn(struct qp *qp)
{
	if (qp->attr.qp_state == IBV_QPS_ERR || qp->attr.qp_state == IBV_QPS_SQE)
		qp_flush(qp);
	if (wire_holds_back(qp))
		qp_pace(qp, WIRE_FLUSH_INTERVAL_NS);
	if (!timer_is_running(&qp->pace_timer)) {
		responder_run(qp);
		requester_run(qp);
	}
	fabric_drain(&qp->hca->fabric);
	completer_end_turn(qp);
	congestion_end_turn(qp);
	read_ahead_end_turn(qp);
}

void hca_run(struct hca *hca)
{
	/* A timer that comes due during the round may yet be stopped by it. */
	uint64_t start = hca->timers.earliest ? clock_now() : 0;
	struct list round;
	struct qp *qp;

	hca_will_change(hca);
	list_move_all(&round, &hca->runnable_qps);
	while ((qp = list_first(&round, struct qp, run_link))) {
		list_remove(&qp->run_link);
		give_turn(qp);
	}
	fabric_drain(&hca->fabric);
	timers_expire(&hca->timers, start);
	fabric_drain(&hca->fabric);

	list_move_all(&round, &hca->unflushed_qps);
	while ((qp = list_first(&round, struct qp, run_link))) {
		list_remove(&qp->run_link);
		qp_flush(qp);
	}
	fail_qps_of_failed_cqs(hca);
	routes_audit(hca);
	hca->fault_hooks->settle(hca->fault_hooks);
	hca->needs_round = false;
}

uint64_t hca_next_work(const struct hca *hca)
{
	if (hca->needs_round || !list_is_empty(&hca->runnable_qps) ||
	    !list_is_empty(&hca->failed_cqs) || !list_is_empty(&hca->fabric.in_flight))
		return 0;
	return hca->timers.earliest ? hca->timers.earliest->deadline : UINT64_MAX;
}

void hca_catch_up(struct hca *hca)
{
	const uint64_t due = hca_next_work(hca);

	if (!due || (due != UINT64_MAX && due <= clock_now()))
		hca_run(hca);
}
