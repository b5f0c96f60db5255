/* SPDX-License-Identifier: MIT */
/* The libc calls that tell a program which host it is on. */
#include <fcntl.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdarg.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "verbs/hook/libc.h"
#include "verbs/node/interfaces.h"
#include "verbs/process/own_node.h"
#include "verbs/sysfs/path_filter.h"
#include "verbs/umad/umad.h"

EXPORT(int, uname, struct utsname *system)
{
	const char *node = own_node_name();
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
	const char *node = own_node_name();

	return node ? copy_host_name(name, size, node) : NEXT(gethostname)(name, size);
}

/* libc reports the overflow. */
EXPORT(int, __gethostname_chk, char *name, size_t size, size_t room)
{
	const char *node = own_node_name();

	return node && size <= room ? copy_host_name(name, size, node) :
				      NEXT(__gethostname_chk)(name, size, room);
}

/* libc reads the same file, but not through the hooks on paths. */
EXPORT(long, gethostid, void)
{
	const int fd = own_node_name() ? open(HOST_ID_PATH, O_RDONLY | O_CLOEXEC) : -1;
	int32_t id;
	const bool found = fd >= 0 && read(fd, &id, sizeof(id)) == sizeof(id);

	if (fd >= 0)
		close(fd);
	return found ? id : NEXT(gethostid)();
}

/* NEXT() needs the hook to be declared, so its helpers follow it. */
static int list_node(const char *node, struct ifaddrs **result);

EXPORT(int, getifaddrs, struct ifaddrs **result)
{
	const char *node = own_node_name();

	return node ? list_node(node, result) : NEXT(getifaddrs)(result);
}

static int list_node(const char *node, struct ifaddrs **result)
{
	struct ifaddrs *machine;

	if (NEXT(getifaddrs)(&machine))
		return -1;
	*result = interfaces_of_node(node, machine);
	freeifaddrs(machine);
	return *result ? 0 : -1;
}

EXPORT(unsigned int, if_nametoindex, const char *name)
{
	const unsigned int real = NEXT(if_nametoindex)(name);
	const int error = errno;
	const unsigned int named = real && !own_node_name() ? 0 : named_interface_find(name);

	errno = error;
	return named ?: real;
}

EXPORT(char *, if_indextoname, unsigned int index, char name[IF_NAMESIZE])
{
	const char *named = named_interface_at(index);

	return named ? memcpy(name, named, strlen(named) + 1) : NEXT(if_indextoname)(index, name);
}

static int answer_from_node(int fd, unsigned long request, void *argument);
static int answer_query(int fd, unsigned long request, struct ifreq *query);

/* As in libc, the argument is read whether or not the request has one. */
EXPORT(int, ioctl, int fd, unsigned long request, ...)
{
	struct umad_file_name umad;
	void *argument;
	va_list rest;

	va_start(rest, request);
	argument = va_arg(rest, void *);
	va_end(rest);
	if (umad_file_find(fd, &umad) && umad_file_takes_ioctl(request))
		return umad_file_ioctl(&umad, request, argument);
	if (argument && request == SIOCGIFCONF && own_node_name())
		return answer_from_node(fd, request, argument);
	if (argument && (netdevice_asks_address(request) || request == SIOCGIFINDEX ||
			 request == SIOCGIFMTU || request == SIOCGIFHWADDR))
		return answer_query(fd, request, argument);
	return NEXT(ioctl)(fd, request, argument);
}

static int answer_from_node(int fd, unsigned long request, void *argument)
{
	struct ifaddrs *interfaces;
	int error;

	/* The kernel judges the descriptor, by a request that changes nothing. */
	if (NEXT(ioctl)(fd, SIOCGIFCONF, &(struct ifconf){ 0 }) ||
	    list_node(own_node_name() ?: "", &interfaces))
		return -1;
	error = netdevice_answer(interfaces, request, argument);
	freeifaddrs(interfaces);
	return error ? errno = error, -1 : 0;
}

/* A named interface has the MTU and hardware address of lo, as a port's label does. */
static int answer_query(int fd, unsigned long request, struct ifreq *query)
{
	struct ifreq loopback = { .ifr_name = "lo" };
	char name[IFNAMSIZ] = "";

	if (!own_node_name()) {
		const int result = NEXT(ioctl)(fd, request, query);

		if (!result || errno != ENODEV)
			return result;
	}
	memcpy(name, query->ifr_name, sizeof(name) - 1);
	if (!named_interface_find(name) && !(own_node_name() && netdevice_asks_address(request) &&
					     !strncmp(name, PORT_LABEL, strlen(PORT_LABEL))))
		return NEXT(ioctl)(fd, request, query);
	if (netdevice_asks_address(request))
		return answer_from_node(fd, request, query);
	if (NEXT(ioctl)(fd, request, &loopback))
		return -1;
	query->ifr_ifru = loopback.ifr_ifru;
	if (request == SIOCGIFINDEX)
		query->ifr_ifindex = (int)named_interface_find(name);
	return 0;
}
