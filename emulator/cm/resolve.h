/* SPDX-License-Identifier: MIT */
/* Finding the port and the path that lead to an address. Each call ends in an event. */
#ifndef VSIM_CM_RESOLVE_H
#define VSIM_CM_RESOLVE_H

#include "emulator/cm/cm.h"

/* @source is NULL to let the destination choose. */
int cm_resolve_address(struct cm_id *id, const struct cm_address *source,
		       const struct cm_address *destination, uint32_t timeout_ms);
int cm_resolve_route(struct cm_id *id, uint32_t timeout_ms);

/* In place of that, with a path that the program has found. */
int cm_set_route(struct cm_id *id, const struct ib_path_rec_data *record);

/* Asks the subnet manager for a service's records. The first becomes the id's destination. */
int cm_resolve_service(struct cm_id *id, const struct cm_resolve_ib_service *service);

#endif
