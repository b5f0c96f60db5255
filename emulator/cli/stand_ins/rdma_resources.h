/* SPDX-License-Identifier: MIT */
/*
 * What rdma reports that is not in sysfs, and so comes from the HCA process. Calls return 0, or -1
 * with @problem.
 */
#ifndef VSIM_CLI_STAND_INS_RDMA_RESOURCES_H
#define VSIM_CLI_STAND_INS_RDMA_RESOURCES_H

#include "emulator/cli/stand_ins/rdma_filter.h"

/* These two append to @records. @only may be NULL. */
int rdma_read_summaries(json_t *records, const char *only, struct problem *problem);
int rdma_read_resources(json_t *records, const struct rdma_filter *filter, struct problem *problem);

/* Adds what -d shows to @records, which are of emulated devices or links. */
int rdma_add_details(json_t *records, struct problem *problem);

#endif
