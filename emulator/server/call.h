/* SPDX-License-Identifier: MIT */
/* A request that is being served, with the connection and the service that it belongs to. */
#ifndef VSIM_SERVER_CALL_H
#define VSIM_SERVER_CALL_H

#include "emulator/control/config/config.h"
#include "emulator/control/execute/script.h"
#include "emulator/hca/core/context.h"
#include "emulator/server/busy_poll.h"
#include "emulator/server/line_finder.h"
#include "emulator/server/loop.h"
#include "emulator/shared/socket/mailbox.h"

/* See export_watch.h. */
struct export_watch {
	struct list exports;
	struct watch timer; /* open while there are exports */
	uint64_t due;	    /* UINT64_MAX while the timer is not set */
	uint64_t looked_at;
	uint64_t cost_ns; /* the CPU time of the latest update */

	/* The HCA's counts at the latest update. */
	uint64_t changes;
	uint64_t packets;
	uint64_t events;
};

struct service {
	struct loop loop;
	struct busy_poll busy_poll;
	struct hca *hca;
	struct list connections;
	struct list mailed;   /* connections with a request in their mailboxes */
	struct list rung;     /* doorbells that are to be answered, the earliest first */
	struct list waiting;  /* connections with a reply held back */
	struct list scripted; /* connections that wait for a command that takes time */
	struct list context_watches;
	struct list shelf;    /* for log_shelve(): what detached processes have logged */
	struct list channels; /* see channel_watch.h */
	int channel_hangups;  /* an epoll descriptor over those */
	int sysfs_folder;
	struct export_watch export_watch;
	struct line_finder line_finder;
	bool stopping;
};

struct connection {
	struct list link;
	struct service *service;
	struct watch socket;
	struct watch death;	 /* a pidfd, since a forked child may keep the socket open */
	struct process *process; /* NULL until it attaches */
	struct mailbox *mailbox; /* NULL until then, or if none could be made */
	struct polled polled;	 /* this and the next are only for a mailbox */
	struct list mailed_link;
	bool awaits_exit;
	struct script *script;
	struct list script_link; /* while the client waits for the script to end */

	/* A reply says that the request is in force, so it waits while a straggler copies. */
	struct list waiting_link;
	uint64_t held_until;
	uint64_t held_for; /* a context's serial, or EVERY_CONTEXT */
	struct reply held_reply;
	int held_file;
};

struct call {
	struct connection *connection;
	struct context *context;
	uint64_t context_serial; /* outlasts the context */
	const struct request *request;
	const char *text;
	struct fd_bundle received;
	struct reply reply;
	struct fd_bundle lent;
	int file; /* sent with the reply, and then closed; -1 for none */
};

/* A long answer travels as a file, so that sending never waits. Both return the reply's error. */
int reply_with_file(struct call *call, const void *data, size_t size);
int reply_with_refusal(struct call *call, const struct problem *problem);

/* False with errno. Either way, service_close() follows. */
bool service_open(struct service *service, const struct config *config, int sysfs_folder);
/* Takes what has come, waiting for it until @deadline, and runs the HCA. */
void service_step(struct service *service, uint64_t deadline);
void service_dismiss_clients(struct service *service);
/* It has no clients left. */
void service_close(struct service *service);

/* In connection.c. This one takes @fd. */
void connection_open(struct service *service, int fd);
/* Answers the first request in advance, and closes @fd. */
void connection_refuse(int fd, int error);
void connection_close(struct connection *connection);

/* Whether @watch is the socket of one. */
bool is_connection(const struct watch *watch);

/* Serves the requests that mailboxes_collect() found. */
void connections_serve_mail(struct service *service);

/* Sends the held replies whose time has come. */
void connections_release_replies(struct service *service);

#endif
