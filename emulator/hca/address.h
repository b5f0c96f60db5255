/* SPDX-License-Identifier: MIT */
/* Address vectors, and the handles that hold them. */
#ifndef VSIM_HCA_ADDRESS_H
#define VSIM_HCA_ADDRESS_H

#include "emulator/hca/pd.h"

int address_check(struct device *device, const struct ibv_ah_attr *address);
struct envelope address_envelope(const struct port *port, const struct ibv_ah_attr *address);

bool address_leads_to(const struct ibv_ah_attr *address, const struct port *port);

/* Whether a packet in @envelope comes from where @address leads. */
bool address_is_source_of(const struct ibv_ah_attr *address, const struct envelope *envelope);

/* Requests carry a copy of the vector, as on ConnectX, so a handle only counts and holds its PD. */
struct ah {
	struct object object;
	struct pd *pd;
};

int ah_create(struct context *context, const struct ah_request *request, struct object **result);
void ah_stop(struct object *object);

#endif
