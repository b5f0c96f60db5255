// SPDX-License-Identifier: MIT
#include "emulator/mad/sa/services.h"

#include <stdlib.h>

#include "common/clock.h"
#include "emulator/mad/sa/reach.h"

#define MAX_SERVICES 4096 /* a subnet */
#define ENDLESS_LEASE UINT32_MAX
#define SERVICE_IDENTITY (SERVICE_BY_ID | SERVICE_BY_GID | SERVICE_BY_PKEY)

struct sa_service {
	struct sa_record record;
	uint64_t expiry; /* by clock_now() */
	uint32_t number;
};

static void remove_service(struct registry *registry, struct sa_service *service)
{
	table_remove(&registry->services, service->number);
	free(service);
}

/* Counts the leases down, in whole seconds. */
static void expire_leases(struct registry *registry)
{
	const uint64_t now = clock_now();

	table_for_each(struct sa_service, service, &registry->services) {
		if (service->expiry <= now)
			remove_service(registry, service);
		else if (service->expiry != UINT64_MAX)
			field_set(service->record.bytes, SERVICE_LEASE,
				  (service->expiry - now + NS_PER_S - 1) / NS_PER_S);
	}
}

static bool is_in_reach(const struct search *search, const uint8_t *record)
{
	const uint16_t pkey = (uint16_t)field_get(record, SERVICE_PKEY);

	return !pkey || port_is_in_partition(&search->requester->phy, pkey);
}

static void answer_with(struct search *search, const struct sa_service *service)
{
	struct sa_record record = service->record;

	if (!search->request->is_trusted)
		memset(record.bytes + SERVICE_KEY_AT, 0, SERVICE_KEY_SIZE);
	search_add(search, &record);
}

static void list_services(struct search *search)
{
	expire_leases(search->registry);
	table_for_each(const struct sa_service, service, &search->registry->services) {
		if (is_in_reach(search, service->record.bytes) &&
		    search_matches(search, &service->record))
			answer_with(search, service);
	}
}

/* The one with the request's id, GID and P_Key, or NULL. */
static struct sa_service *find_service(struct search *search)
{
	expire_leases(search->registry);
	search_match_by(search, &service_records, SERVICE_IDENTITY);
	table_for_each(struct sa_service, service, &search->registry->services) {
		if (search_matches(search, &service->record))
			return service;
	}
	return NULL;
}

static uint16_t register_service(struct search *search)
{
	const uint64_t lease = search_names(search, SERVICE_BY_LEASE) ?
				       field_get(search->wanted, SERVICE_LEASE) :
				       ENDLESS_LEASE;
	struct sa_service *service = find_service(search);

	if (!search_names(search, SERVICE_IDENTITY))
		return SA_INSUFFICIENT_COMPONENTS;
	if (!is_in_reach(search, search->wanted))
		return SA_REQUEST_INVALID;
	if (!service) {
		service = malloc(sizeof(*service));
		if (!service || !table_insert(&search->registry->services, service, MAX_SERVICES,
					      &service->number)) {
			free(service);
			return SA_NO_RESOURCES;
		}
	}
	service->record = search->request->record;
	service->expiry = lease == ENDLESS_LEASE ? UINT64_MAX : clock_now() + lease * NS_PER_S;
	field_set(service->record.bytes, SERVICE_LEASE, lease);
	answer_with(search, service);
	return STATUS_SUCCESS;
}

static uint16_t delete_service(struct search *search)
{
	expire_leases(search->registry);
	table_for_each(struct sa_service, service, &search->registry->services) {
		if (search->request->mask && is_in_reach(search, service->record.bytes) &&
		    search_matches(search, &service->record)) {
			answer_with(search, service);
			remove_service(search->registry, service);
			return STATUS_SUCCESS;
		}
	}
	return search->request->mask ? SA_NO_RECORDS : SA_INSUFFICIENT_COMPONENTS;
}

void services_clear(struct registry *registry)
{
	table_for_each(struct sa_service, service, &registry->services)
		free(service);
	table_free(&registry->services);
	registry->services = (struct table){ 0 };
}

static const struct component service_components[] = {
	EQUAL(1, 64),		/* ServiceID */
	EQUAL(1, 128),		/* ServiceGID */
	EQUAL(1, 16),		/* ServiceP_Key */
	ANY(16),       ANY(32), /* ServiceLease */
	EQUAL(1, 128),		/* ServiceKey */
	EQUAL(1, 512),		/* ServiceName */
	EQUAL(16, 8),  EQUAL(8, 16), EQUAL(4, 32), EQUAL(2, 64), { 0 },
};

const struct record_kind service_records = {
	SA_SERVICE_RECORD, SERVICE_RECORD_SIZE, service_components,
	list_services,	   register_service,	delete_service,
};
