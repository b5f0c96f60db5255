/* SPDX-License-Identifier: MIT */
/* The libc calls that tell a program which host it is on. */
#include <string.h>
#include <sys/utsname.h>

#include "verbs/hook/libc.h"
#include "verbs/node/interfaces.h"
#include "verbs/node/node.h"

EXPORT(int, uname, struct utsname *system)
{
	const char *node = node_own_name();
	int result = NEXT(uname)(system);

	if (!result && node)
		strncpy(system->nodename, node, sizeof(system->nodename) - 1);
	return result;
}

/* As in libc, a name that does not fit is copied as far as it goes. */
static int copy_host_name(char *name, size_t size, const char *node)
{
	if (memccpy(name, node, '\0', size))
		return 0;
	errno = ENAMETOOLONG;
	return -1;
}

EXPORT(int, gethostname, char *name, size_t size)
{
	const char *node = node_own_name();

	return node ? copy_host_name(name, size, node) : NEXT(gethostname)(name, size);
}

/* libc reports the overflow. */
EXPORT(int, __gethostname_chk, char *name, size_t size, size_t room)
{
	const char *node = node_own_name();

	return node && size <= room ? copy_host_name(name, size, node) :
				      NEXT(__gethostname_chk)(name, size, room);
}

EXPORT(int, getifaddrs, struct ifaddrs **result)
{
	const char *node = node_own_name();
	struct ifaddrs *machine;

	if (!node)
		return NEXT(getifaddrs)(result);
	if (NEXT(getifaddrs)(&machine))
		return -1;
	*result = interfaces_of_node(node, machine);
	freeifaddrs(machine);
	return *result ? 0 : -1;
}
