// SPDX-License-Identifier: MIT
#include "tests/conformance/sma/support/smp.h"

#include <string.h>

#include "tests/support/verbs/control.h"
#include "tests/support/verbs/deadline.h"

#define PERMISSIVE_LID 0xffff
#define DIRECTION_BIT 0x8000

/* An agent answers within the call that sends the request, or never. */
#define ANSWER_MS 5

uint64_t read_field(const uint8_t *data, int field)
{
	uint64_t value = 0;

	for (int i = 0, bit = field >> 8; i < (field & 0xff); i++, bit++)
		value = 2 * value + !!(data[bit / 8] & 0x80 >> bit % 8);
	return value;
}

void write_field(uint8_t *data, int field, uint64_t value)
{
	for (int left = field & 0xff, bit = field >> 8; left--; bit++) {
		data[bit / 8] &= (uint8_t) ~(0x80 >> bit % 8);
		data[bit / 8] |= (uint8_t)((value >> left & 1) << (7 - bit % 8));
	}
}

static void manager_close(void *manager)
{
	umad_close_port(((struct manager *)manager)->fd);
}

struct manager *manager_open(void)
{
	struct manager *manager = allocate_for_test(sizeof(*manager));
	long traps[16 / sizeof(long)] = { 1 << UMAD_METHOD_TRAP };

	run_control("reset all");
	manager->fd = umad_open_port("vsim0", 1);
	require(manager->fd >= 0);
	defer(manager_close, manager);
	manager->directed_agent =
		umad_register(manager->fd, UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, 0, NULL);
	manager->lid_agent = umad_register(manager->fd, UMAD_CLASS_SUBN_LID_ROUTED, 1, 0, traps);
	require(manager->directed_agent >= 0 && manager->lid_agent >= 0);
	return manager;
}

int try_method(const struct manager *manager, uint8_t method, struct attribute *attribute)
{
	static uint32_t transactions;
	ib_user_mad_t *umad = allocate_for_test(sizeof(*umad) + sizeof(struct umad_smp));
	struct umad_smp *smp = (struct umad_smp *)umad->data;
	int length = sizeof(*smp);

	*smp = (struct umad_smp){
		.base_version = UMAD_BASE_VERSION,
		.mgmt_class = UMAD_CLASS_SUBN_DIRECTED_ROUTE,
		.class_version = 1,
		.method = method,
		.hop_cnt = (uint8_t)attribute->node,
		.tid = htobe64(++transactions),
		.attr_id = htobe16(attribute->id),
		.attr_mod = htobe32(attribute->modifier),
		.mkey = htobe64(manager->m_key),
		.dr_slid = PERMISSIVE_LID,
		.dr_dlid = PERMISSIVE_LID,
		.initial_path = { 0, 1, FAR_PORT },
	};
	memcpy(smp->data, attribute->data, sizeof(smp->data));
	umad_set_addr(umad, PERMISSIVE_LID, 0, 0, 0);
	assert_int_equal(
		umad_send(manager->fd, manager->directed_agent, umad, length, ANSWER_MS, 0), 0);
	/* Traps that come meanwhile are lost. */
	while (umad_recv(manager->fd, umad, &length, PATIENCE_MS) != manager->directed_agent)
		require(smp->method == UMAD_METHOD_TRAP);
	if (umad_status(umad))
		return UNANSWERED;
	memcpy(attribute->data, smp->data, sizeof(smp->data));
	return be16toh(smp->status) & ~DIRECTION_BIT;
}

struct attribute get(const struct manager *manager, enum node node, uint16_t id, uint32_t modifier)
{
	struct attribute attribute = { node, id, modifier, { 0 } };

	assert_int_equal(try_method(manager, UMAD_METHOD_GET, &attribute), 0);
	return attribute;
}

void set(const struct manager *manager, struct attribute attribute)
{
	assert_int_equal(try_method(manager, UMAD_METHOD_SET, &attribute), 0);
}

struct attribute port_info(const struct manager *manager, enum node node, uint32_t port)
{
	static const uint16_t lids[] = { NEAR_LID, SWITCH_LID, FAR_LID };
	struct attribute info = get(manager, node, UMAD_SM_ATTR_PORT_INFO, port);

	write_field(info.data, STATE, 0);
	write_field(info.data, PHYSICAL_STATE, 0);
	write_field(info.data, LID, lids[node]);
	write_field(info.data, SM_LID, NEAR_LID);
	return info;
}

uint64_t port_field(const struct manager *manager, enum node node, uint32_t port, int field)
{
	const struct attribute info = get(manager, node, UMAD_SM_ATTR_PORT_INFO, port);

	return read_field(info.data, field);
}

int try_port_field(const struct manager *manager, enum node node, uint32_t port, int field,
		   uint64_t value)
{
	struct attribute info = port_info(manager, node, port);

	write_field(info.data, field, value);
	return try_method(manager, UMAD_METHOD_SET, &info);
}

void set_port_field(const struct manager *manager, enum node node, uint32_t port, int field,
		    uint64_t value)
{
	assert_int_equal(try_port_field(manager, node, port, field, value), 0);
}

void set_route(const struct manager *manager, uint16_t lid, uint8_t port)
{
	struct attribute block = get(manager, THE_SWITCH, UMAD_SM_ATTR_LINEAR_FT, lid / 64);

	block.data[lid % 64] = port;
	set(manager, block);
}

void bring_up(const struct manager *manager)
{
	struct attribute info = get(manager, THE_SWITCH, UMAD_SM_ATTR_SWITCH_INFO, 0);

	set(manager, port_info(manager, THE_SWITCH, 0));
	set_port_field(manager, NEAR_DEVICE, 1, LMC, 2);
	set_port_field(manager, FAR_DEVICE, 1, LMC, 2);
	set_route(manager, SWITCH_LID, 0);
	for (uint16_t bits = 0; bits < 4; bits++) {
		set_route(manager, NEAR_LID + bits, NEAR_PORT);
		set_route(manager, FAR_LID + bits, FAR_PORT);
	}
	write_field(info.data, LINEAR_TOP, FAR_LID + 3);
	set(manager, info);
	for (int state = IBV_PORT_ARMED; state <= IBV_PORT_ACTIVE; state++) {
		set_port_field(manager, THE_SWITCH, NEAR_PORT, STATE, state);
		set_port_field(manager, THE_SWITCH, FAR_PORT, STATE, state);
		set_port_field(manager, NEAR_DEVICE, 1, STATE, state);
		set_port_field(manager, FAR_DEVICE, 1, STATE, state);
	}
}
