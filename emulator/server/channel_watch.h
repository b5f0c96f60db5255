/* SPDX-License-Identifier: MIT */
/*
 * The descriptor that a program gets for one of the kernel's devices: rdma_cm, umad or issm. It is
 * one end of a socket pair, whose address tells the library what it stands for.
 */
#ifndef VSIM_SERVER_CHANNEL_WATCH_H
#define VSIM_SERVER_CHANNEL_WATCH_H

#include "emulator/server/call.h"

struct channel_watch {
	struct list link;
	struct watch watch;
	struct loop *loop;
	int program_end; /* until it goes with a reply */
	ino_t inode;	 /* of that end */

	/* What the descriptor stands for. At most one is set. */
	struct cm_channel *cm;
	struct umad_file *umad;
};

/* NULL with errno. */
struct channel_watch *channel_watch_open(struct service *service);

/* Names the program's end, and has it go with the reply. If that fails, it closes @held. */
int channel_watch_hand_over(struct channel_watch *held, struct call *call, const char *prefix,
			    size_t prefix_size, const void *name, size_t name_size);

void channel_watch_close(struct channel_watch *held);

/* Takes the closes that came before this request, whatever the loop's order. */
void channel_watches_catch_up(struct service *service);

void channel_watches_stop(struct service *service);

#endif
