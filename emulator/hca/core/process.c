// SPDX-License-Identifier: MIT
#include "emulator/hca/core/process.h"

#include <stdlib.h>
#include <unistd.h>

#include "emulator/shared/host/pid_namespace.h"

static void identify(struct process *process, const struct attach_request *request, pid_t pid)
{
	process->serial = ++process->hca->next_serial;
	process->own_pid = request->memory.pid;
	process->pid_namespace = request->pid_namespace;
	process->in_hca_namespace = request->pid_namespace == own_pid_namespace();
	process->hidden = !pid;
	process->memory.identity = request->memory;
	process->memory.pid_unusable = process->hidden;
	if (pid)
		process->memory.identity.pid = pid;
}

static uint32_t *departed_namesakes(const struct process *process)
{
	return &process->hca->seed.departed[identity_of_name(process->name) % NAME_GROUPS];
}

void process_identify(struct process *process)
{
	process->identity =
		identity_of(identity_of_name(process->name), *departed_namesakes(process));
	process->qp_connections = process->cm_connections = process->mads_sent = 0;
	memset(process->calls_judged, 0, sizeof(process->calls_judged));
}

struct process *process_attach(struct hca *hca, const struct attach_request *request, pid_t pid,
			       int memory_fd, int proc_fd)
{
	struct process *process = calloc(1, sizeof(*process));
	struct attendee *attendee =
		roster_admit(&hca->roster, request->name, request->side, request->memory.cookie);

	if (!process || !attendee ||
	    !table_insert(&hca->processes, process, UINT32_MAX, &process->id)) {
		free(process);
		return NULL;
	}
	process->hca = hca;
	process->name = attendee->name;
	identify(process, request, pid);
	attendee->pid = process->memory.identity.pid;
	process_identify(process);
	process->memory.fd = memory_fd;
	process->proc_fd = proc_fd;
	list_init(&process->contexts);
	list_init(&process->repeated_entries);
	list_init(&process->late_reads.qps);
	return process;
}

/* The cookie is no guard here: elsewhere the number may be that of a child, which has a copy. */
struct memory_identity process_identity_for(const struct process *process,
					    const struct process *viewer)
{
	struct memory_identity identity = process->memory.identity;

	if (viewer->pid_namespace == process->pid_namespace)
		identity.pid = process->own_pid;
	else if (process->hidden || !viewer->in_hca_namespace)
		identity.pid = 0;
	return identity;
}

void process_free(struct process *process)
{
	*departed_namesakes(process) += process->met_chance;
	timer_stop(&process->hca->timers, &process->late_reads.timer);
	table_remove(&process->hca->processes, process->id);
	close(process->memory.fd);
	close(process->proc_fd);
	free(process);
}
