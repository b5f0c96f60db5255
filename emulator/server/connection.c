// SPDX-License-Identifier: MIT
/* A client's connection: its requests, its replies and its end. */
#include "emulator/server/call.h"

#include <linux/magic.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "emulator/hca/core/message_log.h"
#include "emulator/hca/direct/straggler.h"
#include "emulator/hca/lifecycle/run.h"
#include "emulator/server/context_watch.h"
#include "emulator/server/doorbell.h"
#include "emulator/server/export_watch.h"
#include "emulator/server/mailboxes.h"
#include "emulator/server/requests.h"
#include "emulator/trace/trace.h"

void connection_close(struct connection *connection)
{
	struct loop *loop = &connection->service->loop;

	hca_will_change(connection->service->hca);
	if (connection->script)
		script_finish(connection->script, NULL);
	list_remove(&connection->script_link);
	if (connection->process) {
		log_shelve(&connection->service->shelf, connection->process);
		context_watches_lose_process(connection->service, connection->process);
	}
	traces_abandon(connection->service->hca, connection);
	exports_abandon(connection);
	loop_unwatch(loop, &connection->death);
	if (!connection->awaits_exit || !connection->service->stopping)
		loop_unwatch(loop, &connection->socket);
	if (connection->held_file >= 0)
		close(connection->held_file);
	mailbox_close(connection);
	list_remove(&connection->waiting_link);
	list_remove(&connection->link);
	free(connection);
}

static void process_died(struct watch *watch)
{
	connection_close(container_of(watch, struct connection, death));
}

/* The HCA opens files below it. Anywhere else, one could be a FIFO, or have no end. */
static bool is_in_proc(int fd)
{
	struct statfs filesystem;

	return !fstatfs(fd, &filesystem) && filesystem.f_type == PROC_SUPER_MAGIC;
}

static int attach(struct call *call)
{
	struct connection *connection = call->connection;
	struct service *service = connection->service;
	struct ucred peer = { 0 };
	socklen_t size = sizeof(peer);

	if (connection->process)
		return EINVAL;
	if (call->received.count < 2)
		return EMFILE;
	if (!is_in_proc(call->received.fd[1]))
		return EBADF;
	getsockopt(connection->socket.fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
	connection->process = process_attach(service->hca, &call->request->attach, peer.pid,
					     call->received.fd[0], call->received.fd[1]);
	if (!connection->process)
		return ENOMEM;
	log_unshelve(&service->shelf, connection->process);
	fd_bundle_take(&call->received, 0);
	fd_bundle_take(&call->received, 1);

	/* If it brought no pidfd and its PID is hidden, the socket has to do. */
	connection->death.fd = fd_bundle_take(&call->received, 2);
	if (connection->death.fd < 0)
		connection->death.fd = (int)syscall(SYS_pidfd_open, peer.pid, 0);
	if (connection->death.fd >= 0)
		loop_watch(&service->loop, &connection->death, EPOLLIN);

	call->reply.id = connection->process->id;
	call->file = mailbox_open(connection);
	return 0;
}

/* False if the client has left its replies unread, which no library does. */
static bool answer(struct call *call)
{
	struct connection *connection = call->connection;
	int error;

	if (call->file >= 0)
		call->lent.fd[call->lent.count++] = call->file;
	if (!call->lent.count && mailbox_reply(connection, &call->reply))
		return true;
	error = endpoint_send(connection->socket.fd, &call->reply, sizeof(call->reply),
			      &call->lent);
	/* Only now, so that the client need not sleep. At worst its next reply takes the socket. */
	if (call->lent.count)
		mailbox_refer_to_socket(connection);
	if (call->file >= 0)
		close(call->file);
	return !error;
}

static bool may_revoke(const struct call *call)
{
	return (call->request->op == OP_COMMAND && call->reply.error != EINPROGRESS) ||
	       (call->request->op == OP_UMAD_CALL && call->request->umad.call == UMAD_WRITE) ||
	       call->request->op == OP_SCRIPT || call->request->op == OP_JUDGE_CALL ||
	       (call->context && !call->lent.count && call->request->op != OP_RELEASE);
}

static bool is_in_force(const struct connection *connection)
{
	return stragglers_settled(connection->service->hca, connection->held_until,
				  connection->held_for);
}

static bool answer_when_in_force(struct call *call)
{
	struct connection *connection = call->connection;
	struct service *service = connection->service;

	connection->held_until = stragglers_mark(service->hca);
	connection->held_for = call->context ? call->context_serial : EVERY_CONTEXT;
	if (!may_revoke(call) || is_in_force(connection))
		return answer(call);
	connection->held_reply = call->reply;
	connection->held_file = call->file;
	list_append(&service->waiting, &connection->waiting_link);
	return true;
}

static void answer_ended_scripts(struct service *service)
{
	list_for_each(struct connection, connection, &service->scripted, script_link) {
		struct call call = { .connection = connection, .file = -1 };

		if (!script_is_over(connection->script))
			continue;
		hca_will_change(service->hca);
		call.reply.error = serve_verdict(&call);
		exports_update(service);
		if (!answer(&call))
			connection_close(connection);
	}
}

void connections_release_replies(struct service *service)
{
	answer_ended_scripts(service);
	list_for_each(struct connection, connection, &service->waiting, waiting_link) {
		struct call call = { .connection = connection };

		if (!is_in_force(connection))
			continue;
		call.reply = connection->held_reply;
		call.file = connection->held_file;
		connection->held_file = -1;
		list_remove(&connection->waiting_link);
		if (!answer(&call))
			connection_close(connection);
	}
}

/* What the program posted before this call happens before it. */
static void run_earlier_work(const struct call *call)
{
	const struct request *request = call->request;
	const struct process *process = call->connection->process;
	struct service *service = call->connection->service;
	const struct context *context =
		request->op >= OP_CLOSE_DEVICE ?
			table_get(&service->hca->contexts, request->context) :
			NULL;

	if (process && request->has_rung)
		doorbells_look_at(process);
	if (context && context->process != process)
		doorbells_look_at(context->process);
	doorbells_collect(service);
	doorbells_answer(service);
	hca_catch_up(service->hca);
}

static bool serve(struct call *call, size_t length)
{
	const struct request *request = call->request;
	struct connection *connection = call->connection;
	struct hca *hca = connection->service->hca;

	if (length < sizeof(*request) || request->version != PROTOCOL_VERSION) {
		call->reply.error = EPROTO;
		return answer(call);
	}
	if (!list_is_empty(&connection->waiting_link))
		return false;
	run_earlier_work(call);
	if (!request_is_query(request))
		hca_will_change(hca);
	call->reply.error = request->op == OP_ATTACH ? attach(call) : request_serve(call);
	if (hca->needs_round)
		hca->fault_hooks->settle(hca->fault_hooks);
	exports_precede_reply(call);
	mailbox_poll(connection);
	return answer_when_in_force(call);
}

void connections_serve_mail(struct service *service)
{
	struct connection *connection;
	struct request request;

	while ((connection = mailboxes_take(service, &request))) {
		struct call call = {
			.connection = connection,
			.request = &request,
			.text = "",
			.file = -1,
		};

		if (!serve(&call, sizeof(request)))
			connection_close(connection);
	}
}

static void message_came(struct watch *watch)
{
	struct connection *connection = container_of(watch, struct connection, socket);
	struct command_request message;
	struct call call = {
		.connection = connection,
		.request = &message.request,
		.text = message.text,
		.file = -1,
	};
	ssize_t length = endpoint_receive(watch->fd, &message, sizeof(message) - 1, &call.received);

	if (length < 0 && errno == EAGAIN)
		return;
	if (length > 0)
		((char *)&message)[length] = '\0';
	if (length <= 0 || !serve(&call, (size_t)length))
		connection_close(connection);
	fd_bundle_close(&call.received);
}

bool is_connection(const struct watch *watch)
{
	return watch->ready == message_came;
}

void connection_refuse(int fd, int error)
{
	const struct reply refusal = { .error = error };

	endpoint_send(fd, &refusal, sizeof(refusal), NULL);
	close(fd);
}

void connection_open(struct service *service, int fd)
{
	struct connection *connection = malloc(sizeof(*connection));

	if (!connection) {
		connection_refuse(fd, ENOMEM);
		return;
	}
	*connection = (struct connection){
		.service = service,
		.socket = { message_came, fd },
		.death = { process_died, -1 },
		.held_file = -1,
	};
	list_init(&connection->waiting_link);
	list_init(&connection->script_link);
	list_append(&service->connections, &connection->link);
	if (!loop_watch(&service->loop, &connection->socket, EPOLLIN))
		connection_close(connection);
}
