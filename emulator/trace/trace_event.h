/* SPDX-License-Identifier: MIT */
/* Writing the Trace Event format. Times are clock_now()'s. */
#ifndef VSIM_TRACE_TRACE_EVENT_H
#define VSIM_TRACE_TRACE_EVENT_H

#include <jansson.h>

#include "emulator/trace/sink.h"

#define TRACE_EVENT_ENDING "\n]}\n"

struct event_writer {
	struct sink *sink;
	uint64_t origin; /* is time 0 in the file */
	uint64_t opened; /* nothing is shown as earlier */
	uint64_t ids;
};

/* A thread of a process, in the format's terms. */
struct track {
	int32_t pid;
	uint32_t tid;
};

/* Its texts are the emulator's own, and need no escapes. @args are the members of an object. */
struct slice {
	struct track track;
	const char *name;
	const char *args;
	uint64_t time;
};

/* The file starts with the name of a process. */
void trace_event_start(struct event_writer *writer, int32_t pid, const char *name);

/* Any bytes, as a JSON string. */
json_t *trace_event_text(const char *bytes);

void trace_event_name_process(struct event_writer *writer, int32_t pid, const char *name);
void trace_event_name_track(struct event_writer *writer, struct track track, const char *name);

/* From its time until now. Spans may overlap, and those of one name share a row of the process. */
void trace_event_span(struct event_writer *writer, const char *category, const struct slice *slice);

void trace_event_arrow(struct event_writer *writer, const struct slice *from,
		       const struct slice *to);

/* @name is any bytes. Frees @args, an object. */
void trace_event_mark(struct event_writer *writer, struct track track, uint64_t time,
		      const char *category, const char *name, json_t *args);

#endif
