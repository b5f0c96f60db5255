// SPDX-License-Identifier: MIT
#include "emulator/base/timer.h"

#include "common/clock.h"

static struct timer *meld(struct timer *a, struct timer *b)
{
	struct timer *parent, *child;

	if (!a || !b)
		return a ? a : b;
	parent = b->deadline < a->deadline ? b : a;
	child = parent == a ? b : a;
	child->before = parent;
	child->sibling = parent->child;
	if (parent->child)
		parent->child->before = child;
	parent->child = child;
	return parent;
}

static struct timer *detach_first(struct timer **siblings)
{
	struct timer *first = *siblings;

	if (first) {
		*siblings = first->sibling;
		first->sibling = first->before = NULL;
	}
	return first;
}

static struct timer *meld_siblings(struct timer *siblings)
{
	struct timer *pairs = NULL, *root = NULL;

	while (siblings) {
		struct timer *first = detach_first(&siblings);
		struct timer *pair = meld(first, detach_first(&siblings));

		pair->sibling = pairs;
		pairs = pair;
	}
	while (pairs)
		root = meld(root, detach_first(&pairs));
	return root;
}

void timer_stop(struct timers *timers, struct timer *timer)
{
	if (!timer_is_running(timer))
		return;
	if (timers->earliest == timer)
		timers->earliest = NULL;
	else if (timer->before->child == timer)
		timer->before->child = timer->sibling;
	else
		timer->before->sibling = timer->sibling;
	if (timer->sibling)
		timer->sibling->before = timer->before;
	timers->earliest = meld(timers->earliest, meld_siblings(timer->child));
	timers->in_foreground -= !timer->is_background;
	*timer = (struct timer){ .expire = timer->expire, .is_background = timer->is_background };
}

void timer_start_at(struct timers *timers, struct timer *timer, uint64_t deadline)
{
	timer_stop(timers, timer);
	timer->deadline = deadline;
	timers->in_foreground += !timer->is_background;
	timers->earliest = meld(timers->earliest, timer);
}

void timer_start(struct timers *timers, struct timer *timer, uint64_t delay_ns)
{
	timer_start_at(timers, timer, clock_now() + delay_ns + 1);
}

void timers_expire(struct timers *timers, uint64_t time)
{
	while (timers->earliest && timers->earliest->deadline <= time) {
		struct timer *timer = timers->earliest;

		timer_stop(timers, timer);
		timer->expire(timer);
	}
}
