// SPDX-License-Identifier: MIT
#include "emulator/mad/pma/port_counters.h"

#include "emulator/hca/core/hca.h"

#define BYTES_IN_COUNTED_WORD 4

_Static_assert(COUNTER_SYMBOL_ERRORS == MOVING_PORT_COUNTERS, "a link_end notes each reset");

/* clang-format off */
#define BASIC(byte, bit, width, select) { MAD_FIELD(byte, bit, width), select }
#define EXTENDED(byte, select) { MAD_FIELD(byte, 0, 64), select }
/* PortCounters shows only the total of which this is a part, and resets the two together. */
#define PART_OF(select) { 0, select }

const struct counter_place port_counter_places[PORT_COUNTERS] = {
	[COUNTER_XMIT_DATA] = { "port_xmit_data",
		{ BASIC(24, 0, 32, 12), EXTENDED(8, 0) } },
	[COUNTER_RCV_DATA] = { "port_rcv_data",
		{ BASIC(28, 0, 32, 13), EXTENDED(16, 1) } },
	[COUNTER_XMIT_PACKETS] = { "port_xmit_packets",
		{ BASIC(32, 0, 32, 14), EXTENDED(24, 2) } },
	[COUNTER_RCV_PACKETS] = { "port_rcv_packets",
		{ BASIC(36, 0, 32, 15), EXTENDED(32, 3) } },
	[COUNTER_UNICAST_XMIT_PACKETS] = { "unicast_xmit_packets",
		{ PART_OF(14), EXTENDED(40, 4) } },
	[COUNTER_UNICAST_RCV_PACKETS] = { "unicast_rcv_packets",
		{ PART_OF(15), EXTENDED(48, 5) } },
	[COUNTER_MULTICAST_XMIT_PACKETS] = { "multicast_xmit_packets",
		{ PART_OF(14), EXTENDED(56, 6) } },
	[COUNTER_MULTICAST_RCV_PACKETS] = { "multicast_rcv_packets",
		{ PART_OF(15), EXTENDED(64, 7) } },
	[COUNTER_SYMBOL_ERRORS] = { "symbol_error",
		{ BASIC(4, 0, 16, 0), EXTENDED(72, 16) } },
	[COUNTER_LINK_ERROR_RECOVERY] = { "link_error_recovery",
		{ BASIC(6, 0, 8, 1), EXTENDED(80, 17) } },
	[COUNTER_LINK_DOWNED] = { "link_downed",
		{ BASIC(7, 0, 8, 2), EXTENDED(88, 18) } },
	[COUNTER_RCV_ERRORS] = { "port_rcv_errors",
		{ BASIC(8, 0, 16, 3), EXTENDED(96, 19) } },
	[COUNTER_RCV_REMOTE_PHYSICAL_ERRORS] = { "port_rcv_remote_physical_errors",
		{ BASIC(10, 0, 16, 4), EXTENDED(104, 20) } },
	[COUNTER_RCV_SWITCH_RELAY_ERRORS] = { "port_rcv_switch_relay_errors",
		{ BASIC(12, 0, 16, 5), EXTENDED(112, 21) } },
	[COUNTER_XMIT_DISCARDS] = { "port_xmit_discards",
		{ BASIC(14, 0, 16, 6), EXTENDED(120, 22) } },
	[COUNTER_XMIT_CONSTRAINT_ERRORS] = { "port_xmit_constraint_errors",
		{ BASIC(16, 0, 8, 7), EXTENDED(128, 23) } },
	[COUNTER_RCV_CONSTRAINT_ERRORS] = { "port_rcv_constraint_errors",
		{ BASIC(17, 0, 8, 8), EXTENDED(136, 24) } },
	[COUNTER_LOCAL_LINK_INTEGRITY_ERRORS] = { "local_link_integrity_errors",
		{ BASIC(19, 0, 4, 9), EXTENDED(144, 25) } },
	[COUNTER_EXCESSIVE_BUFFER_OVERRUNS] = { "excessive_buffer_overrun_errors",
		{ BASIC(19, 4, 4, 10), EXTENDED(152, 26) } },
	[COUNTER_VL15_DROPPED] = { "VL15_dropped",
		{ BASIC(22, 0, 16, 11), EXTENDED(160, 27) } },
	[COUNTER_XMIT_WAIT] = { "port_xmit_wait",
		{ BASIC(40, 0, 32, 16), EXTENDED(168, 28) } },
};
/* clang-format on */

static uint64_t count_of(const struct link_end *end, enum port_counter counter)
{
	const struct traffic out = link_traffic_out(end), in = link_traffic_in(end);
	/* Only where packets end are their checksums, lengths and keys checked. */
	const struct fabric_port *phy = end->of_switch && end->number ? NULL : fabric_port_at(end);
	const uint64_t counts[MOVING_PORT_COUNTERS] = {
		[COUNTER_XMIT_DATA] = out.bytes,
		[COUNTER_RCV_DATA] = in.bytes,
		[COUNTER_XMIT_PACKETS] = out.packets,
		[COUNTER_RCV_PACKETS] = in.packets,
		[COUNTER_UNICAST_XMIT_PACKETS] = out.packets - out.multicast,
		[COUNTER_UNICAST_RCV_PACKETS] = in.packets - in.multicast,
		[COUNTER_MULTICAST_XMIT_PACKETS] = out.multicast,
		[COUNTER_MULTICAST_RCV_PACKETS] = in.multicast,
		[COUNTER_LINK_DOWNED] = end->times_downed,
		[COUNTER_RCV_ERRORS] = phy ? phy->corrupt_packets + phy->long_packets : 0,
		[COUNTER_RCV_SWITCH_RELAY_ERRORS] = end->unrouted_packets,
		[COUNTER_XMIT_DISCARDS] = end->unsent_packets,
		[COUNTER_RCV_CONSTRAINT_ERRORS] = port_of(phy) ? port_of(phy)->bad_pkeys : 0,
	};

	return counts[counter];
}

uint64_t port_counter_read(const struct link_end *end, enum port_counter counter)
{
	uint64_t count;

	if (counter >= MOVING_PORT_COUNTERS)
		return 0;
	count = count_of(end, counter) - end->counts_at_reset[counter];
	return counter <= COUNTER_RCV_DATA ? count / BYTES_IN_COUNTED_WORD : count;
}

void port_counter_reset(struct link_end *end, enum port_counter counter)
{
	if (counter < MOVING_PORT_COUNTERS)
		end->counts_at_reset[counter] = count_of(end, counter);
}
