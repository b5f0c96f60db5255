/* SPDX-License-Identifier: MIT */
#include "verbs/hook/stock.h"

#include <dlfcn.h>
#include <stddef.h>

#include "verbs/hook/dlsym.h"

/* No lock: racing threads get the same answer, and a caller may hold the loader's own lock. */
void *stock_address(struct stock_symbol *symbol)
{
	void *library;

	if (symbol->address)
		return symbol->address;

	/* This yields the program's own copy if it has one. Left open, it cannot be unloaded. */
	library = dlopen("libibverbs.so.1", RTLD_LAZY);
	if (library)
		symbol->address = real_dlsym(library, symbol->name);
	return symbol->address;
}
