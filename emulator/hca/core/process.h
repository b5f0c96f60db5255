/* SPDX-License-Identifier: MIT */
/* A program that uses the fabric. */
#ifndef VSIM_HCA_CORE_PROCESS_H
#define VSIM_HCA_CORE_PROCESS_H

#include "emulator/hca/core/hca.h"
#include "emulator/shared/socket/message.h"

/* See late_read.c. */
struct late_reads {
	struct list qps;
	struct timer timer;
	uint64_t waited_ns;
	uint64_t cpu_time; /* the process's, at the last look */
	int32_t poster;
};

/* See memlock.h. */
enum pinned_use {
	PINNED_REGIONS,
	PINNED_CQS,
	PINNED_QPS,
	PINNED_SRQS,
	PINNED_DOORBELLS,
	PINNED_USES,
};

/* Pages that count against a process, which may go before they do. */
struct pinned {
	uint64_t bytes;
	uint64_t process_serial;
	uint32_t process;
	enum pinned_use use;
};

struct process {
	struct hca *hca;
	struct list contexts;
	struct list repeated_entries; /* see message_log.c */
	bool exited;
	bool disconnected; /* it is kept only for the contexts that it has abandoned */
	struct late_reads late_reads;
	struct remote_memory memory; /* has the HCA's PID for it, or its own if it is hidden */
	bool hidden;		     /* its PID namespace is neither the HCA's nor within that */
	bool in_hca_namespace;
	uint64_t pid_namespace;
	int32_t own_pid;
	uint64_t serial; /* never reused */
	int proc_fd;	 /* its /proc/self, which works across PID namespaces */
	uint32_t id;
	uint32_t regions;
	uint64_t pinned_bytes[PINNED_USES];
	uint64_t lockable_bytes; /* as its latest request gave them */
	const char *name;	 /* its attendee's, which outlasts the process; see roster.h */

	/* For chance. Processes of one name that run together have the same identity. */
	uint64_t identity;
	uint32_t qp_connections;
	uint32_t cm_connections;
	uint32_t mads_sent;
	uint32_t calls_judged[CALL_COUNT];
	bool met_chance;
};

/* @pid is as the HCA sees it, or 0 if it cannot. Takes both descriptors, unless it fails. */
struct process *process_attach(struct hca *hca, const struct attach_request *request, pid_t pid,
			       int memory_fd, int proc_fd);

/* With the PID by which @viewer knows the process, or 0 if that is not certain. */
struct memory_identity process_identity_for(const struct process *process,
					    const struct process *viewer);

/* Gives it its identity for chance, and starts the counts of its parts again. */
void process_identify(struct process *process);

/* It owns nothing any more. */
void process_free(struct process *process);

#endif
