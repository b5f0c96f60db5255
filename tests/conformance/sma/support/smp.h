/* SPDX-License-Identifier: MIT */
/* Managing two devices on one switch from vsim0, by directed route. */
#ifndef VSIM_TESTS_SMA_SMP_H
#define VSIM_TESTS_SMA_SMP_H

#include <infiniband/umad.h>
#include <infiniband/umad_sm.h>
#include <infiniband/verbs.h>
#include <stdbool.h>

#include "tests/support/verbs/test_case.h"

/* Each is as many hops away. */
enum node {
	NEAR_DEVICE,
	THE_SWITCH,
	FAR_DEVICE,
};

#define NEAR_PORT 1 /* of the switch */
#define FAR_PORT 2

/* What bring_up() gives. */
#define NEAR_LID 4
#define SWITCH_LID 1
#define FAR_LID 8

#define UNSUPPORTED UMAD_STATUS_ATTR_NOT_SUPPORTED
#define INVALID UMAD_STATUS_INVALID_ATTR_VALUE
#define UNANSWERED (-1)

/* The first bit of a field, and its width. */
#define FIELD(bit, width) ((bit) << 8 | (width))

enum {
	M_KEY = FIELD(0, 64),
	GID_PREFIX = FIELD(64, 64),
	LID = FIELD(128, 16),
	SM_LID = FIELD(144, 16),
	CAPABILITIES = FIELD(160, 32),
	M_KEY_LEASE = FIELD(208, 16),
	WIDTH_ENABLED = FIELD(232, 8),
	STATE = FIELD(260, 4),
	PHYSICAL_STATE = FIELD(264, 4),
	LINK_DOWN_DEFAULT = FIELD(268, 4),
	PROTECTION = FIELD(272, 2),
	LMC = FIELD(277, 3),
	SPEED_ENABLED = FIELD(284, 4),
	NEIGHBOUR_MTU = FIELD(288, 4),
	SM_SL = FIELD(292, 4),
	OPERATIONAL_VLS = FIELD(344, 4),
	M_KEY_VIOLATIONS = FIELD(352, 16),
	QKEY_VIOLATIONS = FIELD(384, 16),
	CLIENT_REREGISTER = FIELD(408, 1),
	SUBNET_TIMEOUT = FIELD(411, 5),
	EXTENDED_SPEED_ENABLED = FIELD(507, 5),

	LINEAR_TOP = FIELD(48, 16), /* these two are SwitchInfo's */
	PORT_STATE_CHANGE = FIELD(93, 1),
};

enum physical_state {
	POLLING = 2,
	DISABLED = 3,
	LINK_UP = 5,
};

struct attribute {
	enum node node;
	uint16_t id;
	uint32_t modifier;
	uint8_t data[UMAD_LEN_SMP_DATA];
};

struct manager {
	int fd;
	int directed_agent;
	int lid_agent; /* it takes traps */
	uint64_t m_key;
};

uint64_t read_field(const uint8_t *data, int field);
void write_field(uint8_t *data, int field, uint64_t value);

/* After "reset all". It lasts until the test ends. */
struct manager *manager_open(void);

/* Returns the status or UNANSWERED, and leaves the answer's data in @attribute. */
int try_method(const struct manager *manager, uint8_t method, struct attribute *attribute);
struct attribute get(const struct manager *manager, enum node node, uint16_t id, uint32_t modifier);
void set(const struct manager *manager, struct attribute attribute);

/* A port's PortInfo, with valid LIDs and no change of state, so that a Set can take it. */
struct attribute port_info(const struct manager *manager, enum node node, uint32_t port);
uint64_t port_field(const struct manager *manager, enum node node, uint32_t port, int field);
int try_port_field(const struct manager *manager, enum node node, uint32_t port, int field,
		   uint64_t value);
void set_port_field(const struct manager *manager, enum node node, uint32_t port, int field,
		    uint64_t value);

void set_route(const struct manager *manager, uint16_t lid, uint8_t port);

/* Gives out LIDs with an LMC of 2, routes them, and makes every port ACTIVE. */
void bring_up(const struct manager *manager);

#endif
