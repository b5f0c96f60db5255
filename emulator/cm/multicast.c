// SPDX-License-Identifier: MIT
#include "emulator/cm/multicast.h"

#include <infiniband/ib.h>
#include <stdlib.h>

#include "emulator/cm/event.h"
#include "emulator/cm/handshake.h"

#define FIRST_MULTICAST_LID (MAX_UNICAST_LID + 1)
#define MULTICAST_LIDS (PERMISSIVE_LID - FIRST_MULTICAST_LID)

/* An MGID's second 16 bits say what it was made from. */
#define SIGNATURE_IPV4 0x401b
#define SIGNATURE_IPV6 0x601b
#define SIGNATURE_ASSIGNED 0xa01b
#define SIGNATURE_OF_UDP_SPACE 0x01 /* its low byte */
#define MGID_PREFIX_SIZE 6

/* What the subnet manager knows of a group. */
struct cm_group {
	union ibv_gid gid;
	uint32_t number;
	uint32_t members;
};

static union ibv_gid mgid_prefix(uint16_t signature, uint16_t pkey)
{
	return (union ibv_gid){ .raw = { 0xff, 0x12, signature >> 8, signature & 0xff, pkey >> 8,
					 pkey & 0xff } };
}

static bool is_assigned_mgid(const union ibv_gid *gid)
{
	return gid->raw[0] == 0xff && (gid->raw[2] << 8 | gid->raw[3]) == SIGNATURE_ASSIGNED;
}

/* As IPoIB maps addresses, in RFC 4391. */
static union ibv_gid mgid_for(const struct cm_id *id, const struct cm_address *address)
{
	const bool ipv4 = address->family == AF_INET;
	const size_t start = ipv4 ? sizeof(union ibv_gid) - sizeof(in_addr_t) : MGID_PREFIX_SIZE;
	union ibv_gid gid = mgid_prefix(ipv4 ? SIGNATURE_IPV4 : SIGNATURE_IPV6, id->path.pkey);

	if (id->port->phy.roce || address->family == AF_IB || is_assigned_mgid(&address->host))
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

/* The unspecified address asks for a new group. NULL once the LIDs have run out. */
static struct cm_group *enter_group(struct cm_id *id, const struct cm_address *address)
{
	const bool is_new = cm_address_is_any(address);
	const union ibv_gid gid =
		is_new ? mgid_prefix(SIGNATURE_ASSIGNED, id->path.pkey) : mgid_for(id, address);
	struct cm_group *group;

	table_for_each(struct cm_group, known, &id->cm->groups) {
		if (!is_new && gid_equal(&known->gid, &gid)) {
			known->members++;
			return known;
		}
	}
	group = malloc(sizeof(*group));
	if (!group || !table_insert(&id->cm->groups, group, MULTICAST_LIDS, &group->number)) {
		free(group);
		return NULL;
	}
	group->gid = gid;
	group->members = 1;
	if (is_new)
		group->gid.global.interface_id = htobe64(FIRST_MULTICAST_LID + group->number);
	return group;
}

static void report(struct cm_membership *membership, const struct cm_address *address, int error)
{
	struct cm_id *id = membership->id;
	const struct cm_group *group = membership->group;
	struct cm_event *event = cm_event_raise(
		id, error ? RDMA_CM_EVENT_MULTICAST_ERROR : RDMA_CM_EVENT_MULTICAST_JOIN, -error);
	struct path path = id->path;

	membership->has_failed = error;
	if (!event)
		return;
	event->membership = membership;
	event->report.uid = membership->user_id;
	event->report.id = membership->handle;
	if (error)
		return;
	path.envelope.global = true;
	path.envelope.dgid = group ? group->gid : roce_mgid(id, address);
	path.envelope.dlid = group ? FIRST_MULTICAST_LID + group->number : 0;
	path.envelope.sgid =
		port_gid_for(id->port, &id->source, group ? &group->gid : &address->host);
	event->report.param.ud.ah_attr = path_address_vector(&path, id->port);
	event->report.param.ud.qp_num = MULTICAST_QPN;
	event->report.param.ud.qkey = cm_qkey(id);
}

int cm_join(struct cm_id *id, const struct cm_address *address, uint64_t user_id,
	    struct cm_membership **result)
{
	struct cm_membership *membership;
	int error = 0;

	if (!id->port || !id_is_datagram(id) ||
	    (id->state != ID_BOUND && id->state != ID_ADDRESS_RESOLVED) ||
	    (id->port->phy.roce && !cm_address_is_multicast(address)))
		return EINVAL;
	/* Linux announces RoCEv2 groups by IGMP alone. */
	if (envelope_has_udp(&id->path.envelope) && address->family != AF_INET)
		return EOPNOTSUPP;
	membership = calloc(1, sizeof(*membership));
	if (!membership ||
	    !table_insert(&id->cm->memberships, membership, MAX_CM_IDS, &membership->handle)) {
		free(membership);
		return table_is_full(&id->cm->memberships, MAX_CM_IDS) ? EDQUOT : ENOMEM;
	}
	membership->id = id;
	membership->user_id = user_id;
	list_append(&id->memberships, &membership->link);
	if (!id->port->phy.roce) {
		membership->group =
			fabric_try_port(&id->port->phy) ? enter_group(id, address) : NULL;
		if (!membership->group)
			error = fabric_port_is_active(&id->port->phy) ? ENOSPC : ENETRESET;
	}
	report(membership, address, error);
	*result = membership;
	return 0;
}

void cm_leave(struct cm_membership *membership)
{
	struct cm_group *group = membership->group;
	struct cm *cm = membership->id->cm;

	list_for_each(struct cm_event, event, &membership->id->events, id_link) {
		if (event->membership == membership)
			cm_event_drop(event);
	}
	if (group && !--group->members) {
		table_remove(&cm->groups, group->number);
		free(group);
	}
	table_remove(&cm->memberships, membership->handle);
	list_remove(&membership->link);
	free(membership);
}

void cm_lose_groups(struct management *management, const struct port *port)
{
	struct cm *cm = container_of(management, struct cm, management);

	table_for_each(struct cm_membership, membership, &cm->memberships) {
		const struct cm_id *id = membership->id;

		if (id->port == port && id->state != ID_DEVICE_REMOVED && !membership->has_failed)
			report(membership, &id->source, ENETRESET);
	}
}
