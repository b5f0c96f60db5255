/* SPDX-License-Identifier: MIT */
#include "verbs/hook/export.h"

/* GCC's shared AddressSanitizer would otherwise refuse to start behind a preloaded library. */
EXPORT(const char *, __asan_default_options, void)
{
	return "verify_asan_link_order=0";
}
