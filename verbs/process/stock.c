/* SPDX-License-Identifier: MIT */
#include "verbs/process/stock.h"

#include <dlfcn.h>
#include <string.h>

#include "verbs/process/loaded_symbols.h"

/* A program's own librdmacm may have been renamed, and its ids are no use to another copy. */
static const char *library_of(const char *name)
{
	Dl_info loaded;

	if (strstr(name, "ibv_"))
		return "libibverbs.so.1";
	return dladdr(next_symbol(name), &loaded) ? loaded.dli_fname : "librdmacm.so.1";
}

/* No lock: racing threads get the same answer, and a caller may hold the loader's own lock. */
void *stock_address(struct stock_symbol *symbol)
{
	void *library;

	if (symbol->address)
		return symbol->address;

	/* This yields the program's own copy if it has one. Left open, it cannot be unloaded. */
	library = dlopen(library_of(symbol->name), RTLD_LAZY);
	if (library)
		symbol->address = next_dlsym()(library, symbol->name);
	return symbol->address;
}
