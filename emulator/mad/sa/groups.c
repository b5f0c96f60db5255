// SPDX-License-Identifier: MIT
#include "emulator/mad/sa/groups.h"

#include <stdlib.h>

#include "emulator/fabric/forwarding.h"
#include "emulator/hca/ports/port.h"
#include "emulator/mad/sa/reach.h"
#include "emulator/mad/sa/subscriptions.h"
#include "emulator/mad/sma/attributes.h"

#define MAX_MEMBERS (1 << 18) /* in all groups of a subnet */

#define BROADCAST_QKEY 0x0b1b
#define MGID_SCOPE MAD_FIELD(1, 4, 4)
#define MGID_PKEY MAD_FIELD(4, 0, 16)
#define KEEPS_GROUP (JOIN_FULL | JOIN_SEND_ONLY_FULL)

struct mc_group {
	struct sa_record record; /* with no member in it */
	union ibv_gid mgid;
	struct list members;
	uint32_t number;
	bool is_broadcast; /* and so needs no member */
};

struct mc_member {
	struct list link;
	const struct fabric_port *port;
	union ibv_gid gid;
	uint8_t join_state;
	uint8_t kernels_state; /* the part of it that rdma_cm has asked for */
	bool is_proxy;
};

/* Completes @record. A zero MGID is assigned. NULL once the LIDs have run out. */
static struct mc_group *add_group(const struct search *search, const struct sa_record *record)
{
	struct mc_group *group = malloc(sizeof(*group));
	uint32_t lid;

	if (!group ||
	    !table_insert(&search->registry->groups, group, MULTICAST_LIDS, &group->number)) {
		free(group);
		return NULL;
	}
	lid = FIRST_MULTICAST_LID + group->number;
	group->record = *record;
	group->mgid = field_get_gid(record->bytes, MEMBER_MGID);
	group->is_broadcast = false;
	list_init(&group->members);
	if (gid_is_zero(&group->mgid)) {
		group->mgid = mgid_prefix(SIGNATURE_ASSIGNED,
					  (uint16_t)field_get(record->bytes, MEMBER_PKEY));
		group->mgid.global.interface_id = htobe64(lid);
	}
	field_set_gid(group->record.bytes, MEMBER_MGID, &group->mgid);
	field_set(group->record.bytes, MEMBER_MLID, lid);
	field_set(group->record.bytes, MEMBER_SCOPE, field_get(group->mgid.raw, MGID_SCOPE));
	return group;
}

/* With opensm's defaults. */
static struct mc_group *add_broadcast_group(const struct search *search, uint16_t pkey)
{
	const union ibv_gid mgid = broadcast_mgid(pkey);
	struct sa_record record = { 0 };
	struct mc_group *group;

	field_set_gid(record.bytes, MEMBER_MGID, &mgid);
	field_set(record.bytes, MEMBER_QKEY, BROADCAST_QKEY);
	field_set(record.bytes, MEMBER_PKEY, pkey);
	record_set_exactly(&record, MEMBER_MTU, IBV_MTU_2048);
	record_set_exactly(&record, MEMBER_RATE, IBV_RATE_10_GBPS);
	record_set_exactly(&record, MEMBER_LIFETIME, PACKET_LIFETIME);
	group = add_group(search, &record);
	if (group)
		group->is_broadcast = true;
	return group;
}

/* The default partition's broadcast group has the first LID. */
static struct table *groups_of(const struct search *search)
{
	if (!search->registry->groups.size)
		add_broadcast_group(search, DEFAULT_PKEY);
	return &search->registry->groups;
}

/* Each other partition gets its broadcast group when a member first names that. */
static struct mc_group *find_group(const struct search *search, const union ibv_gid *mgid)
{
	const uint16_t pkey = (uint16_t)field_get(mgid->raw, MGID_PKEY);
	const union ibv_gid broadcast = broadcast_mgid(pkey);
	const struct table *groups = groups_of(search);

	table_for_each(struct mc_group, group, groups) {
		if (gid_equal(&group->mgid, mgid))
			return group;
	}
	return gid_equal(mgid, &broadcast) && port_is_in_partition(&search->requester->phy, pkey) ?
		       add_broadcast_group(search, pkey) :
		       NULL;
}

static bool admits(const struct mc_group *group, const struct fabric_port *port)
{
	return port_is_in_partition(port, (uint16_t)field_get(group->record.bytes, MEMBER_PKEY));
}

const struct sa_record *group_record(struct search *search, const union ibv_gid *mgid, uint16_t lid)
{
	const struct mc_group *group =
		mgid ? find_group(search, mgid) :
		       table_get(groups_of(search), lid - (uint32_t)FIRST_MULTICAST_LID);

	return group && admits(group, &search->requester->phy) ? &group->record : NULL;
}

static struct mc_member *find_member(const struct mc_group *group, const union ibv_gid *gid)
{
	list_for_each(struct mc_member, member, &group->members, link) {
		if (gid_equal(&member->gid, gid))
			return member;
	}
	return NULL;
}

static struct sa_record record_of(const struct mc_group *group, const struct mc_member *member)
{
	struct sa_record record = group->record;

	field_set_gid(record.bytes, MEMBER_PORT_GID, &member->gid);
	field_set(record.bytes, MEMBER_JOIN_STATE, member->join_state);
	field_set(record.bytes, MEMBER_IS_PROXY, member->is_proxy);
	return record;
}

static void list_group(struct search *search, const struct mc_group *group)
{
	const bool shows_members =
		search->request->is_trusted || search_names(search, MEMBER_BY_PORT_GID);

	if (!admits(group, &search->requester->phy))
		return;
	if (!shows_members) {
		search_offer(search, &group->record);
		return;
	}
	list_for_each(const struct mc_member, member, &group->members, link) {
		const struct sa_record record = record_of(group, member);

		search_offer(search, &record);
	}
}

/* As opensm, it names a group's members only to a request that has an SM_Key. */
static void list_members(struct search *search)
{
	const union ibv_gid mgid = field_get_gid(search->wanted, MEMBER_MGID);
	const struct table *groups = groups_of(search);

	if (search_names(search, MEMBER_BY_MGID)) {
		const struct mc_group *group = find_group(search, &mgid);

		if (group)
			list_group(search, group);
		return;
	}
	table_for_each(const struct mc_group, group, groups) {
		if (!search->answer.status)
			list_group(search, group);
	}
}

static void remove_member(struct registry *registry, struct mc_member *member)
{
	registry->member_count--;
	list_remove(&member->link);
	free(member);
}

static void remove_group(struct registry *registry, struct mc_group *group)
{
	list_for_each(struct mc_member, member, &group->members, link)
		remove_member(registry, member);
	table_remove(&registry->groups, group->number);
	free(group);
}

static void withdraw(struct registry *registry, struct mc_member *member, uint8_t join_state)
{
	member->join_state &= ~join_state;
	member->kernels_state &= ~join_state;
	if (!member->join_state)
		remove_member(registry, member);
}

/* A group goes with its last full member. */
static void review_group(struct hca *hca, struct subnet *subnet, struct mc_group *group)
{
	if (group->is_broadcast)
		return;
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a freed member has left the list */
	list_for_each(const struct mc_member, member, &group->members, link) {
		if (member->join_state & KEEPS_GROUP)
			return;
	}
	subscriptions_report(hca, subnet, TRAP_GROUP_DELETED, &group->mgid);
	remove_group(registry_of(hca, subnet), group);
}

static uint16_t create_group(struct search *search, const struct fabric_port *creator,
			     struct mc_group **group)
{
	static const mad_field given[] = { MEMBER_QKEY, MEMBER_TRAFFIC_CLASS, MEMBER_PKEY,
					   MEMBER_SL, MEMBER_FLOW_LABEL };
	const union ibv_gid mgid = field_get_gid(search->wanted, MEMBER_MGID);
	struct sa_record record = { 0 };

	if (!(field_get(search->wanted, MEMBER_JOIN_STATE) & KEEPS_GROUP))
		return SA_REQUEST_INVALID;
	if (!search_names(search, MEMBER_CREATION))
		return SA_INSUFFICIENT_COMPONENTS;
	if ((!gid_is_zero(&mgid) && mgid.raw[0] != 0xff) ||
	    !port_is_in_partition(creator, (uint16_t)field_get(search->wanted, MEMBER_PKEY)))
		return SA_REQUEST_INVALID;
	field_set_gid(record.bytes, MEMBER_MGID, &mgid);
	for (size_t i = 0; i < ARRAY_SIZE(given); i++)
		field_set(record.bytes, given[i], field_get(search->wanted, given[i]));
	if (search_names(search, MEMBER_BY_HOP_LIMIT))
		field_set(record.bytes, MEMBER_HOP_LIMIT,
			  field_get(search->wanted, MEMBER_HOP_LIMIT));
	search_choose(search, &record, MEMBER_MTU, search->requester->mtu);
	search_choose(search, &record, MEMBER_RATE,
		      path_rate_within(link_megabits(search->requester->speed)));
	search_choose(search, &record, MEMBER_LIFETIME, PACKET_LIFETIME);
	*group = add_group(search, &record);
	if (!*group)
		return SA_NO_RESOURCES;
	subscriptions_report(search->hca, search->subnet, TRAP_GROUP_CREATED, &(*group)->mgid);
	return STATUS_SUCCESS;
}

/* Another port may change only a membership that a proxy has made. */
static bool may_change(const struct search *search, const struct mc_member *member)
{
	return member->is_proxy || member->port == &search->requester->phy;
}

static uint16_t enrol(struct search *search, struct mc_group *group, const struct fabric_port *port)
{
	const union ibv_gid gid = field_get_gid(search->wanted, MEMBER_PORT_GID);
	const uint8_t join_state = (uint8_t)field_get(search->wanted, MEMBER_JOIN_STATE);
	struct mc_member *member = find_member(group, &gid);
	struct sa_record record;

	if (!search_matches(search, &group->record) || !admits(group, port) ||
	    !admits(group, &search->requester->phy) || (member && !may_change(search, member)))
		return SA_REQUEST_INVALID;
	if (!member) {
		member = search->registry->member_count < MAX_MEMBERS ? malloc(sizeof(*member)) :
									NULL;
		if (!member)
			return SA_NO_RESOURCES;
		*member = (struct mc_member){ .port = port,
					      .gid = gid,
					      .is_proxy = port != &search->requester->phy };
		list_append(&group->members, &member->link);
		search->registry->member_count++;
	}
	member->join_state |= join_state;
	if (search->request->is_kernels)
		member->kernels_state |= join_state;
	record = record_of(group, member);
	search_add(search, &record);
	return STATUS_SUCCESS;
}

static uint16_t join(struct search *search)
{
	const union ibv_gid mgid = field_get_gid(search->wanted, MEMBER_MGID);
	const union ibv_gid gid = field_get_gid(search->wanted, MEMBER_PORT_GID);
	const struct fabric_port *port = subnet_find_gid(search->subnet, &gid);
	struct mc_group *group;
	uint16_t status;

	if (!search_names(search, MEMBER_IDENTITY))
		return SA_INSUFFICIENT_COMPONENTS;
	if (!port || !sa_shows(search->requester, port) ||
	    !field_get(search->wanted, MEMBER_JOIN_STATE))
		return SA_REQUEST_INVALID;
	search_match_by(search, &member_records,
			search->request->mask & ~(uint64_t)(MEMBER_IDENTITY | MEMBER_BY_PROXY));
	group = find_group(search, &mgid);
	status = group ? STATUS_SUCCESS : create_group(search, port, &group);
	if (status)
		return status;
	status = enrol(search, group, port);
	review_group(search->hca, search->subnet, group);
	return status;
}

static uint16_t leave(struct search *search)
{
	const union ibv_gid mgid = field_get_gid(search->wanted, MEMBER_MGID);
	const union ibv_gid gid = field_get_gid(search->wanted, MEMBER_PORT_GID);
	const uint8_t join_state = (uint8_t)field_get(search->wanted, MEMBER_JOIN_STATE);
	struct mc_group *group = find_group(search, &mgid);
	struct mc_member *member = group ? find_member(group, &gid) : NULL;
	struct sa_record record;

	if (!search_names(search, MEMBER_IDENTITY))
		return SA_INSUFFICIENT_COMPONENTS;
	if (!member || !join_state || join_state & ~member->join_state ||
	    !may_change(search, member))
		return SA_REQUEST_INVALID;
	record = record_of(group, member);
	field_set(record.bytes, MEMBER_JOIN_STATE, member->join_state & ~join_state);
	search_add(search, &record);
	withdraw(search->registry, member, join_state);
	review_group(search->hca, search->subnet, group);
	return STATUS_SUCCESS;
}

void groups_forget_port(const struct port *port, const union ibv_gid *mgid)
{
	struct hca *hca = port->device->hca;
	struct registry *registry = registry_of(hca, port->phy.subnet);

	table_for_each(struct mc_group, group, &registry->groups) {
		if (mgid && !gid_equal(&group->mgid, mgid))
			continue;
		list_for_each(struct mc_member, member, &group->members, link) {
			if (member->port == &port->phy)
				remove_member(registry, member);
		}
		review_group(hca, port->phy.subnet, group);
	}
}

void groups_clear(struct hca *hca, struct subnet *subnet)
{
	struct registry *registry = registry_of(hca, subnet);
	bool is_in_use = false;

	table_for_each(struct mc_group, group, &registry->groups) {
		list_for_each(struct mc_member, member, &group->members, link)
			withdraw(registry, member, (uint8_t)~member->kernels_state);
		is_in_use |= !list_is_empty(&group->members);
	}
	table_for_each(struct mc_group, group, &registry->groups) {
		if (list_is_empty(&group->members) && (group->number || !is_in_use))
			remove_group(registry, group);
	}
	if (!is_in_use) {
		table_free(&registry->groups);
		registry->groups = (struct table){ 0 };
	}
}

static const struct component member_components[] = {
	EQUAL(2, 128),	      /* MGID, PortGID */
	EQUAL(1, 32),	      /* Q_Key */
	EQUAL(1, 16),	      /* MLID */
	SELECTED(MATCH_SIZE), /* MTU */
	EQUAL(1, 8),	      /* TClass */
	{ 1, 16, MATCH_PARTITION },
	SELECTED(MATCH_RATE),
	SELECTED(MATCH_SIZE), /* PacketLifeTime */
	EQUAL(1, 4),	      /* SL */
	EQUAL(1, 20),	      /* FlowLabel */
	EQUAL(1, 8),	      /* HopLimit */
	EQUAL(2, 4),	      /* Scope, JoinState */
	EQUAL(1, 1),	      /* ProxyJoin */
	{ 0 },
};

const struct record_kind member_records = {
	SA_MEMBER_RECORD, MEMBER_RECORD_SIZE, member_components, list_members, join, leave,
};
