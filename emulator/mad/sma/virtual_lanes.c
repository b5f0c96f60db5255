// SPDX-License-Identifier: MIT
/* The tables of virtual lanes. Links never fill, so these are kept and have no effect. */
#include "emulator/mad/sma/handlers.h"

#include <stdlib.h>

#define LOW_PRIORITY_BLOCK 1
#define HIGH_PRIORITY_BLOCK 3

/* NULL if a switch lacks it. A device ignores @number. */
static struct link_end *port_numbered(const struct smp_target *target, uint8_t number)
{
	return target->in->of_switch ? switch_end(target->in->of_switch, number) : target->in;
}

static struct link_end *input_port(const struct smp_target *target)
{
	return port_numbered(target, (uint8_t)(target->modifier >> 8));
}

static struct link_end *output_port(const struct smp_target *target)
{
	return port_numbered(target, (uint8_t)target->modifier);
}

static unsigned int sl_to_vl_row(const struct smp_target *target)
{
	return target->in->of_switch ? input_port(target)->number : 0;
}

uint16_t get_sl_to_vl_table(const struct smp_target *target, uint8_t *data)
{
	const struct port_settings *set;

	if (!input_port(target) || !output_port(target))
		return STATUS_INVALID_VALUE;
	set = settings_of(target->hca, output_port(target));
	if (set->sl_to_vl)
		memcpy(data, set->sl_to_vl[sl_to_vl_row(target)], SL_TO_VL_SIZE);
	return STATUS_SUCCESS;
}

uint16_t set_sl_to_vl_table(const struct smp_target *target, const uint8_t *data)
{
	const struct fabric_switch *node = target->in->of_switch;
	struct port_settings *set = settings_of(target->hca, output_port(target));

	if (!set->sl_to_vl)
		set->sl_to_vl = calloc(node ? node->spec.port_count + 1U : 1, SL_TO_VL_SIZE);
	if (!set->sl_to_vl)
		return STATUS_BUSY;
	memcpy(set->sl_to_vl[sl_to_vl_row(target)], data, SL_TO_VL_SIZE);
	return STATUS_SUCCESS;
}

/* NULL if there is no such port or block. */
static uint8_t *arbitration_block(const struct smp_target *target)
{
	const uint32_t block = target->modifier >> 16;

	if (!output_port(target) || (block != LOW_PRIORITY_BLOCK && block != HIGH_PRIORITY_BLOCK))
		return NULL;
	return settings_of(target->hca, output_port(target))
		->vl_arbitration[block == HIGH_PRIORITY_BLOCK];
}

uint16_t get_vl_arbitration(const struct smp_target *target, uint8_t *data)
{
	const uint8_t *block = arbitration_block(target);

	if (!block)
		return STATUS_INVALID_VALUE;
	memcpy(data, block, VL_ARBITRATION_SIZE);
	return STATUS_SUCCESS;
}

uint16_t set_vl_arbitration(const struct smp_target *target, const uint8_t *data)
{
	uint8_t *block = arbitration_block(target);

	if (!block)
		return STATUS_INVALID_VALUE;
	memcpy(block, data, VL_ARBITRATION_SIZE);
	return STATUS_SUCCESS;
}
