// SPDX-License-Identifier: MIT
#include "emulator/cm/address.h"

#include <endian.h>
#include <ifaddrs.h>
#include <infiniband/ib.h>

#include "emulator/fabric/host_network.h"

#define PORT_BITS 16
#define IPV4_IN_GID 12

static const union ibv_gid ipv6_loopback = { .raw[15] = 1 };

union socket_address {
	struct __kernel_sockaddr_storage storage;
	union inet_address ip;
	struct sockaddr_ib ib;
};

static uint16_t size_of_family(uint16_t family)
{
	switch (family) {
	case AF_INET:
		return sizeof(struct sockaddr_in);
	case AF_INET6:
		return sizeof(struct sockaddr_in6);
	case AF_IB:
		return sizeof(struct sockaddr_ib);
	default:
		return 0;
	}
}

static struct cm_address decode(const struct sockaddr *from)
{
	struct cm_address address = { .family = from->sa_family };
	union socket_address given = { 0 };

	memcpy(&given, from, size_of_family(address.family));
	if (address.family == AF_INET || address.family == AF_INET6) {
		address.host = inet_address_gid(&given.ip);
		address.port = inet_address_port(&given.ip);
		address.scope = given.ip.ipv6.sin6_scope_id;
	} else {
		memcpy(&address.host, &given.ib.sib_addr, sizeof(address.host));
		address.port = (uint16_t)be64toh(given.ib.sib_sid & given.ib.sib_sid_mask);
		address.space = be64toh(given.ib.sib_sid) >> PORT_BITS;
		address.space_mask = be64toh(given.ib.sib_sid_mask) >> PORT_BITS;
		address.pkey = be16toh(given.ib.sib_pkey);
	}
	return address;
}

bool cm_address_read(struct cm_address *address, const struct __kernel_sockaddr_storage *from,
		     size_t size)
{
	const union socket_address given = { *from };

	*address = decode(&given.ip.any);
	return size && size == size_of_family(address->family);
}

uint16_t cm_address_write(const struct cm_address *address, struct __kernel_sockaddr_storage *to)
{
	union socket_address result = { .storage.ss_family = address->family };

	if (address->family == AF_INET) {
		memcpy(&result.ip.ipv4.sin_addr, &address->host.raw[IPV4_IN_GID],
		       sizeof(result.ip.ipv4.sin_addr));
		result.ip.ipv4.sin_port = htobe16(address->port);
	} else if (address->family == AF_INET6) {
		memcpy(&result.ip.ipv6.sin6_addr, &address->host, sizeof(address->host));
		result.ip.ipv6.sin6_port = htobe16(address->port);
		result.ip.ipv6.sin6_scope_id = address->scope;
	} else if (address->family == AF_IB) {
		memcpy(&result.ib.sib_addr, &address->host, sizeof(address->host));
		result.ib.sib_sid = htobe64(address->space << PORT_BITS | address->port);
		result.ib.sib_sid_mask = UINT64_MAX;
		result.ib.sib_pkey = htobe16(address->pkey);
	}
	*to = result.storage;
	return size_of_family(address->family);
}

struct cm_address cm_address_any(uint16_t family)
{
	struct cm_address address = { .family = family };

	if (family == AF_INET)
		address.host = gid_from_ipv4(INADDR_ANY);
	return address;
}

bool cm_address_same_host(const struct cm_address *a, const struct cm_address *b)
{
	return a->family == b->family && gid_equal(&a->host, &b->host);
}

bool cm_address_is_any(const struct cm_address *address)
{
	const struct cm_address any = cm_address_any(address->family);

	return cm_address_same_host(address, &any);
}

bool cm_address_is_multicast(const struct cm_address *address)
{
	return gid_is_multicast(&address->host);
}

/* In the header, an IPv4 address has only zeroes before it. */
static union ibv_gid header_form(const struct cm_address *address)
{
	union ibv_gid host = address->host;

	if (address->family == AF_INET)
		memset(&host, 0, IPV4_IN_GID);
	return host;
}

struct ip_header ip_header_for(const struct cm_address *source,
			       const struct cm_address *destination)
{
	return (struct ip_header){
		.ip_version = (source->family == AF_INET ? 4 : 6) << 4,
		.source_port = htobe16(source->port),
		.source = header_form(source),
		.destination = header_form(destination),
	};
}

static struct cm_address from_header_form(union ibv_gid host, uint16_t family)
{
	struct cm_address address = cm_address_any(family);
	size_t start = family == AF_INET ? IPV4_IN_GID : 0;

	memcpy(&address.host.raw[start], &host.raw[start], sizeof(host) - start);
	return address;
}

bool ip_header_read(const void *bytes, struct cm_address *source, struct cm_address *destination)
{
	struct ip_header header;
	unsigned int ip_version;

	memcpy(&header, bytes, sizeof(header));
	ip_version = header.ip_version >> 4;
	if (header.version || (ip_version != 4 && ip_version != 6))
		return false;
	*source = from_header_form(header.source, ip_version == 4 ? AF_INET : AF_INET6);
	*destination = from_header_form(header.destination, source->family);
	source->port = be16toh(header.source_port);
	return true;
}

bool port_is_on_node(const struct port *port, const char *node)
{
	return !strcmp(port->device->spec.node, node);
}

struct port *node_first_port(const struct hca *hca, const char *node)
{
	for_each_port(port, hca) {
		if (port_is_on_node(port, node))
			return port;
	}
	return NULL;
}

static bool has_address(const struct port *port, const struct cm_address *address)
{
	if (port->phy.roce || address->family == AF_IB)
		return fabric_port_find_gid(&port->phy, &address->host) >= 0;
	for_each_address(each, &port->device->spec, port->number) {
		if (gid_equal(&each->prefix.address, &address->host))
			return true;
	}
	return false;
}

bool cm_address_is_localhost(const struct cm_address *address)
{
	const union ibv_gid ipv4_loopback = gid_from_ipv4(htobe32(INADDR_LOOPBACK));

	return gid_equal(&address->host, &ipv4_loopback) ||
	       gid_equal(&address->host, &ipv6_loopback);
}

static bool is_of_this_host(const struct cm_address *address)
{
	struct ifaddrs *interfaces;
	bool found = false;

	if (gid_is_loopback(&address->host))
		return true;
	if (getifaddrs(&interfaces))
		return false;
	for (const struct ifaddrs *each = interfaces; each && !found; each = each->ifa_next) {
		if (each->ifa_addr && each->ifa_addr->sa_family == address->family) {
			const struct cm_address own = decode(each->ifa_addr);

			found = cm_address_same_host(&own, address);
		}
	}
	freeifaddrs(interfaces);
	return found;
}

bool fabric_has_address(const struct hca *hca, const struct cm_address *address)
{
	for_each_port(port, hca) {
		if (has_address(port, address))
			return true;
	}
	return false;
}

enum cm_address_kind cm_address_classify(const struct hca *hca, const struct cm_address *address)
{
	if (cm_address_is_any(address))
		return CM_ADDRESS_WILDCARD;
	if (gid_is_loopback(&address->host) || fabric_has_address(hca, address))
		return CM_ADDRESS_EMULATED;
	return is_of_this_host(address) ? CM_ADDRESS_OF_HOST : CM_ADDRESS_FOREIGN;
}

struct port *port_with_address(const struct hca *hca, const char *node,
			       const struct cm_address *address, const struct port *neighbour)
{
	struct port *best = NULL;
	int best_rank = -1;

	/* Separate subnets may reuse an address. */
	for_each_port(port, hca) {
		int rank;

		if (!has_address(port, address))
			continue;
		/* The default node's port has 127.0.0.1 only as every host does. */
		if (cm_address_is_localhost(address) && *node && port_is_on_node(port, ""))
			continue;
		rank = 2 * (neighbour && neighbour->phy.subnet == port->phy.subnet) +
		       port_is_on_node(port, node);
		if (rank > best_rank) {
			best = port;
			best_rank = rank;
		}
	}
	return best || !is_of_this_host(address) ? best : node_first_port(hca, node);
}

struct port *local_port_with_address(const struct hca *hca, const char *node,
				     const struct cm_address *address)
{
	struct port *port = port_with_address(hca, node, address, NULL);

	if (port && !port_is_on_node(port, node))
		port = cm_address_is_localhost(address) ? node_first_port(hca, node) : NULL;
	return port && port->device->state != DEVICE_REMOVED ? port : NULL;
}

bool binds_no_device(const struct port *port, const struct cm_address *address)
{
	const bool has_neighbours =
		port->device->spec.node[0] || !list_is_empty(&port->device->hca->fabric.wires);

	return has_neighbours && cm_address_is_localhost(address) && !has_address(port, address);
}

/* A link-local GID is the last resort. */
static const union ibv_gid *roce_gid_of_version(const struct port *port, bool ipv4)
{
	const struct gid_table *table = &port->phy.gids;
	const union ibv_gid *link_local = NULL;

	for (uint32_t i = 0; i < table->length; i++) {
		const union ibv_gid *gid =
			&table->entries[(table->defaults + i) % table->length].gid;

		if (gid_is_zero(gid) || gid_is_ipv4(gid) != ipv4)
			continue;
		if (!gid_is_link_local(gid))
			return gid;
		link_local = link_local ?: gid;
	}
	return link_local;
}

static const union ibv_gid *ipoib_address_of_version(const struct port *port, bool ipv4)
{
	for_each_address(each, &port->device->spec, port->number) {
		if (gid_is_ipv4(&each->prefix.address) == ipv4)
			return &each->prefix.address;
	}
	return NULL;
}

const union ibv_gid *port_address_beside(const struct port *port, const union ibv_gid *peer)
{
	const struct gid_entry *entry = gid_table_subnet_of(&port->phy.gids, peer);

	if (port->phy.roce)
		return entry ? &entry->gid : NULL;
	for_each_address(each, &port->device->spec, port->number) {
		if (each->prefix.bits && prefix_covers(&each->prefix, peer))
			return &each->prefix.address;
	}
	return NULL;
}

union ibv_gid port_address(const struct port *port, const struct cm_address *peer)
{
	const bool ipv4 = peer->family == AF_INET;
	const union ibv_gid *own = port_address_beside(port, &peer->host);

	if (peer->family == AF_IB || (port->phy.roce && gid_is_link_local(&peer->host)))
		return port->phy.gids.entries[0].gid;
	if (!own)
		own = port->phy.roce ? roce_gid_of_version(port, ipv4) :
				       ipoib_address_of_version(port, ipv4);
	if (own)
		return *own;
	return ipv4 ? gid_from_ipv4(htobe32(INADDR_LOOPBACK)) : ipv6_loopback;
}

union ibv_gid port_gid_for(const struct port *port, const struct cm_address *address,
			   const union ibv_gid *peer)
{
	const bool ipv4 = gid_is_ipv4(peer ? peer : &address->host);
	const union ibv_gid *gid = NULL;

	if (fabric_port_find_gid(&port->phy, &address->host) >= 0 &&
	    gid_is_ipv4(&address->host) == ipv4)
		return address->host;
	if (port->phy.roce)
		gid = roce_gid_of_version(port, ipv4);
	return gid ? *gid : port->phy.gids.entries[0].gid;
}
