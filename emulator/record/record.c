// SPDX-License-Identifier: MIT
#include "emulator/record/record.h"

#include <inttypes.h>
#include <stdlib.h>

#include "common/clock.h"
#include "emulator/cm/event.h"
#include "emulator/control/report/report.h"
#include "emulator/fabric/mad_names.h"
#include "emulator/fault/call_faults.h"
#include "emulator/fault/rule.h"
#include "emulator/hca/awkward/awkward.h"
#include "emulator/hca/core/call_sites.h"
#include "emulator/hca/core/cq.h"
#include "emulator/hca/core/event.h"
#include "emulator/hca/core/names.h"
#include "emulator/shared/text/wording.h"
#include "emulator/trace/trace_event.h"

/* A program can make up more kinds of datagram than a record has room for. */
#define MOST_MAD_KINDS 256

struct record {
	struct hca *hca;
	struct sink *sink;
	uint64_t opened;
	uint64_t earlier_acts[HABIT_COUNT];
	json_t *processes; /* by label. The sites of each are by call and word until the end */
	json_t *cm_messages;
	json_t *mads;
	json_t *hits; /* by rule */
	json_t *scenario;
	json_t *missed;
	struct connections connections;
	struct sequence sequence;
	struct sequence mad_sequence; /* apart, or a subnet manager would push all else out */
};

static const char *const object_names[OBJECT_KINDS] = {
	[OBJECT_PD] = "pd", [OBJECT_DM] = "dm",	  [OBJECT_XRCD] = "xrcd",	[OBJECT_MR] = "mr",
	[OBJECT_MW] = "mw", [OBJECT_AH] = "ah",	  [OBJECT_CHANNEL] = "channel", [OBJECT_CQ] = "cq",
	[OBJECT_QP] = "qp", [OBJECT_SRQ] = "srq",
};

static void add_to(json_t *counts, const char *key, uint64_t amount)
{
	if (!key || !amount)
		return;
	amount += (uint64_t)json_integer_value(json_object_get(counts, key));
	json_object_set_new(counts, key, json_integer((json_int_t)amount));
}

static json_t *process_of(struct record *record, const char *program)
{
	const struct attendee *attendee = program ? attendee_of(program) : NULL;
	json_t *process = attendee ? json_object_get(record->processes, attendee->label) : NULL;

	if (attendee && !process) {
		json_object_set_new(
			record->processes, attendee->label,
			json_pack(
				"{s:s, s:o, s:s?, s:n, s:s, s:[], s:{}, s:{}, s:i, s:{s:{}, s:i, s:{}, s:i, s:{}, s:{}, s:{}, s:{}}}",
				"label", attendee->label, "name", trace_event_text(program), "side",
				side_name(attendee->side), "pid", "node", "", "devices", "sites",
				"left", "channels", 0, "told", "failed_calls", "explanations", 0,
				"error_completions", "unpolled", 0, "events", "events_read",
				"cm_events", "cm_events_read"));
		process = json_object_get(record->processes, attendee->label);
	}
	if (process && attendee->pid && json_is_null(json_object_get(process, "pid")))
		json_object_set_new(process, "pid", json_integer(attendee->pid));
	return process;
}

static json_t *part_of(struct record *record, const char *program, const char *part)
{
	return json_object_get(process_of(record, program), part);
}

static void count_told(struct record *record, const char *program, const char *topic,
		       const char *word)
{
	add_to(json_object_get(part_of(record, program, "told"), topic), word, 1);
}

static json_t *text_or_null(const char *text)
{
	return *text ? trace_event_text(text) : json_null();
}

static json_t *build_id_json(const struct line_request *in_file)
{
	char text[2 * sizeof(in_file->build_id) + 1] = "";

	for (size_t i = 0; i < in_file->id_size; i++)
		sprintf(text + 2 * i, "%02x", in_file->build_id[i]);
	return text_or_null(text);
}

static json_t *site_json(const struct site_use *use, const char *word, double time)
{
	const struct site_description *place = &use->site->place;

	return json_pack("{s:s, s:s, s:o, s:o, s:o, s:o, s:I, s:b, s:i, s:f, s:f}", "call",
			 call_traits[use->call].name, "at", word, "function",
			 text_or_null(place->source.function), "source",
			 text_or_null(place->source.line), "module", text_or_null(place->module),
			 "build_id", build_id_json(&place->in_file), "offset",
			 (json_int_t)place->in_file.address, "inside_rdma_cm", use->inside_rdma_cm,
			 "count", 0, "first", time, "last", time);
}

/* The copies that inlining makes of one line are one site, as they are to a rule. */
static void count_site(const struct record *record, json_t *sites, const struct site_use *use)
{
	const double time = (double)(use->time - record->hca->started) / NS_PER_S;
	char word[MAX_NAME_SIZE], key[2 * MAX_NAME_SIZE];
	json_t *site, *last;

	site_write_word(use->site, word);
	snprintf(key, sizeof(key), "%u %s", use->call, word);
	if (!json_object_get(sites, key))
		json_object_set_new(sites, key, site_json(use, word, time));
	site = json_object_get(sites, key);
	add_to(site, "count", use->count);
	last = json_object_get(site, "last");
	if (time > json_real_value(last))
		json_real_set(last, time);
}

static void note_device(json_t *devices, const struct device *device)
{
	const struct device_label label = device_label(device);

	for (size_t i = 0; i < json_array_size(devices); i++) {
		if (!strcmp(json_string_value(json_array_get(devices, i)), label.text))
			return;
	}
	json_array_append_new(devices, json_string(label.text));
}

static void see_calls(struct record *record, const struct site_use *use)
{
	const struct subject *subject = &use->subject;
	const char *node = subject->device ? subject->device->spec.node : subject->node;
	const char *name = call_traits[use->call].name;
	json_t *process = process_of(record, subject->program);

	if (node)
		json_object_set_new(process, "node", trace_event_text(node));
	if (subject->device)
		note_device(json_object_get(process, "devices"), subject->device);
	if (use->site)
		count_site(record, json_object_get(process, "sites"), use);
	if (use->error) {
		count_told(record, subject->program, "failed_calls", name);
		sequence_add(&record->sequence, "call", subject->program, "%s failed with %s", name,
			     errno_words(use->error));
	} else if (use->call == CALL_ibv_create_comp_channel) {
		add_to(process, "channels", use->count);
	}
}

static struct sequence *sequence_for(struct record *record, const struct subject *subject)
{
	return subject->op == TRAFFIC_MAD ? &record->mad_sequence : &record->sequence;
}

static void count_mad(json_t *mads, const struct packet *packet)
{
	const struct mad_name name = mad_name(packet);
	const bool fits =
		json_object_size(mads) < MOST_MAD_KINDS || json_object_get(mads, name.text);

	add_to(mads, fits ? name.text : "others", 1);
}

static void see_packet(struct record *record, const struct packet *packet)
{
	const struct subject subject = packet_subject(packet, NULL);

	if (subject.op == TRAFFIC_CM)
		add_to(record->cm_messages, cm_message_names.names[subject.message], 1);
	else if (subject.op == TRAFFIC_MAD)
		count_mad(record->mads, packet);
	else
		connections_count_packet(&record->connections, packet_source(record->hca, packet),
					 subject.op);
	sequence_add_packet(sequence_for(record, &subject), record->hca, packet, &subject);
}

static void see_completion(struct record *record, const struct qp *qp, const struct cqe *cqe,
			   const char *queue)
{
	const char *program = qp_subject(qp).program, *status = status_names.names[cqe->status];
	const json_t *errors;

	if (cqe->status == IBV_WC_SUCCESS)
		return;
	errors = json_object_get(part_of(record, program, "told"), "error_completions");
	/* A deep queue's flushes would push their cause out of the sequence. */
	if (cqe->status != IBV_WC_WR_FLUSH_ERR || !json_object_get(errors, status))
		sequence_add(&record->sequence, "completion", program, "%s %s", queue, status);
	count_told(record, program, "error_completions", status);
}

static void see_event(struct record *record, const char *program, const char *topic,
		      const char *name)
{
	count_told(record, program, topic, name);
	sequence_add(&record->sequence, "event", program, "%s", name);
}

static void see_fault(struct record *record, const struct trace_record *fault)
{
	const struct rule *rule = rule_find(faults_of(record->hca), fault->strike.name);
	struct sequence *sequence = sequence_for(record, fault->strike.subject);

	add_to(record->hits, fault->strike.name, 1);
	if (fault->packet && rule &&
	    (rule->action.kind == ACTION_DROP || rule->action.kind == ACTION_CORRUPT))
		sequence_lose_packet(sequence, fault->packet);
	sequence_add(sequence, "fault", fault->strike.subject->program, "%s", fault->strike.rule);
}

/* @context is about to go, or is still there at the end. */
static void count_leftovers(struct record *record, const struct context *context, bool is_open)
{
	json_t *left = part_of(record, context->process->name, "left");

	add_to(left, "context", is_open);
	for (enum object_kind kind = 0; kind < OBJECT_KINDS; kind++) {
		table_for_each(const struct object, object, &context->objects[kind])
			add_to(left, object_names[kind], !object->destroyed);
	}
	for_each_object(const struct cq, cq, context, OBJECT_CQ)
		add_to(part_of(record, context->process->name, "told"), "unpolled",
		       cq_room_taken(cq) - cq->held.count);
}

static void see(void *writer, const struct trace_record *seen)
{
	struct record *record = writer;

	switch (seen->kind) {
	case TRACE_PACKET_SENT:
		see_packet(record, seen->packet);
		break;
	case TRACE_SEND_DONE:
		see_completion(record, seen->qp, seen->cqe, "send");
		break;
	case TRACE_RECEIVE_DONE:
		see_completion(record, seen->qp, seen->cqe, "receive");
		break;
	case TRACE_QP_STATE:
		connections_see_qp(&record->connections, seen->qp);
		break;
	case TRACE_LOG_ENTRY:
		add_to(part_of(record, seen->entry->program, "told"), "explanations",
		       seen->entry->entry.kind == ENTRY_EXPLANATION);
		break;
	case TRACE_FAULT:
		see_fault(record, seen);
		break;
	case TRACE_COMMAND:
		if (!seen->command.is_setting)
			sequence_add_command(&record->sequence, seen->command.text,
					     seen->command.started);
		break;
	case TRACE_CALLS:
		see_calls(record, seen->use);
		break;
	case TRACE_EVENT_DELIVERED:
		see_event(record, seen->told.program, "events", event_names.names[seen->told.type]);
		break;
	case TRACE_EVENT_READ:
		if (seen->told.type < event_names.count)
			count_told(record, seen->told.program, "events_read",
				   event_names.names[seen->told.type]);
		break;
	case TRACE_CM_EVENT:
		if (seen->told.type == RDMA_CM_EVENT_CONNECT_REQUEST)
			sequence_find_listener(&record->sequence, seen->told.program);
		see_event(record, seen->told.program, "cm_events", cm_event_names[seen->told.type]);
		break;
	case TRACE_CM_EVENT_READ:
		count_told(record, seen->told.program, "cm_events_read",
			   cm_event_names[seen->told.type]);
		break;
	case TRACE_CM_ID_LEFT:
		add_to(part_of(record, seen->told.program, "left"), "cm_id", 1);
		break;
	case TRACE_CONTEXT_END:
		count_leftovers(record, seen->context, seen->context->process->exited);
		break;
	case TRACE_SCRIPT_LINE:
		json_array_append_new(record->scenario,
				      json_pack("{s:o, s:o, s:s}", "label",
						trace_event_text(seen->line.label), "text",
						trace_event_text(seen->line.text), "state",
						seen->line.state));
		break;
	case TRACE_MISS:
		json_array_append_new(record->missed, trace_event_text(seen->warning));
		break;
	default:
		break;
	}
}

static void *open_record(struct hca *hca, struct sink *sink, const struct trace_request *request)
{
	struct record *record = calloc(1, sizeof(*record));

	(void)request;
	if (!record)
		return NULL;
	record->hca = hca;
	record->sink = sink;
	record->opened = clock_now() - hca->started;
	record->processes = json_object();
	record->cm_messages = json_object();
	record->mads = json_object();
	record->hits = json_object();
	record->scenario = json_array();
	record->missed = json_array();
	for (enum habit habit = 0; habit < HABIT_COUNT; habit++)
		record->earlier_acts[habit] = awkward_count_acts(hca, habit);
	connections_init(&record->connections);
	table_for_each(const struct qp, qp, &hca->qps)
		connections_see_qp(&record->connections, qp);
	watch_sites(faults_of(hca), true);
	return record;
}

/* A process that has just died may not have been noticed, and counts the same either way. */
static void finish_record(void *writer)
{
	struct record *record = writer;

	table_for_each(struct context, context, &record->hca->contexts) {
		sites_collect(context);
		count_events_read(context);
		count_leftovers(record, context, true);
	}
	table_for_each(const struct cm_channel, channel, &cm_of(record->hca)->channels)
		cm_channel_show_ids_left(channel);
}

static json_t *values_of(json_t *object)
{
	json_t *list = json_array(), *value;
	const char *key;

	json_object_foreach(object, key, value)
		json_array_append(list, value);
	return list;
}

static json_t *processes_json(const struct record *record)
{
	json_t *list = values_of(record->processes);

	for (size_t i = 0; i < json_array_size(list); i++) {
		json_t *process = json_array_get(list, i);

		json_object_set_new(process, "sites", values_of(json_object_get(process, "sites")));
	}
	return list;
}

static json_t *hits_json(const struct record *record)
{
	json_t *list = json_array(), *hits;
	const char *name;

	list_for_each(const struct rule, rule, &faults_of(record->hca)->rules, link) {
		if (!json_object_get(record->hits, rule->name))
			json_object_set_new(record->hits, rule->name, json_integer(0));
	}
	json_object_foreach(record->hits, name, hits)
		json_array_append_new(list, json_pack("{s:s, s:O}", "name", name, "hits", hits));
	return list;
}

static json_t *habits_json(const struct record *record)
{
	json_t *counts = json_object();

	for (enum habit habit = 0; habit < HABIT_COUNT; habit++)
		add_to(counts, habit_name(habit),
		       awkward_count_acts(record->hca, habit) - record->earlier_acts[habit]);
	return counts;
}

/* Takes @entries, and returns those of this run. */
static json_t *since_opening(const struct record *record, json_t *entries)
{
	while (json_array_size(entries) &&
	       json_real_value(json_object_get(json_array_get(entries, 0), "time")) <
		       (double)record->opened / NS_PER_S)
		json_array_remove(entries, 0);
	return entries;
}

static int write_piece(const char *bytes, size_t size, void *sink)
{
	sink_add(sink, bytes, size);
	return 0;
}

static void close_record(void *writer)
{
	struct record *record = writer;
	struct hca *hca = record->hca;
	json_t *document = json_pack(
		"{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "seed",
		json_sprintf("%" PRIu64, hca->seed.value), "processes", processes_json(record),
		"connections", connections_json(&record->connections), "cm_messages",
		record->cm_messages, "mads", record->mads, "rules", hits_json(record), "habits",
		habits_json(record), "scenario", record->scenario, "missed", record->missed,
		"findings", since_opening(record, findings_json(hca)), "explanations",
		since_opening(record, explanations_json(hca)), "sequence",
		sequence_json(&record->sequence, &record->mad_sequence, hca));

	if (!json_dump_callback(document, write_piece, record->sink, JSON_COMPACT))
		sink_end_record(record->sink);
	watch_sites(faults_of(hca), false);
	json_decref(document);
	json_decref(record->processes);
	json_decref(record->hits);
	connections_free(&record->connections);
	free(record);
}

const struct trace_format record_format = {
	.name = "record",
	.ending = "\n",
	.open = open_record,
	.see = see,
	.finish = finish_record,
	.close = close_record,
};
