// SPDX-License-Identifier: MIT
#include "emulator/mad/sa/administrator.h"

#include <stdlib.h>

#include "emulator/mad/sa/groups.h"
#include "emulator/mad/sa/inventory.h"
#include "emulator/mad/sa/paths.h"
#include "emulator/mad/sa/services.h"
#include "emulator/mad/sa/sm_info.h"
#include "emulator/mad/sa/subscriptions.h"

#define CLASS_PORT_INFO_SIZE 72
#define RESPONSE_TIME 16

enum {
	HAS_OPTIONAL_RECORDS = 1 << 8,
	HAS_UD_MULTICAST = 1 << 9,
	MATCHES_CAPABILITY_MASK = 1 << 13,
};

enum {
	HAS_FULL_PORT_INFO = 1 << 6,
	HAS_EXTENDED_SPEEDS = 1 << 7,
	MATCHES_CAPABILITY_MASK2 = 1 << 10,
	HAS_SEND_ONLY_FULL_MEMBERS = 1 << 12,
	HAS_WIDTH_2X = 1 << 13,
	HAS_SPEED_HDR = 1 << 15,
};

static void list_class_port_info(struct search *search)
{
	struct sa_record record = { 0 };

	field_set(record.bytes, CLASS_INFO_BASE_VERSION, MAD_BASE_VERSION_1);
	field_set(record.bytes, CLASS_INFO_CLASS_VERSION, SA_CLASS_VERSION);
	field_set(record.bytes, CLASS_INFO_CAPABILITIES,
		  HAS_OPTIONAL_RECORDS | HAS_UD_MULTICAST | MATCHES_CAPABILITY_MASK);
	field_set(record.bytes, CLASS_INFO_CAPABILITIES2,
		  HAS_FULL_PORT_INFO | HAS_EXTENDED_SPEEDS | MATCHES_CAPABILITY_MASK2 |
			  HAS_SEND_ONLY_FULL_MEMBERS | HAS_WIDTH_2X | HAS_SPEED_HDR);
	field_set(record.bytes, CLASS_INFO_RESPONSE_TIME, RESPONSE_TIME);
	field_set(record.bytes, CLASS_INFO_REDIRECT_QPN, GSI_QPN);
	field_set(record.bytes, CLASS_INFO_REDIRECT_QKEY, GSI_QKEY);
	search_add(search, &record);
}

static const struct record_kind class_port_info = {
	SA_CLASS_PORT_INFO,
	CLASS_PORT_INFO_SIZE,
	.list = list_class_port_info,
};

static const struct record_kind *const kinds[] = {
	&path_records,
	&member_records,
	&service_records,
	&class_port_info,
	&node_records,
	&port_info_records,
	&link_records,
	&switch_info_records,
	&guid_info_records,
	&pkey_table_records,
	&sl_to_vl_records,
	&vl_arbitration_records,
	&linear_forwarding_records,
	&multicast_forwarding_records,
	&sm_info_records,
	&inform_infos,
	&inform_info_records,
};

static uint16_t run(struct search *search, const struct record_kind *kind)
{
	switch (search->request->method) {
	case METHOD_GET:
	case SA_GET_TABLE:
		if (!kind->list)
			return STATUS_UNSUPPORTED_ATTRIBUTE;
		kind->list(search);
		return search->answer.count || search->request->method == SA_GET_TABLE ?
			       STATUS_SUCCESS :
			       SA_NO_RECORDS;
	case METHOD_SET:
		return kind->set ? kind->set(search) : STATUS_UNSUPPORTED_ATTRIBUTE;
	case SA_DELETE:
		return kind->delete ? kind->delete (search) : STATUS_UNSUPPORTED_ATTRIBUTE;
	default:
		return STATUS_UNSUPPORTED_METHOD;
	}
}

struct sa_answer sa_serve(struct port *requester, const struct sa_request *request)
{
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct search search;
		uint16_t status;

		if (kinds[i]->attribute != request->attribute)
			continue;
		search_start(&search, requester, request, kinds[i]);
		status = run(&search, kinds[i]);
		if (!status && !search.answer.status)
			return search.answer;
		free(search.answer.records);
		return (struct sa_answer){ .status = search.answer.status ?: status };
	}
	return (struct sa_answer){ .status = STATUS_UNSUPPORTED_ATTRIBUTE };
}

void sa_reset(struct hca *hca)
{
	mad_endpoint_close(&sa_of(hca)->transfers);
	for_each_subnet(subnet, &hca->fabric.topology) {
		subscriptions_clear(registry_of(hca, subnet));
		services_clear(registry_of(hca, subnet));
		groups_clear(hca, subnet);
	}
}

void sa_link_changed(struct hca *hca, const struct link_end *end)
{
	const struct fabric_port *port =
		link_leads_to_device(end) ? fabric_port_at(end->peer) : NULL;

	if (!port || (end->state != IBV_PORT_DOWN && port->end.state != IBV_PORT_DOWN))
		return;
	subscriptions_report(hca, port->subnet,
			     end->state == IBV_PORT_DOWN ? TRAP_PORT_OUT_OF_SERVICE :
							   TRAP_PORT_IN_SERVICE,
			     &port->gids.entries[0].gid);
	if (end->state == IBV_PORT_DOWN)
		groups_forget_port(port_of(port), NULL);
}
