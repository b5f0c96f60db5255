// SPDX-License-Identifier: MIT
/* Installs the hooks through which the HCA consults rules and condition watches. */
#include "emulator/fault/faults.h"

#include <stdlib.h>

#include "emulator/fault/call_faults.h"
#include "emulator/fault/condition_watch.h"
#include "emulator/fault/hold_faults.h"
#include "emulator/fault/misses.h"
#include "emulator/fault/packet_faults.h"
#include "emulator/fault/request_faults.h"
#include "emulator/hca/ports/cable.h"
#include "emulator/hca/ports/port.h"

static struct faults *to_faults(struct fault_hooks *hooks)
{
	return container_of(hooks, struct faults, fault_hooks);
}

static bool covers(struct fault_hooks *hooks, const struct qp *sender, const struct qp *receiver)
{
	list_for_each(const struct rule, rule, &to_faults(hooks)->rules, link) {
		if (packet_rule_covers(rule, sender, receiver) ||
		    request_rule_covers(rule, sender, receiver) ||
		    hold_rule_covers(rule, sender, receiver))
			return true;
	}
	return condition_watches_cover(to_faults(hooks), sender, receiver);
}

static void observe(struct fault_hooks *hooks, const struct counter_entry *entry)
{
	condition_watches_observe(to_faults(hooks), entry);
	misses_observe(to_faults(hooks), entry);
}

static void settle(struct fault_hooks *hooks)
{
	condition_watches_settle(to_faults(hooks));
}

static void between_packets(struct packet_hooks *hooks)
{
	struct faults *faults = container_of(hooks, struct faults, packet_hooks);

	if (faults->watch_due || faults->changes_settled != faults->hca->state_changes)
		condition_watches_settle(faults);
}

bool faults_start(struct hca *hca,
		  int (*perform)(struct hca *hca, const char *command, struct problem *problem))
{
	struct faults *faults = calloc(1, sizeof(*faults));

	if (!faults)
		return false;
	faults->fault_hooks = (struct fault_hooks){
		.covers = covers,
		.loses_by_chance = packet_faults_lose_by_chance,
		.observe = observe,
		.settle = settle,
		.fail_send = request_faults_judge_send,
		.fail_receive = request_faults_judge_receive,
		.hold_completion = hold_faults_judge_completion,
		.hold_event = hold_faults_judge_event,
		.awaits_arming = hold_faults_await_arming,
	};
	faults->packet_hooks = (struct packet_hooks){ packet_faults_intercept, between_packets };
	faults->hca = hca;
	faults->watch_call = watch_call;
	faults->perform = perform;
	list_init(&faults->rules);
	list_init(&faults->runs);
	list_init(&faults->watches);
	list_init(&faults->own_counts);
	hca->fault_hooks = &faults->fault_hooks;
	hca->fabric.packet_hooks = &faults->packet_hooks;
	return true;
}

static void delete_rules(struct faults *faults)
{
	list_for_each(struct rule, rule, &faults->rules, link)
		rule_delete(rule);
}

void faults_stop(struct hca *hca)
{
	if (!hca->fault_hooks)
		return;
	delete_rules(faults_of(hca));
	free(faults_of(hca));
}

void faults_reset(struct hca *hca)
{
	misses_end_all(faults_of(hca));
	fabric_heal_all(&hca->fabric);
	for_each_port(port, hca) {
		if (plug_is_flapping(&port->plug))
			port_plug(port, true);
	}
	for_each_cable(cable, hca) {
		if (plug_is_flapping(&cable->plug))
			cable_plug(cable, true);
	}
	delete_rules(faults_of(hca));
}
