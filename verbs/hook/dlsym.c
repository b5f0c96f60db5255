/* SPDX-License-Identifier: MIT */
/* Sanitizers call dlsym() before their libc wrappers work, so nothing here may call libc. */
#include "verbs/hook/dlsym.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>

#include "verbs/process/loaded_symbols.h"

typedef void *dlvsym_function(void *handle, const char *name, const char *version);

static dlvsym_function *next_dlvsym(void)
{
	static dlvsym_function *_Atomic function;

	if (!function)
		function = next_symbol("dlvsym");
	return function;
}

static bool starts_with(const char *name, const char *prefix)
{
	for (; *prefix && *name == *prefix; prefix++)
		name++;
	return !*prefix;
}

static bool names_a_verb(const char *name)
{
	return starts_with(name, "ibv_") || starts_with(name, "_ibv_") ||
	       starts_with(name, "rdma_");
}

/* The two pseudo-handles search from the caller's place, and meet this library unaided. */
static void *replacement(void *handle, const char *name)
{
	if (handle == RTLD_DEFAULT || handle == RTLD_NEXT || !names_a_verb(name))
		return NULL;
	return next_dlsym()(handle, name) ? own_symbol(name) : NULL;
}

struct lookup_route route_dlsym(void *handle, const char *name)
{
	return (struct lookup_route){ replacement(handle, name), next_dlsym() };
}

struct lookup_route route_dlvsym(void *handle, const char *name, const char *version)
{
	void *answer = replacement(handle, name);

	/* Only the default version is replaced: older ones have other structure layouts. */
	if (answer && next_dlsym()(handle, name) != next_dlvsym()(handle, name, version))
		answer = NULL;
	return (struct lookup_route){ answer, next_dlvsym() };
}
