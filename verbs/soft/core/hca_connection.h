/* SPDX-License-Identifier: MIT */
/*
 * The process's one connection to the HCA. Each open context and each descriptor of a device file
 * holds it. With no hold, it lasts for one request, and goes to the fabric that the
 * environment names just then. A forked child makes its own.
 *
 * Whoever has the connection's lock allocates nothing, uses no stream and runs no signal handler,
 * and fork() does not wait for it. So a request may be made from a handler, or inside malloc().
 */
#ifndef VSIM_VERBS_SOFT_CORE_HCA_CONNECTION_H
#define VSIM_VERBS_SOFT_CORE_HCA_CONNECTION_H

#include "emulator/shared/shm/key.h"
#include "emulator/shared/socket/message.h"

/* What a context needs to check keys. */
struct attachment {
	const struct key_entry *keys;
	_Atomic uint32_t process; /* its owner's hca_connection_process */
};

void hca_connection_hold(void);
void hca_connection_release(void);
unsigned int hca_connection_holds(void);

/* Whether holds keep the process on another fabric than @named, from join_named_fabric(). */
bool hca_connection_has_strayed(uint64_t named);

/*
 * message_call() on the connection. Unless the request is for anybody, it first gives the HCA
 * access to this process's memory.
 */
int hca_connection_call(struct request *request, struct reply *reply, struct fd_bundle *fds);

/* Whether no thread is in the middle of a request. */
bool hca_connection_is_idle(void);

/* If the connection's socket has the number @from, it has @to from now on. */
void hca_connection_renumber(int from, int to);

/*
 * This process's number in the fabric, or NO_HANDLE. It does not change while the connection is
 * held.
 */
extern _Atomic uint32_t hca_connection_process;
extern atomic_bool hca_connection_known_broken;

/* Whether this process has rung doorbells that the HCA may have yet to answer. */
enum rings {
	RINGS_ANSWERED,
	RINGS_UNTOLD,
	RINGS_TOLD, /* in the request that is under way */
};

extern _Atomic enum rings hca_connection_rings;

/* Whether something that @process made has come to this one by a fork. */
static inline bool hca_connection_has_inherited(uint32_t process)
{
	return load_relaxed(&hca_connection_process) != process;
}

/* Notes that the HCA has gone, and says so once. */
void hca_connection_break(void);

/* If the HCA has gone, records that in silence: the program has lost nothing by it. */
void hca_connection_excuse_hangup(void);

/* Says what @error means this process lacks, since librdmacm would not. Returns @error. */
int hca_connection_blame_process(int error);

/* Whether the HCA has gone. It looks every few milliseconds at most, so it is cheap to poll. */
bool hca_connection_is_broken(void);

#endif
