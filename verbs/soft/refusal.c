// SPDX-License-Identifier: MIT
#include "verbs/soft/refusal.h"

#include <stdarg.h>
#include <stdio.h>

#include "emulator/shared/wording.h"

#define ALWAYS_TOLD 100

/* Past the first few, only at 200, 300 ... 1000, 2000 and so on. */
static bool is_worth_telling(uint64_t count)
{
	if (count <= ALWAYS_TOLD)
		return true;
	while (count % 10 == 0)
		count /= 10;
	return count < 10;
}

void refuse_at(struct refusal_site *site, const struct refusal *refusal, int error,
	       const char *name, const char *format, ...)
{
	const uint64_t count = ++site->count;
	struct request request;
	struct note *note = &request.note;
	struct reply reply;
	va_list arguments;
	uint64_t told;

	if (!is_worth_telling(count))
		return;
	told = atomic_exchange(&site->told, count);
	request = (struct request){ .op = OP_NOTE,
				    .note = { .qp_num = refusal->qp_num,
					      .times = count > told ? count - told : 1 } };
	snprintf(note->name, sizeof(note->name), "%s", name);
	snprintf(note->what, sizeof(note->what), "%s failed with %s", refusal->call,
		 errno_words(error));
	va_start(arguments, format);
	vsnprintf(note->why, sizeof(note->why), format, arguments);
	va_end(arguments);
	context_call(to_soft_context(refusal->context), &request, &reply, NULL);
}
