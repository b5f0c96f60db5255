// SPDX-License-Identifier: MIT
#include "emulator/hca/core/plug.h"

#include "common/list.h"

static void move(struct plug *plug, bool plugged)
{
	plug->plugged = plugged;
	plug->follow(plug);
}

static void flap_step(struct timer *timer)
{
	struct plug *plug = container_of(timer, struct plug, timer);
	struct flap *flap = &plug->flap;

	move(plug, !plug->plugged);
	if (!plug->plugged)
		timer_start(plug->timers, timer, flap->down_ns);
	else if (--flap->times)
		timer_start(plug->timers, timer, flap->period_ns - flap->down_ns);
}

void plug_set(struct plug *plug, bool plugged)
{
	timer_stop(plug->timers, &plug->timer);
	plug->flap = (struct flap){ 0 };
	move(plug, plugged);
}

void plug_flap(struct plug *plug, const struct flap *flap)
{
	plug->flap = *flap;
	move(plug, false);
	plug->timer.expire = flap_step;
	timer_start(plug->timers, &plug->timer, flap->down_ns);
}
