// SPDX-License-Identifier: MIT
#include "verbs/process/devices_mode.h"

#include <stdbool.h>
#include <stdlib.h>

#include "emulator/shared/endpoint.h"

/* strcmp(), which a sanitizer that is still starting cannot serve. */
static bool says(const char *text, const char *word)
{
	for (; *text == *word; text++, word++) {
		if (!*text)
			return true;
	}
	return false;
}

enum devices_mode devices_mode(void)
{
	const char *fabric = getenv(ENDPOINT_FABRIC_VARIABLE);
	const char *devices = getenv(ENDPOINT_DEVICES_VARIABLE);

	if (!fabric || !*fabric || (devices && says(devices, "real")))
		return DEVICES_REAL;
	return devices && says(devices, "all") ? DEVICES_ALL : DEVICES_EMULATED;
}
