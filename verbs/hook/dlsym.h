/* SPDX-License-Identifier: MIT */
/* Makes programs that look verbs up in a libibverbs handle get this library's instead. */
#ifndef VSIM_HOOK_DLSYM_H
#define VSIM_HOOK_DLSYM_H

/* What a trampoline does next. Both architectures return this in two registers. */
struct lookup_route {
	void *answer; /* return this to the caller, */
	void *real;   /* or, if it is NULL, jump here */
};

struct lookup_route route_dlsym(void *handle, const char *name);
struct lookup_route route_dlvsym(void *handle, const char *name, const char *version);

#endif
