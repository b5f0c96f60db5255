// SPDX-License-Identifier: MIT
/*
 * A process is held by a descriptor of its folder in /proc, which the kernel takes as a pidfd. It
 * is recognised and signalled through that one descriptor, so a PID that is used again, or that
 * belongs to another namespace, cannot lead to a stranger.
 */
#include "emulator/fault/crash.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/clock.h"
#include "emulator/base/task_status.h"
#include "emulator/base/utf8.h"
#include "emulator/cm/cm.h"
#include "emulator/hca/core/context.h"
#include "emulator/hca/core/thread_state.h"
#include "emulator/hca/direct/lane.h"
#include "emulator/hca/direct/route.h"
#include "emulator/hca/ports/port.h"
#include "emulator/mad/umad/umad.h"
#include "emulator/shared/host/login.h"

#define DEATH_PATIENCE_NS (5 * NS_PER_S)
#define DEATH_POLL_NS (200 * NS_PER_US)

struct victims {
	struct hca *hca;
	const struct selector *selector;
	int *folders;
	size_t count;
	int error; /* the first that let one escape */
};

/* What a process was started as. */
struct origin {
	char name[MAX_NAME_SIZE];
	char node[MAX_NAME_SIZE];
	enum pair_side side;
	bool has_node;
	bool is_on_fabric;
};

static FILE *open_below(int folder, const char *name)
{
	const int fd = openat(folder, name, O_RDONLY | O_CLOEXEC);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");

	if (!file && fd >= 0)
		close(fd);
	return file;
}

/* NULL unless @assignment is to @variable. */
static const char *value_of(const char *assignment, const char *variable)
{
	const size_t length = strlen(variable);

	return !strncmp(assignment, variable, length) && assignment[length] == '=' ?
		       assignment + length + 1 :
		       NULL;
}

/* As the process sees @path: a container may have a fabric of its own under the same one. */
static bool leads_to_fabric(const struct census *census, int folder, const char *path)
{
	char from_root[PATH_MAX];

	return path && *path == '/' &&
	       (size_t)snprintf(from_root, sizeof(from_root), "/proc/self/fd/%d/root%s", folder,
				path) < sizeof(from_root) &&
	       census_is_fabric(census, from_root);
}

/* A login decides the node, whatever the other variables say. */
static void read_environment(const struct census *census, int folder, FILE *file,
			     struct origin *origin)
{
	char *assignment = NULL;
	bool logged_in = false;
	size_t room = 0;

	while (getdelim(&assignment, &room, '\0', file) > 0) {
		const char *fabric = value_of(assignment, ENDPOINT_FABRIC_VARIABLE);
		const char *node = value_of(assignment, ENDPOINT_NODE_VARIABLE);
		const char *login = value_of(assignment, LOGIN_VARIABLE);
		const char *side = value_of(assignment, SIDE_VARIABLE);

		if (side)
			origin->side = side_named(side);
		if (fabric)
			origin->is_on_fabric = leads_to_fabric(census, folder, fabric);
		if (leads_to_fabric(census, folder, login_fabric(login))) {
			snprintf(origin->node, sizeof(origin->node), "%.*s",
				 (int)login_node_length(login), login);
			logged_in = origin->has_node = true;
		} else if (node && !logged_in) {
			snprintf(origin->node, sizeof(origin->node), "%s", node);
			origin->has_node = true;
		}
	}
	free(assignment);
}

/* As libc makes program_invocation_short_name. */
static void read_name(FILE *file, char name[MAX_NAME_SIZE])
{
	char *first = NULL;
	size_t room = 0;

	if (getdelim(&first, &room, '\0', file) > 0) {
		const char *slash = strrchr(first, '/');

		snprintf(name, MAX_NAME_SIZE, "%s", slash ? slash + 1 : first);
		utf8_trim(name);
	}
	free(first);
}

static struct origin origin_of(const struct hca *hca, int folder)
{
	struct origin origin = { 0 };
	FILE *file = open_below(folder, "environ");

	if (!file)
		return origin;
	read_environment(&cm_of(hca)->census, folder, file, &origin);
	(void)fclose(file);
	file = origin.has_node ? open_below(folder, "cmdline") : NULL;
	if (file) {
		read_name(file, origin.name);
		(void)fclose(file);
	}
	return origin;
}

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool is_same_folder(int a, int b)
{
	struct stat first, second;

	return !fstat(a, &first) && !fstat(b, &second) && is_same_file(&first, &second);
}

/* -1 if the process has gone. */
static int open_folder(struct victims *victims, int at, const char *path)
{
	const int folder = openat(at, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder < 0 && (errno == EMFILE || errno == ENFILE || errno == ENOMEM))
		victims->error = errno;
	return folder;
}

static void add(struct victims *victims, int found)
{
	const int folder = open_folder(victims, found, ".");
	int *longer;

	if (folder < 0)
		return;
	longer = reallocarray(victims->folders, victims->count + 1, sizeof(folder));
	if (!longer) {
		victims->error = ENOMEM;
		close(folder);
		return;
	}
	longer[victims->count++] = folder;
	victims->folders = longer;
}

static bool takes_origin(const struct selector *selector, const char *node, const char *program)
{
	const struct subject subject = { .node = node, .program = program };

	return !selector_needs_qp(selector) && selector_takes_origin(selector, &subject);
}

struct umad_search {
	const struct selector *selector;
	const char *program;
	bool is_found;
};

static void consider_umad(const struct umad_summary *file, void *context)
{
	struct umad_search *search = context;
	const struct subject subject = { .device = file->port->device,
					 .program = search->program,
					 .port = file->port->number };

	search->is_found |= selector_takes_origin(search->selector, &subject);
}

static bool takes_attached(const struct selector *selector, const struct process *process)
{
	struct umad_search search = { selector, process->name, false };

	if (!selector_needs_more_than_port(selector))
		umad_visit(process, consider_umad, &search);
	if (search.is_found)
		return true;
	if (list_is_empty(&process->contexts))
		return takes_origin(selector, origin_of(process->hca, process->proc_fd).node,
				    process->name);
	list_for_each(struct context, context, &process->contexts, process_link) {
		if (!selector_needs_qp(selector) && selector_takes_context(selector, context))
			return true;
		for_each_object(struct qp, qp, context, OBJECT_QP) {
			if (!qp->target && selector_takes_qp(selector, qp))
				return true;
		}
	}
	return false;
}

static bool is_attached(const struct hca *hca, int folder)
{
	table_for_each(const struct process, process, &hca->processes) {
		if (!process->disconnected && is_same_folder(process->proc_fd, folder))
			return true;
	}
	return false;
}

/* The HCA may have been started with its own fabric in its environment. */
static bool is_hca(int folder)
{
	struct stat own, other;

	return !stat("/proc/self", &own) && !fstat(folder, &other) && own.st_ino == other.st_ino;
}

/*
 * The verbsim program inherits a node from the shell that starts it, and is on none. It may be the
 * command that asked for the crash, the supervisor of another node's programs, or an HCA process.
 */
static bool is_verbsim(int folder)
{
	struct stat own, other;

	return !stat("/proc/self/exe", &own) && !fstatat(folder, "exe", &other, 0) &&
	       is_same_file(&own, &other);
}

/* A shell that names the fabric only to steer it has no node, and so is none of its programs. */
static void consider_entry(long entry, void *context)
{
	struct victims *victims = context;
	struct attendee attendee;
	struct origin origin;
	char path[32];
	int folder;

	snprintf(path, sizeof(path), "/proc/%ld", entry);
	folder = open_folder(victims, AT_FDCWD, path);
	if (folder < 0)
		return;
	origin = origin_of(victims->hca, folder);
	attendee = roster_describe(&victims->hca->roster, origin.name, origin.side, (int32_t)entry);
	if (origin.is_on_fabric && origin.has_node &&
	    takes_origin(victims->selector, origin.node, attendee.name) && !is_hca(folder) &&
	    !is_verbsim(folder) && !is_attached(victims->hca, folder))
		add(victims, folder);
	close(folder);
}

struct vigil {
	int folder;
	bool lives;
};

static void look_at_thread(long entry, void *context)
{
	struct vigil *vigil = context;
	struct task_status status;
	char path[64];

	snprintf(path, sizeof(path), "task/%ld/status", entry);
	vigil->lives |= !task_status_read(vigil->folder, path, &status) && status.state != 'Z' &&
			status.state != 'X';
}

/* Its memory and its descriptors last as long as any of its threads. */
static bool lives(int folder)
{
	struct vigil vigil = { folder, false };

	proc_entries_visit(folder, "task", look_at_thread, &vigil);
	return vigil.lives;
}

/* A small send on the direct path would still succeed, until the HCA has seen the death. */
static void close_lanes_of(struct process *process)
{
	list_for_each(struct context, context, &process->contexts, process_link) {
		for_each_object(struct qp, qp, context, OBJECT_QP)
			lanes_close_qp(qp_behind(qp));
	}
}

/* Those with nothing open come first: a shell must not outlive its command, and run the next. */
static void find(struct victims *victims)
{
	if (!victims->selector->on && !selector_needs_qp(victims->selector))
		proc_entries_visit(AT_FDCWD, "/proc", consider_entry, victims);
	table_for_each(struct process, process, &victims->hca->processes) {
		if (process->disconnected || !takes_attached(victims->selector, process) ||
		    !lives(process->proc_fd) || is_hca(process->proc_fd))
			continue;
		close_lanes_of(process);
		add(victims, process->proc_fd);
	}
}

int processes_kill(struct hca *hca, const struct selector *selector)
{
	struct victims victims = { .hca = hca, .selector = selector };
	uint64_t deadline;

	find(&victims);
	for (size_t i = 0; i < victims.count; i++) {
		if (!syscall(SYS_pidfd_send_signal, victims.folders[i], SIGKILL, NULL, 0))
			hca->processes_killed++;
		else if (errno != ESRCH)
			victims.error = errno;
	}
	deadline = clock_now() + DEATH_PATIENCE_NS;
	for (size_t i = 0; i < victims.count; i++) {
		while (!victims.error && lives(victims.folders[i])) {
			if (clock_now() > deadline)
				victims.error = ETIMEDOUT;
			clock_sleep(DEATH_POLL_NS);
		}
		close(victims.folders[i]);
	}
	free(victims.folders);
	return victims.error || victims.count ? victims.error : ESRCH;
}

static bool is_on(const struct device *device, const char *node)
{
	return !strcmp(device->spec.node, node);
}

int node_crash(struct hca *hca, const char *node)
{
	const uint64_t deadline = clock_now() + DEATH_PATIENCE_NS;
	struct selector programs = { 0 };
	int error;

	/* With no event, on which a program of the node could still act. */
	for_each_port(port, hca) {
		if (is_on(port->device, node)) {
			port->device->node_crashed = true;
			port_follow_device(port);
		}
	}
	routes_review(hca);

	/* Again, for any that was forked meanwhile. */
	snprintf(programs.node, sizeof(programs.node), "%s", node);
	do {
		error = processes_kill(hca, &programs);
	} while (!error && clock_now() < deadline);

	/* The node's farewells are lost now, so that an early boot cannot let them out. */
	for (size_t i = 0; i < hca->device_count; i++) {
		if (is_on(&hca->devices[i], node))
			hca->management->lose_device(hca->management, &hca->devices[i]);
	}
	fabric_drain(&hca->fabric);
	return error == ESRCH ? 0 : error ? error : ETIMEDOUT;
}

void node_boot(struct hca *hca, const char *node)
{
	for (size_t i = 0; i < hca->device_count; i++) {
		struct device *device = &hca->devices[i];

		if (!is_on(device, node) || !device->node_crashed)
			continue;
		device->node_crashed = false;
		device->boots++;
		for (uint8_t j = 0; j < device->spec.attr.phys_port_cnt; j++)
			port_follow_link(&device->ports[j]);
	}
}

bool node_has_crashed(const struct hca *hca, const char *node)
{
	for (size_t i = 0; i < hca->device_count; i++) {
		if (hca->devices[i].node_crashed && is_on(&hca->devices[i], node))
			return true;
	}
	return false;
}
