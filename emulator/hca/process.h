/* SPDX-License-Identifier: MIT */
/* A program that uses the fabric. */
#ifndef VSIM_HCA_PROCESS_H
#define VSIM_HCA_PROCESS_H

#include "emulator/hca/hca.h"
#include "emulator/shared/message.h"

/* See late_read.h. */
struct late_reads {
	struct list qps;
	struct timer timer;
	uint64_t waited_ns;
	uint64_t cpu_time; /* the process's, at the last look */
	int32_t poster;
};

struct process {
	struct hca *hca;
	struct list contexts;
	struct list refrains; /* see journal.c */
	bool exited;
	struct late_reads late_reads;
	struct remote_memory memory;
	int proc_fd; /* its /proc/self, which works across PID namespaces */
	uint32_t id;
	uint32_t regions;
	uint64_t locked_bytes;
	const char *name; /* outlasts the process */
};

/* Takes both descriptors, unless it fails. */
struct process *process_attach(struct hca *hca, const struct attach_request *request, int memory_fd,
			       int proc_fd);

/* Frees all that the process owns. */
void process_detach(struct process *process);

#endif
