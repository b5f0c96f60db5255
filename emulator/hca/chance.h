/* SPDX-License-Identifier: MIT */
/* Decisions that the fabric's seed repeats. Each user has a stream, so none disturbs another. */
#ifndef VSIM_HCA_CHANCE_H
#define VSIM_HCA_CHANCE_H

#include <stdbool.h>
#include <stdint.h>

struct seed {
	uint64_t value;
	uint64_t draws; /* from all of its streams */
};

struct chance {
	struct seed *seed;
	uint64_t position;
};

/* SplitMix64's finaliser. */
static inline uint64_t chance_mix(uint64_t value)
{
	value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
	return value ^ value >> 31;
}

static inline struct chance chance_stream(struct seed *seed, const char *name)
{
	struct chance chance = { seed, 0 };

	while (*name)
		chance.position = chance_mix(chance.position + (unsigned char)*name++);
	return chance;
}

static inline uint64_t chance_draw(struct chance *chance)
{
	chance->seed->draws++;
	chance->position += UINT64_C(0x9e3779b97f4a7c15);
	return chance_mix(chance->position + chance_mix(chance->seed->value));
}

/* @bound is not 0. */
static inline uint64_t chance_below(struct chance *chance, uint64_t bound)
{
	return chance_draw(chance) % bound;
}

static inline uint64_t chance_between(struct chance *chance, uint64_t least, uint64_t most)
{
	return least + chance_below(chance, most - least + 1);
}

/* What is certain draws nothing. */
static inline bool chance_happens(struct chance *chance, double probability)
{
	return probability >= 1 || (double)(chance_draw(chance) >> 11) * 0x1p-53 < probability;
}

#endif
