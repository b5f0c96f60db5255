/* SPDX-License-Identifier: MIT */
#ifndef VSIM_SOFT_PD_H
#define VSIM_SOFT_PD_H

#include "verbs/soft/context.h"

struct soft_pd {
	struct ibv_pd pd;
	uint32_t domain; /* its number in the key table */
};

static inline struct soft_pd *to_soft_pd(const struct ibv_pd *pd)
{
	return container_of(pd, struct soft_pd, pd);
}

#endif
