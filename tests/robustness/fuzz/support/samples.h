/* SPDX-License-Identifier: MIT */
/* A request of every kind that is likely to succeed, for a target to start from. */
#ifndef VSIM_TESTS_FUZZ_SAMPLES_H
#define VSIM_TESTS_FUZZ_SAMPLES_H

#include "emulator/hca/core/hca.h"
#include "emulator/shared/socket/message.h"

/* The sample commands harm no program with another name. */
#define SAMPLE_PROGRAM "rogue"

/* The variants of OP_CM_COMMAND after these are the library's own codes. */
#define CM_KERNEL_CODES 32
#define CM_OWN_CODES (CM_SET_ASIDE - CM_FIRST_OWN_CODE + 1)

/* What varies. Live handles and ids are small numbers. */
struct sample_choice {
	uint8_t op;
	uint8_t handle;
	uint8_t variant; /* a kind, a state, a text or an rdma_cm command, by @op */
	uint8_t other;	 /* a second handle, a QP's number less the first, a size or a service */
};

/* Leaves out the context, the rdma_cm channel and the umad file. */
void sample_request(struct command_request *message, const struct hca *hca,
		    struct sample_choice choice);
/* New ones, of the kinds that it brings. */
struct fd_bundle sample_descriptors(struct sample_choice choice);

#endif
