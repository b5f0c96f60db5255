/* SPDX-License-Identifier: MIT */
/* The process's one connection to the HCA, made on first use and again in a forked child. */
#ifndef VSIM_SOFT_LINK_H
#define VSIM_SOFT_LINK_H

#include "emulator/shared/key.h"
#include "emulator/shared/message.h"

struct attachment {
	const struct key_entry *keys;
	uint32_t process;
	int doorbell;
};

/* Gives the HCA access to this process's memory, once. Returns 0 or an errno value. */
int link_attach(struct attachment *attachment);

/* message_call() on the link, which attaches first unless the request is for anybody. */
int link_call(struct request *request, struct reply *reply, struct fd_bundle *fds);

/* Whether no thread is in the middle of a request. */
bool link_is_idle(void);

/* For a request that gets no reply. */
void link_tell(struct request *request);

/* This process's number in the fabric; NO_HANDLE until it has attached, and after a fork. */
extern _Atomic uint32_t link_process;
extern atomic_bool link_known_broken;

/* Whether something that @process made has come to this one by a fork. */
static inline bool link_has_inherited(uint32_t process)
{
	return load_relaxed(&link_process) != process;
}

/* Notes that the HCA has gone, and says so once. */
void link_break(void);

/* Says what @error means this process lacks, since librdmacm would not. Returns @error. */
int link_blame_process(int error);

/* Whether the HCA has gone. It looks every few milliseconds at most, so it is cheap to poll. */
bool link_is_broken(void);

#endif
