// SPDX-License-Identifier: MIT
/* The families "links" and "processes": something is lost for good, at each phase of the run. */
#include "emulator/cli/explore/plan.h"

#include "emulator/cli/explore/baseline.h"
#include "emulator/cli/explore/call_errors.h"
#include "emulator/cli/explore/words.h"

#define USUAL_ALIKE 2 /* of many processes that run the same code */

enum link_fault {
	PORT_DOWN,
	DEVICE_FATAL,
	LINK_CUT,
	DEVICE_REMOVE,
	LINK_FAULTS,
};

/* What the faults of one process strike. The ports are empty if it has none, or no peer. */
struct target {
	struct plan *plan;
	const json_t *process;
	const char *device;
	char port[LABEL_SIZE];
	const char *peer_port;
	long long requests; /* packets */
	unsigned int moments;
};

static long long requests_of(const json_t *end)
{
	const json_t *packets = json_object_get(end, "packets");

	return count_of(packets, "send") + count_of(packets, "write") + count_of(packets, "read") +
	       count_of(packets, "atomic");
}

static struct target aim_at(struct plan *plan, const json_t *process)
{
	const json_t *device = json_array_get(json_object_get(process, "devices"), 0);
	struct target target = { plan, process, json_string_value(device) ?: "", .peer_port = "" };
	long long busiest = -1;

	if (*target.device)
		SET_TEXT(target.port, "%s/1", target.device);
	for_each_in(connection, plan->baseline, "connections") {
		for_each_in(end, connection, "ends") {
			if (!text_is(end, "process", text_of(process, "label")))
				continue;
			target.requests += requests_of(end);
			if (sum_of(end, "packets") <= busiest)
				continue;
			busiest = sum_of(end, "packets");
			target.device = text_of(end, "device");
			SET_TEXT(target.port, "%s", text_of(end, "port"));
			target.peer_port = text_of(
				json_array_get(json_object_get(connection, "ends"), !end_index),
				"port");
		}
	}
	return target;
}

static void add_link_fault(const struct target *target, struct fault fault, enum link_fault which,
			   enum depth depth)
{
	fault.family = FAMILY_LINKS;
	if (which == PORT_DOWN) {
		SET_TEXT(fault.name, "port down");
		SET_TEXT(fault.command, "port down %s", target->port);
	} else if (which != LINK_CUT) {
		SET_TEXT(fault.name, "device %s", which == DEVICE_FATAL ? "fatal" : "remove");
		SET_TEXT(fault.command, "%s %s", fault.name, target->device);
	} else if (*target->peer_port && strcmp(target->peer_port, target->port) != 0) {
		SET_TEXT(fault.name, "link cut");
		SET_TEXT(fault.command, "link cut %s %s", target->port, target->peer_port);
	} else if (target->requests || *target->peer_port) {
		/* Two ends on one port have no link between them, but would on a cluster. */
		SET_TEXT(fault.name, "link cut");
		SET_TEXT(fault.rule, "drop on %s", target->port);
	} else {
		return;
	}
	plan_add(target->plan, NULL, &fault, depth);
}

static void add_deaths(const struct target *target, struct fault fault, enum depth depth)
{
	const char *node = text_of(target->process, "node");
	bool has_survivor = false;

	if (json_array_size(json_object_get(target->plan->baseline, "processes")) < 2)
		return;
	fault.family = FAMILY_PROCESSES;
	SET_TEXT(fault.name, "killed");
	SET_TEXT(fault.victim, "%s", text_of(target->process, "label"));
	SET_TEXT(fault.command, "process kill process %s", fault.victim);
	plan_add(target->plan, NULL, &fault, depth);

	for_each_in(other, target->plan->baseline, "processes")
		has_survivor |= !text_is(other, "node", node);
	if (!*node || !has_survivor)
		return;
	SET_TEXT(fault.name, "node crash");
	SET_TEXT(fault.victim, "%s", node);
	SET_TEXT(fault.command, "node crash %s", node);
	plan_add(target->plan, NULL, &fault, depth == DEPTH_ONCE ? DEPTH_USUAL : depth);
}

/* The link faults take turns to come first, so that a short budget sees each of them. */
static void add_moment(struct target *target, struct fault *fault, bool is_phase)
{
	const bool is_usual =
		is_phase && plan_count_earlier(target->plan, target->process, NULL) < USUAL_ALIKE;

	fault->timer_scale = target->plan->timer_scale;
	for (enum link_fault which = 0; *target->device && which < LINK_FAULTS; which++)
		add_link_fault(target, *fault, which,
			       !is_usual			      ? DEPTH_MORE :
			       which == target->moments % LINK_FAULTS ? DEPTH_ONCE :
									DEPTH_USUAL);
	add_deaths(target, *fault, is_usual ? DEPTH_ONCE : DEPTH_MORE);
	target->moments += is_phase;
}

static void add_call(struct target *target, const json_t *site, long long use, bool is_phase)
{
	struct fault fault = { 0 };
	char place[PHRASE_SIZE], match[PHRASE_SIZE];

	plan_name_site(target->plan, target->process, site, place);
	plan_match_site(target->plan->baseline, target->process, site, match);
	SET_TEXT(fault.site, "before %s%s", use > 1 ? "the last " : "", place);
	SET_TEXT(fault.moment, "calls %s %lld %s", text_of(site, "call"), use, match);
	add_moment(target, &fault, is_phase);
}

static void add_packet(struct target *target, long long number, bool is_phase)
{
	struct fault fault = { 0 };

	SET_TEXT(fault.site, "after the %lld%s data packet (%s)", number, ordinal_suffix(number),
		 plan_name_process(target->plan, target->process));
	SET_TEXT(fault.moment, "packets %lld op send,write,read,atomic process %s", number,
		 text_of(target->process, "label"));
	add_moment(target, &fault, is_phase);
}

/* The sites at which a phase begins. */
struct phases {
	const json_t *queues;
	const json_t *connecting;
	const json_t *connected;
	const json_t *first_post;
	const json_t *last_post;
	const json_t *teardown;
};

static struct phases find_phases(const json_t *process)
{
	struct phases phases = { 0 };
	double transfer_end = 0;

	for_each_in(site, process, "sites") {
		const enum call_role role = call_errors_of(text_of(site, "call"))->role;

		if (!is_own_call(site))
			continue;
		if (!phases.queues && strstr(text_of(site, "call"), "_create_qp"))
			phases.queues = site;
		if (role == CALL_CONNECTS && !phases.first_post) {
			phases.connecting = phases.connecting ?: site;
			phases.connected = site;
		}
		if (role == CALL_POSTS) {
			phases.first_post = phases.first_post ?: site;
			if (number_of(site, "last") >= transfer_end)
				phases.last_post = site;
			transfer_end = number_of(phases.last_post, "last");
		}
		if (role == CALL_TEARS_DOWN && !phases.teardown &&
		    number_of(site, "first") > transfer_end)
			phases.teardown = site;
		else if (role == CALL_POSTS || role == CALL_CONNECTS)
			phases.teardown = NULL;
	}
	/* A move to INIT comes straight after the QP's creation. */
	if (text_is(phases.connecting, "call", "ibv_modify_qp"))
		phases.connecting = NULL;
	return phases;
}

static void plan_process(struct plan *plan, const json_t *process)
{
	const struct phases phases = find_phases(process);
	struct target target = aim_at(plan, process);

	if (target.requests > 1)
		add_packet(&target, target.requests / 2, true);
	for_each_in(site, process, "sites") {
		const long long count = count_of(site, "count");

		if (!is_own_call(site))
			continue;
		add_call(&target, site, 1,
			 site == phases.queues || site == phases.connecting ||
				 site == phases.connected || site == phases.first_post ||
				 site == phases.teardown ||
				 (site == phases.last_post && count == 1));
		if (site == phases.last_post && count > 1)
			add_call(&target, site, count, true);
	}
	if (target.requests > 3)
		add_packet(&target, 1, false);
	if (target.requests)
		add_packet(&target, target.requests, false);
}

/* Nothing repeats a management datagram for a program, so it may fail if one is lost. */
static void plan_lost_mads(struct plan *plan)
{
	const json_t *mads = json_object_get(plan->baseline, "mads");
	const long long count = sum_of(plan->baseline, "mads");
	const long long firsts[] = { 1, (count + 1) / 2, count };
	struct fault fault = { FAMILY_LINKS, "any management datagram", .name = "lost" };

	if (count_of(mads, "SubnDirected Set(PortInfo)")) {
		plan_leave_out(plan, &fault, "a subnet manager sends them at times of its own");
		return;
	}
	for (size_t i = 0; count && i < ARRAY_SIZE(firsts); i++) {
		if (i && firsts[i] == firsts[i - 1])
			continue;
		SET_TEXT(fault.site, "the management datagrams from the %lld%s on", firsts[i],
			 ordinal_suffix(firsts[i]));
		SET_TEXT(fault.rule, "drop op mad after %lld", firsts[i] - 1);
		plan_add(plan, NULL, &fault, i ? DEPTH_USUAL : DEPTH_ONCE);
	}
}

void plan_moments(struct plan *plan)
{
	if (json_array_size(json_object_get(plan->baseline, "processes")) < 2)
		plan_leave_out(plan,
			       &(struct fault){ FAMILY_PROCESSES, "any moment", .name = "killed" },
			       "only one process uses RDMA, so it has no peer");
	for_each_in(process, plan->baseline, "processes")
		plan_process(plan, process);
	plan_lost_mads(plan);
}
