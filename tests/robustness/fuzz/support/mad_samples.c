// SPDX-License-Identifier: MIT
#include "tests/robustness/fuzz/support/mad_samples.h"

#include "emulator/hca/ports/port.h"
#include "emulator/mad/sa/records.h"

#define SMP_FIRST_EXIT 129
#define PERF_PORT_SELECT 65
#define VENDOR_OUI MAD_FIELD(37, 0, 24)

static const uint8_t methods[] = {
	METHOD_GET,	 METHOD_SET,  SA_GET_TABLE,  SA_DELETE,
	METHOD_GET_RESP, METHOD_TRAP, METHOD_REPORT, METHOD_TRAP_REPRESS
};

static const uint16_t subnet[] = { 0x15, 0x10, 0x11, 0x12, 0x14, 0x16,	0x17,
				   0x18, 0x19, 0x1b, 0x20, 0x02, 0xff90 };
static const uint16_t performance[] = { 0x12, 0x1d, 0x01, 0x10 };
static const uint16_t administration[] = { 0x35, 0x38, 0x31, 0x03, 0x01, 0x11, 0x12, 0x13, 0x14,
					   0x15, 0x17, 0x18, 0x20, 0x30, 0x33, 0x36, 0xf3 };

static const struct {
	uint8_t class;
	uint8_t version;
	unsigned int count;
	const uint16_t *attributes;
} families[MAD_FAMILIES] = {
	[BY_LID] = { CLASS_SUBN_LID_ROUTED, 1, ARRAY_SIZE(subnet), subnet },
	[BY_DIRECTED_ROUTE] = { CLASS_SUBN_DIRECTED_ROUTE, 1, ARRAY_SIZE(subnet), subnet },
	[PERFORMANCE] = { CLASS_PERF_MGMT, 1, ARRAY_SIZE(performance), performance },
	[ADMINISTRATION] = { CLASS_SUBN_ADM, SA_CLASS_VERSION, ARRAY_SIZE(administration),
			     administration },
	[VENDOR] = { SAMPLE_VENDOR_CLASS, 1, 1, performance },
};

unsigned int mad_sample_count(enum mad_family family)
{
	return families[family].count;
}

/* The route ends before its first exit of 0. */
static void add_route(struct mad *mad, const uint8_t *exits, size_t most)
{
	mad_set(mad, SMP_DR_SLID, PERMISSIVE_LID);
	mad_set(mad, SMP_DR_DLID, PERMISSIVE_LID);
	mad_set(mad, SMP_HOP_COUNT, strnlen((const char *)exits, most));
	memcpy(mad->bytes + SMP_FIRST_EXIT, exits, most);
}

/* Returns the components that a request for it would have. */
static uint64_t fill_record(uint8_t *record, uint64_t attribute, const struct fabric_port *from,
			    const struct fabric_port *to)
{
	const union ibv_gid *own = &from->gids.entries[0].gid;
	const union ibv_gid group = { .raw = { 0xff, 0x12, [15] = (uint8_t)to->lid } };

	switch (attribute) {
	case SA_PATH_RECORD:
		field_set_gid(record, PATH_SGID, own);
		field_set_gid(record, PATH_DGID, &to->gids.entries[0].gid);
		field_set(record, PATH_SLID, from->lid);
		field_set(record, PATH_DLID, to->lid);
		field_set(record, PATH_PKEY, DEFAULT_PKEY);
		return PATH_BY_SGID | PATH_BY_DGID;
	case SA_MEMBER_RECORD:
		field_set_gid(record, MEMBER_MGID, &group);
		field_set_gid(record, MEMBER_PORT_GID, own);
		field_set(record, MEMBER_PKEY, DEFAULT_PKEY);
		field_set(record, MEMBER_JOIN_STATE, JOIN_FULL);
		return MEMBER_IDENTITY | MEMBER_CREATION;
	case SA_SERVICE_RECORD:
		field_set_gid(record, SERVICE_GID, own);
		field_set(record, SERVICE_PKEY, DEFAULT_PKEY);
		field_set(record, SERVICE_LEASE, 1);
		return SERVICE_BY_ID | SERVICE_BY_GID | SERVICE_BY_PKEY | SERVICE_BY_LEASE;
	default:
		return 0;
	}
}

struct mad mad_sample(struct mad_choice choice, const struct fabric_port *from,
		      const struct fabric_port *to)
{
	const enum mad_family family = choice.family % MAD_FAMILIES;
	const uint16_t attribute =
		families[family].attributes[choice.attribute % families[family].count];
	struct mad mad = { { MAD_BASE_VERSION_1, families[family].class, families[family].version,
			     methods[choice.method % ARRAY_SIZE(methods)] } };

	mad_set(&mad, MAD_ATTRIBUTE, attribute);
	mad_set(&mad, MAD_MODIFIER, field_get(choice.modifier, MAD_FIELD(0, 0, 32)));
	if (family == BY_DIRECTED_ROUTE)
		add_route(&mad, choice.detail, sizeof(choice.detail));
	else if (family == PERFORMANCE)
		memcpy(mad.bytes + PERF_PORT_SELECT, choice.detail, sizeof(choice.detail));
	else if (family == VENDOR)
		mad_set(&mad, VENDOR_OUI, SAMPLE_OUI);
	else if (family == ADMINISTRATION)
		mad_set(&mad, SA_COMPONENT_MASK,
			fill_record(mad.bytes + SA_HEADER_SIZE, attribute, from, to) ^
				field_get(choice.detail, MAD_FIELD(0, 0, 24)));
	return mad;
}
