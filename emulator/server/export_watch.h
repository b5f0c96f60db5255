/* SPDX-License-Identifier: MIT */
/*
 * When the fabric's exports (emulator/sysfs/export.h) are brought up to date: before the reply to a
 * request that a script may follow with a look at them, and otherwise soon after a change. The
 * timer for that is not one of the HCA's, so a fabric with an export can still be idle.
 */
#ifndef VSIM_SERVER_EXPORT_WATCH_H
#define VSIM_SERVER_EXPORT_WATCH_H

#include "emulator/server/call.h"

void export_watch_init(struct export_watch *watch);
void export_watch_stop(struct service *service);

int serve_export(struct call *call);

/* Ends those that last only as long as @connection. */
void exports_abandon(struct connection *connection);

void exports_update(struct service *service);

/* exports_update(), if the caller of @call may go on to look for what it has caused or learnt. */
void exports_precede_reply(const struct call *call);

/* Ends each step of the service: updates them if that is due, or else sets the timer. */
void exports_keep_up(struct service *service);

#endif
