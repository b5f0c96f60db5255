// SPDX-License-Identifier: MIT
#include "emulator/server/export_watch.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "common/clock.h"
#include "emulator/control/grammar/lookup.h"
#include "emulator/hca/direct/lane_count.h"
#include "emulator/sysfs/export.h"

#define INTERVAL_NS (100 * NS_PER_MS)
/* Updates that no reply waits for leave the HCA this many times as long for its other work. */
#define REST_FACTOR 20
#define LONGEST_REST_NS (500 * NS_PER_MS)

struct watched_export {
	struct list link;
	struct sysfs_export *export;
	struct connection *owner; /* NULL if it lasts as long as the fabric */
};

static void end(struct service *service, struct watched_export *watched)
{
	struct export_watch *watch = &service->export_watch;

	export_end(watched->export);
	list_remove(&watched->link);
	free(watched);
	if (!list_is_empty(&watch->exports))
		return;
	loop_unwatch(&service->loop, &watch->timer);
	watch->due = UINT64_MAX;
}

/* No process waits for a detached export, so the next verbsim command passes this on. */
static void leave_word(const struct service *service, const struct problem *problem)
{
	const int fd =
		openat(service->sysfs_folder, EXPORT_FAILURES_NAME,
		       O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK | O_CLOEXEC, S_IRUSR | S_IWUSR);

	if (fd < 0)
		return;
	dprintf(fd, "%s\n", problem->text);
	close(fd);
}

static void update(struct service *service, struct watched_export *watched)
{
	const struct connection *owner = watched->owner;
	struct problem problem;
	const int error = export_update(watched->export, &problem);

	if (!error)
		return;
	/* First, since that makes room on a full disk. */
	end(service, watched);
	if (owner)
		endpoint_send(owner->socket.fd, problem.text, strlen(problem.text), NULL);
	else if (error != ENOENT) /* removing its directory is how a user ends it */
		leave_word(service, &problem);
}

void exports_update(struct service *service)
{
	struct export_watch *watch = &service->export_watch;
	const struct hca *hca = service->hca;
	uint64_t before;

	if (list_is_empty(&watch->exports))
		return;
	before = clock_read(CLOCK_THREAD_CPUTIME_ID);
	lanes_count_all(service->hca);
	watch->changes = load_relaxed(&hca->status->changes);
	watch->packets = hca->progress.packets + hca->progress.mads;
	watch->events = hca->event_count;
	list_for_each(struct watched_export, watched, &watch->exports, link)
		update(service, watched);
	watch->cost_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - before;
	watch->looked_at = clock_now();
}

/* Passes over the events of queues, which sysfs does not show. */
static bool lacks_event(struct export_watch *watch, const struct hca *hca)
{
	if (hca->event_count - watch->events > EVENT_HISTORY)
		return true;
	for (; watch->events < hca->event_count; watch->events++) {
		const enum event_subject subject =
			hca->history[watch->events % EVENT_HISTORY].subject;

		if (subject == SUBJECT_DEVICE || subject == SUBJECT_PORT)
			return true;
	}
	return false;
}

void exports_precede_reply(const struct call *call)
{
	struct service *service = call->connection->service;
	const uint32_t op = call->request->op;

	if (list_is_empty(&service->export_watch.exports))
		return;
	/* With these, a verbsim command or a program ends. */
	if (op == OP_COMMAND || op == OP_SCRIPT || op == OP_FACTS || op == OP_CLOSE_DEVICE ||
	    lacks_event(&service->export_watch, service->hca))
		exports_update(service);
}

static bool has_changed(struct export_watch *watch, const struct hca *hca)
{
	return watch->changes != load_relaxed(&hca->status->changes) ||
	       watch->packets != hca->progress.packets + hca->progress.mads ||
	       lacks_event(watch, hca);
}

static uint64_t next_look(struct export_watch *watch, const struct hca *hca)
{
	const uint64_t rest = MIN(REST_FACTOR * watch->cost_ns, LONGEST_REST_NS);
	const uint64_t interval = lacks_event(watch, hca) ? 0 : INTERVAL_NS;

	/* Nothing tells the HCA of traffic on the direct path. */
	if (!has_changed(watch, hca) && list_is_empty(&hca->direct_contexts))
		return UINT64_MAX;
	return watch->looked_at + MAX(rest, interval);
}

void exports_keep_up(struct service *service)
{
	struct export_watch *watch = &service->export_watch;
	uint64_t due;

	if (list_is_empty(&watch->exports))
		return;
	due = next_look(watch, service->hca);
	if (due <= clock_now()) {
		lanes_count_all(service->hca);
		watch->looked_at = clock_now();
		if (has_changed(watch, service->hca))
			exports_update(service);
		due = next_look(watch, service->hca);
	}
	if (due < watch->due && watch->timer.fd >= 0) {
		const struct itimerspec when = { .it_value = clock_timespec(due) };

		timerfd_settime(watch->timer.fd, TFD_TIMER_ABSTIME, &when, NULL);
		watch->due = due;
	}
}

static void timer_rang(struct watch *timer)
{
	container_of(timer, struct export_watch, timer)->due = UINT64_MAX;
}

static int make_timer(struct service *service)
{
	struct watch *timer = &service->export_watch.timer;
	int error;

	if (timer->fd >= 0)
		return 0;
	timer->fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (timer->fd >= 0 && loop_watch(&service->loop, timer, EPOLLIN | EPOLLET))
		return 0;
	error = errno;
	loop_unwatch(&service->loop, timer);
	return error;
}

int serve_export(struct call *call)
{
	struct service *service = call->connection->service;
	const char *node = strndupa(call->request->export.node, MAX_NAME_SIZE - 1);
	struct watched_export *watched;
	struct problem problem;
	int error;

	if (call->received.count != 1)
		return EMFILE;
	if (lookup_node(service->hca, node, &problem))
		return reply_with_refusal(call, &problem);
	watched = malloc(sizeof(*watched));
	if (!watched)
		return ENOMEM;
	watched->owner = call->request->export.lasting ? NULL : call->connection;
	watched->export = export_start(service->hca, node, fd_bundle_take(&call->received, 0),
				       call->text, &problem);
	if (!watched->export) {
		free(watched);
		return reply_with_refusal(call, &problem);
	}
	list_append(&service->export_watch.exports, &watched->link);
	service->hca->looks++;
	error = make_timer(service);
	if (error)
		end(service, watched);
	return error;
}

void exports_abandon(struct connection *connection)
{
	list_for_each(struct watched_export, watched, &connection->service->export_watch.exports,
		      link) {
		if (watched->owner == connection)
			end(connection->service, watched);
	}
}

void export_watch_init(struct export_watch *watch)
{
	*watch = (struct export_watch){ .timer = { timer_rang, -1 }, .due = UINT64_MAX };
	list_init(&watch->exports);
}

void export_watch_stop(struct service *service)
{
	list_for_each(struct watched_export, watched, &service->export_watch.exports, link)
		end(service, watched);
}
