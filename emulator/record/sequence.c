// SPDX-License-Identifier: MIT
/* A ring of the last packets, events and faults, from which a sequence diagram can be drawn. */
#include "emulator/record/record.h"

#include <stdarg.h>

#include "common/clock.h"
#include "emulator/cm/cm.h"
#include "emulator/fabric/mad_names.h"
#include "emulator/hca/core/names.h"
#include "emulator/trace/trace_event.h"

static uint64_t forgotten(const struct sequence *sequence)
{
	return sequence->count > SEQUENCE_STEPS ? sequence->count - SEQUENCE_STEPS : 0;
}

struct step *sequence_add(struct sequence *sequence, const char *kind, const char *from,
			  const char *format, ...)
{
	struct step *step = &sequence->steps[sequence->count++ % SEQUENCE_STEPS];
	va_list arguments;

	*step = (struct step){ .time = clock_now(), .kind = kind, .from = from };
	va_start(arguments, format);
	vsnprintf(step->label, sizeof(step->label), format, arguments);
	va_end(arguments);
	return step;
}

void sequence_add_command(struct sequence *sequence, const char *text, uint64_t started)
{
	struct step command = *sequence_add(sequence, "fault", NULL, "%s", text);
	struct step *steps = sequence->steps;
	uint64_t i = sequence->count - 1;

	for (; i > forgotten(sequence) && steps[(i - 1) % SEQUENCE_STEPS].time > started; i--)
		steps[i % SEQUENCE_STEPS] = steps[(i - 1) % SEQUENCE_STEPS];
	command.time = started;
	steps[i % SEQUENCE_STEPS] = command;
}

static struct step *add_cm_message(struct sequence *sequence, const struct cm *cm,
				   const struct packet *packet, const struct subject *subject)
{
	struct step *step = sequence_add(sequence, "packet", subject->program, "cm %s",
					 cm_message_names.names[subject->message] ?: "datagram");
	const struct cm_connection *receiver;
	struct mad mad;
	uint64_t kind, id;

	if (packet->crossing == TO_WIRE ||
	    !mad_parse(&mad, packet->payload.data, packet->payload.length))
		return step;
	kind = mad_get(&mad, MAD_ATTRIBUTE);
	step->seeks_listener = kind == MAD_REQ || kind == MAD_SIDR_REQ;
	id = mad_get(&mad, kind == MAD_SIDR_REP ? MAD_SENDER_ID : MAD_RECEIVER_ID);
	receiver = table_get(&cm->connections, (uint32_t)id ^ cm->random_id_operand);
	if (receiver && !step->seeks_listener)
		step->to = receiver->id->channel->program;
	return step;
}

static const char *operation_of(const struct packet *packet, const struct subject *subject)
{
	if (packet_is_rnr_nak(packet))
		return "rnr nak";
	if (packet->op == PACKET_ACK && (packet->syndrome & SYNDROME_KIND) == SYNDROME_NAK)
		return "nak";
	return traffic_op_names.names[subject->op];
}

/* A port that is down or a cut lies in its way. */
static bool goes_nowhere(struct hca *hca, const struct packet *packet)
{
	return packet->crossing == WITHIN_FABRIC && packet->dest_qp != MULTICAST_QPN &&
	       !fabric_resolve_packet(&hca->fabric, packet);
}

void sequence_add_packet(struct sequence *sequence, struct hca *hca, const struct packet *packet,
			 const struct subject *subject)
{
	const struct qp *receiver =
		packet->crossing == TO_WIRE ? NULL : qp_by_number(hca, packet->dest_qp);
	struct step *step;

	if (subject->op == TRAFFIC_CM)
		step = add_cm_message(sequence, cm_of(hca), packet, subject);
	else if (subject->op == TRAFFIC_MAD)
		step = sequence_add(sequence, "packet", subject->program, "mad %s",
				    mad_name(packet).text);
	else
		step = sequence_add(sequence, "packet", subject->program, "%s psn %u",
				    operation_of(packet, subject), packet->psn);
	if (receiver)
		step->to = qp_subject(receiver).program;
	step->packet = packet;
	step->lost = goes_nowhere(hca, packet);
}

void sequence_lose_packet(struct sequence *sequence, const struct packet *packet)
{
	for (uint64_t i = sequence->count; i-- > forgotten(sequence);) {
		struct step *step = &sequence->steps[i % SEQUENCE_STEPS];

		if (step->packet == packet) {
			step->lost = true;
			return;
		}
	}
}

void sequence_find_listener(struct sequence *sequence, const char *program)
{
	for (uint64_t i = sequence->count; i-- > forgotten(sequence);) {
		struct step *step = &sequence->steps[i % SEQUENCE_STEPS];

		if (step->seeks_listener && !step->to) {
			step->to = program;
			if (!step->lost)
				return;
		}
	}
}

static json_t *step_json(const struct step *step, const struct hca *hca)
{
	const char *to = step->to ? attendee_of(step->to)->label : step->packet ? "fabric" : NULL;

	return json_pack("{s:f, s:s, s:s, s:s?, s:o, s:b}", "time",
			 (double)(step->time - hca->started) / NS_PER_S, "kind", step->kind, "from",
			 step->from ? attendee_of(step->from)->label : "fabric", "to", to, "label",
			 trace_event_text(step->label), "lost", step->lost);
}

/* NULL after the last. */
static const struct step *step_at(const struct sequence *sequence, uint64_t index)
{
	return index < sequence->count ? &sequence->steps[index % SEQUENCE_STEPS] : NULL;
}

json_t *sequence_json(const struct sequence *sequence, const struct sequence *mads,
		      const struct hca *hca)
{
	const uint64_t room = SEQUENCE_STEPS - (sequence->count - forgotten(sequence));
	uint64_t next = forgotten(sequence), next_mad = mads->count > room ? mads->count - room : 0;
	json_t *list = json_array();

	while (next < sequence->count || next_mad < mads->count) {
		const struct step *step = step_at(sequence, next), *mad = step_at(mads, next_mad);
		const bool mad_is_first = !step || (mad && mad->time < step->time);

		json_array_append_new(list, step_json(mad_is_first ? mad : step, hca));
		next += !mad_is_first;
		next_mad += mad_is_first;
	}
	return list;
}
