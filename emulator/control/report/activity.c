// SPDX-License-Identifier: MIT
/* Whether the fabric is getting anywhere, by which another process can tell a hang. */
#include <inttypes.h>

#include "common/clock.h"
#include "emulator/control/report/report.h"
#include "emulator/fault/condition.h"
#include "emulator/fault/rule.h"
#include "emulator/hca/core/cq.h"

/* The HCA does not see a poll, only the room that it has made. */
static void count_polled_completions(struct hca *hca)
{
	uint64_t unpolled = 0;

	table_for_each(const struct context, context, &hca->contexts) {
		for_each_object(const struct cq, cq, context, OBJECT_CQ)
			unpolled += cq_room_taken(cq);
	}
	hca->progress.total += unpolled < hca->progress.unpolled;
	hca->progress.unpolled = unpolled;
}

static bool has_work_in_flight(const struct hca *hca)
{
	table_for_each(const struct context, context, &hca->contexts) {
		if (!pending_set_is_empty(&context->header->busy_qps))
			return true;
	}
	return !list_is_empty(&hca->runnable_qps) || !list_is_empty(&hca->fabric.in_flight) ||
	       !list_is_empty(&hca->failed_cqs);
}

/* Once a rule has struck a management datagram, programs have cause to wait for time-outs. */
static bool only_management_waits(const struct hca *hca)
{
	list_for_each(const struct rule, rule, &faults_of(hca)->rules, link) {
		if (rule->hits && (rule->selector.ops & 1U << TRAFFIC_MAD))
			return false;
	}
	return !hca->timers.in_foreground && !hca->program_clock.timers.in_foreground;
}

struct fabric_activity measure_activity(struct hca *hca)
{
	const struct timer *timer = hca->timers.earliest;
	const uint64_t now = clock_now();
	struct fabric_activity activity = { .in_flight = has_work_in_flight(hca) };
	bool is_at_rest;

	if (timer)
		activity.due_ns = timer->deadline > now ? timer->deadline - now : 1;
	/* Another host may send at any time. */
	is_at_rest = !activity.in_flight && list_is_empty(&hca->fabric.wires);
	activity.idle = is_at_rest && !timer;
	activity.only_manages = is_at_rest && timer && only_management_waits(hca);
	count_direct_work(hca);
	table_for_each(struct context, context, &hca->contexts)
		count_calls(context);
	count_polled_completions(hca);
	activity.progress = hca->progress.total;
	activity.packets = hca->progress.packets;
	activity.mads = hca->progress.mads;
	return activity;
}

int report_activity(struct hca *hca, bool json, FILE *output, struct problem *problem)
{
	const struct fabric_activity activity = measure_activity(hca);
	const double due = (double)activity.due_ns / NS_PER_S;

	if (json)
		return report_json(json_pack("{s:b, s:b, s:o, s:I, s:I, s:I}", "idle",
					     activity.idle, "in_flight", activity.in_flight, "due",
					     activity.due_ns ? json_real(due) : json_null(),
					     "progress", (json_int_t)activity.progress, "packets",
					     (json_int_t)activity.packets, "mads",
					     (json_int_t)activity.mads),
				   output, problem);
	fprintf(output, "%s; progress %" PRIu64 ", of which %" PRIu64 " packets",
		activity.idle ? "idle" : "busy", activity.progress, activity.packets);
	if (activity.due_ns)
		fprintf(output, "; a timer is due in %.6f s", due);
	fputc('\n', output);
	return 0;
}
