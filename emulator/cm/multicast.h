/* SPDX-License-Identifier: MIT */
/* Joining multicast groups by address. librdmacm attaches the QP itself. */
#ifndef VSIM_CM_MULTICAST_H
#define VSIM_CM_MULTICAST_H

#include "emulator/cm/cm.h"

/* Ends in an event. */
int cm_join(struct cm_id *id, const struct cm_address *address, uint64_t user_id,
	    enum join_state join_state, struct cm_membership **result);

/* Its unread events go with it. */
void cm_leave(struct cm_membership *membership);

#endif
