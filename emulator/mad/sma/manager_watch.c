// SPDX-License-Identifier: MIT
#include "emulator/mad/sma/manager_watch.h"

#include "common/clock.h"
#include "emulator/hca/core/thread_state.h"
#include "emulator/mad/sma/registers.h"

/* A manager that runs for this long and sends nothing is busy with something else. */
#define LONGEST_SILENCE_NS (5 * NS_PER_S)

/* Every QP that waits asks, and /proc is slow. A wrong "at rest" costs those QPs a retry. */
#define BUSY_LASTS_NS (2 * NS_PER_MS)
#define REST_LASTS_NS (200 * NS_PER_US)

/* One look can miss work that a thread hands to another just then. */
#define LOOKS 2

static struct manager_watch *watch_of(const struct hca *hca, const struct subnet *subnet)
{
	return &mad_layer_of(hca)->sma->managers[subnet - hca->fabric.topology.subnets];
}

static void note_contact(struct manager_watch *watch)
{
	watch->heard_at = clock_now();
	if (!watch->is_busy)
		watch->next_look = 0;
}

/* A tool such as ibportstate may share the manager's port, and sends neither of these. */
static bool only_a_manager_sends(const struct mad *mad)
{
	const uint64_t method = mad_get(mad, MAD_METHOD);

	return method == METHOD_TRAP_REPRESS ||
	       (method == METHOD_SET && mad_get(mad, MAD_ATTRIBUTE) == ATTRIBUTE_LINEAR_TABLE);
}

void manager_note_smp(const struct mad_arrival *arrival)
{
	const struct port *sender = port_of(arrival->packet->sender);
	struct manager_watch *watch = watch_of(arrival->hca, arrival->at->subnet);

	if (!sender || !sender->is_sm || sender->phy.subnet->has_manager)
		return;
	if (only_a_manager_sends(arrival->mad))
		watch->program = arrival->packet->program;
	if (watch->program == arrival->packet->program)
		note_contact(watch);
}

void manager_note_trap(struct hca *hca, const struct subnet *subnet)
{
	note_contact(watch_of(hca, subnet));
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
	if (clock_now() >= watch->next_look) {
		watch->is_busy = has_busy_thread(hca, watch->program);
		watch->next_look = clock_now() + (watch->is_busy ? BUSY_LASTS_NS : REST_LASTS_NS);
	}
	return watch->is_busy;
}

/* Whatever the ports' logical states and the switches' tables, which a manager can change. */
static bool are_cabled(const struct fabric_port *a, const struct fabric_port *b)
{
	return a->end.state != IBV_PORT_DOWN && b->end.state != IBV_PORT_DOWN &&
	       a->attached_to->island == b->attached_to->island && !fabric_find_cut(a, b);
}

bool manager_may_connect(const struct port *a, const struct port *b)
{
	return are_cabled(&a->phy, &b->phy) && manager_is_at_work(a->device->hca, a->phy.subnet);
}
