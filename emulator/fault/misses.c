// SPDX-License-Identifier: MIT
#include "emulator/fault/misses.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#include "common/clock.h"
#include "emulator/fault/traffic_map.h"
#include "emulator/hca/core/names.h"
#include "emulator/hca/core/trace_record.h"
#include "emulator/hca/ports/cable.h"

#define WARNINGS_SHOWN 20

/* What has happened to a port during the run. */
enum port_history {
	WAS_DOWN = 1 << 0,
	SWITCH_WAS_DOWN = 1 << 1,
	DEVICE_WAS_FAILED = 1 << 2,
	EVENTS_EXPECTED = 1 << 3,
	NO_TRAFFIC_EXPECTED = 1 << 4,
	FAILED_OVER_AT_START = 1 << 5,
	GID_CHANGE_EXPECTED = 1 << 6,
};

struct misses {
	struct list link;
	struct faults *faults;
	uint64_t started;
	uint64_t devices_opened;
	bool answers_for_faults;
	bool used_cables;
	bool has_tools; /* a program other than a subnet manager has sent management datagrams */
	struct traffic_map traffic;
	struct name_set expected_rules;

	size_t warning_count;
	struct problem warnings[WARNINGS_SHOWN];
	bool missed_traffic;

	uint8_t history[]; /* enum port_history, for each port */
};

static uint8_t *history_of(struct misses *misses, const struct port *port)
{
	const size_t device = (size_t)(port->device - misses->faults->hca->devices);

	return &misses->history[device * MAX_PORTS + port->number - 1];
}

/* An interface without carrier is not a fault that anybody asked for. */
static void note_failure(struct misses *misses, const struct port *port)
{
	/* A port that is as the configuration leaves it is no fault. */
	const enum ibv_port_state set_to = port->plug.plugged ? port->held_at : IBV_PORT_DOWN;
	const bool is_as_configured = set_to == port->device->spec.ports[port->number - 1].state &&
				      !port->phy.end.times_downed;

	*history_of(misses, port) |=
		(set_to == IBV_PORT_ACTIVE || is_as_configured ? 0 : WAS_DOWN) |
		(port->phy.attached_to->down ? SWITCH_WAS_DOWN : 0) |
		(port->device->state == DEVICE_FAILED ? DEVICE_WAS_FAILED : 0);
}

struct misses *misses_start(struct faults *faults, bool set_faults_up)
{
	struct hca *hca = faults->hca;
	struct misses *misses = calloc(1, sizeof(*misses) + hca->device_count * MAX_PORTS);

	if (!misses)
		return NULL;
	count_direct_work(hca);
	misses->faults = faults;
	misses->started = clock_now();
	misses->devices_opened = hca->devices_opened;
	misses->answers_for_faults = set_faults_up;
	for_each_port(port, hca) {
		note_failure(misses, port);
		if (set_faults_up && port->failover_is_new &&
		    port->failover_met_at < port->failed_over_at)
			*history_of(misses, port) |= FAILED_OVER_AT_START;
	}
	list_append(&faults->runs, &misses->link);
	return misses;
}

static bool is_about_link(enum ibv_event_type type)
{
	return type == IBV_EVENT_PORT_ERR || type == IBV_EVENT_PORT_ACTIVE ||
	       type == IBV_EVENT_DEVICE_FATAL;
}

static void observe_event(struct faults *faults, struct port *port,
			  const struct counter_entry *entry)
{
	/* A device's failure reaches whoever has it open, event or no event. */
	if (entry->measure == MEASURE_EVENTS_READ ||
	    (entry->detail == IBV_EVENT_DEVICE_FATAL && !list_is_empty(&port->device->contexts)))
		port->phy.met_at = clock_now();
	if (entry->measure != MEASURE_EVENTS || entry->detail == IBV_EVENT_PORT_ACTIVE)
		return;
	list_for_each(struct misses, misses, &faults->runs, link) {
		note_failure(misses, port);
		misses->answers_for_faults = true;
	}
}

void misses_observe(struct faults *faults, const struct counter_entry *entry)
{
	const struct subject *subject = &entry->subject;
	struct port *port;

	if (list_is_empty(&faults->runs) || !subject->device || subject->device->is_real)
		return;
	port = port_find(&faults->hca->devices[subject->device - faults->hca->devices],
			 subject->port ? subject->port : 1);
	if (!port)
		return;
	if (entry->measure == MEASURE_PACKETS && subject->op == TRAFFIC_MAD) {
		list_for_each(struct misses, misses, &faults->runs, link)
			misses->has_tools |= subject->program && !port->is_sm;
	} else if (entry->measure == MEASURE_PACKETS) {
		list_for_each(struct misses, misses, &faults->runs, link) {
			traffic_map_add(&misses->traffic, port, subject->to, entry->count);
			misses->used_cables |= subject->to && subject->to->phy.attached_to !=
								      port->phy.attached_to;
		}
	} else if ((entry->measure == MEASURE_EVENTS || entry->measure == MEASURE_EVENTS_READ) &&
		   is_about_link(entry->detail)) {
		observe_event(faults, port, entry);
	} else if (entry->measure == MEASURE_EVENTS_READ && entry->detail == IBV_EVENT_GID_CHANGE) {
		port->failover_met_at = clock_now();
	}
}

static uint8_t expectation_of(const struct condition *condition, bool exactly,
			      const struct port *port)
{
	const struct selector *selector = &condition->selector;
	const struct subject origin = { .device = port->device,
					.qp_num = selector->qp_num,
					.port = port->number };
	struct selector any_process = *selector;
	bool is_origin;

	any_process.process[0] = '\0';
	is_origin = selector_takes_origin(&any_process, &origin);
	switch (condition->kind) {
	case CONDITION_EVENTS:
	case CONDITION_EVENTS_READ:
		if (is_origin && condition->detail == IBV_EVENT_GID_CHANGE)
			return GID_CHANGE_EXPECTED;
		return is_origin && is_about_link(condition->detail) ? EVENTS_EXPECTED : 0;
	case CONDITION_PACKETS:
	case CONDITION_BYTES:
		if (!exactly || condition->amount || selector->qualities.messages ||
		    selector->ops || selector->qualities.has_size ||
		    selector->qualities.has_tclass || selector->qualities.types)
			return 0;
		if (selector->to)
			return selector_takes_destination(selector, port) ? NO_TRAFFIC_EXPECTED : 0;
		return is_origin ? NO_TRAFFIC_EXPECTED : 0;
	default:
		return 0;
	}
}

void misses_expect(struct faults *faults, const struct condition *condition, bool exactly)
{
	list_for_each(struct misses, misses, &faults->runs, link) {
		if (condition->kind == CONDITION_HITS)
			name_set_add(&misses->expected_rules, condition->rule);
		for_each_port(port, faults->hca)
			*history_of(misses, port) |= expectation_of(condition, exactly, port);
	}
}

__attribute__((format(printf, 3, 4))) static void warn(struct misses *misses, bool about_traffic,
						       const char *format, ...)
{
	struct problem warning;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(warning.text, sizeof(warning.text), format, arguments);
	va_end(arguments);
	make_printable(warning.text);
	misses->missed_traffic |= about_traffic;
	for (size_t i = 0; i < misses->warning_count && i < WARNINGS_SHOWN; i++) {
		if (!strcmp(misses->warnings[i].text, warning.text))
			return;
	}
	if (misses->warning_count < WARNINGS_SHOWN)
		misses->warnings[misses->warning_count] = warning;
	misses->warning_count++;
}

static void judge_rule(struct misses *misses, const struct rule *rule)
{
	const bool about_traffic = rule->action.kind < PACKET_ACTIONS;

	if (!rule_is_active(rule) || rule->fired_at >= misses->started ||
	    name_set_has(&misses->expected_rules, rule->name))
		return;
	misses->answers_for_faults |= rule->added_at >= misses->started;
	if (rule->hits)
		warn(misses, about_traffic, "rule \"%s\" (%.200s) never fired in this run",
		     rule->name, rule->text);
	else if (rule->matches)
		warn(misses, false,
		     "rule \"%s\" (%.200s) never fired: it let %" PRIu64 " match%s pass",
		     rule->name, rule->text, rule->matches, rule->matches == 1 ? "" : "es");
	else if (about_traffic && !selector_takes_sizes(&rule->selector, 0, MAX_MTU))
		warn(misses, false,
		     "rule \"%s\" (%.200s) never fired: its size is that of a packet's payload, which is at most %d",
		     rule->name, rule->text, MAX_MTU);
	else
		warn(misses, about_traffic,
		     "rule \"%s\" (%.200s) never fired: nothing matched it%s", rule->name,
		     rule->text,
		     rule->passed_mads ? ", and management datagrams match only \"op mad\"" : "");
}

void misses_end_rule(const struct rule *rule)
{
	list_for_each(struct misses, misses, &rule->faults->runs, link)
		judge_rule(misses, rule);
}

/* Such tools look at the whole fabric. Beside a program that uses verbs, they excuse no miss. */
static bool runs_only_tools(const struct misses *misses)
{
	return misses->has_tools && misses->faults->hca->devices_opened == misses->devices_opened &&
	       !misses->traffic.size;
}

static void judge_cuts_of(struct misses *misses, const struct port *port, const struct port *only)
{
	list_for_each(const struct cut, cut, &port->phy.cuts, link) {
		const struct port *other = port_of(cut->other);

		/* Both ends list the cut. */
		if (other < port || (only && other != only))
			continue;
		if (cut->met_at >= misses->started || runs_only_tools(misses) ||
		    (*history_of(misses, port) | *history_of(misses, other)) & NO_TRAFFIC_EXPECTED)
			continue;
		misses->answers_for_faults |= cut->made_at >= misses->started;
		warn(misses, true, "no traffic met the cut between %s and %s",
		     port_label(port).text, port_label(other).text);
	}
}

void misses_end_cut(struct faults *faults, const struct port *a, const struct port *b)
{
	list_for_each(struct misses, misses, &faults->runs, link)
		judge_cuts_of(misses, a < b ? a : b, a < b ? b : a);
}

static void judge_rules_and_cuts(struct misses *misses)
{
	list_for_each(const struct rule, rule, &misses->faults->rules, link)
		judge_rule(misses, rule);
	for_each_port(port, misses->faults->hca)
		judge_cuts_of(misses, port, NULL);
}

void misses_end_all(struct faults *faults)
{
	list_for_each(struct misses, misses, &faults->runs, link)
		judge_rules_and_cuts(misses);
}

static bool is_met_or_expected(struct misses *misses, const struct port *port)
{
	return port->phy.met_at >= misses->started ||
	       *history_of(misses, port) & (EVENTS_EXPECTED | NO_TRAFFIC_EXPECTED);
}

static bool needs_no_warning(struct misses *misses, const struct port *port)
{
	return port->phy.seen_at >= misses->started || runs_only_tools(misses) ||
	       is_met_or_expected(misses, port);
}

/* A program that finds a port down may go round the whole fabric, by TCP or shared memory. */
static bool a_failure_was_only_seen(struct misses *misses)
{
	for_each_port(port, misses->faults->hca) {
		if (*history_of(misses, port) & (WAS_DOWN | SWITCH_WAS_DOWN | DEVICE_WAS_FAILED) &&
		    !is_met_or_expected(misses, port) && port->phy.seen_at >= misses->started)
			return true;
	}
	return false;
}

static void judge_switch(struct misses *misses, const struct fabric_switch *each)
{
	uint8_t history = 0;

	list_for_each(const struct fabric_port, phy, &each->management.subnet->ports, link) {
		if (phy->attached_to != each)
			continue;
		if (needs_no_warning(misses, port_of(phy)))
			return;
		history |= *history_of(misses, port_of(phy));
	}
	if (history & SWITCH_WAS_DOWN)
		warn(misses, true, "no traffic and no program met switch %s while it was down",
		     each->spec.name);
}

/* The cables of a switch with devices are judged with that switch. */
static bool has_lost_devices(struct misses *misses, const struct subnet *subnet)
{
	list_for_each(const struct fabric_port, phy, &subnet->ports, link) {
		if (*history_of(misses, port_of(phy)) & SWITCH_WAS_DOWN)
			return true;
	}
	return false;
}

/* Routes move with each fault, so this only asks whether any traffic needed a cable at all. */
static void judge_cables(struct misses *misses)
{
	for_each_cable(cable, misses->faults->hca) {
		const struct subnet *subnet = fabric_port_at(cable->end)->subnet;
		const bool has_changed = cable->changed_at >= misses->started;

		if ((!has_changed && cable->end->state != IBV_PORT_DOWN) ||
		    subnet->met_at >= misses->started || has_lost_devices(misses, subnet))
			continue;
		misses->answers_for_faults |= has_changed;
		warn(misses, true,
		     "no traffic left its switch, so none met the failed link between %s and %s",
		     link_end_label(cable->end).text, link_end_label(cable->end->peer).text);
		return;
	}
}

static void judge_device(struct misses *misses, const struct device *device)
{
	bool unmet = true;

	for (uint8_t i = 0; i < device->spec.attr.phys_port_cnt; i++) {
		const struct port *port = &device->ports[i];

		if (needs_no_warning(misses, port))
			unmet = false;
		else if (*history_of(misses, port) & WAS_DOWN)
			warn(misses, true,
			     "no traffic and no program met port %s while it was down",
			     port_label(port).text);
	}
	if (unmet && *history_of(misses, &device->ports[0]) & DEVICE_WAS_FAILED)
		warn(misses, true, "no traffic and no program met the failure of %s",
		     device_label(device).text);
}

static void judge_failover(struct misses *misses, struct port *port)
{
	const uint8_t history = *history_of(misses, port);
	const bool failed_over =
		port->failed_over_at >= misses->started || history & FAILED_OVER_AT_START;

	port->failover_is_new = false;
	if (!failed_over || port->failover_met_at >= misses->started ||
	    history & GID_CHANGE_EXPECTED)
		return;
	misses->answers_for_faults = true;
	warn(misses, false, "no program read an event of the failover of port %s",
	     port_label(port).text);
}

static void judge_all(struct misses *misses)
{
	struct hca *hca = misses->faults->hca;

	count_direct_work(hca);
	judge_rules_and_cuts(misses);
	for_each_switch(each, &hca->fabric.topology)
		judge_switch(misses, each);
	if (!misses->used_cables && !runs_only_tools(misses))
		judge_cables(misses);
	for (size_t i = 0; i < hca->device_count; i++)
		judge_device(misses, &hca->devices[i]);
	for_each_port(port, hca)
		judge_failover(misses, port);
}

void misses_report(struct misses *misses, FILE *report)
{
	judge_all(misses);
	if (!misses->answers_for_faults && !misses->traffic.size)
		return;
	for (size_t i = 0; i < misses->warning_count && i < WARNINGS_SHOWN; i++) {
		fprintf(report, "verbsim: warning: %s\n", misses->warnings[i].text);
		TRACE(misses->faults->hca, .kind = TRACE_MISS, .warning = misses->warnings[i].text);
	}
	if (misses->warning_count > WARNINGS_SHOWN)
		fprintf(report, "verbsim: warning: %zu more faults missed\n",
			misses->warning_count - WARNINGS_SHOWN);
	if (misses->traffic.size && misses->missed_traffic) {
		fputs("verbsim: the traffic went ", report);
		traffic_map_print(&misses->traffic, report);
	} else if (!misses->traffic.size &&
		   misses->faults->hca->devices_opened != misses->devices_opened &&
		   (misses->missed_traffic || a_failure_was_only_seen(misses))) {
		fputs("verbsim: no traffic moved, although devices were opened\n", report);
	}
}

void misses_free(struct misses *misses)
{
	list_remove(&misses->link);
	traffic_map_free(&misses->traffic);
	name_set_free(&misses->expected_rules);
	free(misses);
}
