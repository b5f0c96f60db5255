/* SPDX-License-Identifier: MIT */
/* Defining an ibv_* export, which serves emulated objects and passes the others on. */
#ifndef VSIM_HOOK_EXPORT_H
#define VSIM_HOOK_EXPORT_H

#include <errno.h>

#include "verbs/hook/stock.h"
#include "verbs/soft/soft.h"

/*
 * Starts the definition of the symbol @name. In C it is export_@name, so it cannot clash with the
 * macro or prototype that one release of verbs.h has for it and another lacks.
 */
#define EXPORT(type, name, ...)                                                                \
	__attribute__((visibility("default"))) type export_##name(__VA_ARGS__) __asm__(#name); \
	type export_##name(__VA_ARGS__)

/* @failure is how the call reports an error: NULL, -1, EOPNOTSUPP itself, or NOTHING. */
#define REFUSAL(failure) (errno = EOPNOTSUPP, (failure))
#define NOTHING ((void)0)

/* Calls the stock library's @name, or refuses where that library is too old to have it. */
#define CALL_STOCK(name, failure, arguments)                                  \
	({                                                                    \
		static struct stock_symbol symbol = { #name, NULL };          \
		__typeof__(&export_##name) function = stock_address(&symbol); \
		function ? function arguments : REFUSAL(failure);             \
	})

static inline bool context_is_emulated(const struct ibv_context *context)
{
	return soft_owns_device(context->device);
}

/* Every verbs object begins with its context, even those that this verbs.h does not define. */
static inline bool object_is_emulated(const void *object)
{
	return context_is_emulated(*(struct ibv_context *const *)object);
}

/* clang-format off */
#define FIRST_IS_EMULATED(first, ...)				\
	_Generic((first),					\
		 struct ibv_device *: soft_owns_device,		\
		 struct ibv_context *: context_is_emulated,	\
		 default: object_is_emulated)(first)
/* clang-format on */

#define DISPATCH(type, name, answer, failure, arguments, ...) \
	EXPORT(type, name, __VA_ARGS__)                       \
	{                                                     \
		if (FIRST_IS_EMULATED arguments)              \
			return answer;                        \
		return CALL_STOCK(name, failure, arguments);  \
	}                                                     \
	type export_##name(__VA_ARGS__) /* takes the semicolon */

/*
 * An export that calls @handler if its first argument is emulated. Its parameters come last, and
 * @arguments names them again, in parentheses.
 */
#define SERVED(type, name, handler, failure, arguments, ...) \
	DISPATCH(type, name, handler arguments, failure, arguments, __VA_ARGS__)

/* The same, with a refusal in place of the handler. */
#define REFUSED(type, name, failure, arguments, ...) \
	DISPATCH(type, name, REFUSAL(failure), failure, arguments, __VA_ARGS__)

#endif
