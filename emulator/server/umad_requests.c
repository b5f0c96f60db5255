// SPDX-License-Identifier: MIT
/* The requests on umad and issm files. */
#include "emulator/control/execute/baseline.h"
#include "emulator/mad/umad/umad.h"
#include "emulator/server/channel_watch.h"
#include "emulator/server/requests.h"

int serve_umad_open(struct call *call)
{
	struct service *service = call->connection->service;
	struct channel_watch *held;
	struct umad_file_name name;
	struct problem ignored;
	int error;

	/* Datagrams can change ports before any command has. */
	if (baseline_ensure(service->hca, &ignored))
		return ENOMEM;
	channel_watches_catch_up(service);
	held = channel_watch_open(service);
	if (!held)
		return errno;
	error = umad_open(call->connection->process, &call->request->umad_open, held->watch.fd,
			  &held->umad, &name);
	if (error) {
		channel_watch_close(held);
		return error;
	}
	return channel_watch_hand_over(held, call, UMAD_FILE_PREFIX, sizeof(UMAD_FILE_PREFIX) - 1,
				       &name, sizeof(name));
}

int serve_umad_call(struct call *call)
{
	struct service *service = call->connection->service;
	struct umad_reply *reply = &call->reply.umad;

	channel_watches_catch_up(service);
	reply->error = umad_execute(call->connection->process, &call->request->umad, reply);
	/* A device's answer is then there before the program starts to time its wait for it. */
	fabric_drain(&service->hca->fabric);
	return 0;
}
