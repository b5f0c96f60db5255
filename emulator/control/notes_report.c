// SPDX-License-Identifier: MIT
/* The journal's part of the events. */
#include <inttypes.h>

#include "comp/clock.h"
#include "emulator/control/report.h"

uint64_t notes_forgotten(const struct hca *hca)
{
	return hca->note_count > NOTE_HISTORY ? hca->note_count - NOTE_HISTORY : 0;
}

static json_t *note_json(const struct past_note *past)
{
	const struct note *note = &past->note;

	return json_pack("{s:f, s:o, s:s, s:s, s:i, s:o, s:o, s:o, s:o, s:I, s:b}", "time",
			 (double)past->time / NS_PER_S, "name", text_json(note->name), "node",
			 past->device->spec.node, "device", past->device->spec.name, "pid",
			 past->pid, "process", text_json(past->program), "qpn",
			 note->qp_num ? json_integer(note->qp_num) : json_null(), "what",
			 text_json(note->what), "why", text_json(note->why), "times",
			 (json_int_t)note->times, "probe", note->kind == NOTE_PROBE);
}

json_t *explanations_json(const struct hca *hca)
{
	json_t *list = json_array();

	for (uint64_t i = notes_forgotten(hca); i < hca->note_count; i++)
		json_array_append_new(list, note_json(&hca->notes[i % NOTE_HISTORY]));
	return list;
}

uint64_t print_notes(const struct hca *hca, uint64_t next, uint64_t until, FILE *output)
{
	for (; next < hca->note_count && hca->notes[next % NOTE_HISTORY].time <= until; next++) {
		const struct past_note *past = &hca->notes[next % NOTE_HISTORY];

		if (past->note.kind == NOTE_PROBE)
			continue;
		fprintf(output, "%11.6f %s, in process %d", (double)past->time / NS_PER_S,
			past->note.what, past->pid);
		if (past->note.times > 1)
			fprintf(output, " (%" PRIu64 " like this)", past->note.times);
		fprintf(output, ":\n%11s %s\n", "", past->note.why);
	}
	return next;
}
