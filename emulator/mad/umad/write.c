// SPDX-License-Identifier: MIT
#include "emulator/mad/umad/write.h"

#include <endian.h>
#include <errno.h>

#include "emulator/fabric/directed_route.h"
#include "emulator/hca/core/address.h"
#include "emulator/hca/core/refusal.h"
#include "emulator/mad/umad/agent.h"

#define QPN_MASK 0xffffffU
#define FLOW_LABEL_MASK 0xfffffU
#define SL_MASK 0xfU

static int find_envelope(struct port *port, const struct ib_user_mad_hdr *header,
			 struct envelope *envelope)
{
	struct ibv_ah_attr address = {
		.grh = { .flow_label = be32toh(header->flow_label) & FLOW_LABEL_MASK,
			 .sgid_index = header->gid_index,
			 .hop_limit = header->hop_limit,
			 .traffic_class = header->traffic_class },
		.dlid = be16toh(header->lid),
		.sl = header->sl & SL_MASK,
		.src_path_bits = header->path_bits,
		.is_global = !!header->grh_present,
		.port_num = port->number,
	};
	int error;

	memcpy(address.grh.dgid.raw, header->gid, sizeof(header->gid));
	error = address_check(port->device, &address);
	refusal_forget(port->device->hca);
	if (!error)
		*envelope = address_envelope(port, &address);
	return error;
}

/* For chance: its place among the process's datagrams. */
static uint64_t next_identity(struct process *process)
{
	process->met_chance = true;
	return identity_of(~process->identity, process->mads_sent++);
}

/* What a card would take, and nobody receive. */
static bool is_lost(const struct umad_agent *agent, const struct ib_user_mad_hdr *header,
		    uint64_t class)
{
	const struct device *device = agent->file->port->device;
	const bool is_smp = class_is_subnet_management(class);

	return device->state != DEVICE_WORKING ||
	       header->pkey_index >= device->spec.port_attr.pkey_tbl_len ||
	       is_smp != (agent->registration.qpn == SMI_QPN) ||
	       is_smp != ((be32toh(header->qpn) & QPN_MASK) == SMI_QPN);
}

static bool is_duplicate(const struct umad_agent *sender, const struct mad_posting *posting)
{
	/* A program that does RMPP itself sends many datagrams of one transaction. */
	if (!sender->endpoint.does_rmpp && rmpp_is_active(posting->message))
		return false;
	for_each_agent(agent, sender->file) {
		if (mad_endpoint_has_like(&agent->endpoint, posting))
			return true;
	}
	return false;
}

/* @message has room for a whole datagram, even if @length is less. */
static int post(struct umad_agent *agent, struct process *caller,
		const struct ib_user_mad_hdr *header, uint8_t *message, size_t length)
{
	const uint64_t class = field_get(message, MAD_CLASS);
	struct port *port = agent->file->port;
	/* Linux ignores the header's Q_Key, and has the QP send its own. */
	struct mad_posting posting = {
		.path = { .qpn = be32toh(header->qpn) & QPN_MASK,
			  .qkey = agent->registration.qpn == SMI_QPN ? 0 : GSI_QKEY,
			  .program = caller->name },
		.timeout_ms = header->timeout_ms,
		.retries = header->retries,
		.message = message,
		.length = length,
		.note = header,
		.note_size = sizeof(*header),
	};
	const int error = find_envelope(port, header, &posting.path.envelope);

	if (error)
		return error;
	if (agent->registration.rmpp_version && !class_has_rmpp(class))
		return EINVAL;
	if (class == CLASS_SUBN_DIRECTED_ROUTE &&
	    !directed_route_can_start(&port->phy, (const struct mad *)message))
		return EINVAL;
	if (agent->endpoint.does_rmpp && !rmpp_is_active(message))
		memset(message + MAD_HEADER_SIZE, 0, RMPP_HEADER_END - MAD_HEADER_SIZE);
	if (!mad_is_response(message))
		field_set(message, MAD_TRANSACTION,
			  (uint64_t)agent->high_transaction << 32 |
				  (uint32_t)field_get(message, MAD_TRANSACTION));
	if (is_duplicate(agent, &posting))
		return EINVAL;
	if (!is_lost(agent, header, class)) {
		posting.from = &port->phy;
		posting.path.pkey = port->pkeys[header->pkey_index];
	}
	posting.path.flow = next_identity(caller);
	return mad_endpoint_post(&agent->endpoint, &posting);
}

int umad_write(struct umad_file *file, const struct umad_call_context *call)
{
	const size_t header_size = umad_header_size(file);
	const size_t length = call->request->count - header_size;
	struct ib_user_mad_hdr header = { 0 };
	struct umad_agent *agent;
	uint8_t *message;
	int error;

	if (call->request->count < header_size + RMPP_HEADER_END)
		return EINVAL;
	if (umad_copy_in(call, 0, &header, header_size))
		return EFAULT;
	if (header.id >= MAX_AGENTS)
		return EINVAL;
	agent = file->agents[header.id];
	if (!agent)
		return EIO;
	if (length > MAD_SIZE && !agent->endpoint.does_rmpp)
		return EINVAL;
	message = length <= MAX_RMPP_MESSAGE ? calloc(1, length + MAD_SIZE) : NULL;
	if (!message)
		return ENOMEM;
	error = umad_copy_in(call, header_size, message, length);
	if (!error)
		error = post(agent, call->caller, &header, message, length);
	free(message);
	return error;
}
