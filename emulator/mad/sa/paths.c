// SPDX-License-Identifier: MIT
#include "emulator/mad/sa/paths.h"

#include "emulator/mad/sa/groups.h"
#include "emulator/mad/sa/reach.h"

/* How a request names one end of its paths. */
struct end_fields {
	uint64_t by_gid;
	uint64_t by_lid;
	mad_field gid;
	mad_field lid;
};

static const struct end_fields source = { PATH_BY_SGID, PATH_BY_SLID, PATH_SGID, PATH_SLID };
static const struct end_fields destination = { PATH_BY_DGID, PATH_BY_DLID, PATH_DGID, PATH_DLID };

static uint16_t lid_for(const struct search *search, const struct end_fields *end,
			const struct fabric_port *port)
{
	return search_names(search, end->by_lid) ? (uint16_t)field_get(search->wanted, end->lid) :
						   port->lid;
}

static union ibv_gid gid_for(const struct search *search, const struct end_fields *end,
			     const struct fabric_port *port)
{
	return search_names(search, end->by_gid) ? field_get_gid(search->wanted, end->gid) :
						   port->gids.entries[0].gid;
}

/* The next port that may be at @end, or NULL. */
static const struct fabric_port *next_at(const struct search *search, const struct end_fields *end,
					 const struct fabric_port *port)
{
	while ((port = subnet_port_after(search->subnet, port))) {
		const union ibv_gid gid = gid_for(search, end, port);

		if (fabric_port_has_lid(port, lid_for(search, end, port)) && !gid_is_zero(&gid) &&
		    fabric_port_find_gid(port, &gid) >= 0 && sa_shows(search->requester, port))
			break;
	}
	return port;
}

static size_t count_at(const struct search *search, const struct end_fields *end)
{
	size_t count = 0;

	for (const struct fabric_port *port = NULL; (port = next_at(search, end, port));)
		count++;
	return count;
}

static void name_end(const struct search *search, struct sa_record *record,
		     const struct end_fields *end, const struct fabric_port *port)
{
	const union ibv_gid gid = gid_for(search, end, port);

	field_set_gid(record->bytes, end->gid, &gid);
	field_set(record->bytes, end->lid, lid_for(search, end, port));
}

/* Every service and every service level may use every path. */
static struct sa_record record_from(const struct search *search, const struct fabric_port *from)
{
	struct sa_record record = { 0 };

	name_end(search, &record, &source, from);
	field_set(record.bytes, PATH_IS_REVERSIBLE, true);
	if (search_names(search, PATH_BY_SERVICE))
		field_set(record.bytes, PATH_SERVICE, field_get(search->wanted, PATH_SERVICE));
	if (search_names(search, PATH_BY_SL))
		field_set(record.bytes, PATH_SL, field_get(search->wanted, PATH_SL));
	search_choose(search, &record, PATH_LIFETIME, PACKET_LIFETIME);
	return record;
}

static void list_path(struct search *search, struct sa_record *record,
		      const struct fabric_port *from, const struct fabric_port *to)
{
	struct sa_path path = { .dlid = lid_for(search, &destination, to) };

	if (search_names(search, PATH_BY_PKEY))
		path.pkey = (uint16_t)field_get(search->wanted, PATH_PKEY);
	if (!sa_find_path(from, to, &path))
		return;
	name_end(search, record, &destination, to);
	field_set(record->bytes, PATH_PKEY, path.pkey);
	search_choose(search, record, PATH_MTU, path.mtu);
	search_choose(search, record, PATH_RATE, path.rate);
	if (search_matches(search, record))
		search_add(search, record);
}

static void list_path_to_group(struct search *search, const struct sa_record *group)
{
	static const mad_field copies[][2] = {
		{ PATH_DLID, MEMBER_MLID },	      { PATH_FLOW_LABEL, MEMBER_FLOW_LABEL },
		{ PATH_HOP_LIMIT, MEMBER_HOP_LIMIT }, { PATH_TRAFFIC_CLASS, MEMBER_TRAFFIC_CLASS },
		{ PATH_PKEY, MEMBER_PKEY },	      { PATH_SL, MEMBER_SL },
	};
	const bool has_source = search->request->mask & (PATH_BY_SGID | PATH_BY_SLID);
	const struct fabric_port *from =
		has_source ? next_at(search, &source, NULL) : &search->requester->phy;
	struct sa_record record;
	union ibv_gid mgid;

	if (!group || !from)
		return;
	record = record_from(search, from);
	mgid = field_get_gid(group->bytes, MEMBER_MGID);
	field_set_gid(record.bytes, PATH_DGID, &mgid);
	for (size_t i = 0; i < ARRAY_SIZE(copies); i++)
		field_set(record.bytes, copies[i][0], field_get(group->bytes, copies[i][1]));
	record_set_exactly(&record, PATH_MTU, (uint8_t)field_get(group->bytes, MEMBER_MTU));
	record_set_exactly(&record, PATH_RATE, (uint8_t)field_get(group->bytes, MEMBER_RATE));
	search_offer(search, &record);
}

static void list_paths_from(struct search *search, const struct fabric_port *from,
			    const struct fabric_port *first, size_t count)
{
	struct sa_record record = record_from(search, from);

	for (const struct fabric_port *to = first; to && !search->answer.status;
	     to = --count ? next_at(search, &destination, to) : NULL)
		list_path(search, &record, from, to);
}

static void list_paths(struct search *search)
{
	const union ibv_gid dgid = field_get_gid(search->wanted, PATH_DGID);
	const uint16_t dlid = (uint16_t)field_get(search->wanted, PATH_DLID);
	const struct fabric_port *first;
	size_t count;

	if (search_names(search, PATH_BY_DGID) && dgid.raw[0] == 0xff) {
		list_path_to_group(search, group_record(search, &dgid, 0));
		return;
	}
	if (search_names(search, PATH_BY_DLID) && dlid > MAX_UNICAST_LID) {
		list_path_to_group(search, group_record(search, NULL, dlid));
		return;
	}
	first = next_at(search, &destination, NULL);
	count = count_at(search, &destination);
	if (!search_spend(search, count * count_at(search, &source)))
		return;
	for (const struct fabric_port *from = NULL; (from = next_at(search, &source, from));)
		list_paths_from(search, from, first, count);
}

/* As with opensm, a request's GRH fields, count and QoS class choose nothing. */
static const struct component path_components[] = {
	ANY(32),
	ANY(32),       /* ServiceID */
	EQUAL(2, 128), /* DGID, SGID */
	EQUAL(2, 16),  /* DLID, SLID */
	EQUAL(1, 1),   /* RawTraffic */
	ANY(3),
	ANY(20), /* FlowLabel */
	ANY(8),
	ANY(8), /* HopLimit, TClass */
	ANY(1), /* Reversible */
	ANY(7), /* NumbPath */
	{ 1, 16, MATCH_PARTITION },
	ANY(12),	      /* QoSClass */
	EQUAL(1, 4),	      /* SL */
	SELECTED(MATCH_SIZE), /* MTU */
	SELECTED(MATCH_RATE),
	SELECTED(MATCH_SIZE), /* PacketLifeTime */
	{ 0 },
};

const struct record_kind path_records = {
	SA_PATH_RECORD,
	PATH_RECORD_SIZE,
	path_components,
	.list = list_paths,
};
