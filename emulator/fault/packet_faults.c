// SPDX-License-Identifier: MIT
#include "emulator/fault/packet_faults.h"

#include <limits.h>

#include "common/clock.h"
#include "emulator/hca/core/program_clock.h"
#include "emulator/hca/queues/multicast.h"
#include "emulator/hca/transport/requester.h"

/* How long a reordered packet waits for another to overtake it. */
#define REORDER_PATIENCE_NS NS_PER_MS

/* The LRH, the BTH and both CRCs. */
#define HEADER_BYTES 26

static uint64_t identity_of_packet(const struct packet *packet)
{
	const struct packet_identity *known = &packet->identity;
	const struct port *recipient = port_of(packet->recipient);
	uint64_t identity = identity_of(known->flow, known->attempt);

	/* An answer has the PSN of its request, and the copies of a multicast have the same. */
	identity = identity_of(identity_of(identity, packet_place(packet)), packet->op);
	if (recipient)
		identity = identity_of(identity,
				       recipient->phy.gids.entries[0].gid.global.interface_id);
	return known->flow ? identity : NO_IDENTITY;
}

/* Each returns whether it has taken the packet. */

static bool drop(struct rule *rule, struct packet *packet)
{
	/* As a congested port would. A packet from another host has no sender here. */
	if (packet->sender)
		packet->sender->end.unsent_packets++;
	packet_frees_slots(rule->faults->hca, packet);
	packet_free(packet);
	return true;
}

static bool duplicate(struct rule *rule, struct packet *packet)
{
	struct packet *twin = packet_clone(packet);

	if (!twin)
		return false;
	packet->tampering.copy *= 2;
	twin->tampering.copy = packet->tampering.copy + 1;
	fabric_resume(&rule->faults->hca->fabric, twin);
	return false;
}

/* What a timer scale adds to the patience is by the clock. */
static void stop_awaiting_sender(struct timer *timer)
{
	struct rule *rule = container_of(timer, struct rule, overtaking_timer);
	const uint64_t scaled = hca_scale_time(rule->faults->hca, REORDER_PATIENCE_NS);

	packet_queue_set_due(
		rule,
		clock_now() + (scaled > REORDER_PATIENCE_NS ? scaled - REORDER_PATIENCE_NS : 0));
}

/*
 * Only on UC and UD does a program see the order, so a sender that is preempted is waited for.
 * Elsewhere that wait could outlast a retry timer.
 */
static bool reorder(struct rule *rule, struct packet *packet)
{
	struct hca *hca = rule->faults->hca;
	const struct qp *sender =
		packet_is_on_special_qp(packet) ? NULL : packet_source(hca, packet);

	if (!sender || qp_is_reliable(sender)) {
		program_timer_stop(hca, &rule->overtaking_timer);
		packet_queue_keep(rule, packet,
				  clock_now() + hca_scale_time(hca, REORDER_PATIENCE_NS));
		return true;
	}
	packet_queue_keep(rule, packet, UNTIL_RELEASED);
	rule->overtaking_timer.expire = stop_awaiting_sender;
	program_timer_start(hca, &rule->overtaking_timer, REORDER_PATIENCE_NS);
	return true;
}

static bool corrupt(struct rule *rule, struct packet *packet)
{
	(void)rule;
	packet->tampering.corrupt = true;
	return false;
}

static bool force(struct rule *rule, struct packet *packet)
{
	packet->tampering.forced = rule->action.forced;
	packet->tampering.forced_by = rule->lasting_name;
	return false;
}

static bool delay(struct rule *rule, struct packet *packet)
{
	const uint64_t jitter = rule->action.jitter_ns;
	/* Inverted, so that the draw is not the one that made the rule fire. */
	const uint64_t identity = identity_of_packet(packet);
	uint64_t longest = rule->action.delay_ns + jitter;
	uint64_t saved = jitter ? chance_draw(&rule->chance, identity ? ~identity : NO_IDENTITY) %
					  (2 * jitter + 1) :
				  0;

	packet_queue_keep(rule, packet, clock_now() + (saved < longest ? longest - saved : 0));
	return true;
}

/* NULL if the requester is on another host. */
static struct qp *requester_of(const struct hca *hca, const struct packet *packet)
{
	if (!(packet_traits(packet) & IS_RESPONSE))
		return packet_source(hca, packet);
	return packet->crossing == TO_WIRE ? NULL : qp_by_number(hca, packet->dest_qp);
}

/* When a "rate" rule ends, its senders must not wait out the time of the slow link. */
static void lift_limit(struct rule *rule)
{
	const struct hca *hca = rule->faults->hca;

	list_for_each(const struct packet, packet, &rule->kept, link) {
		struct qp *sender = packet_source(hca, packet);
		struct qp *requester = requester_of(hca, packet);

		if (sender && timer_is_running(&sender->pace_timer))
			qp_pace(sender, 0);
		if (!requester)
			continue;
		requester->requester.queued_until = 0;
		if (qp_is_sending(requester) && !requester->requester.waiting_for_receiver)
			requester_restart_timer(requester);
	}
	packet_queue_let_go(rule);
}

/* A slow link pushes back on its senders, and loses nothing. */
static bool limit_rate(struct rule *rule, struct packet *packet)
{
	const struct hca *hca = rule->faults->hca;
	const double bits = (double)(packet->payload.length + HEADER_BYTES) * CHAR_BIT;
	struct qp *sender = packet_source(hca, packet);
	struct qp *requester = requester_of(hca, packet);
	const uint64_t now = clock_now();

	if (rule->link_free_at < now)
		rule->link_free_at = now;
	rule->link_free_at += (uint64_t)(bits * NS_PER_S / rule->action.bits_per_second);
	if (sender && packet->payload.length && qp_is_receiving(sender))
		qp_pace(sender, rule->link_free_at - now);
	if (requester)
		requester->requester.queued_until = rule->link_free_at;
	packet_queue_keep(rule, packet, rule->link_free_at);
	rule->let_go = lift_limit;
	return true;
}

static bool hold(struct rule *rule, struct packet *packet)
{
	const uint64_t duration = rule->action.duration_ns;

	packet_takes_slot(rule->faults->hca, packet);
	packet_queue_keep(rule, packet, duration ? clock_now() + duration : UNTIL_RELEASED);
	return true;
}

/* It leaves with the last packet that the rule holds. */
static bool hold_behind(struct rule *rule, struct packet *packet)
{
	const struct packet *last = container_of(rule->kept.prev, struct packet, link);

	packet_takes_slot(rule->faults->hca, packet);
	packet_queue_keep(rule, packet, last->tampering.due);
	return true;
}

/* The command may change the rules and the packet's way, so the packet starts again after it. */
static bool perform(struct rule *rule, struct packet *packet)
{
	struct faults *faults = rule->faults;
	char name[MAX_NAME_SIZE], command[MAX_COMMAND_SIZE];
	struct problem cause;

	memcpy(name, rule->name, sizeof(name));
	memcpy(command, rule->action.command, sizeof(command));
	if (faults->perform(faults->hca, command, &cause)) {
		faults->refused_commands++;
		problem_set(&faults->latest_refusal, "rule %s: do '%.200s': %s", name, command,
			    cause.text);
	}
	fabric_resume(&faults->hca->fabric, packet);
	return true;
}

static bool (*const acts[PACKET_ACTIONS])(struct rule *rule, struct packet *packet) = {
	[ACTION_DROP] = drop,	    [ACTION_DUPLICATE] = duplicate, [ACTION_REORDER] = reorder,
	[ACTION_CORRUPT] = corrupt, [ACTION_FORCE] = force,	    [ACTION_DELAY] = delay,
	[ACTION_RATE] = limit_rate, [ACTION_HOLD_PACKETS] = hold,   [ACTION_DO] = perform,
};

static bool can_be_forced(const struct packet *packet, enum forced_answer answer)
{
	const unsigned int traits = packet_traits(packet);

	/* Only a responder of this fabric can be made to answer so. */
	if (packet_is_on_special_qp(packet) || (traits & IS_RESPONSE) ||
	    packet->crossing == TO_WIRE)
		return false;
	if (answer == FORCED_RNR)
		return traits & ((traits & IS_SEND) ? IS_FIRST : HAS_IMMEDIATE);
	return packet->transport == TRANSPORT_RC || packet->transport == TRANSPORT_XRC;
}

/* A responder answers in order, so its ACKs and NAKs wait behind the answers that are held. */
static bool waits_behind_held(const struct rule *rule, const struct packet *packet)
{
	const struct qp *qp = packet_source(rule->faults->hca, packet);

	return packet->op == PACKET_ACK && rule->kept_count && qp && qp->responder.slots_taken;
}

static bool loses_by_chance(const struct rule *rule)
{
	const enum action_kind kind = rule->action.kind;

	return (kind == ACTION_DROP || kind == ACTION_CORRUPT || kind == ACTION_FORCE) &&
	       rule->action.probability < 1;
}

static bool holds_back(const struct rule *rule)
{
	const enum action_kind kind = rule->action.kind;

	return kind == ACTION_REORDER || kind == ACTION_DELAY || kind == ACTION_RATE ||
	       kind == ACTION_HOLD_PACKETS;
}

static bool fires_on(struct rule *rule, const struct packet *packet)
{
	struct hca *hca = rule->faults->hca;
	const struct qp *requester = requester_of(hca, packet);
	const uint64_t draws = hca->seed.draws;
	const bool fires = rule_fires(
		rule, (struct occasion){ requester ? requester->object.context->process : NULL,
					 packet->identity.flow, identity_of_packet(packet) });

	if (hca->seed.draws != draws &&
	    (holds_back(rule) || (loses_by_chance(rule) && requester && qp_is_reliable(requester) &&
				  !requester->requester.lock_step)))
		hca->seed.timed_draws++;
	return fires;
}

/* For the explanation, should the requester give up. */
static void leave_mark(const struct rule *rule, const struct packet *packet)
{
	const enum action_kind kind = rule->action.kind;
	struct qp *qp = requester_of(rule->faults->hca, packet);

	if (qp && kind != ACTION_DUPLICATE && kind != ACTION_RATE && kind != ACTION_DO) {
		qp->requester.struck_by = rule->lasting_name;
		qp->requester.struck_psn = packet->psn;
		qp->requester.lost_by_chance |= loses_by_chance(rule);
	}
}

static bool lacks_only_op_mad(const struct rule *rule, const struct subject *subject)
{
	struct selector wider;

	if (subject->op != TRAFFIC_MAD || rule->selector.ops || rule->action.kind == ACTION_FORCE)
		return false;
	wider = rule->selector;
	wider.ops = 1U << TRAFFIC_MAD;
	return selector_takes(&wider, subject);
}

static bool apply(struct rule *rule, struct packet *packet, const struct subject *subject)
{
	const enum action_kind kind = rule->action.kind;

	if (kind == ACTION_HOLD_PACKETS && waits_behind_held(rule, packet))
		return hold_behind(rule, packet);
	if (kind >= PACKET_ACTIONS)
		return false;
	rule->passed_mads |= lacks_only_op_mad(rule, subject);
	if (!selector_takes(&rule->selector, subject) ||
	    (kind == ACTION_FORCE && !can_be_forced(packet, rule->action.forced)))
		return false;
	/* The number of RNR NAKs depends on timing, so a seed could not repeat their loss. */
	if (loses_by_chance(rule) && packet_is_rnr_nak(packet))
		return false;
	if (kind == ACTION_REORDER && rule->kept_count) {
		packet_queue_let_go(rule);
		rule->matches += rule_is_active(rule);
		return false;
	}
	if (!fires_on(rule, packet))
		return false;
	leave_mark(rule, packet);
	rule_show_hit(rule, subject, packet);
	return acts[kind](rule, packet);
}

static bool is_unwanted_multicast(const struct packet *packet, struct port *port)
{
	return envelope_is_multicast(&packet->envelope) &&
	       !(port && multicast_group_at(port, &packet->envelope));
}

bool packet_faults_intercept(struct packet_hooks *hooks, struct packet *packet,
			     struct fabric_port *destination)
{
	struct faults *faults = container_of(hooks, struct faults, packet_hooks);
	struct port *port = port_of(destination);
	struct subject subject;

	if (!faults->rule_count || is_unwanted_multicast(packet, port))
		return false;
	subject = packet_subject(packet, port);
	list_for_each(struct rule, rule, &faults->rules, link) {
		if (rule->serial <= packet->tampering.passed_rule)
			continue;
		packet->tampering.passed_rule = rule->serial;
		if (apply(rule, packet, &subject))
			return true;
	}
	packet_frees_slots(faults->hca, packet);
	return false;
}

bool packet_rule_covers(const struct rule *rule, const struct qp *sender, const struct qp *receiver)
{
	/* Direct requests would overtake the packets that it still keeps. */
	return rule->action.kind < PACKET_ACTIONS && (rule_is_active(rule) || rule->kept_count) &&
	       selector_takes_lane(&rule->selector, sender, receiver);
}

bool packet_faults_lose_by_chance(struct fault_hooks *hooks, const struct qp *sender,
				  const struct qp *receiver)
{
	bool loses = false;

	list_for_each(const struct rule, rule,
		      &container_of(hooks, struct faults, fault_hooks)->rules, link) {
		if ((!holds_back(rule) && !loses_by_chance(rule)) ||
		    !packet_rule_covers(rule, sender, receiver))
			continue;
		if (holds_back(rule))
			return false;
		loses = true;
	}
	return loses;
}
