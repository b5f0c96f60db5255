/* SPDX-License-Identifier: MIT */
/* Whether the running kernel has rdma_rxe. */
#ifndef VSIM_KMOD_CONFIG_RXE_MODULE_H
#define VSIM_KMOD_CONFIG_RXE_MODULE_H

#include <stdbool.h>

/* Or built in. */
bool rxe_module_is_loaded(void);

/* For a module that is not: why, and what to do about it. */
const char *rxe_module_advice(void);

#endif
