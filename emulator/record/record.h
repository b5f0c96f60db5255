/* SPDX-License-Identifier: MIT */
/*
 * The record is the fabric's part of --record: a trace that sums up what a run did, and is written
 * as one JSON document when it ends. record.c listens, and keeps what concerns processes, rules and
 * the scenario. connections.c follows QPs, and sequence.c keeps the last things that happened.
 *
 * If memory runs out, a record has gaps.
 */
#ifndef VSIM_RECORD_RECORD_H
#define VSIM_RECORD_RECORD_H

#include "emulator/hca/core/qp.h"
#include "emulator/trace/trace.h"

extern const struct trace_format record_format;

struct connections {
	struct list ends;
	void *by_serial; /* a tree for tsearch() */
	size_t count;
};

void connections_init(struct connections *connections);

/* @qp has changed its state, or was there before the record. */
void connections_see_qp(struct connections *connections, const struct qp *qp);
void connections_count_packet(struct connections *connections, const struct qp *sender,
			      enum traffic_op op);
json_t *connections_json(const struct connections *connections);
void connections_free(struct connections *connections);

#define SEQUENCE_STEPS 128

struct step {
	uint64_t time;
	const char *kind;
	const char *from; /* programs, or NULL for the fabric */
	const char *to;
	const struct packet *packet; /* only for comparing: it may be gone */
	bool lost;
	bool seeks_listener;
	char label[96];
};

struct sequence {
	uint64_t count;
	struct step steps[SEQUENCE_STEPS];
};

__attribute__((format(printf, 4, 5))) struct step *sequence_add(struct sequence *sequence,
								const char *kind, const char *from,
								const char *format, ...);
void sequence_add_packet(struct sequence *sequence, struct hca *hca, const struct packet *packet,
			 const struct subject *subject);

/* A command is known only once it has succeeded. This puts it before its effects. */
void sequence_add_command(struct sequence *sequence, const char *text, uint64_t started);

/* A rule has lost @packet. */
void sequence_lose_packet(struct sequence *sequence, const struct packet *packet);

/* The latest request for a connection has turned out to be for @program. */
void sequence_find_listener(struct sequence *sequence, const char *program);

/* The latest of @mads fill the room that the steps of @sequence leave. */
json_t *sequence_json(const struct sequence *sequence, const struct sequence *mads,
		      const struct hca *hca);

#endif
