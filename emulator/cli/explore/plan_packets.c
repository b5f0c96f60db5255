// SPDX-License-Identifier: MIT
/*
 * The family "packets". A program that fails under one of these is blamed for it, so each
 * fault must be one that the transport hides from any correct program.
 */
#include "emulator/cli/explore/plan.h"

#include "emulator/cli/explore/baseline.h"
#include "emulator/cli/explore/call_errors.h"
#include "emulator/cli/explore/words.h"

#define ACK_TIMEOUT_UNIT_US 4.096
#define LONGEST_DELAY_US 5000.0
#define LONGEST_FLAP_US 20000.0
#define QUICK_TIMEOUT_US 20000.0
#define CM_TIMER_SCALE 0.02 /* a repeat after 86 ms, and the last after 1.3 s */
#define USUAL_ENDS 4

/* One direction of a reliable connection. */
struct flow {
	struct plan *plan;
	const json_t *end;
	const json_t *peer;
	const char *sender;
	char match[PHRASE_SIZE];
	enum depth least_depth;
};

static long long packets_of(const json_t *end, const char *op)
{
	return count_of(json_object_get(end, "packets"), op);
}

/* The shorter of the two ends' time-outs, which a fault on either direction may meet. */
static double timeout_us(const struct flow *flow)
{
	const long long own = count_of(flow->end, "timeout"),
			peers = count_of(flow->peer, "timeout");

	return ACK_TIMEOUT_UNIT_US * (double)(1ULL << ((own < peers ? own : peers) & 31));
}

static long long retries(const struct flow *flow)
{
	const long long own = count_of(flow->end, "retry_cnt");

	return own < count_of(flow->peer, "retry_cnt") ? own : count_of(flow->peer, "retry_cnt");
}

/* A power of two, so that a scenario shows it in a few digits. */
static double quick_scale(const struct flow *flow)
{
	double scale = 1;

	while (scale > CM_TIMER_SCALE && timeout_us(flow) * scale > QUICK_TIMEOUT_US * 4)
		scale /= 2;
	return scale;
}

static struct fault packet_fault(const struct flow *flow, const char *op, long long number,
				 const char *name, const char *action)
{
	struct fault fault = { .family = FAMILY_PACKETS };
	char after[LABEL_SIZE] = "";

	if (quick_scale(flow) < 1)
		fault.timer_scale = quick_scale(flow);
	if (number > 1)
		SET_TEXT(after, " after %lld", number - 1);
	SET_TEXT(fault.site, "the %lld%s %s packet (%s)", number, ordinal_suffix(number), op,
		 flow->sender);
	SET_TEXT(fault.name, "%s", name);
	SET_TEXT(fault.kind, "%s", name);
	SET_TEXT(fault.rule, "%s op %s %s%s times 1", action, op, flow->match, after);
	return fault;
}

static void add(const struct flow *flow, struct fault fault, enum depth depth)
{
	plan_add(flow->plan, NULL, &fault, depth > flow->least_depth ? depth : flow->least_depth);
}

static long long delay_us(const struct flow *flow)
{
	const double half = timeout_us(flow) * quick_scale(flow) / 2;

	return 1 + (long long)(half < LONGEST_DELAY_US ? half : LONGEST_DELAY_US);
}

static void plan_packet(const struct flow *flow, const char *op, long long number, enum depth depth,
			enum depth others_depth)
{
	char delay[LABEL_SIZE];

	SET_TEXT(delay, "delay %lldus", delay_us(flow));
	add(flow, packet_fault(flow, op, number, "lost", "drop"), depth);
	add(flow, packet_fault(flow, op, number, "duplicated", "duplicate"), others_depth);
	/* A packet that others overtake costs a retry. */
	if (retries(flow))
		add(flow, packet_fault(flow, op, number, "delayed", delay), others_depth);
}

/* The responder then has as many reads outstanding as the requester allows itself. */
static void plan_slow_reads(const struct flow *flow)
{
	struct fault fault = packet_fault(flow, "read-response", 1, "delayed", "");

	SET_TEXT(fault.site, "the first read responses (%s)", flow->sender);
	SET_TEXT(fault.rule, "hold for %lldus op read-response %s times 32", delay_us(flow),
		 flow->match);
	add(flow, fault, DEPTH_ONCE);
}

/* Set-up has no retries to carry it over a port that is down. */
static bool sets_up_in_mid_transfer(const json_t *record)
{
	double set_up = 0, first_post = 0, last_post = 0;

	for_each_in(process, record, "processes") {
		for_each_in(site, process, "sites") {
			const enum call_role role = call_errors_of(text_of(site, "call"))->role;
			const double first = number_of(site, "first"),
				     last = number_of(site, "last");

			if ((role == CALL_CREATES || text_is(site, "call", "rdma_resolve_addr")) &&
			    last > set_up)
				set_up = last;
			if (role == CALL_POSTS && (!first_post || first < first_post))
				first_post = first;
			if (role == CALL_POSTS && last > last_post)
				last_post = last;
		}
	}
	return set_up > (first_post + last_post) / 2;
}

/* The port goes down under a request, so that no acknowledgement is lost without its request. */
static void plan_flap(const struct flow *flow, const char *op, long long number)
{
	const double half = timeout_us(flow) * quick_scale(flow) * (double)(retries(flow) - 1) / 2;
	char action[PHRASE_SIZE];
	struct fault fault;

	SET_TEXT(action, "do 'port flap %s for %.0fus'", text_of(flow->end, "port"),
		 1 + (half < LONGEST_FLAP_US ? half : LONGEST_FLAP_US));
	fault = packet_fault(flow, op, number, "short flap", action);
	if (retries(flow) < 2)
		plan_leave_out(flow->plan, &fault, "retry_cnt is too low to outlast a flap");
	else if (sum_of(flow->plan->baseline, "mads"))
		plan_leave_out(
			flow->plan, &fault,
			"a flap could lose a management datagram, or wait for a subnet manager");
	else if (sets_up_in_mid_transfer(flow->plan->baseline))
		plan_leave_out(flow->plan, &fault, "a flap could strike a connection's set-up");
	else
		add(flow, fault, DEPTH_ONCE);
}

/* Traffic of another type has no retries, so a flap of its port would lose it. */
static bool all_traffic_is_reliable(const json_t *record)
{
	for_each_in(connection, record, "connections") {
		if (!text_is(connection, "type", "ud") && !text_is(connection, "type", "uc"))
			continue;
		for_each_in(end, connection, "ends") {
			if (sum_of(end, "packets"))
				return false;
		}
	}
	return true;
}

static void plan_flow(const struct flow *flow)
{
	static const char *const ops[] = { "send", "write", "read", "atomic", "read-response" };
	const char *busiest = ops[0];

	for (size_t i = 0; i < ARRAY_SIZE(ops); i++) {
		const long long count = packets_of(flow->end, ops[i]);

		if (count)
			plan_packet(flow, ops[i], 1, DEPTH_ONCE, DEPTH_USUAL);
		if (count > 1)
			plan_packet(flow, ops[i], count, DEPTH_USUAL, DEPTH_MORE);
		if (count > 2)
			plan_packet(flow, ops[i], (count + 1) / 2, DEPTH_MORE, DEPTH_MORE);
		if (count > packets_of(flow->end, busiest))
			busiest = ops[i];
	}
	/* No retry can replace the last acknowledgement, since its sender may have gone. */
	if (packets_of(flow->end, "ack") > 1)
		plan_packet(flow, "ack", 1, DEPTH_USUAL, DEPTH_MORE);
	if (packets_of(flow->peer, "read") > 1 && retries(flow))
		plan_slow_reads(flow);
	if (packets_of(flow->end, busiest) && all_traffic_is_reliable(flow->plan->baseline))
		plan_flap(flow, busiest, packets_of(flow->end, busiest) / 2 + 1);
}

static bool is_reliable(const json_t *connection)
{
	return text_is(connection, "type", "rc") ||
	       !strncmp(text_of(connection, "type"), "xrc", strlen("xrc"));
}

static void add_up(json_t *total, const json_t *end)
{
	static const char *const least[] = { "timeout", "retry_cnt" };
	json_t *packets = json_object_get(total, "packets"), *count;
	const char *op;

	json_object_foreach(json_object_get(end, "packets"), op, count)
		json_object_set_new(
			packets, op,
			json_integer(count_of(packets, op) + json_integer_value(count)));
	for (size_t i = 0; i < ARRAY_SIZE(least); i++) {
		if (count_of(end, least[i]) < count_of(total, least[i]))
			json_object_set(total, least[i], json_object_get(end, least[i]));
	}
}

/*
 * QP numbers vary from run to run, so a rule can name only a process. This adds up the reliable
 * ends of @process, and those of its peers. False if it has none.
 */
static bool gather_ends(const json_t *record, const json_t *process, json_t *totals[2])
{
	for_each_in(connection, record, "connections") {
		const json_t *ends = json_object_get(connection, "ends");

		for_each_element(end, ends) {
			const json_t *both[] = { end, json_array_get(ends, !end_index) };

			if (!is_reliable(connection) || !json_is_object(both[1]) ||
			    !text_is(end, "process", text_of(process, "label")))
				continue;
			for (int i = 0; i < 2; i++) {
				if (totals[i])
					add_up(totals[i], both[i]);
				else
					totals[i] = json_deep_copy(both[i]);
			}
		}
	}
	return totals[0] && totals[1];
}

/* An end that only responds may have stopped at RTR, and then has no timer of its own. */
static void borrow_timers(json_t *end, const json_t *peer)
{
	if (packets_of(end, "send") || packets_of(end, "write") || packets_of(end, "read") ||
	    packets_of(end, "atomic"))
		return;
	json_object_set(end, "timeout", json_object_get(peer, "timeout"));
	json_object_set(end, "retry_cnt", json_object_get(peer, "retry_cnt"));
}

static void plan_process(struct plan *plan, const json_t *process)
{
	struct flow flow = { plan, .sender = plan_name_process(plan, process) };
	json_t *totals[2] = { NULL, NULL };

	if (gather_ends(plan->baseline, process, totals)) {
		borrow_timers(totals[0], totals[1]);
		borrow_timers(totals[1], totals[0]);
		flow.end = totals[0];
		flow.peer = totals[1];
		if (plan_count_earlier(plan, process, NULL) >= USUAL_ENDS)
			flow.least_depth = DEPTH_MORE;
		SET_TEXT(flow.match, "%sprocess %s",
			 all_traffic_is_reliable(plan->baseline) ? "" : "type rc,xrc ",
			 text_of(process, "label"));
		if (count_of(flow.end, "timeout") && count_of(flow.peer, "timeout")) {
			plan_flow(&flow);
		} else {
			struct fault fault = { FAMILY_PACKETS, .name = "lost" };

			SET_TEXT(fault.site, "any packet (%s)", flow.sender);
			plan_leave_out(plan, &fault, "a QP has timeout 0, and so never retries");
		}
	}
	json_decref(totals[0]);
	json_decref(totals[1]);
}

static bool is_port_used(const json_t *record, const char *port)
{
	for_each_in(connection, record, "connections") {
		if (find_in(connection, "ends", "port", port))
			return true;
	}
	return false;
}

/* Each context of a device gets the events of all its ports. */
static void plan_unused_ports(struct plan *plan, const struct device_spec *device)
{
	char port[LABEL_SIZE], unused[LABEL_SIZE] = "";
	struct fault fault = { FAMILY_PACKETS, .name = "short flap", .kind = "unused port" };
	bool is_device_used = false;

	for (unsigned int number = 1; number <= device->attr.phys_port_cnt; number++) {
		SET_TEXT(port, "%s%s%s/%u", device->node, *device->node ? ":" : "", device->name,
			 number);
		if (is_port_used(plan->baseline, port))
			is_device_used = true;
		else
			SET_TEXT(unused, "%s", port);
	}
	if (!is_device_used || !*unused)
		return;
	SET_TEXT(fault.site, "the unused port %s, after the 1st data packet", unused);
	SET_TEXT(fault.rule, "do 'port flap %s for %.0fus' op send,write,read,atomic times 1",
		 unused, LONGEST_FLAP_US);
	plan_add(plan, NULL, &fault, DEPTH_ONCE);
}

void plan_packets(struct plan *plan)
{
	const size_t size = plan->size;
	const char *message;
	json_t *count;

	for_each_in(process, plan->baseline, "processes")
		plan_process(plan, process);
	json_object_foreach(json_object_get(plan->baseline, "cm_messages"), message, count) {
		struct fault fault = { FAMILY_PACKETS, .name = "lost",
				       .timer_scale = CM_TIMER_SCALE };

		SET_TEXT(fault.site, "rdma_cm's first %s", message);
		SET_TEXT(fault.kind, "lost %s", message);
		SET_TEXT(fault.rule, "drop message %s times 1", message);
		plan_add(plan, NULL, &fault, DEPTH_ONCE);
	}
	for (size_t i = 0; plan->config && i < plan->config->device_count; i++) {
		if (baseline_calls(plan->baseline, "ibv_get_async_event"))
			plan_unused_ports(plan, &plan->config->devices[i]);
	}
	if (plan->size == size)
		plan_leave_out(plan,
			       &(struct fault){ FAMILY_PACKETS, "any packet", .name = "lost" },
			       "no reliable connection carries traffic");
}
