/* SPDX-License-Identifier: MIT */
/* What "port down", "port up" and "port flap" work on: a device's port, or a cable of two switches.
 */
#ifndef VSIM_HCA_CORE_PLUG_H
#define VSIM_HCA_CORE_PLUG_H

#include <stdbool.h>

#include "emulator/base/timer.h"

#define FLAP_FOREVER UINT64_MAX

struct flap {
	uint64_t down_ns;
	uint64_t period_ns;
	uint64_t times;
	bool moves_gids; /* they go with the link, and come back at other indexes */
};

struct plug {
	void (*follow)(struct plug *plug); /* each time that it is set */
	struct timers *timers;
	struct timer timer;
	struct flap flap; /* what is left of it; zero if there is none */
	bool plugged;
};

/* Also ends any flapping. */
void plug_set(struct plug *plug, bool plugged);

/* Goes out now, and then once in every period. */
void plug_flap(struct plug *plug, const struct flap *flap);

static inline bool plug_is_flapping(const struct plug *plug)
{
	return plug->flap.times;
}

/* Returns to an earlier copy of @plug, but stays out if that was flapping. */
static inline void plug_restore(struct plug *plug, const struct plug *copy)
{
	plug_set(plug, copy->plugged && !plug_is_flapping(copy));
}

static inline void plug_resume_flap(struct plug *plug, const struct plug *copy)
{
	if (plug_is_flapping(copy))
		plug_flap(plug, &copy->flap);
}

#endif
