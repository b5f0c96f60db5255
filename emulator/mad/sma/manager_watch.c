// SPDX-License-Identifier: MIT
#include "emulator/mad/sma/manager_watch.h"

#include "common/clock.h"
#include "emulator/hca/core/thread_state.h"
#include "emulator/mad/sma/registers.h"

/* A manager that runs for this long and sends nothing is busy with something else. */
#define LONGEST_SILENCE_NS (5 * NS_PER_S)

/* Every QP that waits asks, and /proc is slow. */
#define LOOK_LASTS_NS (2 * NS_PER_MS)

/* One look can miss work that a thread hands to another just then. */
#define LOOKS 2

static struct manager_watch *watch_of(const struct hca *hca, const struct subnet *subnet)
{
	return &mad_layer_of(hca)->sma->managers[subnet - hca->fabric.topology.subnets];
}

void manager_note_smp(const struct mad_arrival *arrival)
{
	const struct port *sender = port_of(arrival->packet->sender);
	struct manager_watch *watch = watch_of(arrival->hca, arrival->at->subnet);

	if (!sender || !sender->is_sm || sender->phy.subnet->has_manager)
		return;
	/* A tool on the manager's port reads, and leaves the writing to the manager. */
	if (mad_get(arrival->mad, MAD_METHOD) != METHOD_GET)
		watch->program = arrival->packet->program;
	if (watch->program == arrival->packet->program)
		watch->heard_at = clock_now();
}

void manager_note_trap(struct hca *hca, const struct subnet *subnet)
{
	watch_of(hca, subnet)->heard_at = clock_now();
}

struct look {
	const struct process *process;
	bool found_work;
};

static void look_at_thread(long entry, void *context)
{
	struct look *look = context;

	look->found_work = look->found_work ||
			   thread_sample(look->process->proc_fd, entry).activity != THREAD_AT_REST;
}

static bool has_busy_thread(const struct hca *hca, const char *program)
{
	struct look look = { 0 };

	table_for_each(const struct process, process, &hca->processes) {
		look.process = process;
		for (int i = 0; i < LOOKS && process->name == program; i++)
			proc_entries_visit(process->proc_fd, "task", look_at_thread, &look);
	}
	return look.found_work;
}

bool manager_is_at_work(struct hca *hca, const struct subnet *subnet)
{
	struct manager_watch *watch = watch_of(hca, subnet);

	if (!watch->program || clock_now() - watch->heard_at > LONGEST_SILENCE_NS)
		return false;
	if (clock_now() < watch->busy_until)
		return true;
	if (!has_busy_thread(hca, watch->program))
		return false;
	watch->busy_until = clock_now() + LOOK_LASTS_NS;
	return true;
}
