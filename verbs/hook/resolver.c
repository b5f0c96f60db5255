/* SPDX-License-Identifier: MIT */
/* The libc calls that look up hosts. Nodes are answered here, so their names never reach DNS. */
#include <string.h>

#include "verbs/hook/libc.h"
#include "verbs/node/hosts.h"

EXPORT(int, getaddrinfo, const char *name, const char *service, const struct addrinfo *hints,
       struct addrinfo **result)
{
	const char *node = hints && hints->ai_flags & AI_NUMERICHOST ? NULL : hosts_find_name(name);

	return node ? hosts_address_info(node, service, hints, result, NEXT(getaddrinfo)) :
		      NEXT(getaddrinfo)(name, service, hints, result);
}

EXPORT(int, getnameinfo, const struct sockaddr *location, socklen_t length, char *host,
       socklen_t host_size, char *service, socklen_t service_size, int flags)
{
	bool wants_name = host && host_size && !(flags & NI_NUMERICHOST);
	const char *node = wants_name ? hosts_find_socket_address(location, length) : NULL;

	if (!node)
		return NEXT(getnameinfo)(location, length, host, host_size, service, service_size,
					 flags);
	if (!memccpy(host, node, '\0', host_size))
		return EAI_OVERFLOW;
	if (!service || !service_size)
		return 0;
	return NEXT(getnameinfo)(location, length, NULL, 0, service, service_size,
				 flags & ~NI_NAMEREQD);
}

EXPORT(struct hostent *, gethostbyname, const char *name)
{
	const char *node = hosts_find_name(name);

	return node ? hosts_static_entry(node, AF_INET) : NEXT(gethostbyname)(name);
}

EXPORT(struct hostent *, gethostbyname2, const char *name, int family)
{
	const char *node = hosts_find_name(name);

	return node ? hosts_static_entry(node, family) : NEXT(gethostbyname2)(name, family);
}

EXPORT(struct hostent *, gethostbyaddr, const void *location, socklen_t length, int family)
{
	const char *node = hosts_find_address(location, length, family);

	return node ? hosts_static_entry(node, family) :
		      NEXT(gethostbyaddr)(location, length, family);
}

#define ANSWER_PARAMETERS \
	struct hostent *entry, char *buffer, size_t size, struct hostent **result, int *error
#define ANSWER entry, buffer, size, result, error

EXPORT(int, gethostbyname_r, const char *name, ANSWER_PARAMETERS)
{
	const char *node = hosts_find_name(name);

	return node ? hosts_entry(node, AF_INET, &(struct host_answer){ ANSWER }) :
		      NEXT(gethostbyname_r)(name, ANSWER);
}

EXPORT(int, gethostbyname2_r, const char *name, int family, ANSWER_PARAMETERS)
{
	const char *node = hosts_find_name(name);

	return node ? hosts_entry(node, family, &(struct host_answer){ ANSWER }) :
		      NEXT(gethostbyname2_r)(name, family, ANSWER);
}

EXPORT(int, gethostbyaddr_r, const void *location, socklen_t length, int family, ANSWER_PARAMETERS)
{
	const char *node = hosts_find_address(location, length, family);

	return node ? hosts_entry(node, family, &(struct host_answer){ ANSWER }) :
		      NEXT(gethostbyaddr_r)(location, length, family, ANSWER);
}
