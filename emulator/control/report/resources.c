// SPDX-License-Identifier: MIT
#include "emulator/control/report/resources.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <unistd.h>

#include "emulator/base/utf8.h"
#include "emulator/cm/cm.h"
#include "emulator/hca/core/srq.h"
#include "emulator/hca/lifecycle/lifecycle.h"
#include "emulator/hca/memory/mr.h"
#include "emulator/hca/ports/port.h"

#define TASK_NAME_SIZE 16

/* One kind of resource on one device. */
struct listing {
	const struct device *device;
	uint64_t pid_namespace; /* the caller's */
	json_t *records;	/* NULL if only the count is wanted */
	uint32_t count;
};

static const char *const type_names[] = {
	[IBV_QPT_RC] = "RC",
	[IBV_QPT_UC] = "UC",
	[IBV_QPT_UD] = "UD",
	[IBV_QPT_XRC_SEND] = "XRC_INI",
	[IBV_QPT_XRC_RECV] = "XRC_TGT",
};

static const char *const qp_states[] = { "RESET", "INIT", "RTR", "RTS", "SQD", "SQE", "ERR" };
static const char *const migration_states[] = { "MIGRATED", "REARM", "ARMED" };

static const char *const id_states[] = {
	[ID_IDLE] = "IDLE",
	[ID_BOUND] = "ADDR_BOUND",
	[ID_LISTENING] = "LISTEN",
	[ID_RESOLVING_ADDRESS] = "ADDR_QUERY",
	[ID_ADDRESS_RESOLVED] = "ADDR_RESOLVED",
	[ID_RESOLVING_ROUTE] = "ROUTE_QUERY",
	[ID_ROUTE_RESOLVED] = "ROUTE_RESOLVED",
	[ID_CONNECTING] = "CONNECT",
	[ID_DISCONNECTED] = "DISCONNECT",
};

#define NAME_IN(names, value) \
	((size_t)(value) < ARRAY_SIZE(names) && (names)[value] ? (names)[value] : "UNKNOWN")

/* A member that json_pack()'s "o*" leaves out unless it @applies. */
static json_t *number_if(bool applies, uint32_t number)
{
	return applies ? json_integer(number) : NULL;
}

static json_t *owner_json(const struct listing *listing, const struct process *process)
{
	const int fd = openat(process->proc_fd, "comm", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	char name[TASK_NAME_SIZE] = "";
	const bool has_name = fd >= 0 && read(fd, name, sizeof(name) - 1) > 0;

	if (fd >= 0)
		close(fd);
	name[strcspn(name, "\n")] = '\0';
	utf8_repair(name);
	make_printable(name);
	return json_pack("{s:i, s:s*}", "pid",
			 process->pid_namespace == listing->pid_namespace ?
				 process->own_pid :
				 process->memory.identity.pid,
			 "comm", has_name ? name : NULL);
}

static json_t *pd_json(struct object *object)
{
	return json_pack("{s:I, s:i, s:I, s:I}", "pdn", (json_int_t)object->ordinal,
			 "local_dma_lkey", 0, "users", (json_int_t)object->users, "ctxn",
			 (json_int_t)object->context->id);
}

static json_t *cq_json(struct object *object)
{
	return json_pack("{s:I, s:I, s:I, s:b, s:I}", "cqn", (json_int_t)object->ordinal, "cqe",
			 (json_int_t)container_of(object, struct cq, object)->capacity, "users",
			 (json_int_t)object->users, "adaptive-moderation", false, "ctxn",
			 (json_int_t)object->context->id);
}

static json_t *qp_json(struct object *object)
{
	struct qp *qp = qp_behind(container_of(object, struct qp, object));
	const bool has_one_peer = qp_has(qp, QP_CONNECTED) && !qp_has(qp, QP_XRC);
	struct ibv_qp_attr attr;

	qp_query(qp, &attr);
	return json_pack(
		"{s:o*, s:i, s:o*, s:s, s:s, s:o*, s:i, s:s*, s:o*}", "port",
		number_if(attr.port_num, attr.port_num), "lqpn", qp->number, "rqpn",
		number_if(has_one_peer, attr.dest_qp_num), "type", NAME_IN(type_names, qp->type),
		"state", NAME_IN(qp_states, attr.qp_state), "rq-psn",
		number_if(has_one_peer, attr.rq_psn), "sq-psn", attr.sq_psn, "path-mig-state",
		qp_has(qp, QP_CONNECTED) ? NAME_IN(migration_states, attr.path_mig_state) : NULL,
		"pdn", qp->pd ? json_integer(qp->pd->object.ordinal) : NULL);
}

static json_t *mr_json(struct object *object)
{
	const struct mr *mr = container_of(object, struct mr, object);
	const struct key_entry *entry = key_entry_of(object->context->hca->key_entries, mr->key);

	return json_pack("{s:I, s:I, s:I, s:I, s:I}", "mrn", (json_int_t)object->ordinal, "rkey",
			 (json_int_t)mr->key, "lkey", (json_int_t)mr->key, "mrlen",
			 (json_int_t)entry->length, "pdn", (json_int_t)mr->pd->object.ordinal);
}

static json_t *srq_json(struct object *object)
{
	const struct srq *srq = container_of(object, struct srq, object);
	json_t *users = json_array();

	/* In the order of their numbers. An XRC receive QP only borrows an SRQ. */
	table_for_each(const struct qp, qp, &object->context->hca->qps) {
		if (qp->srq == srq && !qp_has(qp, QP_XRC) && !qp->object.destroyed)
			json_array_append_new(users, json_integer(qp->number));
	}
	return json_pack("{s:I, s:s, s:o, s:I, s:o*}", "srqn", (json_int_t)object->ordinal, "type",
			 srq->xrcd ? "XRC" : "BASIC", "lqpn", users, "pdn",
			 (json_int_t)srq->pd->object.ordinal, "cqn",
			 srq->xrcd ? json_integer(srq->cq->object.ordinal) : NULL);
}

/* A device that has come back is a new one, without the contexts of the old. */
static bool is_current(const struct context *context)
{
	return !context->failed || context->device->state != DEVICE_WORKING;
}

/* An XRC receive QP is listed once, with the first of its handles. */
static bool is_further_handle(const struct object *object)
{
	const struct qp *qp =
		object->kind == OBJECT_QP ? container_of(object, const struct qp, object) : NULL;

	return qp && qp->target && qp->target->xrc_handles.next != &qp->xrc_link;
}

/* Takes @record. */
static void add_record(struct listing *listing, json_t *record, json_t *owner)
{
	json_object_update(record, owner);
	json_array_append_new(listing->records, record);
}

struct resource_kind {
	const char *name;
	void (*list)(struct listing *listing, const struct resource_kind *kind);
	enum object_kind object_kind;
	json_t *(*describe)(struct object *object);
};

static void list_objects(struct listing *listing, const struct resource_kind *kind)
{
	list_for_each(const struct context, context, &listing->device->contexts, device_link) {
		json_t *owner;

		if (!is_current(context))
			continue;
		owner = listing->records ? owner_json(listing, context->process) : NULL;
		table_for_each(struct object, object, &context->objects[kind->object_kind]) {
			if (object->destroyed || is_further_handle(object))
				continue;
			listing->count++;
			if (listing->records)
				add_record(listing, kind->describe(object), owner);
		}
		json_decref(owner);
	}
}

static void list_contexts(struct listing *listing, const struct resource_kind *kind)
{
	(void)kind;
	list_for_each(const struct context, context, &listing->device->contexts, device_link) {
		json_t *owner;

		listing->count += is_current(context);
		if (!is_current(context) || !listing->records)
			continue;
		owner = owner_json(listing, context->process);
		add_record(listing, json_pack("{s:I}", "ctxn", (json_int_t)context->id), owner);
		json_decref(owner);
	}
}

static const char *space_name(const struct cm_id *id)
{
	if (id->space == RDMA_PS_TCP)
		return "TCP";
	return id->space == RDMA_PS_UDP ? "UDP" : "IPoIB";
}

/* Where there is no @address yet, the kernel has the wildcard of the id's @family. */
static json_t *host_json(const struct cm_address *address, uint16_t family)
{
	const size_t ipv4_start = sizeof(address->host) - sizeof(in_addr_t);
	const bool ipv4 = (address->family ? address->family : family) == AF_INET;
	char text[INET6_ADDRSTRLEN];

	return json_string(inet_ntop(ipv4 ? AF_INET : AF_INET6,
				     &address->host.raw[ipv4 ? ipv4_start : 0], text,
				     sizeof(text)));
}

static json_t *id_json(const struct listing *listing, const struct cm_id *id)
{
	const struct process *opener = table_get(&id->cm->hca->processes, id->channel->name.opener);
	const uint32_t qpn = id->connection ? id->connection->own_qpn : 0;
	const uint16_t family = id->source.family;
	json_t *record = json_pack("{s:o*, s:I, s:o*, s:s*, s:s, s:s}", "port",
				   id->port ? json_integer(id->port->number) : NULL, "cm-idn",
				   (json_int_t)id->handle, "lqpn", number_if(qpn, qpn), "qp-type",
				   qpn ? NAME_IN(type_names, id->qp_type) : NULL, "state",
				   NAME_IN(id_states, id->state), "ps", space_name(id));

	json_object_update_new(record, opener && opener->memory.identity.pid == id->channel->pid ?
					       owner_json(listing, opener) :
					       json_pack("{s:i}", "pid", id->channel->pid));
	json_object_set_new(record, "src-addr", host_json(&id->source, family));
	json_object_set_new(record, "src-port", json_integer(id->source.port));
	if (id->port) {
		json_object_set_new(record, "dst-addr", host_json(&id->destination, family));
		json_object_set_new(record, "dst-port", json_integer(id->destination.port));
	}
	return record;
}

/* A listener with no device has an id on each device of its node. */
static bool is_on_device(const struct cm_id *id, const struct device *device)
{
	if (id->state == ID_SET_ASIDE || id->state == ID_DEVICE_REMOVED)
		return false;
	if (id->port)
		return id->port->device == device;
	return id->state == ID_LISTENING && !strcmp(id->channel->node, device->spec.node);
}

static void list_ids(struct listing *listing, const struct resource_kind *kind)
{
	(void)kind;
	table_for_each(const struct cm_id, id, &cm_of(listing->device->hca)->ids) {
		if (!is_on_device(id, listing->device))
			continue;
		listing->count++;
		/* iproute2 counts an id with an InfiniBand address, but cannot print it. */
		if (listing->records && id->source.family != AF_IB)
			json_array_append_new(listing->records, id_json(listing, id));
	}
}

/* In the order of the kernel's summary. */
static const struct resource_kind kinds[] = {
	{ "pd", list_objects, OBJECT_PD, pd_json },    { "cq", list_objects, OBJECT_CQ, cq_json },
	{ "qp", list_objects, OBJECT_QP, qp_json },    { .name = "cm_id", .list = list_ids },
	{ "mr", list_objects, OBJECT_MR, mr_json },    { .name = "ctx", .list = list_contexts },
	{ "srq", list_objects, OBJECT_SRQ, srq_json },
};

static json_t *port_caps_json(const struct device *device)
{
	json_t *caps = json_array();

	for (uint8_t i = 0; i < device->spec.attr.phys_port_cnt; i++) {
		struct port_reply reply;

		port_query(&device->ports[i], &reply);
		json_array_append_new(caps,
				      json_integer((json_int_t)reply.attr.port_cap_flags2 << 32 |
						   reply.attr.port_cap_flags));
	}
	return caps;
}

static json_t *device_json(const struct device *device, uint64_t pid_namespace, const char *wanted)
{
	json_t *summary = json_object(), *records = json_array();

	for (const struct resource_kind *kind = kinds; kind < kinds + ARRAY_SIZE(kinds); kind++) {
		struct listing listing = { .device = device,
					   .pid_namespace = pid_namespace,
					   .records = strcmp(kind->name, wanted) ? NULL : records };

		kind->list(&listing, kind);
		json_object_set_new(summary, kind->name, json_integer(listing.count));
	}
	return json_pack("{s:I, s:o, s:o, s:o}", "caps",
			 (json_int_t)device->shown.device_cap_flags_ex, "port_caps",
			 port_caps_json(device), "summary", summary, "list", records);
}

int report_resources(struct hca *hca, const struct resources_request *request, const char *kind,
		     FILE *output, struct problem *problem)
{
	json_t *devices = json_object();

	for (size_t i = 0; i < hca->device_count; i++) {
		const struct device *device = &hca->devices[i];

		if (!strncmp(device->spec.node, request->node, MAX_NAME_SIZE))
			json_object_set_new(devices, device->spec.name,
					    device_json(device, request->pid_namespace, kind));
	}
	return report_json(devices, output, problem);
}
