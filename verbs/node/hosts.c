// SPDX-License-Identifier: MIT
#include "verbs/node/hosts.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "verbs/node/node.h"

/* The most addresses in a struct hostent, so that one fits the usual buffer of 1 KiB. */
#define MAX_ENTRY_ADDRESSES 32
#define ENTRY_BUFFER_SIZE 1024

#define IPV4_OFFSET (sizeof(struct in6_addr) - sizeof(struct in_addr))

const char *hosts_find_name(const char *name)
{
	struct in_addr number;

	if (!name || strchr(name, ':') || inet_aton(name, &number))
		return NULL;
	return port_list_node_named(node_known_ports(), name);
}

const char *hosts_find_address(const void *address, socklen_t length, int family)
{
	union ibv_gid gid = gid_from_ipv4(0);

	if (family == AF_INET && length == sizeof(struct in_addr))
		memcpy(gid.raw + IPV4_OFFSET, address, length);
	else if (family == AF_INET6 && length == sizeof(struct in6_addr))
		memcpy(gid.raw, address, length);
	else
		return NULL;
	return port_list_node_at(node_known_ports(), &gid);
}

const char *hosts_find_socket_address(const struct sockaddr *address, socklen_t length)
{
	const struct sockaddr_in *ipv4 = (const void *)address;
	const struct sockaddr_in6 *ipv6 = (const void *)address;

	if (address && length >= sizeof(*ipv4) && address->sa_family == AF_INET)
		return hosts_find_address(&ipv4->sin_addr, sizeof(ipv4->sin_addr), AF_INET);
	if (address && length >= sizeof(*ipv6) && address->sa_family == AF_INET6)
		return hosts_find_address(&ipv6->sin6_addr, sizeof(ipv6->sin6_addr), AF_INET6);
	return NULL;
}

static int family_of(const union ibv_gid *address)
{
	return gid_is_ipv4(address) ? AF_INET : AF_INET6;
}

static const void *bytes_of(const union ibv_gid *address)
{
	return address->raw + (gid_is_ipv4(address) ? IPV4_OFFSET : 0);
}

/* The next address of @node in @family, from the port numbered @cursor on, or NULL. */
static const union ibv_gid *next_address(const char *node, int family, size_t *cursor)
{
	const struct port_list *list = node_known_ports();

	while (*cursor < list->count) {
		const struct port_listing *port = &list->ports[(*cursor)++];

		if (!strcmp(port->node, node) &&
		    (family == AF_UNSPEC || family == family_of(&port->address)))
			return &port->address;
	}
	return NULL;
}

static int families_wanted(const char *node, const struct addrinfo *hints)
{
	size_t cursor = 0;

	if (hints->ai_family == AF_INET)
		return AF_INET;
	if (hints->ai_family != AF_INET6)
		return AF_UNSPEC; /* libc refuses a family that it does not know */
	if (!(hints->ai_flags & AI_V4MAPPED))
		return AF_INET6;
	return hints->ai_flags & AI_ALL || !next_address(node, AF_INET6, &cursor) ? AF_UNSPEC :
										    AF_INET6;
}

/* freeaddrinfo() frees each element and its name separately, so lists can be joined. */
int hosts_address_info(const char *node, const char *service, const struct addrinfo *hints,
		       struct addrinfo **result, resolver *resolve)
{
	struct addrinfo numeric = hints ? *hints : (struct addrinfo){ .ai_family = AF_UNSPEC };
	int family = families_wanted(node, &numeric), error = 0;
	bool wants_name = numeric.ai_flags & AI_CANONNAME;
	struct addrinfo *first = NULL, **end = &first;
	const union ibv_gid *address;
	size_t cursor = 0;

	/* AI_ADDRCONFIG would judge by the machine's interfaces, not the node's. */
	numeric.ai_flags = (numeric.ai_flags & ~(AI_CANONNAME | AI_ADDRCONFIG)) | AI_NUMERICHOST;
	while (!error && (address = next_address(node, family, &cursor))) {
		error = resolve(gid_as_address(address).text, service, &numeric, end);
		while (!error && *end)
			end = &(*end)->ai_next;
	}
	if (!first)
		return error ? error : EAI_NODATA;
	if (!error && wants_name) {
		first->ai_canonname = strdup(node);
		error = first->ai_canonname ? 0 : EAI_MEMORY;
	}
	if (error)
		freeaddrinfo(first);
	else
		*result = first;
	return error;
}

static int refuse_entry(const struct host_answer *answer, int host_error, int error)
{
	*answer->result = NULL;
	*answer->error = host_error;
	if (error)
		errno = error;
	return error;
}

/* The buffer takes the list of addresses, whose end is also the empty list of aliases. */
int hosts_entry(const char *node, int family, const struct host_answer *answer)
{
	size_t length = family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr);
	size_t padding = -(uintptr_t)answer->buffer % alignof(char *), cursor = 0, count = 0;
	const union ibv_gid *addresses[MAX_ENTRY_ADDRESSES];
	char **list, *next;

	while (count < MAX_ENTRY_ADDRESSES &&
	       (addresses[count] = next_address(node, family, &cursor)))
		count++;
	if (!count || family == AF_UNSPEC)
		return refuse_entry(answer, NO_DATA, 0);
	if (answer->size <
	    padding + (count + 1) * sizeof(*list) + count * length + strlen(node) + 1)
		return refuse_entry(answer, NETDB_INTERNAL, ERANGE);

	list = (void *)(answer->buffer + padding);
	next = (char *)&list[count + 1];
	for (size_t i = 0; i < count; i++, next += length)
		list[i] = memcpy(next, bytes_of(addresses[i]), length);
	list[count] = NULL;
	*answer->entry = (struct hostent){
		.h_name = memcpy(next, node, strlen(node) + 1),
		.h_aliases = &list[count],
		.h_addrtype = family,
		.h_length = (int)length,
		.h_addr_list = list,
	};
	*answer->result = answer->entry;
	return 0;
}

struct hostent *hosts_static_entry(const char *node, int family)
{
	static char buffer[ENTRY_BUFFER_SIZE];
	static struct hostent entry;
	struct hostent *result;

	hosts_entry(node, family,
		    &(struct host_answer){ &entry, buffer, sizeof(buffer), &result, &h_errno });
	return result;
}
