/* SPDX-License-Identifier: MIT */
/*
 * Linux's umad and issm devices, through which programs send and receive management datagrams.
 *
 *   file   one open() of a port's device
 *   agent  what a program registers in a umad file. It gets the requests of its class and methods,
 *          and the responses to its own requests
 *
 * Functions that can fail return 0 or the errno value that the kernel would give.
 */
#ifndef VSIM_MAD_UMAD_UMAD_H
#define VSIM_MAD_UMAD_UMAD_H

#include "emulator/hca/core/process.h"
#include "emulator/mad/core/mad_layer.h"

struct umad_file;

/* False if memory ran out. */
bool umad_start(struct hca *hca);

/* No file is open. */
void umad_stop(struct hca *hca);

/* Counts the ports of a node from 0. */
uint32_t umad_number(const struct port *port);

/* The file borrows @fd, for its tokens. */
int umad_open(const struct process *opener, const struct umad_open_request *request, int fd,
	      struct umad_file **file, struct umad_file_name *name);
void umad_close(struct umad_file *file);

int umad_execute(struct process *caller, const struct umad_request *request,
		 struct umad_reply *reply);

struct umad_summary {
	const struct port *port;
	bool is_issm;
	bool holds_issm; /* and does not wait for it */
	uint32_t agents;
	uint32_t unread;
};

/* Shows @visit each file of @owner whose device is still there. */
void umad_visit(const struct process *owner,
		void (*visit)(const struct umad_summary *summary, void *context), void *context);

/* Whether an agent has taken it. */
bool umad_offer(const struct mad_arrival *arrival);

/* Its files fail from now on, even if it comes back. */
void umad_lose_device(struct device *device);

#endif
