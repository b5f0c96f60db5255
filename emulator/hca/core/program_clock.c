// SPDX-License-Identifier: MIT
#include "emulator/hca/core/program_clock.h"

#include <stdlib.h>

#include "common/clock.h"
#include "emulator/hca/core/thread_state.h"

#define SHORTEST_INTERVAL_NS (100 * NS_PER_US)
#define STANDSTILL_INTERVAL_NS (500 * NS_PER_US)
#define LOOKS_PER_DELAY 4
#define INTERVAL_PER_COST 2

/* /proc may show a running thread's CPU time only once in each tick of the kernel's. */
#define LONGEST_LEAD_NS (10 * NS_PER_MS)

/* A thread that gets no CPU time for this long is stuck, and is not waited for. */
#define LONGEST_STANDSTILL_NS (5 * NS_PER_S)

/* Waits for a CPU can overlap, so their sum leaves a step at least this share. */
#define LEAST_SHARE_OF_STEP 8

/* A thread that was runnable, or in a call to the HCA, at the last look. */
struct runner {
	uint64_t process_serial;
	long entry; /* in /proc */
	uint64_t cpu_ns;
	uint64_t delay_ns;
	uint64_t time; /* the program time that it has reached */
};

struct look {
	struct program_clock *clock;
	const struct process *process;
	struct runner *earlier;
	size_t earlier_count;
	uint64_t step_ns;
	uint64_t reached;  /* by every thread so far */
	uint64_t delay_ns; /* of all of them in this step */
};

static uint64_t larger(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

static uint64_t within(uint64_t value, uint64_t least, uint64_t most)
{
	return larger(least, value < most ? value : most);
}

static const struct runner *find_earlier(const struct look *look, long entry)
{
	for (size_t i = 0; i < look->earlier_count; i++) {
		const struct runner *runner = &look->earlier[i];

		if (runner->entry == entry && runner->process_serial == look->process->serial)
			return runner;
	}
	return NULL;
}

static uint64_t time_reached(const struct look *look, const struct runner *earlier,
			     const struct thread_sample *sample)
{
	const uint64_t now = look->clock->now, end = now + look->step_ns;

	if (sample->activity == THREAD_WAITS_IN_CALL)
		return end;
	/* It has woken at some time in this step. */
	if (!earlier)
		return now + look->step_ns / 2;
	if (sample->cpu_ns <= earlier->cpu_ns)
		return earlier->time;
	/* One that polls and yields takes hardly any CPU time, so a turn counts as a whole step. */
	return within(earlier->time + sample->cpu_ns - earlier->cpu_ns, end, end + LONGEST_LEAD_NS);
}

static void look_at_thread(long entry, void *context)
{
	struct look *look = context;
	struct program_clock *clock = look->clock;
	const struct thread_sample sample = thread_sample(look->process->proc_fd, entry);
	const struct runner *earlier;
	struct runner *longer;
	uint64_t time;

	if (sample.activity == THREAD_AT_REST)
		return;
	earlier = find_earlier(look, entry);
	time = time_reached(look, earlier, &sample);
	look->reached = within(time, clock->now, look->reached);
	if (earlier && sample.delay_ns > earlier->delay_ns)
		look->delay_ns += sample.delay_ns - earlier->delay_ns;
	longer = reallocarray(clock->runners, clock->runner_count + 1, sizeof(*longer));
	if (!longer)
		return;
	longer[clock->runner_count++] = (struct runner){ look->process->serial, entry,
							 sample.cpu_ns, sample.delay_ns, time };
	clock->runners = longer;
}

/* A long step may hold many short waits for a CPU, which no look has caught. */
static uint64_t undelayed_part(const struct look *look)
{
	const uint64_t least = larger(look->step_ns / LEAST_SHARE_OF_STEP,
				      within(look->step_ns, 0, STANDSTILL_INTERVAL_NS));

	return look->step_ns - within(look->delay_ns, 0, look->step_ns - least);
}

/* Lets up to @step_ns pass. */
static void advance(struct hca *hca, uint64_t step_ns)
{
	struct program_clock *clock = &hca->program_clock;
	const uint64_t cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID), delay_ns = own_thread_delay();
	struct look look = { .clock = clock,
			     .earlier = clock->runners,
			     .earlier_count = clock->runner_count,
			     .step_ns = step_ns,
			     .reached = clock->now + step_ns,
			     .delay_ns = delay_ns - clock->own_delay_ns };

	clock->own_delay_ns = delay_ns;
	clock->runners = NULL;
	clock->runner_count = 0;
	table_for_each(const struct process, process, &hca->processes) {
		look.process = process;
		proc_entries_visit(process->proc_fd, "task", look_at_thread, &look);
		/* A run that is not recorded would not have this wait. */
		if (hca->site_describer && hca->site_describer == process->memory.identity.cookie)
			look.reached = clock->now;
	}
	free(look.earlier);
	look.reached = within(look.reached, clock->now, clock->now + undelayed_part(&look));
	clock->standstill_ns = look.reached == clock->now ? clock->standstill_ns + step_ns : 0;
	clock->now =
		clock->standstill_ns < LONGEST_STANDSTILL_NS ? look.reached : clock->now + step_ns;
	clock->cost_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	clock->last_look = clock_now();
}

static void plan_look(struct hca *hca, uint64_t delay_ns)
{
	struct program_clock *clock = &hca->program_clock;
	const uint64_t usual_ns =
		within(clock->standstill_ns, SHORTEST_INTERVAL_NS, STANDSTILL_INTERVAL_NS);
	const uint64_t interval_ns = larger(
		usual_ns, larger(delay_ns / LOOKS_PER_DELAY, INTERVAL_PER_COST * clock->cost_ns));

	if (timer_is_running(&clock->look) && clock->look.deadline <= clock_now() + interval_ns)
		return;
	clock->interval_ns = interval_ns;
	timer_start(&hca->timers, &clock->look, interval_ns);
}

static void look_again(struct timer *timer)
{
	struct hca *hca = container_of(timer, struct hca, program_clock.look);
	struct program_clock *clock = &hca->program_clock;

	/* If the HCA is late, programs may have spent the time waiting for it. */
	if (clock->timers.earliest)
		advance(hca, within(clock_now() - clock->last_look, 0, 2 * clock->interval_ns));
	timers_expire(&clock->timers, clock->now);
	if (clock->timers.earliest)
		plan_look(hca, clock->timers.earliest->deadline - clock->now);
	else
		program_clock_free(hca);
}

void program_timer_start(struct hca *hca, struct timer *timer, uint64_t delay_ns)
{
	struct program_clock *clock = &hca->program_clock;

	if (!clock->look.expire) {
		/* The timers that it serves say for themselves what is waited for. */
		clock->look = (struct timer){ .expire = look_again, .is_background = true };
		advance(hca, 0);
	}
	timer_start_at(&clock->timers, timer, clock->now + delay_ns + 1);
	plan_look(hca, delay_ns);
}

void program_clock_free(struct hca *hca)
{
	struct program_clock *clock = &hca->program_clock;

	timer_stop(&hca->timers, &clock->look);
	free(clock->runners);
	*clock = (struct program_clock){ .now = clock->now, .standstill_ns = clock->standstill_ns };
}
