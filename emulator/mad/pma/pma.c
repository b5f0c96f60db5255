// SPDX-License-Identifier: MIT
/* The attributes are those of section 16.1 of the InfiniBand specification. */
#include "emulator/mad/pma/pma.h"

#include "emulator/hca/direct/lane_count.h"
#include "emulator/mad/pma/port_counters.h"

#define PERF_CLASS_VERSION 1
#define PERF_DATA_OFFSET 64
#define ALL_PORTS 0xff
#define RESPONSE_TIME 18 /* 4.096 us << 18 is about a second */

enum perf_attribute {
	PERF_CLASS_PORT_INFO = 0x01,
	PERF_PORT_COUNTERS = 0x12,
	PERF_PORT_COUNTERS_EXTENDED = 0x1d,
};

enum {
	PORT_SELECT = MAD_FIELD(1, 0, 8),
	COUNTER_SELECT = MAD_FIELD(2, 0, 16),
};

enum {
	HAS_ALL_PORT_SELECT = 1 << 8,
	HAS_EXTENDED_WIDTH = 1 << 9,
	HAS_XMIT_WAIT = 1 << 12,
	HAS_EXTENDED_ERRORS = 1 << 1, /* in the second mask */
};

static const mad_field counter_select_2[COUNTER_SETS] = {
	[SET_BASIC] = MAD_FIELD(18, 0, 8),
	[SET_EXTENDED] = MAD_FIELD(4, 0, 32),
};

static uint16_t get_class_port_info(uint8_t *data)
{
	field_set(data, CLASS_INFO_BASE_VERSION, MAD_BASE_VERSION_1);
	field_set(data, CLASS_INFO_CLASS_VERSION, PERF_CLASS_VERSION);
	field_set(data, CLASS_INFO_CAPABILITIES,
		  HAS_ALL_PORT_SELECT | HAS_EXTENDED_WIDTH | HAS_XMIT_WAIT);
	field_set(data, CLASS_INFO_CAPABILITIES2, HAS_EXTENDED_ERRORS);
	field_set(data, CLASS_INFO_RESPONSE_TIME, RESPONSE_TIME);
	return STATUS_SUCCESS;
}

/* Of the device or switch that @at belongs to, or NULL. To a card, port 0 is @at itself. */
static struct link_end *end_by_number(struct fabric_port *at, uint32_t number)
{
	struct port *port = port_of(at);

	if (!port)
		return switch_end(at->end.of_switch, number);
	port = number ? port_find(port->device, number) : port;
	return port ? &port->phy.end : NULL;
}

/* Resets the counters of @end that are in @resets, and then adds each to its sum. */
static void take_counts(struct link_end *end, enum counter_set set, uint64_t resets,
			uint64_t sums[PORT_COUNTERS])
{
	for (enum port_counter counter = 0; counter < PORT_COUNTERS; counter++) {
		if (resets >> port_counter_places[counter].in[set].select & 1)
			port_counter_reset(end, counter);
		sums[counter] += port_counter_read(end, counter);
	}
}

/* A counter stops at the largest value that its field can hold. */
static void put_counts(uint8_t *data, enum counter_set set, const uint64_t sums[PORT_COUNTERS])
{
	for (enum port_counter counter = 0; counter < PORT_COUNTERS; counter++) {
		const mad_field field = port_counter_places[counter].in[set].field;

		field_set(data, field, sums[counter]);
		if (field_get(data, field) != sums[counter])
			field_set(data, field, UINT64_MAX);
	}
}

static uint16_t serve_counters(const struct mad_arrival *arrival, enum counter_set set,
			       uint8_t *data)
{
	const uint8_t *asked = arrival->mad->bytes + PERF_DATA_OFFSET;
	const uint32_t number = (uint32_t)field_get(asked, PORT_SELECT);
	const uint64_t select = field_get(asked, COUNTER_SELECT),
		       select_2 = field_get(asked, counter_select_2[set]);
	const uint64_t resets =
		mad_get(arrival->mad, MAD_METHOD) == METHOD_SET ? select_2 << 16 | select : 0;
	uint64_t sums[PORT_COUNTERS] = { 0 };
	struct link_end *end;

	field_set(data, PORT_SELECT, number);
	field_set(data, COUNTER_SELECT, select);
	field_set(data, counter_select_2[set], select_2);
	if (number != ALL_PORTS && !end_by_number(arrival->at, number))
		return STATUS_INVALID_VALUE;
	lanes_count_all(arrival->hca);
	if (number != ALL_PORTS)
		take_counts(end_by_number(arrival->at, number), set, resets, sums);
	for (uint32_t i = 1; number == ALL_PORTS && (end = end_by_number(arrival->at, i)); i++)
		take_counts(end, set, resets, sums);
	put_counts(data, set, sums);
	return STATUS_SUCCESS;
}

/* @data is zeroed, and gets the attribute. */
static uint16_t serve(const struct mad_arrival *arrival, uint8_t *data)
{
	if (mad_get(arrival->mad, MAD_CLASS_VERSION) != PERF_CLASS_VERSION)
		return STATUS_BAD_VERSION;
	switch (mad_get(arrival->mad, MAD_ATTRIBUTE)) {
	case PERF_CLASS_PORT_INFO:
		/* A Set would say where to send traps, and this agent has none. */
		return mad_get(arrival->mad, MAD_METHOD) == METHOD_GET ?
			       get_class_port_info(data) :
			       STATUS_UNSUPPORTED_ATTRIBUTE;
	case PERF_PORT_COUNTERS:
		return serve_counters(arrival, SET_BASIC, data);
	case PERF_PORT_COUNTERS_EXTENDED:
		return serve_counters(arrival, SET_EXTENDED, data);
	default:
		return STATUS_UNSUPPORTED_ATTRIBUTE;
	}
}

bool pma_offer(const struct mad_arrival *arrival)
{
	const uint64_t method = mad_get(arrival->mad, MAD_METHOD);
	struct mad reply = { 0 };

	if (mad_get(arrival->mad, MAD_CLASS) != CLASS_PERF_MGMT || arrival->at->roce ||
	    (method != METHOD_GET && method != METHOD_SET))
		return false;
	memcpy(reply.bytes, arrival->mad->bytes, MAD_HEADER_SIZE);
	mad_answer(arrival, &reply, serve(arrival, reply.bytes + PERF_DATA_OFFSET));
	return true;
}
