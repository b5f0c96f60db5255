// SPDX-License-Identifier: MIT
#include "emulator/fabric/host_network.h"

#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "emulator/fabric/packet.h"

enum ibv_mtu roce_mtu_within(uint32_t link_mtu)
{
	enum ibv_mtu mtu = IBV_MTU_4096;

	while (mtu > IBV_MTU_256 && mtu_bytes(mtu) + ROCE_OVERHEAD > link_mtu)
		mtu--;
	return mtu;
}

union inet_address inet_address_of(const union ibv_gid *gid, uint16_t port)
{
	union inet_address address = { .ipv6 = { .sin6_family = AF_INET6,
						 .sin6_port = htons(port) } };

	if (gid_is_ipv4(gid)) {
		address.ipv4.sin_family = AF_INET;
		memcpy(&address.ipv4.sin_addr, &gid->raw[12], sizeof(address.ipv4.sin_addr));
	} else {
		memcpy(&address.ipv6.sin6_addr, gid, sizeof(*gid));
	}
	return address;
}

static union ibv_gid gid_of(const struct sockaddr *address)
{
	union ibv_gid gid = { 0 };

	if (address->sa_family == AF_INET)
		return gid_from_ipv4(((const struct sockaddr_in *)address)->sin_addr.s_addr);
	if (address->sa_family == AF_INET6)
		memcpy(&gid, &((const struct sockaddr_in6 *)address)->sin6_addr, sizeof(gid));
	return gid;
}

union ibv_gid inet_address_gid(const union inet_address *address)
{
	return gid_of(&address->any);
}

static bool look_up(int fd, const union ibv_gid *destination, const union ibv_gid *source,
		    struct host_route *route)
{
	const union inet_address to = inet_address_of(destination, ROCE_V2_PORT);
	const bool ipv4 = gid_is_ipv4(destination);
	union inet_address from = source ? inet_address_of(source, 0) : to;
	socklen_t size = sizeof(from), mtu_size = sizeof(route->mtu);

	if ((source && bind(fd, &from.any, size)) || connect(fd, &to.any, sizeof(to)) ||
	    getsockname(fd, &from.any, &size))
		return false;
	route->source = inet_address_gid(&from);
	return !getsockopt(fd, ipv4 ? IPPROTO_IP : IPPROTO_IPV6, ipv4 ? IP_MTU : IPV6_MTU,
			   &route->mtu, &mtu_size);
}

struct host_route host_route_to(const union ibv_gid *destination, const union ibv_gid *source)
{
	const int fd =
		socket(gid_is_ipv4(destination) ? AF_INET : AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct host_route route = { 0 };

	if (fd < 0)
		return (struct host_route){ .error = errno };
	if (!look_up(fd, destination, source, &route))
		route.error = errno;
	close(fd);
	return route;
}

static uint32_t mtu_of(const char *interface)
{
	const int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq request = { 0 };

	if (fd < 0)
		return 0;
	snprintf(request.ifr_name, sizeof(request.ifr_name), "%s", interface);
	if (ioctl(fd, SIOCGIFMTU, &request))
		request.ifr_mtu = 0;
	close(fd);
	return (uint32_t)request.ifr_mtu;
}

uint32_t host_interface_mtu(const union ibv_gid *address)
{
	struct ifaddrs *interfaces;
	uint32_t mtu = 0;

	if (getifaddrs(&interfaces))
		return 0;
	for (const struct ifaddrs *each = interfaces; each && !mtu; each = each->ifa_next) {
		const union ibv_gid own =
			each->ifa_addr ? gid_of(each->ifa_addr) : (union ibv_gid){ 0 };

		if (gid_equal(&own, address) || (gid_is_loopback(&own) && gid_is_loopback(address)))
			mtu = mtu_of(each->ifa_name);
	}
	freeifaddrs(interfaces);
	return mtu;
}
