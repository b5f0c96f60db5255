// SPDX-License-Identifier: MIT
#include "emulator/mad/sa/inventory.h"

#include "emulator/fabric/forwarding.h"
#include "emulator/mad/sa/reach.h"
#include "emulator/mad/sma/attributes.h"

#define NODE_INFO_SIZE 40
#define VL_ARBITRATION_BLOCKS 4

/* Each record starts with the LID of its node, and its attribute follows at one of two places. */
#define AFTER_SHORT_ID 4
#define AFTER_LONG_ID 8
#define BY_LID (1 << 0)

enum {
	RECORD_LID = MAD_FIELD(0, 0, 16),
	RECORD_FIRST_NUMBER = MAD_FIELD(2, 0, 8),
	RECORD_SECOND_NUMBER = MAD_FIELD(3, 0, 8),
	RECORD_WIDE_BLOCK = MAD_FIELD(2, 0, 16),
	PKEY_RECORD_PORT = MAD_FIELD(4, 0, 8),
	MULTICAST_RECORD_POSITION = MAD_FIELD(2, 0, 4),
	MULTICAST_RECORD_BLOCK = MAD_FIELD(2, 7, 9),
	LINK_RECORD_TO_LID = MAD_FIELD(4, 0, 16),
};

/* Where a lister is. @record has the LID of @port. */
struct visit {
	struct search *search;
	struct fabric_port *port;
	struct link_end *end; /* for visit_ends() */
	struct sa_record record;
};

typedef void visitor(struct visit *visit);

static void visit_ports(struct search *search, visitor *visit_one)
{
	const uint16_t lid = (uint16_t)field_get(search->wanted, RECORD_LID);

	for_each_subnet_port(port, search->subnet) {
		struct visit visit;

		if ((search_names(search, BY_LID) && !fabric_port_has_lid(port, lid)) ||
		    search->answer.status || !sa_shows(search->requester, port))
			continue;
		visit = (struct visit){ .search = search, .port = port, .end = &port->end };
		field_set(visit.record.bytes, RECORD_LID, port->lid);
		visit_one(&visit);
	}
}

/* A device's port has itself as its only end. */
static void visit_ends(struct visit *visit, visitor *visit_one)
{
	visit_one(visit);
	if (!visit->port->end.of_switch)
		return;
	for_each_end(end, visit->port->end.of_switch) {
		visit->end = end;
		visit_one(visit);
	}
}

static bool read_into(struct visit *visit, size_t offset, enum subnet_attribute attribute,
		      uint32_t modifier)
{
	return !visit->search->answer.status &&
	       !sma_read(visit->search->hca, &visit->port->end, attribute, modifier,
			 visit->record.bytes + offset);
}

/* False if the node has no such attribute. */
static bool offer(struct visit *visit, size_t offset, enum subnet_attribute attribute,
		  uint32_t modifier)
{
	if (!read_into(visit, offset, attribute, modifier))
		return false;
	search_offer(visit->search, &visit->record);
	return true;
}

static void number(struct visit *visit, mad_field field, uint32_t value)
{
	field_set(visit->record.bytes, field, value);
}

/* What a modifier needs to name the end: nothing on a device. */
static uint32_t switch_port(const struct visit *visit)
{
	return visit->end->of_switch ? visit->end->number : 0;
}

static void offer_node(struct visit *visit)
{
	read_into(visit, AFTER_SHORT_ID, ATTRIBUTE_NODE_INFO, 0);
	offer(visit, AFTER_SHORT_ID + NODE_INFO_SIZE, ATTRIBUTE_NODE_DESCRIPTION, 0);
}

static void list_nodes(struct search *search)
{
	visit_ports(search, offer_node);
}

static void offer_port_info(struct visit *visit)
{
	number(visit, RECORD_FIRST_NUMBER, visit->end->number);
	offer(visit, AFTER_SHORT_ID, ATTRIBUTE_PORT_INFO, visit->end->number);
}

static void offer_port_infos(struct visit *visit)
{
	visit_ends(visit, offer_port_info);
}

static void list_port_infos(struct search *search)
{
	visit_ports(search, offer_port_infos);
}

static void offer_link(struct visit *visit)
{
	const struct link_end *far = visit->end->peer;

	if (!far || visit->end->state == IBV_PORT_DOWN ||
	    !sa_shows(visit->search->requester, fabric_port_at(far)))
		return;
	number(visit, RECORD_FIRST_NUMBER, visit->end->number);
	number(visit, RECORD_SECOND_NUMBER, far->number);
	number(visit, LINK_RECORD_TO_LID, fabric_port_at(far)->lid);
	search_offer(visit->search, &visit->record);
}

static void offer_links(struct visit *visit)
{
	visit_ends(visit, offer_link);
}

static void list_links(struct search *search)
{
	visit_ports(search, offer_links);
}

static void offer_switch_info(struct visit *visit)
{
	if (visit->port->end.of_switch)
		offer(visit, AFTER_SHORT_ID, ATTRIBUTE_SWITCH_INFO, 0);
}

static void list_switch_infos(struct search *search)
{
	visit_ports(search, offer_switch_info);
}

static void offer_guids(struct visit *visit)
{
	uint32_t block = 0;

	do
		number(visit, RECORD_FIRST_NUMBER, block);
	while (offer(visit, AFTER_LONG_ID, ATTRIBUTE_GUID_INFO, block) && ++block <= UINT8_MAX);
}

static void list_guids(struct search *search)
{
	visit_ports(search, offer_guids);
}

static void offer_pkeys_of_end(struct visit *visit)
{
	uint32_t block = 0;

	number(visit, PKEY_RECORD_PORT, visit->end->number);
	do
		number(visit, RECORD_WIDE_BLOCK, block);
	while (offer(visit, AFTER_LONG_ID, ATTRIBUTE_PKEY_TABLE,
		     switch_port(visit) << 16 | block) &&
	       ++block <= UINT16_MAX);
}

static void offer_pkeys(struct visit *visit)
{
	visit_ends(visit, offer_pkeys_of_end);
}

static void list_pkeys(struct search *search)
{
	visit_ports(search, offer_pkeys);
}

/* A switch has a table for each pair of ports. As with opensm, those with no link are left out. */
static void offer_sl_to_vl_towards(struct visit *visit)
{
	struct fabric_switch *at = visit->end->of_switch;

	if (visit->end->state == IBV_PORT_DOWN)
		return;
	number(visit, RECORD_SECOND_NUMBER, switch_port(visit));
	for (uint32_t in = 0; in <= (at ? at->spec.port_count : 0U); in++) {
		if (at && switch_end(at, in)->state == IBV_PORT_DOWN)
			continue;
		number(visit, RECORD_FIRST_NUMBER, in);
		offer(visit, AFTER_LONG_ID, ATTRIBUTE_SL_TO_VL_TABLE, in << 8 | switch_port(visit));
	}
}

static void offer_sl_to_vl(struct visit *visit)
{
	visit_ends(visit, offer_sl_to_vl_towards);
}

static void list_sl_to_vl(struct search *search)
{
	visit_ports(search, offer_sl_to_vl);
}

static void offer_arbitration_of_end(struct visit *visit)
{
	number(visit, RECORD_FIRST_NUMBER, visit->end->number);
	for (uint32_t block = 1; block <= VL_ARBITRATION_BLOCKS; block++) {
		number(visit, RECORD_SECOND_NUMBER, block);
		offer(visit, AFTER_LONG_ID, ATTRIBUTE_VL_ARBITRATION,
		      block << 16 | switch_port(visit));
	}
}

static void offer_arbitration(struct visit *visit)
{
	visit_ends(visit, offer_arbitration_of_end);
}

static void list_arbitration(struct search *search)
{
	visit_ports(search, offer_arbitration);
}

static void offer_linear_table(struct visit *visit)
{
	const struct fabric_switch *at = visit->port->end.of_switch;

	for (uint32_t block = 0; at && block <= at->lid_top / LINEAR_LIDS_IN_BLOCK; block++) {
		number(visit, RECORD_WIDE_BLOCK, block);
		offer(visit, AFTER_LONG_ID, ATTRIBUTE_LINEAR_TABLE, block);
	}
}

static void list_linear_tables(struct search *search)
{
	visit_ports(search, offer_linear_table);
}

/* The blocks of the multicast LIDs that have been given out. */
static void offer_multicast_table(struct visit *visit)
{
	const struct fabric_switch *at = visit->port->end.of_switch;
	const uint32_t lids = visit->search->registry->groups.size ?: 1;

	for (uint32_t block = 0; at && block * MULTICAST_LIDS_IN_BLOCK < lids; block++) {
		for (uint32_t position = 0; position * PORTS_IN_POSITION <= at->spec.port_count;
		     position++) {
			number(visit, MULTICAST_RECORD_POSITION, position);
			number(visit, MULTICAST_RECORD_BLOCK, block);
			offer(visit, AFTER_LONG_ID, ATTRIBUTE_MULTICAST_TABLE,
			      position << 28 | block);
		}
	}
}

static void list_multicast_tables(struct search *search)
{
	visit_ports(search, offer_multicast_table);
}

/* visit_ports() matches the LID that each of these starts with, since a port may have several. */
#define RECORD_KIND(name, attribute, size, lister, ...)                                     \
	const struct record_kind name = {                                                   \
		attribute, size, (const struct component[]){ ANY(16), __VA_ARGS__, { 0 } }, \
		.list = lister                                                              \
	}

/* clang-format off */
RECORD_KIND(node_records, SA_NODE_RECORD, 112, list_nodes,
	    ANY(16),
	    EQUAL(4, 8),	/* BaseVersion to NumPorts */
	    EQUAL(3, 64),	/* the three GUIDs */
	    EQUAL(2, 16),	/* PartitionCap, DeviceID */
	    EQUAL(1, 32), EQUAL(1, 8), EQUAL(1, 24),	/* Revision, LocalPortNum, VendorID */
	    EQUAL(1, 512));			/* NodeDescription */

RECORD_KIND(port_info_records, SA_PORT_INFO_RECORD, 72, list_port_infos,
	    EQUAL(1, 8), ANY(8),	/* PortNum, Options */
	    EQUAL(2, 64),	/* M_Key, GidPrefix */
	    EQUAL(2, 16),	/* LID, MasterSMLID */
	    { 1, 32, MATCH_FLAGS },	/* CapabilityMask */
	    EQUAL(2, 16),	/* DiagCode, M_KeyLeasePeriod */
	    EQUAL(4, 8),	/* LocalPortNum to LinkWidthActive */
	    EQUAL(4, 4),	/* LinkSpeedSupported to LinkDownDefaultState */
	    EQUAL(1, 2), ANY(3), EQUAL(1, 3), /* M_KeyProtectBits, LMC */
	    EQUAL(6, 4),	/* LinkSpeedActive to InitType */
	    EQUAL(3, 8),	/* VLHighLimit to VLArbitrationLowCap */
	    EQUAL(2, 4),	/* InitTypeReply, MTUCap */
	    EQUAL(1, 3), EQUAL(1, 5), EQUAL(1, 4),	/* VLStallCount, HOQLife, OperationalVLs */
	    EQUAL(4, 1),	/* partition enforcement and raw filters */
	    EQUAL(3, 16),	/* the counts of violations */
	    EQUAL(1, 8), EQUAL(1, 1), EQUAL(1, 2), EQUAL(1, 5),	/* GUIDCap to SubnetTimeOut */
	    ANY(3), EQUAL(1, 5),	/* RespTimeValue */
	    EQUAL(2, 4), EQUAL(1, 16), /* the thresholds of errors, MaxCreditHint */
	    ANY(8), EQUAL(1, 24),	/* LinkRoundTripLatency */
	    { 1, 16, MATCH_FLAGS },	/* CapabilityMask2 */
	    EQUAL(2, 4), ANY(3), EQUAL(1, 5)); /* the extended speeds */

RECORD_KIND(link_records, SA_LINK_RECORD, 8, list_links,
	    EQUAL(2, 8), EQUAL(1, 16)); /* FromPort, ToPort, ToLID */

RECORD_KIND(switch_info_records, SA_SWITCH_INFO_RECORD, 24, list_switch_infos,
	    ANY(16),
	    EQUAL(4, 16),	/* LinearFDBCap to LinearFDBTop */
	    EQUAL(3, 8),	/* the default ports */
	    EQUAL(1, 5), EQUAL(1, 1), EQUAL(1, 2),	/* LifeTimeValue to OptimizedSLtoVLMappingProgramming */
	    EQUAL(2, 16),	/* LIDsPerPort, PartitionEnforcementCap */
	    EQUAL(5, 1));	/* the capabilities, EnhancedPort0 */

RECORD_KIND(guid_info_records, SA_GUID_INFO_RECORD, 72, list_guids,
	    EQUAL(1, 8),			/* BlockNum */
	    ANY(8), ANY(32), EQUAL(GUIDS_IN_BLOCK, 64));

RECORD_KIND(pkey_table_records, SA_PKEY_TABLE_RECORD, 72, list_pkeys,
	    EQUAL(1, 16), EQUAL(1, 8));		/* BlockNum, PortNum */

RECORD_KIND(sl_to_vl_records, SA_SL_TO_VL_RECORD, 16, list_sl_to_vl,
	    EQUAL(2, 8));	/* InputPortNum, OutputPortNum */

RECORD_KIND(vl_arbitration_records, SA_VL_ARBITRATION_RECORD, 72, list_arbitration,
	    EQUAL(2, 8));	/* OutputPortNum, BlockNum */

RECORD_KIND(linear_forwarding_records, SA_LINEAR_FORWARDING_RECORD, 72, list_linear_tables,
	    EQUAL(1, 16));			/* BlockNum */

RECORD_KIND(multicast_forwarding_records, SA_MULTICAST_FORWARDING_RECORD, 72, list_multicast_tables,
	    EQUAL(1, 4), ANY(3), EQUAL(1, 9)); /* Position, BlockNum */
/* clang-format on */
