/* SPDX-License-Identifier: MIT */
/* A client's connection: its requests, its replies and its end. */
#ifndef VSIM_SERVER_CONNECTION_H
#define VSIM_SERVER_CONNECTION_H

#include "emulator/server/call.h"

/* Takes @fd. */
void connection_open(struct service *service, int fd);
/* Answers the first request in advance, and closes @fd. */
void connection_refuse(int fd, int error);
void connection_close(struct connection *connection);

/* Sends the held replies whose time has come. */
void connections_release_replies(struct service *service);

#endif
