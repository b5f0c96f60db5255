/* SPDX-License-Identifier: MIT */
/* What the built-in manager remembers of its clients, and the kernel's client of its queries. */
#ifndef VSIM_MAD_SA_STATE_H
#define VSIM_MAD_SA_STATE_H

#include "emulator/mad/transfer/endpoint.h"

/* Of one subnet. */
struct registry {
	struct table groups; /* by multicast LID, from the first */
	uint32_t member_count;
	struct table services;
	struct table subscriptions;
	uint32_t activity; /* the datagrams that the manager has answered */
};

struct sa {
	struct table exchanges; /* see client.c */
	uint32_t queries_sent;
	struct mad_endpoint transfers;
	uint32_t reports_sent;
	struct registry registries[]; /* at the indexes of the subnets */
};

static inline struct sa *sa_of(const struct hca *hca)
{
	return mad_layer_of(hca)->sa;
}

static inline struct registry *registry_of(const struct hca *hca, const struct subnet *subnet)
{
	return &sa_of(hca)->registries[subnet - hca->fabric.topology.subnets];
}

#endif
