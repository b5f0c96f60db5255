// SPDX-License-Identifier: MIT
#include "emulator/server/requests.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "emulator/fault/call_faults.h"
#include "emulator/hca/awkward/awkward.h"
#include "emulator/hca/core/cq.h"
#include "emulator/hca/core/event.h"
#include "emulator/hca/core/message_log.h"
#include "emulator/hca/core/refusal.h"
#include "emulator/hca/core/srq.h"
#include "emulator/hca/direct/lane.h"
#include "emulator/hca/direct/route.h"
#include "emulator/hca/lifecycle/lifecycle.h"
#include "emulator/hca/lifecycle/run.h"
#include "emulator/hca/memory/mr.h"
#include "emulator/hca/memory/mw.h"
#include "emulator/hca/observers/checker.h"
#include "emulator/hca/ports/neighbour.h"
#include "emulator/hca/ports/port.h"
#include "emulator/hca/ports/real_device.h"
#include "emulator/hca/queues/multicast.h"
#include "emulator/server/admission.h"
#include "emulator/server/context_watch.h"
#include "emulator/server/export_watch.h"

enum needs {
	NEEDS_NOTHING,
	NEEDS_PROCESS,
	NEEDS_CONTEXT,
	NEEDS_WORKING_DEVICE,
};

static int reply_with_object(struct call *call, const struct object *object)
{
	call->reply.handle = object->handle;
	call->reply.offset = object->block ? object->block->offset : 0;
	return 0;
}

static void *requested(const struct call *call, enum object_kind kind)
{
	return object_find(call->context, kind, call->request->handle);
}

/* The HCA writes to it, so it must be nothing that could make it wait. */
static bool is_fit_for_tokens(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && !S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode) &&
	       !S_ISCHR(status.st_mode) && (fcntl(fd, F_GETFL) & O_NONBLOCK);
}

static int open_device(struct call *call)
{
	struct process *process = call->connection->process;
	struct device *device = device_at(process->hca, call->request->handle);
	struct context *context;
	int doorbell, error;

	if (!device)
		return ENODEV;
	if (device->state == DEVICE_FAILED)
		fabric_try_port(&device->ports[0].phy);
	if (!call->received.count)
		return EMFILE;
	if (!is_fit_for_tokens(call->received.fd[0]))
		return EINVAL;
	error = context_open(process, device, call->received.fd[0], &context);
	if (error)
		return error;
	fd_bundle_take(&call->received, 0);
	doorbell = context_watch_start(call->connection->service, context,
				       fd_bundle_take(&call->received, 1));
	if (doorbell < 0)
		return errno;
	arena_limit(&context->arena, call->request->length);
	watch_calls_of(faults_of(process->hca), context);
	call->reply.handle = context->id;
	call->reply.secret = context->secret;
	call->reply.span = context->arena.limit;
	call->reply.traits = (struct device_traits){
		.without = device->spec.without,
		.num_comp_vectors = device->spec.num_comp_vectors,
		.clock_khz = device->shown.hca_core_clock,
		.timestamp_mask = device->shown.completion_timestamp_mask,
	};
	call->lent = (struct fd_bundle){ OPENED_FDS,
					 { [OPENED_ARENA] = context->arena.fd,
					   [OPENED_DOORBELL] = doorbell,
					   [OPENED_KEYS] = process->hca->key_fd } };
	return 0;
}

static int close_device(struct call *call)
{
	context_watch_let_go(call->context, call->connection->process);
	return 0;
}

static int adopt(struct call *call)
{
	return context_watch_adopt(call->context, call->connection->process);
}

static int limit_arena(struct call *call)
{
	arena_limit(&call->context->arena, call->request->length);
	call->reply.span = call->context->arena.limit;
	return 0;
}

static int note_event_read(struct call *call)
{
	count_events_read(call->context);
	return 0;
}

static int take_log_entry(struct call *call)
{
	log_add(call->context, &call->request->entry);
	return 0;
}

static int take_log_source(struct call *call)
{
	log_add_source(call->connection->service->hca, &call->request->entry);
	return 0;
}

static int find_line(struct call *call)
{
	return line_finder_ask(&call->connection->service->line_finder, &call->request->line,
			       call->received.count ? call->received.fd[0] : -1, &call->file);
}

static int tell_counts(struct call *call)
{
	log_tell_counts(call->context);
	return 0;
}

static int take_finding(struct call *call)
{
	checker_take_finding(call->context, &call->request->entry);
	return 0;
}

static int look_up(struct call *call)
{
	return call->request->kind < OBJECT_KINDS && requested(call, call->request->kind) ? 0 :
											    ENOENT;
}

static int destroy(struct call *call)
{
	return teardown_destroy(call->context, call->request->kind, call->request->handle);
}

static int release(struct call *call)
{
	teardown_release(call->context, call->request->kind, call->request->handle);
	return 0;
}

static int query_device(struct call *call)
{
	call->reply.device = call->context->device->shown;
	PUBLISH(call->context->hca, &call->context->header->device, call->reply.device);
	return 0;
}

static int query_port(struct call *call)
{
	struct port *port = port_find(call->context->device, call->request->handle);

	if (!port)
		return EINVAL;
	if (call->request->wants_state)
		fabric_see_port(&port->phy);
	port_query(port, &call->reply.port);
	/*
	 * Rules want to know of each look at a port that is down. And the kernel changes an
	 * interface before the HCA hears of it.
	 */
	if (fabric_port_is_active(&port->phy) && !port_netdev_name(port))
		PUBLISH(call->context->hca, &call->context->header->ports[port->number - 1],
			call->reply.port);
	return 0;
}

static int alloc_pd(struct call *call)
{
	const struct pd *pd = pd_create(call->context);

	if (!pd)
		return ENOMEM;
	call->reply.id = pd->domain;
	return reply_with_object(call, &pd->object);
}

static int reg_mr(struct call *call)
{
	struct mr *mr;
	int error = mr_create(call->context, call->connection->process, &call->request->mr, &mr);

	if (error)
		return error;
	call->reply.id = mr->key;
	return reply_with_object(call, &mr->object);
}

static int change_mr(struct call *call)
{
	const struct mr_request *request = &call->request->mr;
	struct mr *mr = requested(call, OBJECT_MR);

	return mr ? mr_change(mr, request->same_memory ? NULL : call->connection->process,
			      request) :
		    ENOENT;
}

static int remap_mr(struct call *call)
{
	struct mr *mr = requested(call, OBJECT_MR);

	return mr ? mr_remap(mr, call->connection->process, &call->request->remap) : ENOENT;
}

static int alloc_dm(struct call *call)
{
	struct object *dm;
	int error = dm_create(call->context, call->request->length, &dm);

	return error ? error : reply_with_object(call, dm);
}

static int alloc_mw(struct call *call)
{
	struct mw *mw;
	int error = mw_create(call->context, &call->request->mw, &mw);

	if (error)
		return error;
	call->reply.id = mw->key;
	return reply_with_object(call, &mw->object);
}

static int create_ah(struct call *call)
{
	struct object *ah;
	int error = ah_create(call->context, &call->request->ah, &ah);

	return error ? neighbour_await(call->context->hca, error, call->request->ah.waited_ns) :
		       reply_with_object(call, ah);
}

/* The request's handle says whether a file was sent. */
static int open_xrcd(struct call *call)
{
	struct object *xrcd;
	int error;

	if (call->request->handle && !call->received.count)
		return EMFILE;
	error = xrcd_open(call->context, call->request->handle ? call->received.fd[0] : -1,
			  call->request->open_flags, &xrcd);
	return error ? error : reply_with_object(call, xrcd);
}

static int reply_with_srq(struct call *call, const struct srq *srq)
{
	srq_describe(srq, &call->reply.srq);
	if (request_is_query(call->request))
		PUBLISH(call->context->hca, &srq->ring.header->attr, call->reply.srq.attr);
	return reply_with_object(call, &srq->object);
}

static int create_srq(struct call *call)
{
	struct srq *srq;
	int error = srq_create(call->context, call->connection->process, &call->request->srq, &srq);

	return error ? error : reply_with_srq(call, srq);
}

static int modify_srq(struct call *call)
{
	struct srq *srq = requested(call, OBJECT_SRQ);
	int error = srq ? srq_modify(srq, &call->request->modify_srq) : ENOENT;

	return error ? error : reply_with_srq(call, srq);
}

static int change_membership(struct call *call)
{
	const struct multicast_request *group = &call->request->multicast;
	struct qp *qp = qp_find(call->context, call->request->handle);

	if (!qp)
		return ENOENT;
	return call->request->op == OP_ATTACH_MULTICAST ?
		       multicast_attach(qp, &group->gid, group->lid) :
		       multicast_detach(qp, &group->gid, group->lid);
}

static int create_channel(struct call *call)
{
	const struct channel *channel;

	if (call->received.count != 2)
		return EMFILE;
	if (!is_fit_for_tokens(call->received.fd[0]))
		return EINVAL;
	channel = channel_create(call->context, call->received.fd[0], call->received.fd[1]);
	if (!channel)
		return ENOMEM;
	call->received.count = 0;
	return reply_with_object(call, &channel->object);
}

static int reply_with_cq(struct call *call, const struct cq *cq)
{
	call->reply.cq = (struct cq_reply){ .ring = cq->ring->offset, .capacity = cq->capacity };
	return reply_with_object(call, &cq->object);
}

static int create_cq(struct call *call)
{
	struct cq *cq;
	int error = cq_create(call->context, call->connection->process, &call->request->cq, &cq);

	return error ? error : reply_with_cq(call, cq);
}

static int resize_cq(struct call *call)
{
	struct cq *cq = requested(call, OBJECT_CQ);
	int error =
		cq ? cq_resize(cq, call->connection->process, call->request->cq.entries) : ENOENT;

	return error ? error : reply_with_cq(call, cq);
}

static int moderate_cq(struct call *call)
{
	struct cq *cq = requested(call, OBJECT_CQ);

	if (!cq)
		return ENOENT;
	lanes_close_context(call->context);
	cq_moderate(cq, call->request->moderation);
	return 0;
}

static int land_completions(struct call *call)
{
	struct cq *cq = requested(call, OBJECT_CQ);

	if (!cq)
		return ENOENT;
	call->reply.pause_ns = arm_race_land(cq, &call->request->landing);
	return 0;
}

static int create_qp(struct call *call)
{
	struct qp *qp;
	int error = qp_create(call->context, call->connection->process, &call->request->qp, &qp);

	if (error)
		return error;
	qp_describe(qp, &call->reply.qp);
	return reply_with_object(call, &qp->object);
}

static int modify_qp(struct call *call)
{
	const struct modify_qp_request *request = &call->request->modify_qp;
	struct qp *qp = qp_find(call->context, call->request->handle);

	if (!qp)
		return ENOENT;
	return neighbour_await(qp->hca, qp_modify(qp, &request->attr, request->mask),
			       request->waited_ns);
}

static int query_qp(struct call *call)
{
	struct qp *qp = qp_find(call->context, call->request->handle);
	bool is_direct;

	if (!qp)
		return ENOENT;
	/* Direct traffic moves PSNs behind the HCA's back, and the query counts it. */
	is_direct = !list_is_empty(&qp->lanes_in) || !list_is_empty(&qp->lanes_out);
	if (is_direct)
		hca_will_change(qp->hca);
	qp_query(qp, &call->reply.qp_attr);
	if (!is_direct && qp->header)
		PUBLISH(qp->hca, &qp->header->attr, call->reply.qp_attr);
	return 0;
}

static int describe_ends(struct call *call)
{
	struct qp *qp = qp_find(call->context, call->request->handle);

	return qp ? checker_describe_ends(qp, &call->reply.ends) : ENOENT;
}

static int route(struct call *call)
{
	struct qp *qp = qp_find(call->context, call->request->handle);

	return qp ? route_grant(qp, &call->request->destination, &call->reply.route, &call->lent) :
		    ENOENT;
}

static const struct {
	int (*serve)(struct call *call);
	enum needs needs;
	const char *verb; /* the one behind it, if a refusal is explained */
} handlers[OP_COUNT] = {
	[OP_COMMAND] = { serve_command, NEEDS_NOTHING, NULL },
	[OP_FACTS] = { serve_facts, NEEDS_NOTHING, NULL },
	[OP_SCRIPT] = { serve_script, NEEDS_NOTHING, NULL },
	[OP_VERDICT] = { serve_verdict, NEEDS_NOTHING, NULL },
	[OP_START_TRACE] = { serve_start_trace, NEEDS_NOTHING, NULL },
	[OP_END_TRACES] = { serve_end_traces, NEEDS_NOTHING, NULL },
	[OP_STOP] = { serve_stop, NEEDS_NOTHING, NULL },
	[OP_SYSFS] = { serve_sysfs, NEEDS_NOTHING, NULL },
	[OP_EXPORT] = { serve_export, NEEDS_NOTHING, NULL },
	[OP_LIST_DEVICES] = { serve_list_devices, NEEDS_NOTHING, NULL },
	[OP_REAL_DEVICE] = { serve_real_device, NEEDS_NOTHING, NULL },
	[OP_LIST_PORTS] = { serve_list_ports, NEEDS_NOTHING, NULL },
	[OP_LIST_LISTENERS] = { serve_list_listeners, NEEDS_NOTHING, NULL },
	[OP_LIST_RESOURCES] = { serve_list_resources, NEEDS_NOTHING, NULL },
	[OP_JUDGE_CALL] = { serve_judge_call, NEEDS_NOTHING, NULL },
	[OP_DESCRIBE_SITE] = { serve_describe_site, NEEDS_NOTHING, NULL },
	[OP_ACTIVITY] = { serve_activity, NEEDS_NOTHING, NULL },
	[OP_FIND_LINE] = { find_line, NEEDS_NOTHING, NULL },
	[OP_LOG_SOURCE] = { take_log_source, NEEDS_PROCESS, NULL },
	[OP_OPEN_DEVICE] = { open_device, NEEDS_PROCESS, NULL },
	[OP_CM_OPEN] = { serve_cm_open, NEEDS_PROCESS, NULL },
	[OP_CM_COMMAND] = { serve_cm_command, NEEDS_PROCESS, NULL },
	[OP_UMAD_OPEN] = { serve_umad_open, NEEDS_PROCESS, NULL },
	[OP_UMAD_CALL] = { serve_umad_call, NEEDS_PROCESS, NULL },
	[OP_CLOSE_DEVICE] = { close_device, NEEDS_CONTEXT, NULL },
	[OP_ADOPT] = { adopt, NEEDS_CONTEXT, NULL },
	[OP_LIMIT_ARENA] = { limit_arena, NEEDS_CONTEXT, NULL },
	[OP_EVENT_READ] = { note_event_read, NEEDS_CONTEXT, NULL },
	[OP_LOG] = { take_log_entry, NEEDS_CONTEXT, NULL },
	[OP_TELL_COUNTS] = { tell_counts, NEEDS_CONTEXT, NULL },
	[OP_FINDING] = { take_finding, NEEDS_CONTEXT, NULL },
	[OP_REMAP_MR] = { remap_mr, NEEDS_CONTEXT, NULL },
	[OP_LOOK_UP] = { look_up, NEEDS_CONTEXT, NULL },
	[OP_DESTROY] = { destroy, NEEDS_CONTEXT, NULL },
	[OP_RELEASE] = { release, NEEDS_CONTEXT, NULL },
	[OP_DETACH_MULTICAST] = { change_membership, NEEDS_CONTEXT, NULL },
	[OP_QUERY_DEVICE] = { query_device, NEEDS_WORKING_DEVICE, NULL },
	[OP_QUERY_PORT] = { query_port, NEEDS_WORKING_DEVICE, NULL },
	[OP_ALLOC_PD] = { alloc_pd, NEEDS_WORKING_DEVICE, "ibv_alloc_pd" },
	[OP_REG_MR] = { reg_mr, NEEDS_WORKING_DEVICE, "ibv_reg_mr" },
	[OP_CHANGE_MR] = { change_mr, NEEDS_WORKING_DEVICE, "ibv_rereg_mr" },
	[OP_ALLOC_DM] = { alloc_dm, NEEDS_WORKING_DEVICE, "ibv_alloc_dm" },
	[OP_ALLOC_MW] = { alloc_mw, NEEDS_WORKING_DEVICE, "ibv_alloc_mw" },
	[OP_CREATE_AH] = { create_ah, NEEDS_WORKING_DEVICE, "ibv_create_ah" },
	[OP_OPEN_XRCD] = { open_xrcd, NEEDS_WORKING_DEVICE, "ibv_open_xrcd" },
	[OP_CREATE_SRQ] = { create_srq, NEEDS_WORKING_DEVICE, "ibv_create_srq" },
	[OP_MODIFY_SRQ] = { modify_srq, NEEDS_WORKING_DEVICE, "ibv_modify_srq" },
	[OP_ATTACH_MULTICAST] = { change_membership, NEEDS_WORKING_DEVICE, "ibv_attach_mcast" },
	[OP_CREATE_CHANNEL] = { create_channel, NEEDS_WORKING_DEVICE, "ibv_create_comp_channel" },
	[OP_CREATE_CQ] = { create_cq, NEEDS_WORKING_DEVICE, "ibv_create_cq" },
	[OP_RESIZE_CQ] = { resize_cq, NEEDS_WORKING_DEVICE, "ibv_resize_cq" },
	[OP_MODERATE_CQ] = { moderate_cq, NEEDS_WORKING_DEVICE, "ibv_modify_cq" },
	[OP_LAND_COMPLETIONS] = { land_completions, NEEDS_WORKING_DEVICE, NULL },
	[OP_CREATE_QP] = { create_qp, NEEDS_WORKING_DEVICE, "ibv_create_qp" },
	[OP_MODIFY_QP] = { modify_qp, NEEDS_WORKING_DEVICE, "ibv_modify_qp" },
	[OP_QUERY_QP] = { query_qp, NEEDS_WORKING_DEVICE, NULL },
	[OP_DESCRIBE_ENDS] = { describe_ends, NEEDS_WORKING_DEVICE, NULL },
	[OP_ROUTE] = { route, NEEDS_WORKING_DEVICE, NULL },
};

/* Some requests serve two verbs. */
static const char *verb_behind(const struct request *request)
{
	if (request->op == OP_MODIFY_SRQ && !request->modify_srq.mask)
		return "ibv_query_srq";
	if (request->op == OP_REG_MR && (request->mr.access & KEY_DMABUF))
		return "ibv_reg_dmabuf_mr";
	if (request->op == OP_CREATE_QP && request->qp.existing)
		return "ibv_open_qp";
	return handlers[request->op].verb;
}

/* Whether @op shows that a program has looked for devices through the library. */
static bool is_a_look(uint32_t op)
{
	return op == OP_LIST_DEVICES || op == OP_OPEN_DEVICE || op == OP_CM_OPEN ||
	       op == OP_UMAD_OPEN;
}

int request_serve(struct call *call)
{
	const struct request *request = call->request;
	struct process *process = call->connection->process;
	enum needs needs;
	int error = 0;

	if (request->op >= OP_COUNT || !handlers[request->op].serve)
		return EOPNOTSUPP;
	needs = handlers[request->op].needs;
	if (needs >= NEEDS_PROCESS && !process)
		return EINVAL;
	call->connection->service->hca->looks += is_a_look(request->op);
	if (needs >= NEEDS_CONTEXT) {
		call->context = table_get(&process->hca->contexts, request->context);
		if (!call->context || call->context->secret != request->secret)
			return EIO;
		call->context_serial = call->context->serial;
		refusal_forget(process->hca);
		process->hca->refusal.caller = request->caller;
		process->lockable_bytes = request->lockable_bytes;
	}
	if (needs == NEEDS_WORKING_DEVICE)
		error = call->context->failed ? EIO : request_admit(call->context->device, request);
	if (!error)
		error = handlers[request->op].serve(call);
	if (error && verb_behind(request))
		refusal_explain(call->context, verb_behind(request), error);
	return error;
}
