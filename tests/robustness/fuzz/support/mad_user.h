/* SPDX-License-Identifier: MIT */
/* A program's umad file, issm file and rdma_cm channel, on the first port of its device. */
#ifndef VSIM_TESTS_FUZZ_MAD_USER_H
#define VSIM_TESTS_FUZZ_MAD_USER_H

#include <rdma/ib_user_mad.h>

#include "tests/robustness/fuzz/support/program.h"

struct mad_user {
	struct stage *stage;
	const struct program *program;
	struct port *port;
	struct umad_file_name name;
	int umad;
	int issm; /* or -1 */
	struct cm_channel *channel;
	int channel_ends[2];
};

/* Its agents take all methods. The id of each is its enum mad_family. */
void user_open(struct mad_user *user, struct stage *stage, const struct program *program);
void user_close(struct mad_user *user);

void user_toggle_issm(struct mad_user *user);

/* A system call on the umad file, on a copy of @bytes. Returns its error. */
int user_call(const struct mad_user *user, enum umad_call call, uint64_t count, const void *bytes,
	      size_t size);

/* What user_open() registers for @family. */
struct ib_user_mad_reg_req2 registration_for(unsigned int family);

/* Has rdma_cm resolve a route to @peer and join a group. Under a manager, both ask its SA. */
void user_ask_rdma_cm(const struct mad_user *user, const struct fabric_port *peer);

#endif
