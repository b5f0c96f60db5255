// SPDX-License-Identifier: MIT
#include "emulator/cli/trial/hang.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "emulator/cli/common/deadline.h"
#include "emulator/cli/common/program_path.h"
#include "emulator/cli/trial/alarm.h"
#include "emulator/cli/trial/stack.h"

#define SHORTEST_INTERVAL_NS (10 * NS_PER_MS)
#define LONGEST_INTERVAL_NS (100 * NS_PER_MS)
#define LOOKS_PER_LENGTH 8 /* the interval grows with the trial's length */
#define INTERVAL_PER_COST 10

/* The kernel's own threads carry some wake-ups. This is their time, for each rival on a CPU. */
#define SETTLING_NS (15 * NS_PER_MS)

/* A wait for the fabric's timer or for a disk does end, but a trial must end in any case. */
#define BENEFIT_OF_DOUBT 16

#define MOST_STACKS 256

struct question {
	const char *fabric;
	int error;
	struct fabric_activity activity;
	json_t *status;
};

static const char *const posture_names[] = {
	[POSTURE_BLOCKED] = "blocked",
	[POSTURE_SLEEPING] = "sleeping",
	[POSTURE_RUNNING] = "running",
	[POSTURE_STOPPED] = "stopped",
};

#define for_each_thread(thread, watch)                                \
	for (struct counted_thread *thread = (watch)->census.threads; \
	     thread && thread < (watch)->census.threads + (watch)->census.thread_count; thread++)

static uint64_t smaller(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static uint64_t larger(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

static void plan_look(struct hang_watch *watch, uint64_t interval_ns)
{
	watch->interval_ns = larger(interval_ns, SHORTEST_INTERVAL_NS);
	watch->next_look = deadline_after((int64_t)(watch->interval_ns / NS_PER_MS));
}

void hang_watch_start(struct hang_watch *watch, struct tracer *tracer, const char *fabric,
		      const struct trial_limits *limits)
{
	*watch = (struct hang_watch){
		.tracer = tracer,
		.fabric = fabric,
		.limits = *limits,
		.start = clock_now(),
		.last_look = clock_now(),
		.births = UINT64_MAX,
		.census.run = tracer->run,
	};
	plan_look(watch, 2 * SHORTEST_INTERVAL_NS);
}

static void *ask_activity(void *context)
{
	struct question *question = context;
	struct problem ignored;

	question->error = remote_activity(question->fabric, &question->activity, &ignored);
	return NULL;
}

static void *ask_status(void *context)
{
	struct question *question = context;
	struct problem ignored;
	char *text = NULL;
	size_t size;
	FILE *output = open_memstream(&text, &size);

	if (!output)
		return NULL;
	question->error = remote_command(question->fabric, "status --json", output, &ignored);
	if (!fclose(output))
		question->status = json_loads(text, 0, NULL);
	free(text);
	return NULL;
}

/* The HCA process may be stopped for the tracer, or wait for a thread that is. */
static struct question ask(struct hang_watch *watch, void *(*asker)(void *question))
{
	struct question question = { .fabric = watch->fabric };
	struct timespec wake_time;
	pthread_t thread;

	if (pthread_create(&thread, NULL, asker, &question))
		return (struct question){ .error = -1 };
	do {
		tracer_serve(watch->tracer);
		wake_time = clock_timespec(clock_now() + NS_PER_MS / 2);
	} while (pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &wake_time));
	return question;
}

/* A fabric whose HCA process has gone does nothing more. One that does not answer may. */
static void update_activity(struct hang_watch *watch)
{
	const struct counted_thread *hca = NULL;

	for_each_thread(thread, watch)
	{
		if (thread->role == ROLE_HCA)
			hca = thread;
	}
	watch->activity.idle = !hca || hca->posture == POSTURE_STOPPED;
	if (!watch->activity.idle) {
		const struct question answer = ask(watch, ask_activity);

		if (!answer.error)
			watch->activity = answer.activity;
	}
}

/* The part of @interval_ns that a machine with CPUs to spare would have taken too, or less. */
static uint64_t own_time(const struct hang_watch *watch, uint64_t interval_ns)
{
	/* A look that comes late shows that the whole machine stood still. */
	uint64_t left = smaller(interval_ns, 2 * watch->interval_ns), most_cpu = 0;

	for_each_thread(thread, watch)
	{
		/* A wait for a CPU is counted only once it is over. */
		if (thread->posture == POSTURE_RUNNING && !thread->new_cpu_ns)
			left = thread->task.status.state == 'D' ? left / BENEFIT_OF_DOUBT : 0;
		left -= smaller(left, thread->new_delay_ns);
		most_cpu = larger(most_cpu, thread->new_cpu_ns);
	}
	return smaller(larger(left, most_cpu), interval_ns);
}

static bool helper_works(const struct hang_watch *watch)
{
	for_each_thread(thread, watch)
	{
		if (thread->role == ROLE_HELPER && thread->posture == POSTURE_RUNNING)
			return true;
	}
	return false;
}

static bool is_still(const struct hang_watch *watch)
{
	for_each_thread(thread, watch)
	{
		/* The HCA process runs to answer each look. */
		if ((thread->has_run && thread->role != ROLE_HCA) ||
		    thread->posture == POSTURE_RUNNING || thread->posture == POSTURE_SLEEPING)
			return false;
	}
	return !watch->census.has_lost_threads;
}

/* A subnet manager or a monitor may wait for replies all the time, and must hide no hang. */
static bool is_busy_for_programs(const struct fabric_activity *activity)
{
	return !activity->idle && !activity->only_manages;
}

static void keep_time(struct hang_watch *watch, const struct fabric_activity *before,
		      uint64_t interval_ns)
{
	const struct fabric_activity *now = &watch->activity;
	const uint64_t own_ns = own_time(watch, interval_ns);
	const uint64_t packets = now->packets - before->packets;
	const uint64_t progress = now->progress - before->progress;
	const bool is_quiet = now->idle && before->idle && !progress && now->mads == before->mads;
	const bool awaits_timer = is_busy_for_programs(now) && !progress;

	watch->lost_ns += interval_ns - own_ns;
	watch->total_ns += awaits_timer ? own_ns / BENEFIT_OF_DOUBT : own_ns;
	/* Packets alone are no progress, or endless RNR retries would be. */
	if (progress != packets || (awaits_timer && !is_busy_for_programs(before)))
		watch->stall_ns = 0;
	else if (!awaits_timer && !helper_works(watch))
		watch->stall_ns += own_ns;
	if (is_quiet && is_still(watch)) {
		watch->still_ns += own_ns;
	} else {
		watch->still_ns = 0;
		watch->seemed_blocked = false;
	}
	for_each_thread(thread, watch)
	{
		if (!is_quiet)
			thread->spun_ns = 0;
	}
}

static uint64_t settling_time(void)
{
	const uint64_t cpus = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
	char text[128] = "";
	const char *slash;
	uint64_t rivals = 0;

	/* "LOAD LOAD LOAD RUNNABLE/THREADS PID", where this thread is one of the runnable. */
	read_file_start("/proc/loadavg", text, sizeof(text));
	slash = strchr(text, '/');
	if (slash)
		rivals = larger(strtoull(memrchr(text, ' ', (size_t)(slash - text)), NULL, 10), 1) -
			 1;
	return SETTLING_NS + SETTLING_NS * rivals / cpus;
}

static bool is_blocked(const struct hang_watch *watch)
{
	return watch->still_ns && is_still(watch) && watch->still_ns >= settling_time();
}

static bool is_spinning(const struct hang_watch *watch)
{
	bool has_spinner = false;

	for_each_thread(thread, watch)
	{
		const bool spins = thread->role == ROLE_PROGRAM &&
				   thread->posture == POSTURE_RUNNING &&
				   thread->spun_ns >= watch->limits.spin_ns;

		if (!spins && thread->role != ROLE_HCA &&
		    (thread->posture == POSTURE_RUNNING || thread->posture == POSTURE_SLEEPING))
			return false;
		has_spinner |= spins;
	}
	return has_spinner && watch->limits.spin_ns;
}

static bool has_programs(const struct hang_watch *watch)
{
	for_each_thread(thread, watch)
	{
		if (thread->role == ROLE_PROGRAM)
			return true;
	}
	return false;
}

/* Asking makes a thread run, so this comes last. */
static bool any_alarm_may_wake(const struct hang_watch *watch)
{
	pid_t asked = 0;

	for_each_thread(thread, watch)
	{
		if (thread->role != ROLE_PROGRAM || thread->posture != POSTURE_BLOCKED ||
		    thread->task.process == asked)
			continue;
		if (alarm_may_wake(thread->task.id))
			return true;
		asked = thread->task.process;
	}
	return false;
}

/* NULL if it is no hang yet. */
static const char *kind_of_hang(struct hang_watch *watch)
{
	const struct trial_limits *limits = &watch->limits;
	const bool is_stalled = limits->stall_ns && watch->stall_ns >= limits->stall_ns;

	if (has_programs(watch) && (is_stalled || is_blocked(watch) || is_spinning(watch))) {
		trial_census_refine(&watch->census);
		if (is_blocked(watch)) {
			if (watch->seemed_blocked && !any_alarm_may_wake(watch))
				return "blocked";
			/* A wake-up that came since the census shows only in a later one. */
			watch->seemed_blocked = true;
			watch->still_ns = 0;
			return NULL;
		}
		watch->seemed_blocked = false;
		if (is_spinning(watch))
			return "spinning";
		if (is_stalled)
			return "stalled";
		watch->still_ns = 0;
	}
	return limits->total_ns && watch->total_ns >= limits->total_ns ? "endless" : NULL;
}

static void describe_threads(struct hang_watch *watch, json_t *processes, json_t *threads)
{
	Dwfl *unwinder = NULL;
	pid_t process = 0;

	for_each_thread(thread, watch)
	{
		const struct task *task = &thread->task;
		uint64_t no_fault = 0;
		bool is_frozen;

		if (thread->role != ROLE_PROGRAM)
			continue;
		is_frozen = json_array_size(threads) < MOST_STACKS && tracer_freeze(task->id);
		if (task->process != process) {
			process = task->process;
			DW(dwfl_end)(unwinder);
			unwinder = NULL;
			json_array_append_new(processes,
					      json_pack("{ss si si}", "process", task->process_name,
							"pid", process, "parent", task->parent));
		}
		if (is_frozen && !unwinder)
			unwinder = stack_open(task->id);
		json_array_append_new(
			threads,
			json_pack("{ss si ss ss ss? so}", "process", task->process_name, "pid",
				  process, "thread", task->name, "state",
				  posture_names[thread->posture], "call", thread->call, "frames",
				  stack_unwind(is_frozen ? unwinder : NULL, task->id, &no_fault)));
	}
	DW(dwfl_end)(unwinder);
}

static json_t *describe(struct hang_watch *watch, const char *kind)
{
	json_t *status = ask(watch, ask_status).status, *processes, *threads;

	if (watch->tracer->run_has_ended) {
		json_decref(status);
		return NULL;
	}
	processes = json_array();
	threads = json_array();
	describe_threads(watch, processes, threads);
	return json_pack("{ss so sO so so?}", "kind", kind, "processes", processes, "gone",
			 watch->tracer->gone, "threads", threads, "status", status);
}

json_t *hang_watch_look(struct hang_watch *watch)
{
	const struct fabric_activity before = watch->activity;
	const uint64_t now = clock_now(), cpu_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
	const struct tracer *tracer = watch->tracer;
	uint64_t interval_ns;
	const char *kind;

	trial_census_take(&watch->census, !tracer->sees_all || tracer->births != watch->births);
	watch->births = tracer->births;
	update_activity(watch);
	keep_time(watch, &before, now - watch->last_look);
	watch->last_look = now;
	kind = kind_of_hang(watch);
	interval_ns = smaller((now - watch->start) / LOOKS_PER_LENGTH, LONGEST_INTERVAL_NS);
	plan_look(watch,
		  larger(interval_ns,
			 INTERVAL_PER_COST * (clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu_ns)));
	return kind ? describe(watch, kind) : NULL;
}
