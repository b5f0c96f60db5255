/* SPDX-License-Identifier: MIT */
/* What a program can ask about an id. */
#ifndef VSIM_CM_QUERY_H
#define VSIM_CM_QUERY_H

#include "emulator/cm/cm.h"

int cm_query(const struct cm_id *id, uint32_t option, struct cm_reply *reply);

/* The attributes that take the id's QP to @state. */
int cm_query_qp_attr(const struct cm_id *id, uint32_t state, struct ib_uverbs_qp_attr *attr);

#endif
