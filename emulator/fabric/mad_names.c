// SPDX-License-Identifier: MIT
#include "emulator/fabric/mad_names.h"

#include <stdio.h>

#include "emulator/fabric/mad.h"

/* A list of these ends with one that has no name. */
struct named {
	uint16_t number;
	const char *name;
};

static const struct named classes[] = {
	{ CLASS_SUBN_LID_ROUTED, "Subn" },
	{ CLASS_SUBN_DIRECTED_ROUTE, "SubnDirected" },
	{ CLASS_SUBN_ADM, "SubnAdm" },
	{ CLASS_PERF_MGMT, "PerfMgt" },
	{ 0x05, "BM" },
	{ 0x06, "DevMgt" },
	{ CLASS_CM, "ComMgt" },
	{ 0x21, "CongestionControl" },
	{ 0 },
};

static const struct named methods[] = {
	{ METHOD_GET, "Get" },
	{ METHOD_SET, "Set" },
	{ METHOD_GET_RESP, "GetResp" },
	{ METHOD_SEND, "Send" },
	{ METHOD_TRAP, "Trap" },
	{ METHOD_TRAP_REPRESS, "TrapRepress" },
	{ METHOD_REPORT, "Report" },
	{ METHOD_REPORT | METHOD_RESPONSE, "ReportResp" },
	{ 0 },
};

static const struct named administration_methods[] = {
	{ 0x12, "GetTable" },	   { 0x92, "GetTableResp" },
	{ 0x13, "GetTraceTable" }, { 0x14, "GetMulti" },
	{ 0x94, "GetMultiResp" },  { 0x15, "Delete" },
	{ 0x95, "DeleteResp" },	   { 0 },
};

static const struct named common_attributes[] = {
	{ 0x01, "ClassPortInfo" },
	{ 0x02, "Notice" },
	{ 0x03, "InformInfo" },
	{ 0 },
};

static const struct named subnet_attributes[] = {
	{ 0x10, "NodeDescription" },
	{ 0x11, "NodeInfo" },
	{ 0x12, "SwitchInfo" },
	{ 0x14, "GUIDInfo" },
	{ 0x15, "PortInfo" },
	{ 0x16, "P_KeyTable" },
	{ 0x17, "SLtoVLMappingTable" },
	{ 0x18, "VLArbitrationTable" },
	{ 0x19, "LinearForwardingTable" },
	{ 0x1a, "RandomForwardingTable" },
	{ 0x1b, "MulticastForwardingTable" },
	{ ATTRIBUTE_SM_INFO, "SMInfo" },
	{ 0x30, "VendorDiag" },
	{ 0x31, "LedInfo" },
	{ 0x33, "PortInfoExtended" },
	{ 0 },
};

static const struct named administration_attributes[] = {
	{ 0x11, "NodeRecord" },
	{ 0x12, "PortInfoRecord" },
	{ 0x13, "SLtoVLMappingTableRecord" },
	{ 0x14, "SwitchInfoRecord" },
	{ 0x15, "LinearForwardingTableRecord" },
	{ 0x17, "MulticastForwardingTableRecord" },
	{ 0x18, "SMInfoRecord" },
	{ 0x20, "LinkRecord" },
	{ 0x30, "GuidInfoRecord" },
	{ 0x31, "ServiceRecord" },
	{ 0x33, "P_KeyTableRecord" },
	{ 0x35, "PathRecord" },
	{ 0x36, "VLArbitrationTableRecord" },
	{ 0x38, "MCMemberRecord" },
	{ 0x3a, "MultiPathRecord" },
	{ 0xf3, "InformInfoRecord" },
	{ 0 },
};

static const struct named performance_attributes[] = {
	{ 0x10, "PortSamplesControl" },
	{ 0x11, "PortSamplesResult" },
	{ 0x12, "PortCounters" },
	{ 0x15, "PortRcvErrorDetails" },
	{ 0x16, "PortXmitDiscardDetails" },
	{ 0x1d, "PortCountersExtended" },
	{ 0 },
};

static const struct named nothing[] = { { 0 } };

static const struct named *attributes_of(uint64_t class)
{
	if (class_is_subnet_management(class))
		return subnet_attributes;
	if (class == CLASS_SUBN_ADM)
		return administration_attributes;
	return class == CLASS_PERF_MGMT ? performance_attributes : nothing;
}

struct word {
	char text[32];
};

static const char *find(const struct named *list, uint64_t number)
{
	while (list->name && list->number != number)
		list++;
	return list->name;
}

static struct word word_for(uint64_t number, const struct named *common, const struct named *own)
{
	const char *name = find(common, number) ?: find(own, number);
	struct word word;

	if (name)
		snprintf(word.text, sizeof(word.text), "%s", name);
	else
		snprintf(word.text, sizeof(word.text), "0x%02x", (unsigned int)number);
	return word;
}

struct mad_name mad_name(const struct packet *packet)
{
	const uint8_t *header = (const uint8_t *)packet->payload.data;
	struct mad_name name;
	uint64_t class;

	if (packet->payload.length != MAD_SIZE)
		return (struct mad_name){ "malformed" };
	class = field_get(header, MAD_CLASS);
	snprintf(name.text, sizeof(name.text), "%.20s %.20s(%s)",
		 word_for(class, classes, nothing).text,
		 word_for(field_get(header, MAD_METHOD), methods,
			  class == CLASS_SUBN_ADM ? administration_methods : nothing)
			 .text,
		 word_for(field_get(header, MAD_ATTRIBUTE), common_attributes, attributes_of(class))
			 .text);
	return name;
}
