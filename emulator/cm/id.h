/* SPDX-License-Identifier: MIT */
/* The start and end of ids and their channels, and what a program can ask about an id. */
#ifndef VSIM_CM_ID_H
#define VSIM_CM_ID_H

#include "emulator/cm/cm.h"

/* Borrows @fd, the HCA's end of its socket pair. */
int cm_channel_open(struct cm *cm, const char *node, int fd, struct cm_channel **result);

/* Destroys its ids. */
void cm_channel_close(struct cm_channel *channel);

/* NULL unless it is open. */
struct cm_channel *cm_channel_find(const struct cm *cm, const struct cm_channel_name *name);

/* NULL if there are too many. */
struct cm_id *cm_id_create(struct cm_channel *channel, uint16_t space, enum ibv_qp_type qp_type);

/* Its unread events go with it. */
void cm_id_destroy(struct cm_id *id);
void cm_id_migrate(struct cm_id *id, struct cm_channel *channel);

/* Tells the program. Nothing but destroying the id works after this. */
void cm_id_lose_device(struct cm_id *id);

int cm_query(const struct cm_id *id, uint32_t option, struct cm_reply *reply);

/* The same answers in one, in the form from before AF_IB. */
struct rdma_ucm_query_route_resp cm_query_route(const struct cm_id *id);

/* One of the records that cm_resolve_service() has found, and their number. */
int cm_query_service(const struct cm_id *id, uint32_t index, struct cm_reply *reply);

/* The attributes that take the id's QP to @state. */
int cm_query_qp_attr(const struct cm_id *id, uint32_t state, struct ib_uverbs_qp_attr *attr);

#endif
