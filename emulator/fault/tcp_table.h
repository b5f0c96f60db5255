/* SPDX-License-Identifier: MIT */
/* The host's listening TCP sockets, as /proc shows them. */
#ifndef VSIM_FAULT_TCP_TABLE_H
#define VSIM_FAULT_TCP_TABLE_H

#include <stdbool.h>
#include <stdint.h>

/* Calls @visit for each until it returns true. Returns whether it did. */
bool tcp_listeners_search(bool (*visit)(uint16_t port, unsigned long inode, void *context),
			  void *context);

#endif
