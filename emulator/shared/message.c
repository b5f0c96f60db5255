// SPDX-License-Identifier: MIT
#include "emulator/shared/message.h"

#include <errno.h>

int message_call(int socket, struct request *request, size_t length, struct reply *reply,
		 struct fd_bundle *fds)
{
	struct fd_bundle unwanted = { 0 };
	ssize_t received;
	int error;

	if (!fds)
		fds = &unwanted;
	request->version = PROTOCOL_VERSION;
	error = endpoint_send(socket, request, length, fds);
	fds->count = 0;
	if (error)
		return error == EPIPE || error == ECONNRESET || error == ENOTCONN ? EIO : error;

	received = endpoint_receive(socket, reply, sizeof(*reply), fds);
	fd_bundle_close(&unwanted);
	if (received <= 0)
		return received && errno == EAGAIN ? EAGAIN : EIO;
	return received == sizeof(*reply) ? reply->error : EPROTO;
}
