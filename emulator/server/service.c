// SPDX-License-Identifier: MIT
/* Making and ending what serves connections: the loop, the HCA, its rules and its manager. */
#include "emulator/server/call.h"

#include <unistd.h>

#include "emulator/cm/cm.h"
#include "emulator/control/execute/baseline.h"
#include "emulator/control/execute/execute.h"
#include "emulator/fault/faults.h"
#include "emulator/hca/core/message_log.h"
#include "emulator/hca/lifecycle/run.h"
#include "emulator/mad/dispatch.h"
#include "emulator/server/channel_watch.h"
#include "emulator/server/context_watch.h"
#include "emulator/server/doorbell.h"
#include "emulator/server/export_watch.h"
#include "emulator/server/mailboxes.h"
#include "emulator/server/requests.h"
#include "emulator/trace/trace.h"

/* For the sake of one request or post. Sockets that are always ready must not keep it waiting. */
#define MOST_EXTRA_STEPS 64

/* A connection knows which of its requests change nothing. */
static void expect_change(struct loop *loop, const struct watch *watch)
{
	struct service *service = container_of(loop, struct service, loop);

	if (watch == &service->export_watch.timer)
		return;
	if (watch != &loop->alarm)
		busy_poll_note_descriptor(&service->busy_poll);
	if (!is_connection(watch))
		hca_will_change(service->hca);
}

bool service_open(struct service *service, const struct config *config, int sysfs_folder)
{
	bool can_ask;

	*service = (struct service){ .loop.before_ready = expect_change,
				     .sysfs_folder = sysfs_folder,
				     .channel_hangups = epoll_create1(EPOLL_CLOEXEC) };
	list_init(&service->connections);
	busy_poll_init(&service->busy_poll);
	list_init(&service->mailed);
	list_init(&service->rung);
	list_init(&service->waiting);
	list_init(&service->scripted);
	list_init(&service->context_watches);
	list_init(&service->shelf);
	list_init(&service->channels);
	export_watch_init(&service->export_watch);
	can_ask = line_finder_open(&service->line_finder);
	if (loop_open(&service->loop) && service->channel_hangups >= 0 && can_ask)
		service->hca = hca_create(config->devices, config->device_count, &config->topology);
	if (!service->hca || !faults_start(service->hca, control_perform) ||
	    !mad_layer_start(service->hca) || !cm_start(service->hca))
		return false;
	/* The sysfs folder is in the fabric's directory, which identifies its programs. */
	fstatat(sysfs_folder, "..", &cm_of(service->hca)->census.directory, 0);
	return true;
}

void service_step(struct service *service, uint64_t deadline)
{
	/* What happened before a request or a post, such as a peer's death, comes before it. */
	const bool has_mail = mailboxes_collect(service);
	const bool has_posts = doorbells_collect(service);
	unsigned int extra_steps = has_mail || has_posts ? MOST_EXTRA_STEPS : 0;

	loop_step(&service->loop, deadline);
	while (!service->loop.has_caught_up && extra_steps--)
		loop_step(&service->loop, 0);
	connections_serve_mail(service);
	doorbells_answer(service);
	hca_catch_up(service->hca);
	connections_release_replies(service);
	exports_keep_up(service);
}

void service_dismiss_clients(struct service *service)
{
	list_for_each(struct connection, connection, &service->connections, link)
		connection_close(connection);
	export_watch_stop(service);
	context_watches_stop(service);
	log_clear_shelf(&service->shelf);
	channel_watches_stop(service);
}

void service_close(struct service *service)
{
	struct hca *hca = service->hca;

	if (hca) {
		baseline_free(hca);
		traces_free(hca);
		if (hca->management)
			cm_stop(hca);
		mad_layer_stop(hca);
		faults_stop(hca);
		hca_destroy(hca);
	}
	line_finder_close(&service->line_finder);
	close(service->channel_hangups);
	loop_close(&service->loop);
}
