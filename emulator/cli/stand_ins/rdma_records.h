/* SPDX-License-Identifier: MIT */
/*
 * What rdma reports. Emulated devices are read from sysfs, as any other program sees them, and
 * iproute2's own rdma answers for real ones. Calls return 0, or -1 with @problem.
 */
#ifndef VSIM_CLI_STAND_INS_RDMA_RECORDS_H
#define VSIM_CLI_STAND_INS_RDMA_RECORDS_H

#include <jansson.h>

#include "emulator/shared/text/problem.h"

/* Each appends to @records, by index. @only may be NULL. */
int rdma_read_devices(json_t *records, const char *only, struct problem *problem);
int rdma_read_links(json_t *records, const char *only, struct problem *problem);
int rdma_read_counters(json_t *records, const char *only, struct problem *problem);
int rdma_read_counter_modes(json_t *records, const char *only, struct problem *problem);

/* For what no link has: optional counters, and counters bound to QPs. It only checks @only. */
int rdma_read_nothing(json_t *records, const char *only, struct problem *problem);

/* Hands the process over to iproute2's rdma, and so returns only on failure. */
int rdma_real_become(char **argv, struct problem *problem);

/* Runs iproute2's rdma. Its JSON is appended to @records; with NULL, it prints for itself. */
int rdma_real_show(const char **argv, json_t *records, struct problem *problem);

#endif
