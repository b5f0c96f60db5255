// SPDX-License-Identifier: MIT
#include "emulator/mad/umad/agent.h"

#include <endian.h>
#include <errno.h>

/* Linux's limits. */
#define CLASS_LIMIT 0x50
#define CLASS_VERSION_LIMIT 0x83
#define MAX_OUIS 8 /* in a version of a class */

#define OUI_MASK 0xffffffU
#define CM_CLASS_VERSION 2

/* Lower ones are left for the agents that a kernel has itself. */
#define FIRST_HIGH_TRANSACTION 0x100

#define VENDOR_OUI MAD_FIELD(37, 0, 24)

typedef struct ib_user_mad_reg_req2 registration;

static bool takes_method(const registration *claim, uint64_t method)
{
	return claim->method_mask[method / 64] >> method % 64 & 1;
}

bool umad_agent_takes(const struct umad_agent *agent, const struct mad *mad)
{
	const registration *claim = &agent->registration;

	if (mad_is_response(mad->bytes))
		return mad_get(mad, MAD_TRANSACTION) >> 32 == agent->high_transaction;
	return claim->mgmt_class == mad_get(mad, MAD_CLASS) &&
	       claim->mgmt_class_version == mad_get(mad, MAD_CLASS_VERSION) &&
	       (!class_has_oui(claim->mgmt_class) || claim->oui == mad_get(mad, VENDOR_OUI)) &&
	       takes_method(claim, mad_get(mad, MAD_METHOD));
}

static void give_time_to_answer(struct umad *umad, const struct mad_arrival *request)
{
	const uint64_t high_transaction = mad_get(request->mad, MAD_TRANSACTION) >> 32;

	list_for_each(struct umad_file, file, &umad->live_files, link) {
		for_each_agent(agent, file) {
			if (agent->high_transaction == high_transaction) {
				mad_endpoint_await_program(&agent->endpoint, request);
				return;
			}
		}
	}
}

/* The way back, as ib_init_ah_attr_from_wc() finds it. False if there is none. */
static bool describe_global(const struct port *port, const struct envelope *envelope,
			    struct ib_user_mad_hdr *header)
{
	const int index =
		gid_table_find_version(&port->phy.gids, &envelope->dgid, envelope->roce_v1);

	header->grh_present = true;
	header->gid_index = (uint8_t)index;
	header->hop_limit = envelope_has_udp(envelope) ? IPDEFTTL : UINT8_MAX;
	header->traffic_class = envelope->traffic_class;
	header->flow_label = htobe32(envelope->flow_label);
	memcpy(header->gid, envelope->sgid.raw, sizeof(header->gid));
	return index >= 0;
}

static void receive(struct mad_endpoint *endpoint, const struct mad_arrival *arrival,
		    const uint8_t *message, size_t length)
{
	const struct umad_agent *agent = container_of(endpoint, struct umad_agent, endpoint);
	const struct envelope *envelope = &arrival->packet->envelope;
	const struct port *port = agent->file->port;
	const int pkey_index = mad_pkey_index(port, arrival->packet->pkey);
	struct ib_user_mad_hdr header = {
		.id = agent->registration.id,
		.length = (uint32_t)(umad_header_size(agent->file) + length),
		.qpn = htobe32(arrival->packet->src_qp),
		.lid = htobe16(envelope->slid),
		.sl = envelope_reported_sl(envelope),
		.path_bits = envelope->dlid & ((1U << port->phy.lmc) - 1),
		.pkey_index = pkey_index < 0 ? 0 : (uint16_t)pkey_index,
	};

	if (envelope->global && !describe_global(port, envelope, &header))
		return;
	umad_enqueue(agent->file, &header, message, length);
	if (!mad_is_response(message))
		give_time_to_answer(agent->file->umad, arrival);
}

static void time_out(struct mad_endpoint *endpoint, const struct mad_posting *posting)
{
	const struct umad_agent *agent = container_of(endpoint, struct umad_agent, endpoint);
	struct ib_user_mad_hdr header = *(const struct ib_user_mad_hdr *)posting->note;

	header.status = ETIMEDOUT;
	umad_enqueue(agent->file, &header, posting->message, MAD_HEADER_SIZE);
}

/* With no class, an agent only sends and gets responses. */
static bool is_sound(const registration *claim)
{
	const uint8_t class = claim->mgmt_class;

	if (claim->rmpp_version > RMPP_VERSION_1)
		return false;
	if (!class)
		return !(claim->flags & IB_USER_MAD_USER_RMPP);
	return claim->oui <= OUI_MASK && claim->mgmt_class_version < CLASS_VERSION_LIMIT &&
	       (class < CLASS_LIMIT || class == CLASS_SUBN_DIRECTED_ROUTE) &&
	       (claim->oui || !class_has_oui(class)) &&
	       (!claim->rmpp_version || class_has_rmpp(class)) &&
	       class_is_subnet_management(class) == (claim->qpn == SMI_QPN);
}

static int check_rivals(const struct umad_file *own, const registration *claim)
{
	uint32_t other_ouis[MAX_OUIS];
	size_t oui_count = 0;

	if (claim->mgmt_class == CLASS_CM && claim->mgmt_class_version == CM_CLASS_VERSION &&
	    takes_method(claim, METHOD_SEND))
		return EINVAL;
	list_for_each(const struct umad_file, file, &own->umad->live_files, link) {
		for_each_agent(agent, file) {
			const registration *other = &agent->registration;
			size_t i = 0;

			if (file->port != own->port || other->mgmt_class != claim->mgmt_class ||
			    other->mgmt_class_version != claim->mgmt_class_version)
				continue;
			if (!class_has_oui(claim->mgmt_class) || other->oui == claim->oui) {
				if ((other->method_mask[0] & claim->method_mask[0]) ||
				    (other->method_mask[1] & claim->method_mask[1]))
					return EINVAL;
				continue;
			}
			while (i < oui_count && other_ouis[i] != other->oui)
				i++;
			if (i == oui_count && oui_count < MAX_OUIS)
				other_ouis[oui_count++] = other->oui;
		}
	}
	return oui_count == MAX_OUIS ? ENOMEM : 0;
}

static int add_agent(struct umad_file *file, const struct umad_call_context *call,
		     registration *claim)
{
	struct umad_agent *agent;
	int error;

	for (claim->id = 0; claim->id < MAX_AGENTS && file->agents[claim->id]; claim->id++)
		;
	if (claim->qpn > GSI_QPN)
		return EINVAL;
	if (claim->id == MAX_AGENTS)
		return ENOMEM;
	if (!is_sound(claim))
		return EINVAL;
	if (claim->qpn == SMI_QPN && file->port->phy.roce)
		return EPROTONOSUPPORT;
	if (!claim->mgmt_class)
		memset(claim->method_mask, 0, sizeof(claim->method_mask));
	error = check_rivals(file, claim);
	if (!error)
		error = umad_copy_out(call, 0, &claim->id, sizeof(claim->id));
	if (error)
		return error;
	agent = malloc(sizeof(*agent));
	if (!agent)
		return ENOMEM;
	*agent = (struct umad_agent){
		.endpoint = { .hca = call->caller->hca,
			      .does_rmpp = claim->rmpp_version &&
					   !(claim->flags & IB_USER_MAD_USER_RMPP),
			      .receive = receive,
			      .time_out = time_out },
		.file = file,
		.registration = *claim,
		.high_transaction = FIRST_HIGH_TRANSACTION + file->umad->agents_ever++,
	};
	mad_endpoint_open(&agent->endpoint);
	file->agents[claim->id] = agent;
	file->has_had_agent = true;
	return 0;
}

static int register_agent(struct umad_file *file, const struct umad_call_context *call)
{
	struct ib_user_mad_reg_req old;
	registration claim;

	if (umad_copy_in(call, 0, &old, sizeof(old)))
		return EFAULT;
	claim = (registration){
		.qpn = old.qpn,
		.mgmt_class = old.mgmt_class,
		.mgmt_class_version = old.mgmt_class_version,
		.oui = (uint32_t)old.oui[0] << 16 | (uint32_t)old.oui[1] << 8 | old.oui[2],
		.rmpp_version = old.rmpp_version,
	};
	memcpy(claim.method_mask, old.method_mask, sizeof(claim.method_mask));
	return add_agent(file, call, &claim);
}

static int register_agent2(struct umad_file *file, const struct umad_call_context *call)
{
	const uint32_t known_flags = IB_USER_MAD_REG_FLAGS_CAP;
	const bool is_first = !file->has_had_agent;
	registration claim;
	int error;

	if (umad_copy_in(call, 0, &claim, sizeof(claim)))
		return EFAULT;
	if (claim.flags & ~known_flags) {
		error = umad_copy_out(call, offsetof(registration, flags), &known_flags,
				      sizeof(known_flags));
		return error ? error : EINVAL;
	}
	error = add_agent(file, call, &claim);
	file->has_pkey_index |= is_first && !error;
	return error;
}

static void remove_agent(struct umad_agent *agent)
{
	mad_endpoint_close(&agent->endpoint);
	agent->file->agents[agent->registration.id] = NULL;
	free(agent);
}

static int unregister_agent(struct umad_file *file, const struct umad_call_context *call)
{
	uint32_t id;

	if (umad_copy_in(call, 0, &id, sizeof(id)))
		return EFAULT;
	if (id >= MAX_AGENTS || !file->agents[id])
		return EINVAL;
	remove_agent(file->agents[id]);
	return 0;
}

int umad_ioctl(struct umad_file *file, const struct umad_call_context *call)
{
	switch (call->request->count) {
	case IB_USER_MAD_REGISTER_AGENT:
		return file->port ? register_agent(file, call) : EPIPE;
	case IB_USER_MAD_REGISTER_AGENT2:
		return file->port ? register_agent2(file, call) : EPIPE;
	case IB_USER_MAD_UNREGISTER_AGENT:
		return unregister_agent(file, call);
	case IB_USER_MAD_ENABLE_PKEY:
		if (file->has_had_agent)
			return EINVAL;
		file->has_pkey_index = true;
		return 0;
	default:
		return ENOTTY;
	}
}

void umad_unregister_all(struct umad_file *file)
{
	for_each_agent(agent, file)
		remove_agent(agent);
}
