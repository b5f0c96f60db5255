/* SPDX-License-Identifier: MIT */
/* The kinds of resource that rdma lists, and the filters that choose among their records. */
#ifndef VSIM_CLI_STAND_INS_RDMA_FILTER_H
#define VSIM_CLI_STAND_INS_RDMA_FILTER_H

#include <jansson.h>
#include <stdbool.h>
#include <string.h>

#include "emulator/shared/text/problem.h"

#define MOST_FILTER_KEYS 16

struct rdma_kind {
	const char *name;
	const char *order; /* the key that the kernel lists them by */
	const char *keys[MOST_FILTER_KEYS];
	bool has_only_number; /* a record has no field but its place and @order */
};

/* What "statistic qp" and "statistic mr" list. */
extern const struct rdma_kind rdma_qp_counters, rdma_mr_counters;

struct rdma_filter {
	const struct rdma_kind *kind;
	char *const *words; /* keys and their values, up to NULL */
	const char *place;  /* the value of "link" or "dev", or NULL */
};

static inline bool rdma_abbreviates(const char *word, const char *whole)
{
	return *word && !strncmp(word, whole, strlen(word));
}

/* NULL if @word abbreviates none. */
const struct rdma_kind *rdma_kind_named(const char *word);

static inline bool rdma_kind_is_on_links(const struct rdma_kind *kind)
{
	return !strcmp(kind->keys[0], "link");
}

/* Checks the filter's words, and finds its place. Returns 0, or -1 with @problem. */
int rdma_filter_check(struct rdma_filter *filter, struct problem *problem);

/* Of a list in @record, such as an SRQ's QPs, only the members that pass are left. */
bool rdma_filter_passes(const struct rdma_filter *filter, json_t *record);

#endif
