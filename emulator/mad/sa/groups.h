/* SPDX-License-Identifier: MIT */
/* The built-in manager's multicast groups. rdma_cm and programs' own requests share them. */
#ifndef VSIM_MAD_SA_GROUPS_H
#define VSIM_MAD_SA_GROUPS_H

#include "emulator/mad/sa/search.h"

extern const struct record_kind member_records;

/* The MCMemberRecord of a group, by its MGID or else its LID. NULL if there is none. */
const struct sa_record *group_record(struct search *search, const union ibv_gid *mgid,
				     uint16_t lid);

/* Takes @port out of the group with @mgid, or out of all if that is NULL. */
void groups_forget_port(const struct port *port, const union ibv_gid *mgid);

/* Undoes what programs have asked for by datagram. */
void groups_clear(struct hca *hca, struct subnet *subnet);

#endif
