/* SPDX-License-Identifier: MIT */
/* Long answers travel as files, so that sending one never waits for its reader. */
#ifndef VSIM_SERVER_REPLY_FILE_H
#define VSIM_SERVER_REPLY_FILE_H

#include "emulator/server/connection.h"

/* Both return the reply's error. */
int reply_with_file(struct call *call, const void *data, size_t size);
int reply_with_refusal(struct call *call, const struct problem *problem);

#endif
