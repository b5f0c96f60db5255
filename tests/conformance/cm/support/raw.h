/* SPDX-License-Identifier: MIT */
/* Commands written straight to a channel. It cannot be included beside rdma_cma.h. */
#ifndef VSIM_TESTS_CM_RAW_H
#define VSIM_TESTS_CM_RAW_H

#include "emulator/shared/socket/cm_message.h"

/* The kernel's numbers. */
enum raw_event {
	EVENT_ADDR_RESOLVED = 0,
	EVENT_ROUTE_RESOLVED = 2,
	EVENT_CONNECT_REQUEST = 4,
	EVENT_DISCONNECTED = 10,
	EVENT_ADDRINFO_RESOLVED = 16,
	EVENT_ADDRINFO_ERROR,
	EVENT_USER,
	EVENT_INTERNAL,
	EVENT_KINDS
};

/* It does not block. The caller closes it. */
int raw_open(void);

/* Both return 0 or an errno value. @room is the size of the response's buffer. */
int raw_submit(int fd, uint32_t code, const union cm_command *command);
int raw_submit_with_room(int fd, uint32_t code, const union cm_command *command, uint16_t room);

#endif
