/* SPDX-License-Identifier: MIT */
/* An open umad or issm device, and what waits to be read from it. */
#ifndef VSIM_MAD_UMAD_FILE_H
#define VSIM_MAD_UMAD_FILE_H

#include <rdma/ib_user_mad.h>

#include "emulator/hca/core/process.h"
#include "emulator/mad/core/mad_layer.h"

#define MAX_AGENTS 32 /* of a file */

struct umad {
	struct table files;
	struct list live_files; /* in the order of their opening */
	uint32_t agents_ever;
	uint32_t first_numbers[]; /* of each device's ports */
};

struct umad_file {
	struct list link;
	struct umad *umad;
	struct umad_file_name name;
	struct port *port;     /* NULL once its device has gone */
	uint64_t owner_serial; /* of its opener, or of a child that has used it since that left */
	uint32_t owner_id;
	int fd;
	int access; /* O_RDWR or its like */
	bool holds_issm;
	bool has_had_agent;
	bool has_pkey_index; /* in its headers */
	struct umad_agent *agents[MAX_AGENTS];
	struct list inbox;
	size_t inbox_bytes;
	uint32_t inbox_count;
};

/* A system call of a program's, with its buffer or argument. */
struct umad_call_context {
	struct process *caller;
	const struct umad_request *request;
	struct umad_reply *reply;
};

static inline struct umad *umad_of(const struct hca *hca)
{
	return mad_layer_of(hca)->umad;
}

static inline size_t umad_header_size(const struct umad_file *file)
{
	return file->has_pkey_index ? sizeof(struct ib_user_mad_hdr) :
				      sizeof(struct ib_user_mad_hdr_old);
}

/* Both return 0 or EFAULT. */
int umad_copy_in(const struct umad_call_context *call, size_t offset, void *bytes, size_t length);
int umad_copy_out(const struct umad_call_context *call, size_t offset, const void *bytes,
		  size_t length);

void umad_send_token(const struct umad_file *file);

/* It is lost if the program has left too much unread. */
void umad_enqueue(struct umad_file *file, const struct ib_user_mad_hdr *header,
		  const uint8_t *message, size_t length);
int umad_read(struct umad_file *file, const struct umad_call_context *call);
void umad_empty_inbox(struct umad_file *file);

#endif
