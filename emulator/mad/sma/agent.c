// SPDX-License-Identifier: MIT
#include "emulator/mad/sma/agent.h"

#include "common/clock.h"
#include "emulator/mad/sma/handlers.h"
#include "emulator/mad/sma/manager_watch.h"
#include "emulator/mad/sma/traps.h"

/* What a Get with the wrong M_Key finds. Such a Set always fails. */
enum protection {
	PROTECTION_NONE,
	PROTECTION_HIDES_KEY,
	PROTECTION_FAILS,
};

static const struct handler {
	enum subnet_attribute attribute;
	bool needs_switch;
	smp_get *get;
	smp_set *set;
} handlers[] = {
	{ ATTRIBUTE_NODE_DESCRIPTION, false, get_node_description, NULL },
	{ ATTRIBUTE_NODE_INFO, false, get_node_info, NULL },
	{ ATTRIBUTE_SWITCH_INFO, true, get_switch_info, set_switch_info },
	{ ATTRIBUTE_GUID_INFO, false, get_guid_info, set_guid_info },
	{ ATTRIBUTE_PORT_INFO, false, get_port_info, set_port_info },
	{ ATTRIBUTE_PKEY_TABLE, false, get_pkey_table, set_pkey_table },
	{ ATTRIBUTE_SL_TO_VL_TABLE, false, get_sl_to_vl_table, set_sl_to_vl_table },
	{ ATTRIBUTE_VL_ARBITRATION, false, get_vl_arbitration, set_vl_arbitration },
	{ ATTRIBUTE_LINEAR_TABLE, true, get_linear_table, set_linear_table },
	{ ATTRIBUTE_MULTICAST_TABLE, true, get_multicast_table, set_multicast_table },
	{ ATTRIBUTE_MELLANOX_PORT_INFO, false, get_mellanox_port_info, set_mellanox_port_info },
};

/* NULL if that kind of node lacks @attribute. */
static const struct handler *find_handler(const struct link_end *in, uint64_t attribute)
{
	for (size_t i = 0; i < ARRAY_SIZE(handlers); i++) {
		if (handlers[i].attribute == attribute)
			return in->of_switch || !handlers[i].needs_switch ? &handlers[i] : NULL;
	}
	return NULL;
}

static uint16_t get(const struct handler *handler, const struct smp_target *target, uint8_t *data)
{
	memset(data, 0, SMP_DATA_SIZE);
	return handler ? handler->get(target, data) : STATUS_UNSUPPORTED_ATTRIBUTE;
}

uint16_t sma_read(struct hca *hca, struct link_end *in, enum subnet_attribute attribute,
		  uint32_t modifier, uint8_t data[SMP_DATA_SIZE])
{
	const uint16_t status =
		get(find_handler(in, attribute),
		    &(struct smp_target){ hca, in, fabric_port_at(in), modifier }, data);

	if (attribute == ATTRIBUTE_PORT_INFO)
		field_set(data, PORT_M_KEY, 0);
	return status;
}

/* Section 14.2.4. A lease that runs out lets anyone read the key of a manager that has gone. */
static bool passes_m_key_check(const struct mad_arrival *arrival, bool *hides_key)
{
	struct port_settings *set = settings_of(arrival->hca, &arrival->at->end);

	if (set->lease_ends && set->lease_ends <= clock_now()) {
		set->protection = PROTECTION_NONE;
		set->lease_ends = 0;
	}
	if (!set->m_key || set->m_key == mad_get(arrival->mad, SMP_M_KEY)) {
		set->lease_ends = 0;
		return true;
	}
	*hides_key = set->protection == PROTECTION_HIDES_KEY;
	if (mad_get(arrival->mad, MAD_METHOD) == METHOD_GET && set->protection < PROTECTION_FAILS)
		return true;
	set->m_key_violations += set->m_key_violations < UINT16_MAX;
	if (set->lease_seconds && !set->lease_ends)
		set->lease_ends =
			clock_now() + hca_scale_time(arrival->hca, set->lease_seconds * NS_PER_S);
	trap_bad_m_key(arrival);
	return false;
}

static struct link_end *way_in(const struct mad_arrival *arrival)
{
	struct link_end *end = &arrival->at->end;

	return end->of_switch ? switch_end(end->of_switch, arrival->packet->in_port) ?: end : end;
}

/* Even a Set that fails is answered with the attribute as it is now. */
static uint16_t serve(const struct mad_arrival *arrival, uint8_t *data)
{
	const struct mad *mad = arrival->mad;
	const struct smp_target target = { arrival->hca, way_in(arrival), arrival->at,
					   (uint32_t)mad_get(mad, MAD_MODIFIER) };
	const struct handler *handler = find_handler(target.in, mad_get(mad, MAD_ATTRIBUTE));
	uint16_t status = get(handler, &target, data);

	if (status || mad_get(mad, MAD_METHOD) == METHOD_GET)
		return status;
	if (!handler->set)
		return STATUS_UNSUPPORTED_ATTRIBUTE;
	status = handler->set(&target, &mad->bytes[SMP_DATA]);
	get(handler, &target, data);
	if (!status && handler->attribute == ATTRIBUTE_PORT_INFO && !target.in->of_switch)
		field_set(data, PORT_CLIENT_REREGISTER,
			  field_get(&mad->bytes[SMP_DATA], PORT_CLIENT_REREGISTER));
	return status;
}

bool sma_offer(const struct mad_arrival *arrival)
{
	const uint64_t method = mad_get(arrival->mad, MAD_METHOD);
	const uint64_t attribute = mad_get(arrival->mad, MAD_ATTRIBUTE);
	struct mad reply = *arrival->mad;
	bool hides_key = false;
	uint16_t status = STATUS_BAD_VERSION;

	if (!packet_is_smp(arrival->packet) || attribute == ATTRIBUTE_SM_INFO ||
	    (method != METHOD_GET && method != METHOD_SET && method != METHOD_TRAP_REPRESS))
		return false;
	manager_note_smp(arrival);
	if (!passes_m_key_check(arrival, &hides_key))
		return true;
	if (method == METHOD_TRAP_REPRESS) {
		trap_repress(arrival);
		return true;
	}
	if (mad_get(&reply, MAD_CLASS_VERSION) == SMP_CLASS_VERSION)
		status = serve(arrival, &reply.bytes[SMP_DATA]);
	if (hides_key && attribute == ATTRIBUTE_PORT_INFO)
		field_set(&reply.bytes[SMP_DATA], PORT_M_KEY, 0);
	/* If the Set has disabled the link that it came by, this is lost, as on hardware. */
	mad_answer(arrival, &reply, status);
	return true;
}

bool sma_start(struct hca *hca)
{
	return registers_create(hca);
}

void sma_stop(struct hca *hca)
{
	if (!mad_layer_of(hca)->sma)
		return;
	traps_cancel_all(hca);
	registers_free(hca);
}

void sma_reset(struct hca *hca)
{
	registers_reset(hca);
}
