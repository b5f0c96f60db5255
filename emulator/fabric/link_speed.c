// SPDX-License-Identifier: MIT
#include "emulator/fabric/link_speed.h"

#include <stdio.h>
#include <strings.h>

#include "common/list.h"

#define XDR_CAPABILITIES 0x1800 /* IsExtendedSpeeds2Supported and IsLinkSpeedXDRSupported */

/* Both are indexed by the bit that struct link_speed sets. */
static const uint8_t widths[] = { 1, 4, 8, 12, 2 };
static const struct {
	const char *name;
	uint32_t megabits; /* of one lane */
} generations[] = {
	{ "SDR", 2500 },  { "DDR", 5000 },  { "QDR", 10000 },  { "FDR10", 10000 }, { "FDR", 14000 },
	{ "EDR", 25000 }, { "HDR", 50000 }, { "NDR", 100000 }, { "XDR", 200000 },
};

unsigned int link_lanes(struct link_speed link)
{
	return widths[__builtin_ctz(link.width)];
}

const char *link_generation(struct link_speed link)
{
	return generations[__builtin_ctz(link.speed)].name;
}

uint32_t link_megabits(struct link_speed link)
{
	return link_lanes(link) * generations[__builtin_ctz(link.speed)].megabits;
}

uint16_t link_capabilities2(struct link_speed link)
{
	uint16_t mask = link.width == LINK_WIDTH_2X ? IBV_PORT_LINK_WIDTH_2X_SUP : 0;

	if (link.speed >= LINK_SPEED_HDR)
		mask |= IBV_PORT_LINK_WIDTH_2X_SUP | IBV_PORT_LINK_SPEED_HDR_SUP;
	if (link.speed >= LINK_SPEED_NDR)
		mask |= IBV_PORT_LINK_SPEED_NDR_SUP;
	return link.speed >= LINK_SPEED_XDR ? mask | XDR_CAPABILITIES : mask;
}

struct link_speed_name link_speed_name(struct link_speed link)
{
	struct link_speed_name name;

	snprintf(name.text, sizeof(name.text), "%ux%s", link_lanes(link), link_generation(link));
	return name;
}

bool link_speed_at(unsigned int index, struct link_speed *link)
{
	if (index >= ARRAY_SIZE(widths) * ARRAY_SIZE(generations))
		return false;
	link->width = (uint16_t)(1U << index % ARRAY_SIZE(widths));
	link->speed = (uint16_t)(1U << index / ARRAY_SIZE(widths));
	return true;
}

int link_speed_parse(const char *text, struct link_speed *link, struct problem *problem)
{
	for (unsigned int i = 0; link_speed_at(i, link); i++) {
		if (!strcasecmp(text, link_speed_name(*link).text))
			return 0;
	}
	problem_set(problem, "\"%.200s\" is not a speed such as 4xNDR: 1x, 2x, 4x, 8x or 12x, then",
		    text);
	for (size_t i = 0; i < ARRAY_SIZE(generations); i++)
		problem_append(problem, "%s %s",
			       !i			       ? "" :
			       i + 1 < ARRAY_SIZE(generations) ? "," :
								 " or",
			       generations[i].name);
	return -1;
}

static const struct {
	uint32_t gigabits;
	enum ibv_rate rate;
} rates[] = {
	{ 1200, IBV_RATE_1200_GBPS }, { 800, IBV_RATE_800_GBPS }, { 600, IBV_RATE_600_GBPS },
	{ 400, IBV_RATE_400_GBPS },   { 300, IBV_RATE_300_GBPS }, { 200, IBV_RATE_200_GBPS },
	{ 168, IBV_RATE_168_GBPS },   { 120, IBV_RATE_120_GBPS }, { 112, IBV_RATE_112_GBPS },
	{ 100, IBV_RATE_100_GBPS },   { 80, IBV_RATE_80_GBPS },	  { 60, IBV_RATE_60_GBPS },
	{ 56, IBV_RATE_56_GBPS },     { 50, IBV_RATE_50_GBPS },	  { 40, IBV_RATE_40_GBPS },
	{ 30, IBV_RATE_30_GBPS },     { 28, IBV_RATE_28_GBPS },	  { 25, IBV_RATE_25_GBPS },
	{ 20, IBV_RATE_20_GBPS },     { 14, IBV_RATE_14_GBPS },	  { 10, IBV_RATE_10_GBPS },
	{ 5, IBV_RATE_5_GBPS },
};

enum ibv_rate path_rate_within(uint32_t megabits)
{
	for (size_t i = 0; i < ARRAY_SIZE(rates); i++) {
		if (rates[i].gigabits * 1000 <= megabits)
			return rates[i].rate;
	}
	return IBV_RATE_2_5_GBPS;
}

uint32_t path_rate_megabits(enum ibv_rate rate)
{
	for (size_t i = 0; i < ARRAY_SIZE(rates); i++) {
		if (rates[i].rate == rate)
			return rates[i].gigabits * 1000;
	}
	return rate == IBV_RATE_2_5_GBPS ? 2500 : 0;
}
