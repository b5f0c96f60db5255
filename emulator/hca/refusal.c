// SPDX-License-Identifier: MIT
#include "emulator/hca/refusal.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

int refuse(struct hca *hca, int error, const char *name, const char *format, ...)
{
	va_list arguments;

	memccpy(hca->refusal.name, name, '\0', sizeof(hca->refusal.name));
	va_start(arguments, format);
	vsnprintf(hca->refusal.why, sizeof(hca->refusal.why), format, arguments);
	va_end(arguments);
	return error;
}

int refuse_over_limit(struct hca *hca, const char *field, uint64_t value, const char *limit_name,
		      uint64_t limit)
{
	if (value <= limit)
		return 0;
	return refuse(hca, EINVAL, "over-limit", "%s is %" PRIu64 ", and %s is %" PRIu64, field,
		      value, limit_name, limit);
}
