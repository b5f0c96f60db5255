/* SPDX-License-Identifier: MIT */
#ifndef VSIM_HCA_MR_H
#define VSIM_HCA_MR_H

#include "emulator/hca/pd.h"

struct mr {
	struct object object;
	struct pd *pd;
	struct process *process; /* whose memory it is; NULL once that has gone */
	uint64_t length;
	uint32_t key;
};

int mr_create(struct context *context, struct process *process, const struct mr_request *request,
	      struct mr **result);
void mr_stop(struct object *object);

/* Revokes the regions in the memory of @process, which is going, on other processes' contexts. */
void mr_orphan_all(struct process *process);

#endif
