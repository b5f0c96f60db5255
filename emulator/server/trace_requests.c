// SPDX-License-Identifier: MIT
/* Starting and ending captures and timelines. */
#include "emulator/server/reply_file.h"
#include "emulator/server/requests.h"
#include "emulator/trace/trace.h"

static const void *owner_of(const struct call *call)
{
	return call->request->trace.lasting ? NULL : call->connection;
}

int serve_start_trace(struct call *call)
{
	struct problem problem;

	if (call->received.count != 1)
		return EMFILE;
	call->received.count = 0;
	if (trace_start(call->connection->service->hca, owner_of(call), &call->request->trace,
			call->text, call->received.fd[0], &problem))
		return reply_with_refusal(call, &problem);
	return 0;
}

int serve_end_traces(struct call *call)
{
	struct problem problem;
	const int error = traces_end(call->connection->service->hca, owner_of(call), &problem);

	return error == EINVAL ? reply_with_refusal(call, &problem) : error;
}
