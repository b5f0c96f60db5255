// SPDX-License-Identifier: MIT
/* The requests about the fabric as a whole: its devices, sysfs, traces, gates and end. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "emulator/base/utf8.h"
#include "emulator/control/grammar/lookup.h"
#include "emulator/control/report/report.h"
#include "emulator/fault/call_faults.h"
#include "emulator/fault/crash.h"
#include "emulator/hca/ports/port.h"
#include "emulator/hca/ports/real_device.h"
#include "emulator/record/record.h"
#include "emulator/server/requests.h"
#include "emulator/sysfs/walk.h"
#include "emulator/trace/trace.h"

static void requested_node(const struct call *call, char node[MAX_NAME_SIZE])
{
	memcpy(node, call->request->node.name, MAX_NAME_SIZE);
	node[MAX_NAME_SIZE - 1] = '\0';
}

int serve_facts(struct call *call)
{
	const struct hca *hca = call->connection->service->hca;
	char node[MAX_NAME_SIZE];
	struct problem problem;

	requested_node(call, node);
	if (call->request->node.given && lookup_node(hca, node, &problem))
		return reply_with_refusal(call, &problem);
	if (call->request->node.given && node_has_crashed(hca, node)) {
		problem_set(&problem, "node %s has crashed (\"node boot %s\" brings it back)", node,
			    node);
		return reply_with_refusal(call, &problem);
	}
	call->reply.facts = (struct fabric_facts){ .looks = hca->looks,
						   .processes_killed = hca->processes_killed,
						   .seed = hca->seed.value,
						   .draws = hca->seed.draws,
						   .timed_draws = hca->seed.timed_draws };
	memcpy(call->reply.facts.check_failures, hca->check_failures, sizeof(hca->check_failures));
	return 0;
}

int serve_activity(struct call *call)
{
	call->reply.activity = measure_activity(call->connection->service->hca);
	return 0;
}

int serve_stop(struct call *call)
{
	call->connection->service->stopping = true;
	call->connection->awaits_exit = true;
	call->reply.id = (uint32_t)getpid();
	return 0;
}

int serve_list_devices(struct call *call)
{
	const struct hca *hca = call->connection->service->hca;
	struct devices_reply *reply = &call->reply.devices;
	char node[MAX_NAME_SIZE];

	requested_node(call, node);
	for (uint32_t i = call->request->handle; i < hca->device_count; i++) {
		const struct device *device = &hca->devices[i];
		struct device_listing *listing;

		if (device->state == DEVICE_REMOVED || strcmp(device->spec.node, node) != 0)
			continue;
		if (reply->count == DEVICES_IN_REPLY) {
			reply->next = i;
			break;
		}
		listing = &reply->listings[reply->count++];
		memcpy(listing->name, device->spec.name, MAX_NAME_SIZE);
		listing->guid = device->spec.attr.node_guid;
		listing->generation = device->generation;
		listing->index = i;
	}
	return 0;
}

/* Returns the end of the port's listings. */
static struct port_listing *list_port(struct port_listing *next, const struct port *port)
{
	const struct device_spec *spec = &port->device->spec;
	struct port_listing listing = { .address = port_main_address(port),
					.number = port->number,
					.roce = spec->roce,
					.up = fabric_port_is_active(&port->phy),
					.removed = port->device->state == DEVICE_REMOVED };

	memcpy(listing.node, spec->node, MAX_NAME_SIZE);
	memcpy(listing.device, spec->name, MAX_NAME_SIZE);
	if (!device_spec_has_address(spec, port->number))
		*next++ = listing;
	for_each_address(address, spec, port->number) {
		const char *interface = *address->interface ?
						address->interface :
						spec->ports[port->number - 1].interface;

		listing.address = address->prefix.address;
		listing.prefix_bits = address->prefix.bits;
		memcpy(listing.interface, interface, MAX_NETDEV_SIZE);
		*next++ = listing;
		listing.is_further = true;
	}
	return next;
}

int serve_list_ports(struct call *call)
{
	const struct hca *hca = call->connection->service->hca;
	struct port_listing *list =
		calloc(hca->device_count * (MAX_PORTS + MAX_ADDRESSES), sizeof(*list));
	struct port_listing *next = list;
	int error;

	if (!list)
		return ENOMEM;
	for_each_port(port, hca)
		next = list_port(next, port);
	call->reply.id = (uint32_t)(next - list);
	error = reply_with_file(call, list, call->reply.id * sizeof(*list));
	free(list);
	return error;
}

int serve_sysfs(struct call *call)
{
	const struct service *service = call->connection->service;

	return sysfs_walk(service->hca, service->sysfs_folder, &call->request->sysfs, call->text,
			  &call->reply.sysfs);
}

static const void *owner_of(const struct call *call)
{
	return call->request->trace.lasting ? NULL : call->connection;
}

int serve_start_trace(struct call *call)
{
	static const struct trace_format *const formats[TRACE_KINDS] = {
		[TRACE_CAPTURE] = &capture_format,
		[TRACE_TIMELINE] = &timeline_format,
		[TRACE_RECORD] = &record_format,
	};
	const struct trace_request *request = &call->request->trace;
	struct problem problem;

	if (call->received.count != 1)
		return EMFILE;
	if (request->kind >= TRACE_KINDS)
		return EOPNOTSUPP;
	call->received.count = 0;
	if (trace_start(call->connection->service->hca, owner_of(call), formats[request->kind],
			request, call->text, call->received.fd[0], &problem))
		return reply_with_refusal(call, &problem);
	return 0;
}

int serve_end_traces(struct call *call)
{
	struct problem problem;
	const int error = traces_end(call->connection->service->hca, owner_of(call), &problem);

	return error == EINVAL ? reply_with_refusal(call, &problem) : error;
}

static void take_name(char into[MAX_NAME_SIZE], const char from[MAX_NAME_SIZE])
{
	snprintf(into, MAX_NAME_SIZE, "%.*s", MAX_NAME_SIZE - 1, from);
	utf8_repair(into);
	make_printable(into);
}

int serve_real_device(struct call *call)
{
	struct hca *hca = call->connection->service->hca;
	char node[MAX_NAME_SIZE], name[MAX_NAME_SIZE];
	const struct device *device;

	take_name(node, call->request->real.node);
	take_name(name, call->request->real.name);
	device = real_device(hca, node, name);
	if (!device)
		return ENOSPC;
	call->reply.id = (uint32_t)(device - hca->devices);
	return 0;
}

/* A process may end without ever attaching, and a record should still give its PID. */
static void note_unattached_caller(const struct call *call)
{
	const struct call_request *request = &call->request->call;
	struct attendee *attendee =
		roster_admit(&call->connection->service->hca->roster, request->process,
			     request->origin.side, request->origin.cookie);
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (attendee && !attendee->pid &&
	    !getsockopt(call->connection->socket.fd, SOL_SOCKET, SO_PEERCRED, &peer, &size))
		attendee->pid = peer.pid;
}

int serve_judge_call(struct call *call)
{
	const struct request *request = call->request;
	struct hca *hca = call->connection->service->hca;
	struct context *context = table_get(&hca->contexts, request->context);
	const struct call_site *site = NULL;
	uint64_t undescribed = 0;

	if (request->call.call >= CALL_COUNT || request->call.piece_count > CALL_PIECES)
		return EINVAL;
	if (context && context->secret != request->secret)
		context = NULL;
	if (!call->connection->process)
		note_unattached_caller(call);
	if (call_needs_site(faults_of(hca), request->call.call))
		site = site_of_call(hca, &request->call.origin, &undescribed);
	if (undescribed) {
		call->reply.undescribed = undescribed;
		return EDESTADDRREQ;
	}
	call->reply.verdict = judge_call(faults_of(hca), call->connection->process, context,
					 &request->call, site);
	return 0;
}

int serve_describe_site(struct call *call)
{
	return site_learn(call->connection->service->hca, &call->request->site);
}
