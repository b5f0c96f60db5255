// SPDX-License-Identifier: MIT
#include "emulator/mad/sa/subscriptions.h"

#include <stdlib.h>

#include "emulator/hca/ports/port.h"
#include "emulator/mad/sa/reach.h"

#define MAX_SUBSCRIPTIONS 4096 /* a subnet */

#define INFORM_INFO_SIZE 36
#define INFORM_INFO_PADDED_SIZE 40
#define INFORM_INFO_AT 24 /* in its record */
#define INFORM_RECORD_SIZE 64

#define ANY_16 0xffff
#define ANY_PRODUCER 0xffffff
#define TYPE_SUBNET_MANAGEMENT 3
#define PRODUCER_CLASS_MANAGER 4

enum {
	INFORM_GID = MAD_FIELD(0, 0, 128),
	INFORM_FIRST_LID = MAD_FIELD(16, 0, 16),
	INFORM_LAST_LID = MAD_FIELD(18, 0, 16),
	INFORM_IS_GENERIC = MAD_FIELD(22, 0, 8),
	INFORM_SUBSCRIBES = MAD_FIELD(23, 0, 8),
	INFORM_TYPE = MAD_FIELD(24, 0, 16),
	INFORM_TRAP = MAD_FIELD(26, 0, 16),
	INFORM_QPN = MAD_FIELD(28, 0, 24),
	INFORM_PRODUCER = MAD_FIELD(33, 0, 24),

	SUBSCRIBER_GID = MAD_FIELD(0, 0, 128),
	SUBSCRIBER_NUMBER = MAD_FIELD(16, 0, 16),

	REPORT_GID = MAD_FIELD(SA_HEADER_SIZE + 16, 0, 128),
};

#define NOTICE_SIZE 80

struct subscription {
	const struct port *subscriber;
	uint32_t number;
	uint8_t info[INFORM_INFO_SIZE];
};

static struct subscription *find_subscription(const struct search *search, const uint8_t *info)
{
	table_for_each(struct subscription, each, &search->registry->subscriptions) {
		if (each->subscriber == search->requester &&
		    !memcmp(each->info, info, sizeof(each->info)))
			return each;
	}
	return NULL;
}

static bool add_subscription(const struct search *search, const uint8_t *info)
{
	struct subscription *made = malloc(sizeof(*made));

	if (!made || !table_insert(&search->registry->subscriptions, made, MAX_SUBSCRIPTIONS,
				   &made->number)) {
		free(made);
		return false;
	}
	made->subscriber = search->requester;
	memcpy(made->info, info, sizeof(made->info));
	return true;
}

static uint16_t subscribe(struct search *search)
{
	const uint64_t subscribes = field_get(search->wanted, INFORM_SUBSCRIBES);
	struct sa_record info = search->request->record;
	struct subscription *known;

	field_set(info.bytes, INFORM_SUBSCRIBES, true);
	/* The requester's own QP is meant, and only its own port can name it again. */
	field_set(info.bytes, INFORM_QPN, search->request->qpn);
	known = find_subscription(search, info.bytes);
	if (subscribes > 1 || (!subscribes && !known))
		return SA_REQUEST_INVALID;
	if (!subscribes) {
		table_remove(&search->registry->subscriptions, known->number);
		free(known);
	} else if (!known && !add_subscription(search, info.bytes)) {
		return SA_NO_RESOURCES;
	}
	search_add(search, &search->request->record);
	return STATUS_SUCCESS;
}

static void list_subscriptions(struct search *search)
{
	table_for_each(const struct subscription, each, &search->registry->subscriptions) {
		struct sa_record record = { 0 };

		if (!sa_shows(search->requester, &each->subscriber->phy))
			continue;
		field_set_gid(record.bytes, SUBSCRIBER_GID,
			      &each->subscriber->phy.gids.entries[0].gid);
		field_set(record.bytes, SUBSCRIBER_NUMBER, each->number);
		memcpy(record.bytes + INFORM_INFO_AT, each->info, sizeof(each->info));
		search_offer(search, &record);
	}
}

static bool is_or_any(const uint8_t *info, mad_field field, uint64_t value, uint64_t any)
{
	return field_get(info, field) == value || field_get(info, field) == any;
}

/* A subscription names the issuers of traps, by GID or by a range of LIDs. */
static bool covers_manager(const struct subscription *subscription)
{
	const struct fabric_port *phy = &subscription->subscriber->phy;
	const union ibv_gid gid = field_get_gid(subscription->info, INFORM_GID);
	const uint64_t first = field_get(subscription->info, INFORM_FIRST_LID);
	const uint64_t last = field_get(subscription->info, INFORM_LAST_LID) ?: first;
	const struct fabric_port *issuer = subnet_find_gid(phy->subnet, &gid);

	if (!gid_is_zero(&gid))
		return issuer && fabric_port_has_lid(issuer, phy->sm_lid);
	return first == ANY_16 || (first <= phy->sm_lid && phy->sm_lid <= last);
}

static bool wants(const struct subscription *subscription, enum sa_trap trap)
{
	const uint8_t *info = subscription->info;

	return field_get(info, INFORM_IS_GENERIC) && is_or_any(info, INFORM_TRAP, trap, ANY_16) &&
	       is_or_any(info, INFORM_TYPE, TYPE_SUBNET_MANAGEMENT, ANY_16) &&
	       is_or_any(info, INFORM_PRODUCER, PRODUCER_CLASS_MANAGER, ANY_PRODUCER) &&
	       covers_manager(subscription);
}

static void report(struct hca *hca, const struct subscription *subscription, enum sa_trap trap,
		   const union ibv_gid *gid)
{
	const struct port *port = subscription->subscriber;
	const struct mad_path path = {
		.envelope = { .slid = port->phy.sm_lid, .dlid = port->phy.lid },
		.qpn = (uint32_t)field_get(subscription->info, INFORM_QPN),
		.qkey = GSI_QKEY,
		.pkey = DEFAULT_PKEY,
	};
	struct mad mad = sa_mad(METHOD_REPORT, SA_NOTICE, ++sa_of(hca)->reports_sent);
	uint8_t *notice = mad.bytes + SA_HEADER_SIZE;

	mad_set(&mad, SA_RECORD_WORDS, NOTICE_SIZE / SA_WORD_SIZE);
	field_set(notice, NOTICE_IS_GENERIC, true);
	field_set(notice, NOTICE_TYPE, TYPE_SUBNET_MANAGEMENT);
	field_set(notice, NOTICE_PRODUCER, PRODUCER_CLASS_MANAGER);
	field_set(notice, NOTICE_TRAP_NUMBER, trap);
	field_set(notice, NOTICE_ISSUER_LID, port->phy.sm_lid);
	mad_set_gid(&mad, REPORT_GID, gid);
	mad_send(hca, fabric_port_at(port->phy.end.peer), &path, &mad);
}

void subscriptions_report(struct hca *hca, struct subnet *subnet, enum sa_trap trap,
			  const union ibv_gid *gid)
{
	table_for_each(const struct subscription, each, &registry_of(hca, subnet)->subscriptions) {
		const struct fabric_port *phy = &each->subscriber->phy;

		if (fabric_port_is_active(phy) && fabric_port_find_gid(phy, gid) < 0 &&
		    wants(each, trap))
			report(hca, each, trap, gid);
	}
}

void subscriptions_clear(struct registry *registry)
{
	table_for_each(struct subscription, each, &registry->subscriptions)
		free(each);
	table_free(&registry->subscriptions);
	registry->subscriptions = (struct table){ 0 };
}

const struct record_kind inform_infos = {
	SA_INFORM_INFO,
	INFORM_INFO_PADDED_SIZE,
	.set = subscribe,
};

static const struct component inform_components[] = {
	EQUAL(1, 128),		      /* SubscriberGID */
	EQUAL(1, 16),		      /* Enum */
	ANY(48),       EQUAL(1, 128), /* GID */
	EQUAL(2, 16),		      /* LIDRangeBegin, LIDRangeEnd */
	ANY(16),       EQUAL(2, 8),   /* IsGeneric, Subscribe */
	EQUAL(2, 16),		      /* Type, TrapNumber */
	EQUAL(1, 24),		      /* QPN */
	ANY(3),	       EQUAL(1, 5),   /* RespTimeValue */
	ANY(8),	       EQUAL(1, 24),  /* ProducerType */
	{ 0 },
};

const struct record_kind inform_info_records = {
	SA_INFORM_INFO_RECORD,
	INFORM_RECORD_SIZE,
	inform_components,
	.list = list_subscriptions,
};
