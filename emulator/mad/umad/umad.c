// SPDX-License-Identifier: MIT
#include "emulator/mad/umad/umad.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>

#include "emulator/mad/umad/agent.h"
#include "emulator/mad/umad/write.h"

#define MAX_FILES (UINT16_MAX + 1)

static void number_ports(struct umad *umad, const struct hca *hca)
{
	for (size_t i = 0; i < hca->device_count; i++) {
		for (size_t earlier = i; earlier--;) {
			const struct device_spec *spec = &hca->devices[earlier].spec;

			if (!strcmp(spec->node, hca->devices[i].spec.node)) {
				umad->first_numbers[i] =
					umad->first_numbers[earlier] + spec->attr.phys_port_cnt;
				break;
			}
		}
	}
}

bool umad_start(struct hca *hca)
{
	struct umad *umad = calloc(1, sizeof(*umad) + hca->device_count * sizeof(uint32_t));

	if (!umad)
		return false;
	list_init(&umad->live_files);
	number_ports(umad, hca);
	mad_layer_of(hca)->umad = umad;
	return true;
}

void umad_stop(struct hca *hca)
{
	if (umad_of(hca))
		table_free(&umad_of(hca)->files);
	free(umad_of(hca));
}

uint32_t umad_number(const struct port *port)
{
	const struct hca *hca = port->device->hca;

	return umad_of(hca)->first_numbers[port->device - hca->devices] + port->number - 1;
}

static void set_is_sm(struct port *port, bool is_sm)
{
	port->is_sm = is_sm;
	port->device->hca->mad_hooks->capabilities_changed(port);
}

/* To the file that has waited longest, if the port's issm device is free. */
static void grant_issm(struct umad *umad, struct port *port)
{
	list_for_each(struct umad_file, file, &umad->live_files, link) {
		if (port->is_sm)
			return;
		if (file->name.is_issm && file->port == port) {
			file->holds_issm = true;
			set_is_sm(port, true);
			umad_send_token(file);
		}
	}
}

static int check_open(const struct port *port, const struct umad_open_request *request)
{
	if (!port || port->device->state == DEVICE_REMOVED || (request->is_issm && port->phy.roce))
		return ENXIO;
	if (!request->is_issm)
		return 0;
	if (port->is_sm && (request->flags & O_NONBLOCK))
		return EAGAIN;
	return port->device->state == DEVICE_WORKING ? 0 : EIO;
}

int umad_open(const struct process *opener, const struct umad_open_request *request, int fd,
	      struct umad_file **result, struct umad_file_name *name)
{
	struct hca *hca = opener->hca;
	const uint32_t position = request->port / MAX_PORTS;
	struct port *port =
		position < hca->device_count ?
			port_find(&hca->devices[position], request->port % MAX_PORTS + 1) :
			NULL;
	const int error = check_open(port, request);
	struct umad *umad = umad_of(hca);
	struct umad_file *file;
	uint32_t number;

	if (error)
		return error;
	file = malloc(sizeof(*file));
	if (!file)
		return ENOMEM;
	*file = (struct umad_file){
		.umad = umad,
		.name = { .nonce = secret_number(),
			  .is_issm = !!request->is_issm,
			  .device_number = request->device_number },
		.owner_serial = opener->serial,
		.owner_id = opener->id,
		.port = port,
		.fd = fd,
		.access = request->flags & O_ACCMODE,
	};
	if (!table_insert(&umad->files, file, MAX_FILES, &number)) {
		free(file);
		return ENOMEM;
	}
	file->name.number = (uint16_t)number;
	list_init(&file->inbox);
	list_append(&umad->live_files, &file->link);
	if (file->name.is_issm)
		grant_issm(umad, port);
	*name = file->name;
	*result = file;
	return 0;
}

static void leave_port(struct umad_file *file)
{
	umad_unregister_all(file);
	umad_empty_inbox(file);
	list_remove(&file->link);
	if (file->holds_issm)
		set_is_sm(file->port, false);
	file->holds_issm = false;
	file->port = NULL;
}

void umad_close(struct umad_file *file)
{
	struct port *freed = file->holds_issm ? file->port : NULL;

	leave_port(file);
	if (freed)
		grant_issm(file->umad, freed);
	table_remove(&file->umad->files, file->name.number);
	free(file);
}

void umad_lose_device(struct device *device)
{
	list_for_each(struct umad_file, file, &umad_of(device->hca)->live_files, link) {
		if (file->port->device != device)
			continue;
		leave_port(file);
		/* It wakes whoever waits, and the file stays readable. */
		shutdown(file->fd, SHUT_WR);
	}
}

void umad_visit(const struct process *owner,
		void (*visit)(const struct umad_summary *summary, void *context), void *context)
{
	list_for_each(const struct umad_file, file, &umad_of(owner->hca)->live_files, link) {
		struct umad_summary summary = { file->port, file->name.is_issm, file->holds_issm,
						.unread = file->inbox_count };

		if (file->owner_serial != owner->serial)
			continue;
		for_each_agent(agent, file)
			summary.agents++;
		visit(&summary, context);
	}
}

bool umad_offer(const struct mad_arrival *arrival)
{
	const struct port *port = port_of(arrival->at);

	list_for_each(struct umad_file, file, &umad_of(arrival->hca)->live_files, link) {
		if (file->port != port)
			continue;
		for_each_agent(agent, file) {
			if (umad_agent_takes(agent, arrival->mad)) {
				mad_endpoint_take(&agent->endpoint, arrival);
				return true;
			}
		}
	}
	return false;
}

/* A daemon may open its files, fork, and leave them to its child. */
static void adopt_if_orphaned(struct umad_file *file, const struct process *caller)
{
	const struct process *owner = table_get(&caller->hca->processes, file->owner_id);

	if (owner && owner->serial == file->owner_serial && !owner->disconnected)
		return;
	file->owner_serial = caller->serial;
	file->owner_id = caller->id;
}

int umad_execute(struct process *caller, const struct umad_request *request,
		 struct umad_reply *reply)
{
	const struct umad_call_context call = { caller, request, reply };
	struct umad_file *file = table_get(&umad_of(caller->hca)->files, request->file.number);

	if (!file || file->name.nonce != request->file.nonce)
		return EBADF;
	adopt_if_orphaned(file, caller);
	switch (request->call) {
	case UMAD_READ:
		if (file->access == O_WRONLY)
			return EBADF;
		return file->name.is_issm ? EINVAL : umad_read(file, &call);
	case UMAD_WRITE:
		if (file->access == O_RDONLY)
			return EBADF;
		return file->name.is_issm ? EINVAL : umad_write(file, &call);
	default:
		return file->name.is_issm ? ENOTTY : umad_ioctl(file, &call);
	}
}
