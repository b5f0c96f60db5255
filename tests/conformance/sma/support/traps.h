/* SPDX-License-Identifier: MIT */
/* Being a manager that holds an issm device, and so gets traps. */
#ifndef VSIM_TESTS_SMA_TRAPS_H
#define VSIM_TESTS_SMA_TRAPS_H

#include "tests/conformance/sma/support/smp.h"

/* The descriptor lasts until close_issm(), or the end of the test. */
int *open_issm(const char *device);
void close_issm(void *fd);

/* Brings the subnet up. A trap that is not repressed then stays due for as long as a test lasts. */
struct manager *govern(void);

ib_user_mad_t *expect_trap(const struct manager *manager, int number, int lid);
struct umad_smp *smp_of(ib_user_mad_t *umad);

#endif
