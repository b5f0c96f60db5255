// SPDX-License-Identifier: MIT
#include "emulator/cm/multicast.h"

#include <infiniband/ib.h>
#include <stdlib.h>

#include "emulator/cm/event.h"
#include "emulator/cm/port_group.h"

#define SIGNATURE_OF_UDP_SPACE 0x01 /* the low byte of an MGID's signature */
#define MGID_PREFIX_SIZE 6

static bool is_assigned_mgid(const union ibv_gid *gid)
{
	return gid->raw[0] == 0xff && (gid->raw[2] << 8 | gid->raw[3]) == SIGNATURE_ASSIGNED;
}

/* As IPoIB maps addresses, in RFC 4391. The unspecified address asks for a new group. */
static union ibv_gid mgid_for(const struct cm_id *id, const struct cm_address *address)
{
	const bool ipv4 = address->family == AF_INET;
	const size_t start = ipv4 ? sizeof(union ibv_gid) - sizeof(in_addr_t) : MGID_PREFIX_SIZE;
	union ibv_gid gid = mgid_prefix(ipv4 ? SIGNATURE_IPV4 : SIGNATURE_IPV6, id->path.pkey);

	if (cm_address_is_any(address))
		return (union ibv_gid){ 0 };
	if (address->family == AF_IB || is_assigned_mgid(&address->host))
		return address->host;
	memcpy(&gid.raw[start], &address->host.raw[start], sizeof(gid) - start);
	if (ipv4)
		gid.raw[start] &= 0x0f;
	if (id->space == RDMA_PS_UDP)
		gid.raw[3] = SIGNATURE_OF_UDP_SPACE;
	return gid;
}

/* As Linux's cma_iboe_set_mgid(). A GRH needs an MGID even for an IPv4 group. */
static union ibv_gid roce_mgid(const struct cm_id *id, const struct cm_address *address)
{
	union ibv_gid gid = address->host;

	if (id->path.envelope.roce_v1 && address->family == AF_INET)
		memcpy(gid.raw, (uint8_t[]){ 0xff, 0x0e }, 2);
	return gid;
}

static void join_on_roce(struct cm_membership *membership, const struct cm_address *address)
{
	const struct cm_id *id = membership->id;
	struct path path = id->path;

	path.envelope.dgid = roce_mgid(id, address);
	path.envelope.dlid = 0;
	path.envelope.sgid = port_gid_for(id->port, &id->source, &address->host);
	membership_report(membership, &path);
}

int cm_join(struct cm_id *id, const struct cm_address *address, uint64_t user_id,
	    enum join_state join_state, struct cm_membership **result)
{
	struct cm_membership *membership;

	if (!id->port || !id_is_datagram(id) ||
	    (id->state != ID_BOUND && id->state != ID_ADDRESS_RESOLVED) ||
	    (id->port->phy.roce && !cm_address_is_multicast(address)))
		return EINVAL;
	/* Linux announces RoCEv2 groups by IGMP alone. */
	if (envelope_has_udp(&id->path.envelope) && address->family != AF_INET)
		return EOPNOTSUPP;
	/* Linux starts from IPoIB's place in the broadcast group, which a manager has to grant. */
	if (!id->port->phy.roce && !fabric_try_port(&id->port->phy) &&
	    id->port->phy.end.state != IBV_PORT_DOWN)
		return EADDRNOTAVAIL;
	membership = calloc(1, sizeof(*membership));
	if (!membership ||
	    !table_insert(&id->cm->memberships, membership, MAX_CM_IDS, &membership->handle)) {
		free(membership);
		return table_is_full(&id->cm->memberships, MAX_CM_IDS) ? EDQUOT : ENOMEM;
	}
	membership->id = id;
	membership->user_id = user_id;
	membership->join_state = join_state;
	list_append(&id->memberships, &membership->link);
	if (id->port->phy.roce)
		join_on_roce(membership, address);
	else
		port_group_join(membership, mgid_for(id, address));
	*result = membership;
	return 0;
}

void cm_leave(struct cm_membership *membership)
{
	list_for_each(struct cm_event, event, &membership->id->events, id_link) {
		if (event->membership == membership)
			cm_event_drop(event);
	}
	port_group_leave(membership);
	table_remove(&membership->id->cm->memberships, membership->handle);
	list_remove(&membership->link);
	free(membership);
}
