/* SPDX-License-Identifier: MIT */
/* A network namespace's listening TCP sockets, as /proc shows them. */
#ifndef VSIM_FAULT_TCP_TABLE_H
#define VSIM_FAULT_TCP_TABLE_H

#include <stdbool.h>
#include <stdint.h>

/* Stands for the caller, where a descriptor of a process's folder in /proc is wanted. */
#define OWN_PROCESS (-1)

/* A number that the processes of one network namespace share, or 0 if @process has gone. */
uint64_t tcp_table_id(int process);

/* Calls @visit for each in @process's namespace until it returns true. Returns whether it did. */
bool tcp_listeners_search(int process,
			  bool (*visit)(uint16_t port, unsigned long inode, void *context),
			  void *context);

#endif
