// SPDX-License-Identifier: MIT
#include "emulator/control/execute/baseline.h"

#include <stdlib.h>

#include "emulator/fault/condition_watch.h"
#include "emulator/fault/crash.h"
#include "emulator/fault/faults.h"
#include "emulator/fault/hold_faults.h"
#include "emulator/hca/awkward/awkward.h"
#include "emulator/hca/core/context.h"
#include "emulator/hca/direct/lane.h"
#include "emulator/hca/ports/cable.h"
#include "emulator/hca/ports/device.h"
#include "emulator/hca/ports/port_record.h"
#include "emulator/hca/ports/switch_record.h"
#include "emulator/mad/sa/administrator.h"
#include "emulator/mad/sma/agent.h"
#include "emulator/shared/text/shortage.h"

struct saved_device {
	enum device_state state;
	bool node_crashed;
	struct port_record ports[MAX_PORTS];
};

struct saved_cut {
	struct list link;
	struct port *ends[2];
	uint64_t made_at;
	uint64_t met_at;
};

struct saved_rule {
	struct list link;
	char name[MAX_NAME_SIZE];
	struct action action;
	struct selector selector;
	uint64_t serial;
	uint64_t added_at;
	uint64_t fired_at;
	bool released;
	char text[];
};

struct baseline {
	struct list cuts;
	struct list rules;
	struct end_record *switch_ports;
	bool is_incomplete;

	bool direct_allowed;
	bool quiet;
	unsigned int habits;
	struct check_setting check;
	double timer_scale;
	uint64_t seed;
	struct saved_device devices[];
};

static struct port_record *record_of(struct baseline *baseline, const struct port *port)
{
	const struct device *device = port->device;

	return &baseline->devices[device - device->hca->devices].ports[port->number - 1];
}

/* Each cut is seen from both of its ends. */
static void save_cut(struct baseline *baseline, struct port *port, const struct cut *cut)
{
	struct port *other = port_of(cut->other);
	struct saved_cut *saved;

	if (other < port)
		return;
	saved = malloc(sizeof(*saved));
	baseline->is_incomplete |= !saved;
	if (!saved)
		return;
	*saved = (struct saved_cut){ .ends = { port, other } };
	list_append(&baseline->cuts, &saved->link);
}

static void save_rule(struct baseline *baseline, const struct rule *rule)
{
	const size_t text_size = strlen(rule->text) + 1;
	struct saved_rule *saved = malloc(sizeof(*saved) + text_size);

	baseline->is_incomplete |= !saved;
	if (!saved)
		return;
	*saved = (struct saved_rule){ .action = rule->action,
				      .selector = rule->selector,
				      .serial = rule->serial,
				      .added_at = rule->added_at,
				      .released = rule->released };
	memcpy(saved->name, rule->name, sizeof(saved->name));
	memcpy(saved->text, rule->text, text_size);
	list_append(&baseline->rules, &saved->link);
}

static void discard(struct baseline *baseline)
{
	if (!baseline)
		return;
	list_for_each(struct saved_cut, cut, &baseline->cuts, link)
		free(cut);
	list_for_each(struct saved_rule, rule, &baseline->rules, link)
		free(rule);
	free(baseline->switch_ports);
	free(baseline);
}

int baseline_take(struct hca *hca, struct problem *problem)
{
	struct baseline *baseline =
		malloc(sizeof(*baseline) + hca->device_count * sizeof(struct saved_device));

	if (!baseline)
		return problem_set(problem, HCA_LACKS_MEMORY_WORDS);
	*baseline = (struct baseline){ .direct_allowed = hca->direct_allowed,
				       .quiet = hca->quiet,
				       .habits = hca->habits,
				       .check = hca->check,
				       .timer_scale = hca->timer_scale,
				       .seed = hca->seed.value };
	list_init(&baseline->cuts);
	list_init(&baseline->rules);
	for (size_t i = 0; i < hca->device_count; i++) {
		baseline->devices[i].state = hca->devices[i].state;
		baseline->devices[i].node_crashed = hca->devices[i].node_crashed;
	}
	for_each_port(port, hca) {
		port_record_take(record_of(baseline, port), port);
		list_for_each(const struct cut, cut, &port->phy.cuts, link)
			save_cut(baseline, port, cut);
	}
	list_for_each(const struct rule, rule, &faults_of(hca)->rules, link)
		save_rule(baseline, rule);
	baseline->switch_ports = switch_records_take(hca);
	if (baseline->is_incomplete || !baseline->switch_ports) {
		discard(baseline);
		return problem_set(problem, HCA_LACKS_MEMORY_WORDS);
	}
	discard(hca->baseline);
	hca->baseline = baseline;
	return 0;
}

int baseline_ensure(struct hca *hca, struct problem *problem)
{
	return hca->baseline ? 0 : baseline_take(hca, problem);
}

static void restore_hardware(struct hca *hca, struct baseline *baseline)
{
	sma_reset(hca);
	sa_reset(hca);
	switch_records_restore(baseline->switch_ports);
	for_each_port(port, hca)
		port_record_restore(record_of(baseline, port), port);
	for (size_t i = 0; i < hca->device_count; i++) {
		if (hca->devices[i].state != baseline->devices[i].state)
			device_set_state(&hca->devices[i], baseline->devices[i].state);
		if (hca->devices[i].node_crashed && !baseline->devices[i].node_crashed)
			node_boot(hca, hca->devices[i].spec.node);
		else if (!hca->devices[i].node_crashed && baseline->devices[i].node_crashed)
			node_crash(hca, hca->devices[i].spec.node);
	}
	for_each_port(port, hca)
		port_record_restore_lids(record_of(baseline, port), port);
	switch_records_settle(baseline->switch_ports, hca);
	for_each_port(port, hca)
		port_record_settle(record_of(baseline, port), port);
}

static void restore_settings(struct hca *hca, const struct baseline *baseline)
{
	hca->quiet = baseline->quiet;
	hca->timer_scale = baseline->timer_scale;
	hca->direct_allowed = baseline->direct_allowed;
	hca->check = baseline->check;
	awkward_choose(hca, baseline->habits);
	hca_set_seed(hca, baseline->seed);
}

static struct cut *live_cut(const struct saved_cut *saved, unsigned int end)
{
	return fabric_find_cut(&saved->ends[end]->phy, &saved->ends[!end]->phy);
}

/* The baseline's own faults will be back, so it is too soon to say that they have missed. */
static void withdraw_own_faults(struct hca *hca, struct baseline *baseline)
{
	list_for_each(struct saved_cut, saved, &baseline->cuts, link) {
		const struct cut *cut = live_cut(saved, 0);

		if (cut) {
			saved->made_at = cut->made_at;
			saved->met_at = cut->met_at;
			fabric_heal(&saved->ends[0]->phy, &saved->ends[1]->phy);
		}
	}
	list_for_each(struct saved_rule, saved, &baseline->rules, link) {
		struct rule *rule = rule_find(faults_of(hca), saved->name);

		if (rule && rule->serial == saved->serial) {
			saved->fired_at = rule->fired_at;
			rule_delete(rule);
		}
	}
}

static bool restore_cut(const struct saved_cut *saved)
{
	if (!fabric_cut(&saved->ends[0]->phy, &saved->ends[1]->phy))
		return false;
	for (unsigned int end = 0; end < 2; end++) {
		struct cut *cut = live_cut(saved, end);

		if (cut) {
			cut->made_at = saved->made_at;
			cut->met_at = saved->met_at;
		}
	}
	return true;
}

static bool restore_rule(struct hca *hca, const struct saved_rule *saved)
{
	struct rule *rule = rule_add(faults_of(hca), saved->name, saved->text, &saved->action,
				     &saved->selector);

	if (!rule)
		return false;
	/* If this very rule has run "reset all", its packet must not meet it a second time. */
	rule->serial = saved->serial;
	rule->added_at = saved->added_at;
	rule->fired_at = saved->fired_at;
	hold_faults_adopt(rule);
	if (saved->released)
		rule_release(rule);
	return true;
}

static bool restore_faults(struct hca *hca, struct baseline *baseline)
{
	bool complete = true;

	for_each_port(port, hca)
		plug_resume_flap(&port->plug, &record_of(baseline, port)->plug);
	switch_records_resume_flaps(baseline->switch_ports);
	list_for_each(const struct saved_cut, cut, &baseline->cuts, link)
		complete &= restore_cut(cut);
	list_for_each(const struct saved_rule, rule, &baseline->rules, link)
		complete &= restore_rule(hca, rule);
	return complete;
}

/* A wait that is under way, and a run's expectations, keep what they have counted. */
static void carry_watches_over(struct faults *faults)
{
	list_for_each(struct condition_watch, watch, &faults->watches, link) {
		if (watch->condition.kind < COUNTER_CONDITIONS)
			watch->condition.base =
				-(int64_t)condition_measure(faults, &watch->condition);
	}
}

static void clear_counts(struct hca *hca)
{
	/* These counts would otherwise turn up after the clearing. */
	count_direct_work(hca);
	table_for_each(struct context, context, &hca->contexts)
		count_calls(context);
	carry_watches_over(faults_of(hca));
	counters_clear(&hca->counters);
	roster_vacate(&hca->roster);
	table_for_each(const struct process, process, &hca->processes)
		roster_reseat(process->name, process->memory.identity.cookie);
	hca->event_count = hca->log_count = 0;
	for_each_port(port, hca)
		port_clear_counters(port);
	switches_clear_counters(hca);
	table_for_each(struct context, context, &hca->contexts) {
		context->events_lost = 0;
		store_relaxed(&context->header->era, hca->counters.era);
	}
}

int baseline_restore(struct hca *hca, struct problem *problem)
{
	bool complete;

	/* PSNs and counters stand still from here until they are cleared. */
	lanes_close_all(hca);
	restore_hardware(hca, hca->baseline);
	withdraw_own_faults(hca, hca->baseline);
	faults_reset(hca);
	/* What the old rules held back is delivered, and counted, before the new ones are there. */
	fabric_drain(&hca->fabric);
	restore_settings(hca, hca->baseline);
	complete = restore_faults(hca, hca->baseline);
	clear_counts(hca);
	return complete ? 0 : problem_set(problem, HCA_LACKS_MEMORY_WORDS);
}

void baseline_free(struct hca *hca)
{
	discard(hca->baseline);
	hca->baseline = NULL;
}
