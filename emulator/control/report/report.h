/* SPDX-License-Identifier: MIT */
/*
 * What "status", "events" and "fault list" print, as text or JSON. A report reads the HCA and
 * changes nothing. Its parts come in pairs, print_*() and *_json(). The report_*() functions return
 * 0, or -1 with @problem.
 */
#ifndef VSIM_CONTROL_REPORT_REPORT_H
#define VSIM_CONTROL_REPORT_REPORT_H

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>

#include "emulator/fabric/wire.h"
#include "emulator/hca/core/message_log.h"
#include "emulator/hca/core/qp.h"
#include "emulator/shared/text/problem.h"

int report_status(const struct hca *hca, bool json, FILE *output, struct problem *problem);
int report_graph(const struct hca *hca, FILE *output, struct problem *problem);
int report_events(const struct hca *hca, bool json, FILE *output, struct problem *problem);

/* These two first bring the counters up to date with what programs did without the HCA. */
struct fabric_activity measure_activity(struct hca *hca);
int report_activity(struct hca *hca, bool json, FILE *output, struct problem *problem);

int report_rules(const struct hca *hca, bool json, FILE *output, struct problem *problem);

/* What comes from a user may be any bytes, and JSON holds only UTF-8. */
static inline json_t *text_json(const char *bytes)
{
	json_t *text = json_string(bytes);

	return text ? text : json_null();
}

/* @guid is in host byte order. */
static inline json_t *guid_json(uint64_t guid)
{
	return json_sprintf("%016" PRIx64, guid);
}

const char *device_state_text(const struct device *device);
uint64_t log_forgotten(const struct hca *hca);
/* Prints the log entries from number @next up to the time @until. Returns the next number. */
uint64_t print_log(const struct hca *hca, uint64_t next, uint64_t until, FILE *output);
json_t *explanations_json(const struct hca *hca);
json_t *findings_json(const struct hca *hca);
json_t *rules_json(const struct hca *hca);
void print_rules(const struct hca *hca, const char *prefix, FILE *output);
json_t *qps_json(const struct context *context);
json_t *cqs_json(const struct context *context);
json_t *srqs_json(const struct context *context);
void print_queues(const struct context *context, FILE *output);
/* JSON null for a port that has no wire. */
json_t *wire_json(const struct wire *wire);
void print_wire(const struct wire *wire, FILE *output);
const char *link_state_text(const struct link_end *end);
/* The fields of a device's port that say where it is in its subnet, and in what state. */
json_t *port_place_json(const struct port *port);
json_t *switches_json(const struct hca *hca);
json_t *subnets_json(const struct hca *hca);
void print_topology(const struct hca *hca, FILE *output);
json_t *cm_ids_json(const struct hca *hca);
void print_cm_ids(const struct hca *hca, FILE *output);

/* Prints and frees @document, which is NULL if memory ran out. */
int report_json(json_t *document, FILE *output, struct problem *problem);

/* From now on, report_json() also refuses a document that lacks a part for want of memory. */
void report_watch_memory(void);

/* Requests that are posted, and that the device has not finished. */
uint32_t sends_outstanding(const struct qp *qp);

/* False if the QP is idle, or is making progress. */
bool diagnose_stall(struct cause *cause, const struct qp *qp);

#endif
