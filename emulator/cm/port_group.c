// SPDX-License-Identifier: MIT
#include "emulator/cm/port_group.h"

#include <stdlib.h>

#include "emulator/cm/event.h"
#include "emulator/cm/handshake.h"
#include "emulator/hca/ports/port.h"
#include "emulator/mad/sa/groups.h"

#define QUERY_TIMEOUT_MS 3000
#define LEAVE_RETRIES 3

struct port_group {
	struct list link;
	struct port *port;
	union ibv_gid mgid;
	struct list waiting; /* memberships, which are served one at a time */
	struct list members;
	uint32_t full_members;
	uint32_t send_only_members;

	struct sa_record record; /* as the manager gave it */
	uint8_t join_state;	 /* that the manager has granted */
	int pkey_index;

	struct sa_query query;
	struct cm_membership *joiner; /* that the query is for, unless it has left */
	uint8_t asked_state;
	uint8_t leave_retries;
};

static struct cm_event *raise_event(struct cm_membership *membership, int error)
{
	struct cm_event *event = cm_event_raise(
		membership->id,
		error ? RDMA_CM_EVENT_MULTICAST_ERROR : RDMA_CM_EVENT_MULTICAST_JOIN, -error);

	if (event) {
		event->membership = membership;
		event->report.uid = membership->user_id;
		event->report.id = membership->handle;
	}
	return event;
}

void membership_report(struct cm_membership *membership, struct path *path)
{
	struct cm_event *event = raise_event(membership, 0);

	if (!event)
		return;
	path->envelope.global = true;
	event->report.param.ud.ah_attr = path_address_vector(path, membership->id->port);
	event->report.param.ud.qp_num = MULTICAST_QPN;
	event->report.param.ud.qkey = cm_qkey(membership->id);
}

static uint32_t *count_of(struct port_group *group, const struct cm_membership *membership)
{
	return membership->join_state == JOIN_FULL ? &group->full_members :
						     &group->send_only_members;
}

static void detach(struct cm_membership *membership)
{
	struct port_group *group = membership->group;

	if (membership->is_admitted)
		--*count_of(group, membership);
	if (group->joiner == membership)
		group->joiner = NULL;
	list_remove(&membership->group_link);
	membership->group = NULL;
}

static void fail(struct cm_membership *membership, int error)
{
	if (!membership)
		return;
	detach(membership);
	raise_event(membership, error);
}

static void admit(struct port_group *group, struct cm_membership *membership)
{
	const uint8_t *record = group->record.bytes;
	struct path path = membership->id->path;
	struct envelope *envelope = &path.envelope;

	if (field_get(record, MEMBER_QKEY) != cm_qkey(membership->id)) {
		fail(membership, EINVAL);
		return;
	}
	list_remove(&membership->group_link);
	list_append(&group->members, &membership->group_link);
	membership->is_admitted = true;
	++*count_of(group, membership);
	envelope->dgid = group->mgid;
	envelope->sgid = field_get_gid(record, MEMBER_PORT_GID);
	envelope->dlid = (uint16_t)field_get(record, MEMBER_MLID);
	envelope->sl = (uint8_t)field_get(record, MEMBER_SL);
	envelope->flow_label = (uint32_t)field_get(record, MEMBER_FLOW_LABEL);
	envelope->hop_limit = (uint8_t)field_get(record, MEMBER_HOP_LIMIT);
	envelope->traffic_class = (uint8_t)field_get(record, MEMBER_TRAFFIC_CLASS);
	path.rate = (enum ibv_rate)field_get(record, MEMBER_RATE);
	membership_report(membership, &path);
}

static void advance(struct port_group *group);

static int pkey_index_of(const struct port_group *group)
{
	return port_find_pkey(group->port, (uint16_t)field_get(group->record.bytes, MEMBER_PKEY));
}

static void join_answered(struct sa_query *query, int error, const struct sa_answer *answer)
{
	struct port_group *group = container_of(query, struct port_group, query);

	if (error) {
		fail(group->joiner, error);
	} else {
		memcpy(group->record.bytes, answer->records, MEMBER_RECORD_SIZE);
		group->mgid = field_get_gid(group->record.bytes, MEMBER_MGID);
		group->join_state |= group->asked_state;
		group->pkey_index = pkey_index_of(group);
	}
	advance(group);
}

/* As Linux's cma_join_ib_multicast(). The group is to be like @broadcast, if there is one. */
static void send_join(struct port_group *group, const uint8_t *broadcast)
{
	const struct cm_id *id = group->joiner->id;
	const union ibv_gid port_gid = port_gid_for(id->port, &id->source, &group->mgid);
	struct sa_request request = { .method = METHOD_SET,
				      .attribute = SA_MEMBER_RECORD,
				      .mask = MEMBER_IDENTITY | MEMBER_CREATION };
	uint8_t *record = request.record.bytes;

	if (broadcast)
		memcpy(record, broadcast, MEMBER_RECORD_SIZE);
	if (broadcast && id->space == RDMA_PS_IPOIB)
		request.mask |= MEMBER_BY_MTU | MEMBER_BY_RATE | MEMBER_BY_HOP_LIMIT;
	group->asked_state = group->joiner->join_state;
	field_set_gid(record, MEMBER_MGID, &group->mgid);
	field_set_gid(record, MEMBER_PORT_GID, &port_gid);
	field_set(record, MEMBER_QKEY, cm_qkey(id));
	field_set(record, MEMBER_PKEY, id->path.pkey | FULL_MEMBER_BIT);
	field_set(record, MEMBER_JOIN_STATE, group->asked_state);
	group->query.done = join_answered;
	sa_query_start(&group->query, group->port, &request, QUERY_TIMEOUT_MS);
}

static void broadcast_answered(struct sa_query *query, int error, const struct sa_answer *answer)
{
	struct port_group *group = container_of(query, struct port_group, query);

	if (!error && group->joiner) {
		send_join(group, answer->records);
		return;
	}
	fail(group->joiner, error == EINVAL ? EADDRNOTAVAIL : error);
	advance(group);
}

/* On Linux, IPoIB has this record already, from its own join. */
static void ask_for_broadcast_group(struct port_group *group)
{
	const union ibv_gid mgid = broadcast_mgid(group->joiner->id->path.pkey);
	struct sa_request request = { .method = METHOD_GET,
				      .attribute = SA_MEMBER_RECORD,
				      .mask = MEMBER_BY_MGID };

	field_set_gid(request.record.bytes, MEMBER_MGID, &mgid);
	group->query.done = broadcast_answered;
	sa_query_start(&group->query, group->port, &request, QUERY_TIMEOUT_MS);
}

static void send_leave(struct port_group *group);

static void leave_answered(struct sa_query *query, int error, const struct sa_answer *answer)
{
	struct port_group *group = container_of(query, struct port_group, query);

	(void)answer;
	if (error && group->leave_retries) {
		group->leave_retries--;
		send_leave(group);
	} else {
		advance(group);
	}
}

static void send_leave(struct port_group *group)
{
	struct sa_request request = { .method = SA_DELETE,
				      .attribute = SA_MEMBER_RECORD,
				      .mask = MEMBER_IDENTITY,
				      .record = group->record };

	field_set(request.record.bytes, MEMBER_JOIN_STATE, group->asked_state);
	group->query.done = leave_answered;
	sa_query_start(&group->query, group->port, &request, QUERY_TIMEOUT_MS);
}

static void free_group(struct port_group *group)
{
	sa_query_cancel(&group->query);
	list_remove(&group->link);
	free(group);
}

/* Takes the next step. A query may be done at once, so the group may be gone afterwards. */
static void advance(struct port_group *group)
{
	if (group->query.exchange)
		return;
	list_for_each(struct cm_membership, membership, &group->waiting, group_link) {
		if (membership->join_state & group->join_state) {
			admit(group, membership);
			continue;
		}
		group->joiner = membership;
		if (subnet_is_routed_by_fabric(group->port->phy.subnet))
			send_join(group, NULL);
		else
			ask_for_broadcast_group(group);
		return;
	}
	group->asked_state =
		group->join_state & ((group->full_members ? 0 : JOIN_FULL) |
				     (group->send_only_members ? 0 : JOIN_SEND_ONLY_FULL));
	group->join_state &= ~group->asked_state;
	if (group->asked_state && fabric_port_is_active(&group->port->phy))
		send_leave(group);
	else if (list_is_empty(&group->members))
		free_group(group);
}

/* NULL if memory ran out. */
static struct port_group *group_for(const struct cm_id *id, const union ibv_gid *mgid)
{
	struct port_group *made;

	list_for_each(struct port_group, group, &id->cm->groups, link) {
		if (group->port == id->port && gid_equal(&group->mgid, mgid) && !gid_is_zero(mgid))
			return group;
	}
	made = malloc(sizeof(*made));
	if (!made)
		return NULL;
	*made = (struct port_group){ .port = id->port,
				     .mgid = *mgid,
				     .leave_retries = LEAVE_RETRIES };
	list_init(&made->waiting);
	list_init(&made->members);
	list_append(&id->cm->groups, &made->link);
	return made;
}

void port_group_join(struct cm_membership *membership, union ibv_gid mgid)
{
	const bool is_down = membership->id->port->phy.end.state == IBV_PORT_DOWN;
	struct port_group *group = is_down ? NULL : group_for(membership->id, &mgid);

	if (!group) {
		raise_event(membership, is_down ? ENETRESET : ENOMEM);
		return;
	}
	membership->group = group;
	list_append(&group->waiting, &membership->group_link);
	advance(group);
}

void port_group_leave(struct cm_membership *membership)
{
	struct port_group *group = membership->group;

	if (!group)
		return;
	detach(membership);
	advance(group);
}

static void lose(struct port_group *group)
{
	list_for_each(struct cm_membership, membership, &group->members, group_link)
		fail(membership, ENETRESET);
	group->join_state = 0;
	advance(group);
}

void port_groups_lose(struct management *management, const struct port *port)
{
	struct cm *cm = container_of(management, struct cm, management);

	groups_forget_port(port, NULL);
	list_for_each(struct port_group, group, &cm->groups, link) {
		if (group->port == port)
			lose(group);
	}
}

void port_groups_follow_pkeys(struct management *management, const struct port *port)
{
	struct cm *cm = container_of(management, struct cm, management);

	list_for_each(struct port_group, group, &cm->groups, link) {
		if (group->port != port || !group->join_state ||
		    group->pkey_index == pkey_index_of(group))
			continue;
		groups_forget_port(port, &group->mgid);
		lose(group);
	}
}

void port_groups_drop(struct cm *cm, const struct device *device)
{
	list_for_each(struct port_group, group, &cm->groups, link) {
		if (device && group->port->device != device)
			continue;
		list_append_all(&group->members, &group->waiting);
		list_for_each(struct cm_membership, membership, &group->members, group_link)
			detach(membership);
		groups_forget_port(group->port, &group->mgid);
		free_group(group);
	}
}
