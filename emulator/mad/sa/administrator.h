/* SPDX-License-Identifier: MIT */
/* The built-in manager's subnet administration, apart from how requests reach it. */
#ifndef VSIM_MAD_SA_ADMINISTRATOR_H
#define VSIM_MAD_SA_ADMINISTRATOR_H

#include "emulator/hca/core/hca.h"
#include "emulator/mad/sa/records.h"

/* The caller frees the records. An answer with a status has none. */
struct sa_answer sa_serve(struct port *requester, const struct sa_request *request);

/* Forgets the services, subscriptions and joins that programs have asked for by datagram. */
void sa_reset(struct hca *hca);

/* Tells subscribers of a device's port whose link has gone down, or has trained. */
void sa_link_changed(struct hca *hca, const struct link_end *end);

#endif
