/* SPDX-License-Identifier: MIT */
/*
 * A port's performance counters, as its agent and sysfs show them. A reset only notes what the
 * fabric had counted by then, so "status" and conditions go on counting.
 */
#ifndef VSIM_MAD_PMA_PORT_COUNTERS_H
#define VSIM_MAD_PMA_PORT_COUNTERS_H

#include "emulator/fabric/fabric_port.h"
#include "emulator/fabric/mad.h"

enum port_counter {
	COUNTER_XMIT_DATA,
	COUNTER_RCV_DATA,
	COUNTER_XMIT_PACKETS,
	COUNTER_RCV_PACKETS,
	COUNTER_UNICAST_XMIT_PACKETS,
	COUNTER_UNICAST_RCV_PACKETS,
	COUNTER_MULTICAST_XMIT_PACKETS,
	COUNTER_MULTICAST_RCV_PACKETS,
	COUNTER_LINK_DOWNED,
	COUNTER_RCV_ERRORS,
	COUNTER_RCV_SWITCH_RELAY_ERRORS,
	COUNTER_XMIT_DISCARDS,
	COUNTER_RCV_CONSTRAINT_ERRORS,
	/* The rest stay 0: an emulated link has no physical layer, buffers or credits. */
	COUNTER_SYMBOL_ERRORS,
	COUNTER_LINK_ERROR_RECOVERY,
	COUNTER_RCV_REMOTE_PHYSICAL_ERRORS,
	COUNTER_XMIT_CONSTRAINT_ERRORS,
	COUNTER_LOCAL_LINK_INTEGRITY_ERRORS,
	COUNTER_EXCESSIVE_BUFFER_OVERRUNS,
	COUNTER_VL15_DROPPED,
	COUNTER_XMIT_WAIT,
	PORT_COUNTERS,
};

/* The two attributes that hold counters. */
enum counter_set {
	SET_BASIC,    /* PortCounters */
	SET_EXTENDED, /* PortCountersExtended */
	COUNTER_SETS,
};

struct counter_field {
	mad_field field; /* 0 if the attribute lacks it */
	uint8_t select;	 /* the bit that resets it; those of CounterSelect2 start at 16 */
};

struct counter_place {
	const char *file; /* in sysfs */
	struct counter_field in[COUNTER_SETS];
};

extern const struct counter_place port_counter_places[PORT_COUNTERS];

/* Such a counter knows of the direct path's traffic only after lanes_count_all(). */
static inline bool port_counter_is_of_traffic(enum port_counter counter)
{
	return counter <= COUNTER_UNICAST_RCV_PACKETS;
}

/* Since its last reset. */
uint64_t port_counter_read(const struct link_end *end, enum port_counter counter);
void port_counter_reset(struct link_end *end, enum port_counter counter);

#endif
