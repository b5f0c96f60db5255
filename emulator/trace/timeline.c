// SPDX-License-Identifier: MIT
/* What each process and QP did. A request is written when it ends, so nothing is kept. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/clock.h"
#include "emulator/fabric/mad_names.h"
#include "emulator/hca/core/names.h"
#include "emulator/hca/core/srq.h"
#include "emulator/hca/queues/send_queue.h"
#include "emulator/shared/text/wording.h"
#include "emulator/trace/trace.h"
#include "emulator/trace/trace_event.h"

/* A QP's track has its number, which is above this. */
#define FABRIC_TID 1

#define NAME_SIZE 64
#define ARGS_SIZE 256
#define PID_LIMIT (1 << 22) /* the kernel's */
#define UNFINISHED "UNFINISHED"

struct timeline {
	struct event_writer writer;
	struct hca *hca;
	struct track fabric_track;
};

/* Hidden processes may well have the same PID, each in its own namespace. */
static struct track track_of(const struct qp *qp)
{
	const struct process *process = qp->object.context->process;

	if (process->hidden)
		return (struct track){ PID_LIMIT + (int32_t)process->serial, qp->number };
	return (struct track){ process->memory.identity.pid, qp->number };
}

static void name_qp(struct timeline *timeline, const struct qp *qp)
{
	char name[NAME_SIZE + sizeof(struct device_label)];

	snprintf(name, sizeof(name), "QP 0x%x (%s on %s)", qp->number, qp_type_words(qp->type),
		 device_label(qp_device(qp)).text);
	trace_event_name_process(&timeline->writer, track_of(qp).pid,
				 qp->object.context->process->name);
	trace_event_name_track(&timeline->writer, track_of(qp), name);
}

/* The QP's own if it has one, or else the fabric's. */
static struct track track_for(const struct timeline *timeline, uint32_t qp_num)
{
	const struct qp *qp = qp_by_number(timeline->hca, qp_num);

	return qp && qp->attr.qp_state != IBV_QPS_RESET ? track_of(qp) : timeline->fabric_track;
}

static void show_request(struct timeline *timeline, const struct qp *qp, const char *category,
			 const char *what, uint64_t posted, const char *args)
{
	char name[NAME_SIZE];

	snprintf(name, sizeof(name), "QP 0x%x %s", qp->number, what);
	trace_event_span(&timeline->writer, category,
			 &(struct slice){ track_of(qp), name, args, posted });
}

/* wr_id is text, since JSON's numbers lose the low bits of a pointer. */
#define REQUEST_ARGS "\"wr_id\":\"%" PRIu64 "\",\"status\":\"%s\""

static void show_send(struct timeline *timeline, const struct qp *qp, const struct work *work,
		      uint32_t position, const char *status)
{
	char args[ARGS_SIZE];

	snprintf(args, sizeof(args), REQUEST_ARGS ",\"bytes\":%u,\"psn\":%u,\"signalled\":%s",
		 work->wqe.wr_id, status, work->length, work->first_psn,
		 work->wqe.flags & IBV_SEND_SIGNALED ? "true" : "false");
	show_request(timeline, qp, "send", opcode_words(work->wqe.opcode),
		     load_relaxed(send_ring_post_time(&qp->requester.ring, position)), args);
}

static void show_receive(struct timeline *timeline, const struct qp *qp, const struct cqe *cqe,
			 const char *status)
{
	char args[ARGS_SIZE];

	snprintf(args, sizeof(args), REQUEST_ARGS ",\"bytes\":%u", cqe->wr_id, status,
		 cqe->byte_len);
	show_request(timeline, qp, "receive", "receive",
		     load_relaxed(recv_ring_post_time(&qp->receives, cqe->retire)), args);
}

static void show_unfinished_sends(struct timeline *timeline, const struct qp *qp)
{
	const struct requester *requester = &qp->requester;
	const uint32_t tail = load_acquire(&qp->header->send_tail);
	uint32_t position = requester->finished;

	list_for_each(const struct work, work, &requester->works, link)
		show_send(timeline, qp, work, position++, UNFINISHED);
	for (; comes_before(position, tail) && tail - position <= requester->ring.depth;
	     position++) {
		const struct send_wqe wqe = *send_ring_slot(&requester->ring, position);
		char args[ARGS_SIZE];

		pin_copy();
		snprintf(args, sizeof(args), REQUEST_ARGS, wqe.wr_id, UNFINISHED);
		show_request(timeline, qp, "send", opcode_words(wqe.opcode),
			     load_relaxed(send_ring_post_time(&requester->ring, position)), args);
	}
}

/* An SRQ's receives are nobody's until a message takes one. */
static void show_unfinished_receives(struct timeline *timeline, const struct qp *qp)
{
	const struct recv_ring *ring = &qp->receives;
	struct receive receive;
	uint32_t first;

	if (!qp_has_receive_queue(qp))
		return;
	first = (uint32_t)load_acquire(&ring->header->taken) - qp->responder.has_receive;
	for (uint32_t i = 0, count = recv_ring_waiting(ring) + qp->responder.has_receive; i < count;
	     i++) {
		recv_ring_read(ring, recv_ring_slot_at(ring, first + i), &receive);
		show_receive(timeline, qp,
			     &(struct cqe){ .wr_id = receive.wr_id, .retire = receive.slot },
			     UNFINISHED);
	}
}

static void show_unfinished(struct timeline *timeline, const struct qp *qp)
{
	show_unfinished_sends(timeline, qp);
	show_unfinished_receives(timeline, qp);
}

/* NULL once it has completed, which an unreliable send does without waiting. */
/* @wr_id is NULL if that end has no request. */
static void describe_end(char args[ARGS_SIZE], const struct packet *packet, uint32_t peer,
			 const uint64_t *wr_id)
{
	const int length =
		snprintf(args, ARGS_SIZE, "\"psn\":%u,\"peer_qpn\":%u", packet->psn, peer);

	if (wr_id)
		snprintf(args + length, ARGS_SIZE - (size_t)length, ",\"wr_id\":\"%" PRIu64 "\"",
			 *wr_id);
}

static void show_message(struct timeline *timeline, const struct qp *qp,
			 const struct packet *packet)
{
	const struct qp *sender = packet_source(timeline->hca, packet);
	const struct work *work = sender ? work_that_sent(sender, packet->psn) : NULL;
	const bool is_send = packet_traits(packet) & IS_SEND;
	char from[ARGS_SIZE], to[ARGS_SIZE];

	describe_end(from, packet, qp->number, work ? &work->wqe.wr_id : NULL);
	describe_end(to, packet, packet->src_qp ? packet->src_qp : qp->attr.dest_qp_num,
		     packet_traits(packet) & (IS_SEND | HAS_IMMEDIATE) ?
			     &qp->responder.receive.wr_id :
			     NULL);
	trace_event_arrow(
		&timeline->writer,
		&(struct slice){ track_for(timeline, sender ? sender->number : 0),
				 is_send ? "send out" : "write out", from, packet->sent_at },
		&(struct slice){ track_of(qp), is_send ? "send in" : "write in", to, clock_now() });
}

static void show_mad(struct timeline *timeline, const struct packet *packet)
{
	const struct port *from = port_of(packet->sender);
	const struct mad *mad = packet_mad(packet);
	json_t *args = json_pack("{s:i, s:i}", "slid", packet->envelope.slid, "dlid",
				 packet->envelope.dlid);

	if (packet->sender)
		json_object_set_new(
			args, "from",
			trace_event_text(from ? port_label(from).text :
						packet->sender->attached_to->spec.name));
	if (packet->program)
		json_object_set_new(args, "process", trace_event_text(packet->program));
	if (mad) {
		json_object_set_new(args, "transaction",
				    json_sprintf("0x%016" PRIx64, mad_get(mad, MAD_TRANSACTION)));
		json_object_set_new(args, "modifier",
				    json_integer((json_int_t)mad_get(mad, MAD_MODIFIER)));
		json_object_set_new(args, "status", json_integer(mad_status(mad)));
	}
	trace_event_mark(&timeline->writer, timeline->fabric_track, packet->sent_at, "mad",
			 mad_name(packet).text, args);
}

static void show_state(struct timeline *timeline, const struct qp *qp)
{
	/* Every QP starts so, and an XRC receive QP may have moved to another process. */
	if (qp->attr.qp_state == IBV_QPS_INIT || qp->xrc_domain)
		name_qp(timeline, qp);
	if (qp->attr.qp_state != IBV_QPS_RESET || qp->attr.port_num)
		trace_event_mark(&timeline->writer, track_of(qp), clock_now(), "state",
				 qp_state_words(qp->attr.qp_state), json_object());
}

static void show_event(struct timeline *timeline, const struct past_event *event)
{
	json_t *args = json_pack("{s:s}", "device", device_label(event->device).text);

	if (event->subject != SUBJECT_DEVICE)
		json_object_set_new(args, event_subject_keys[event->subject],
				    json_integer(event->element));
	if (event->pid)
		json_object_set_new(args, "pid", json_integer(event->pid));
	trace_event_mark(&timeline->writer,
			 track_for(timeline, event->subject == SUBJECT_QP ? event->element : 0),
			 clock_now(), "event", event_names.names[event->type], args);
}

static void show_entry(struct timeline *timeline, const struct past_entry *past)
{
	const struct log_entry *entry = &past->entry;

	if (entry->kind != ENTRY_PROBE)
		trace_event_mark(&timeline->writer, track_for(timeline, entry->qp_num), clock_now(),
				 "explanation", entry->name,
				 json_pack("{s:i, s:o, s:o}", "pid", past->pid, "what",
					   trace_event_text(entry->what), "why",
					   trace_event_text(entry->why)));
}

static void show_fault(struct timeline *timeline, const struct trace_record *fault)
{
	const struct subject *subject = fault->strike.subject;
	json_t *args = json_pack("{s:o}", "rule", trace_event_text(fault->strike.rule));

	if (subject->device)
		json_object_set_new(args, "device",
				    json_string(device_label(subject->device).text));
	if (fault->packet) {
		json_object_set_new(args, "op", json_string(traffic_op_names.names[subject->op]));
		json_object_set_new(args, "psn", json_integer(fault->packet->psn));
		if (subject->op == TRAFFIC_MAD)
			json_object_set_new(args, "mad", json_string(mad_name(fault->packet).text));
	}
	trace_event_mark(&timeline->writer, track_for(timeline, subject->qp_num), clock_now(),
			 "fault", fault->strike.name, args);
}

static void see(void *writer, const struct trace_record *record)
{
	struct timeline *timeline = writer;
	const struct qp *qp = record->qp;

	switch (record->kind) {
	case TRACE_PACKET_SENT:
		if (packet_is_management(record->packet))
			show_mad(timeline, record->packet);
		break;
	case TRACE_MESSAGE_IN:
		show_message(timeline, qp, record->packet);
		break;
	case TRACE_SEND_DONE:
		show_send(timeline, qp, oldest_work(qp), qp->requester.finished,
			  status_names.names[record->cqe->status]);
		break;
	case TRACE_RECEIVE_DONE:
		show_receive(timeline, qp, record->cqe, status_names.names[record->cqe->status]);
		break;
	case TRACE_DISCARD:
		show_unfinished(timeline, qp);
		break;
	case TRACE_QP_STATE:
		show_state(timeline, qp);
		break;
	case TRACE_EVENT:
		show_event(timeline, record->event);
		break;
	case TRACE_LOG_ENTRY:
		show_entry(timeline, record->entry);
		break;
	case TRACE_FAULT:
		show_fault(timeline, record);
		break;
	case TRACE_COMMAND:
		trace_event_mark(&timeline->writer, timeline->fabric_track, record->command.started,
				 "command", record->command.text, json_object());
		break;
	default:
		break;
	}
}

static void *open_timeline(struct hca *hca, struct sink *sink, const struct trace_request *request)
{
	struct timeline *timeline = malloc(sizeof(*timeline));

	(void)request;
	if (!timeline)
		return NULL;
	*timeline = (struct timeline){
		.writer = { .sink = sink, .origin = hca->started, .opened = clock_now() },
		.hca = hca,
		.fabric_track = { getpid(), FABRIC_TID },
	};
	trace_event_start(&timeline->writer, getpid(), "verbsim");
	trace_event_name_track(&timeline->writer, timeline->fabric_track, "fabric");
	table_for_each(const struct qp, qp, &hca->qps)
		name_qp(timeline, qp);
	return timeline;
}

static void close_timeline(void *writer)
{
	struct timeline *timeline = writer;

	table_for_each(const struct qp, qp, &timeline->hca->qps)
		show_unfinished(timeline, qp);
	free(timeline);
}

const struct trace_format timeline_format = {
	.name = "timeline",
	.ending = TRACE_EVENT_ENDING,
	.open = open_timeline,
	.see = see,
	.close = close_timeline,
};
