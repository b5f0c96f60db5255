/* SPDX-License-Identifier: MIT */
/*
 * What only the agent knows of each port. What verbs show, or traffic obeys, is in the ports and
 * switches themselves. An end port is a device's port or port 0 of a switch: only those have a LID.
 */
#ifndef VSIM_MAD_SMA_REGISTERS_H
#define VSIM_MAD_SMA_REGISTERS_H

#include "emulator/mad/sma/attributes.h"

#define SL_TO_VL_SIZE 8
#define VL_ARBITRATION_ENTRIES 8 /* of each priority */
#define VL_ARBITRATION_SIZE (VL_ARBITRATION_ENTRIES * sizeof(uint16_t))

/* All zero until a datagram sets them. */
struct port_settings {
	uint64_t m_key;
	uint64_t lease_ends; /* by clock_now(); 0 while no violation has started the lease */
	uint16_t lease_seconds;
	uint16_t m_key_violations;
	uint8_t protection;
	uint8_t operational_vls;
	uint8_t neighbour_mtu; /* on a switch */
	uint8_t vl_high_limit;
	uint8_t stall_count_and_lifetime;
	uint8_t error_thresholds;
	uint8_t vl_arbitration[2][VL_ARBITRATION_SIZE];
	uint8_t (*sl_to_vl)[SL_TO_VL_SIZE]; /* by input port on a switch */
	/* Only on port 0 of a switch. */
	uint8_t packet_lifetime;
	bool has_pkeys;
	uint16_t pkeys[PKEYS_IN_BLOCK];
};

struct port_registers {
	struct port_settings set;
	uint32_t power_ups; /* of its device, when @set was last used */
	struct link_speed built_for;
	struct link_speed barred; /* the widths and speeds that are not enabled */
	/* When the link last trained: what it could have had, and what it took. */
	struct link_speed best;
	struct link_speed taken;
};

/* What a subnet's agents know of the program that manages it. See manager_watch.h. */
struct manager_watch {
	const char *program; /* as in struct packet; NULL until it has acted as a manager */
	uint64_t heard_at;   /* its latest SMP, or the latest trap to it, by clock_now() */
	uint64_t next_look;  /* at its threads. @is_busy holds until then */
	bool is_busy;
};

struct sma {
	struct manager_watch *managers; /* at the indexes of the subnets */
	struct list traps;		/* see traps.c */
	uint64_t trap_count;
	struct port_registers **of_switches;
	struct port_registers of_devices[][MAX_PORTS];
};

/* False if memory ran out. If struct mad_layer has a struct sma even so, that must be freed. */
bool registers_create(struct hca *hca);
void registers_free(struct hca *hca);
void registers_reset(struct hca *hca);

struct port_registers *registers_of(const struct hca *hca, const struct link_end *end);

static inline struct port_settings *settings_of(const struct hca *hca, const struct link_end *end)
{
	return &registers_of(hca, end)->set;
}

static inline bool is_end_port(const struct link_end *end)
{
	return !end->of_switch || !end->number;
}

#endif
