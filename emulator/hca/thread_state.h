/* SPDX-License-Identifier: MIT */
/* What a program's thread is doing. */
#ifndef VSIM_HCA_THREAD_STATE_H
#define VSIM_HCA_THREAD_STATE_H

#include "emulator/hca/process.h"

/*
 * It is running or runnable, or asleep uninterruptibly, or its state cannot be read. @thread is
 * what gettid() gives it.
 */
bool process_thread_is_busy(const struct process *process, int32_t thread);

#endif
