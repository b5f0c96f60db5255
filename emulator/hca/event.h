/* SPDX-License-Identifier: MIT */
/* Raising asynchronous events. */
#ifndef VSIM_HCA_EVENT_H
#define VSIM_HCA_EVENT_H

#include "emulator/hca/context.h"

/* To every context of the device that still works. */
void event_on_device(struct device *device, enum ibv_event_type type);
void event_on_port(struct port *port, enum ibv_event_type type);

/* To its owner. The history knows the object by @public_number. */
void event_on_object(const struct object *object, enum ibv_event_type type, uint32_t public_number);

#endif
