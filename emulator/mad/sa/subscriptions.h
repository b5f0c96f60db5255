/* SPDX-License-Identifier: MIT */
/* InformInfo: programs that want to hear of the built-in manager's traps, and their Reports. */
#ifndef VSIM_MAD_SA_SUBSCRIPTIONS_H
#define VSIM_MAD_SA_SUBSCRIPTIONS_H

#include "emulator/mad/sa/search.h"

enum sa_trap {
	TRAP_PORT_IN_SERVICE = 64,
	TRAP_PORT_OUT_OF_SERVICE,
	TRAP_GROUP_CREATED,
	TRAP_GROUP_DELETED,
};

extern const struct record_kind inform_infos;
extern const struct record_kind inform_info_records;

/* Queues a Report about @gid for each subscriber. It is not sent again if it is lost. */
void subscriptions_report(struct hca *hca, struct subnet *subnet, enum sa_trap trap,
			  const union ibv_gid *gid);

void subscriptions_clear(struct registry *registry);

#endif
