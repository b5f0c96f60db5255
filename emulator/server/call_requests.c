// SPDX-License-Identifier: MIT
/* Answers the library's gates. */
#include "emulator/fault/call_faults.h"
#include "emulator/server/requests.h"

int serve_judge_call(struct call *call)
{
	const struct request *request = call->request;
	struct hca *hca = call->connection->service->hca;
	struct context *context = table_get(&hca->contexts, request->context);

	if (request->call.call >= CALL_COUNT)
		return EINVAL;
	if (context && context->secret != request->secret)
		context = NULL;
	call->reply.verdict = judge_call(faults_of(hca), context, &request->call);
	return 0;
}
