// SPDX-License-Identifier: MIT
#include "emulator/mad/sa/sm_info.h"

#include "emulator/hca/ports/sweep.h"
#include "emulator/mad/sma/attributes.h"

#define HIGHEST_PRIORITY 15
#define STATE_MASTER 3
/* opensm's default. A second opensm stands by only for a master that has its own key. */
#define DEFAULT_SM_KEY 1

#define SM_INFO_AT 4 /* in its record */
#define SM_INFO_RECORD_SIZE 32
#define RECORD_LID MAD_FIELD(0, 0, 16)

enum {
	SM_GUID = MAD_FIELD(0, 0, 64),
	SM_KEY = MAD_FIELD(8, 0, 64),
	SM_ACTIVITY = MAD_FIELD(16, 0, 32),
	SM_PRIORITY = MAD_FIELD(20, 0, 4),
	SM_STATE = MAD_FIELD(20, 4, 4),
};

/* A standby manager takes over if the master's count stands still, so each reading raises it. */
static void describe_manager(struct hca *hca, const struct fabric_port *seat, uint8_t *info)
{
	field_set(info, SM_GUID, be64toh(seat->gids.entries[0].gid.global.interface_id));
	field_set(info, SM_ACTIVITY, ++registry_of(hca, seat->subnet)->activity);
	field_set(info, SM_PRIORITY, HIGHEST_PRIORITY);
	field_set(info, SM_STATE, STATE_MASTER);
}

static void list_managers(struct search *search)
{
	const struct fabric_port *seat = subnet_manager_port(search->subnet);
	struct sa_record record = { 0 };

	field_set(record.bytes, RECORD_LID, search->requester->phy.sm_lid);
	describe_manager(search->hca, seat, record.bytes + SM_INFO_AT);
	search_offer(search, &record);
}

bool sm_info_offer(const struct mad_arrival *arrival)
{
	const struct packet *packet = arrival->packet;
	const uint64_t method = mad_get(arrival->mad, MAD_METHOD);
	const struct fabric_port *seat;
	struct mad reply;

	if (!packet_is_smp(packet) || !arrival->at->subnet->has_manager ||
	    mad_get(arrival->mad, MAD_ATTRIBUTE) != ATTRIBUTE_SM_INFO ||
	    (method != METHOD_GET && method != METHOD_SET))
		return false;
	seat = subnet_manager_port(arrival->at->subnet);
	if (arrival->at != seat && (mad_get(arrival->mad, MAD_CLASS) != CLASS_SUBN_LID_ROUTED ||
				    packet->envelope.dlid != packet->sender->sm_lid))
		return false;
	reply = *arrival->mad;
	memset(reply.bytes + SMP_DATA, 0, SMP_DATA_SIZE);
	describe_manager(arrival->hca, seat, reply.bytes + SMP_DATA);
	field_set(reply.bytes + SMP_DATA, SM_KEY, DEFAULT_SM_KEY);
	/* A Set asks it to hand over, or to stand by. */
	mad_answer(arrival, &reply, method == METHOD_SET ? STATUS_INVALID_VALUE : STATUS_SUCCESS);
	return true;
}

static const struct component sm_info_components[] = {
	EQUAL(1, 16),		    /* LID */
	ANY(16),      EQUAL(2, 64), /* GUID, SM_Key */
	EQUAL(1, 32),		    /* ActCount */
	EQUAL(2, 4),		    /* Priority, SMState */
	{ 0 },
};

const struct record_kind sm_info_records = {
	SA_SM_INFO_RECORD,
	SM_INFO_RECORD_SIZE,
	sm_info_components,
	.list = list_managers,
};
