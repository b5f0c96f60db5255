/* SPDX-License-Identifier: MIT */
/* Each node's port spaces: who is bound to which port, and who listens. */
#ifndef VSIM_CM_BINDING_H
#define VSIM_CM_BINDING_H

#include "emulator/cm/cm.h"

/*
 * Whether a bind to @source leaves its device to be attached when the id resolves an address.
 * libfabric binds to localhost, and if that gives it a device, it hides all the real ones.
 */
bool cm_defers_device(const struct cm_id *id, const struct cm_address *source);

int cm_bind(struct cm_id *id, const struct cm_address *address);
int cm_check_listen(const struct cm_id *id);
int cm_listen(struct cm_id *id, uint32_t backlog);
void cm_unbind(struct cm_id *id);

/*
 * Who takes a request for @service that has come to @port. @destination is NULL if it has no IP
 * header. With no listener, @reason tells why not.
 */
struct cm_id *cm_find_listener(struct cm *cm, const struct port *port, uint64_t service,
			       const struct cm_address *destination, enum reject_reason *reason);

#endif
