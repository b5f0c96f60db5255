/* SPDX-License-Identifier: MIT */
/* The host's IP network, in terms of GIDs. Nothing here sends a packet. */
#ifndef VSIM_FABRIC_HOST_NETWORK_H
#define VSIM_FABRIC_HOST_NETWORK_H

#include <sys/socket.h>

#include "emulator/fabric/headers.h"

/* What the kernel sets aside in a frame, with 40 bytes for IPv6 and 8 for UDP. */
#define ROCE_OVERHEAD (40 + 8 + MAX_HEADERS_SIZE + ICRC_SIZE)

/* The largest that a link with @link_mtu carries, or else the smallest. */
enum ibv_mtu roce_mtu_within(uint32_t link_mtu);

union inet_address {
	struct sockaddr any;
	struct sockaddr_in ipv4;
	struct sockaddr_in6 ipv6;
};

union inet_address inet_address_of(const union ibv_gid *gid, uint16_t port);
union ibv_gid inet_address_gid(const union inet_address *address);

static inline uint16_t inet_address_port(const union inet_address *address)
{
	return ntohs(address->ipv4.sin_port); /* IPv6 has it in the same place */
}

struct host_route {
	int error;
	uint32_t mtu;
	union ibv_gid source;
};

/* With a NULL @source the kernel chooses one. */
struct host_route host_route_to(const union ibv_gid *destination, const union ibv_gid *source);

/* Of the interface that has @address. 0 if none lists it. */
uint32_t host_interface_mtu(const union ibv_gid *address);

#endif
