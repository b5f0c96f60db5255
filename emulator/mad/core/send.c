// SPDX-License-Identifier: MIT
#include "emulator/mad/core/mad_layer.h"

#include "emulator/hca/ports/port.h"

void mad_send(struct hca *hca, struct fabric_port *from, const struct mad_path *path,
	      const struct mad *mad)
{
	const uint32_t psn = mad_layer_of(hca)->next_psn++ & PSN_MASK;
	struct packet packet = {
		.sender = from,
		.program = path->program,
		.identity = { path->flow, path->attempt, psn },
		.envelope = path->envelope,
		.transport = TRANSPORT_UD,
		.op = PACKET_SEND_ONLY,
		.dest_qp = path->qpn,
		.src_qp = class_is_subnet_management(mad_get(mad, MAD_CLASS)) ? SMI_QPN : GSI_QPN,
		.psn = psn,
		.pkey = path->pkey,
		.qkey = path->qkey,
	};

	/* As a card does, since a port need have no LID of its own for a directed route. */
	if (packet_is_smp(&packet) && packet.envelope.dlid == PERMISSIVE_LID)
		packet.envelope.slid = PERMISSIVE_LID;
	if (!payload_alloc(&hca->fabric.payloads, MAD_SIZE, &packet.payload))
		return;
	memcpy(packet.payload.data, mad->bytes, MAD_SIZE);
	fabric_send(&hca->fabric, &packet);
	payload_release(&packet.payload);
}

int mad_pkey_index(const struct port *port, uint16_t pkey)
{
	if (pkey & FULL_MEMBER_BIT)
		return port_find_pkey(port, pkey);
	for (int i = 0; pkey && i < port->device->spec.port_attr.pkey_tbl_len; i++) {
		if (port->pkeys[i] == (pkey | FULL_MEMBER_BIT))
			return i;
	}
	return -1;
}

static uint16_t return_pkey(const struct mad_arrival *arrival)
{
	const struct packet *packet = arrival->packet;
	const struct port *port = port_of(arrival->at);
	const int index = port ? mad_pkey_index(port, packet->pkey) : -1;

	if (index >= 0)
		return port->pkeys[index];
	return packet_is_smp(packet) ? DEFAULT_PKEY : packet->pkey | FULL_MEMBER_BIT;
}

struct mad_path mad_return_path(const struct mad_arrival *arrival)
{
	const struct packet *packet = arrival->packet;
	struct mad_path path = {
		.envelope = packet->envelope,
		.qpn = packet->src_qp,
		.qkey = packet_is_smp(packet) ? 0 : GSI_QKEY,
		.pkey = return_pkey(arrival),
		.flow = packet->identity.flow ? ~packet->identity.flow : 0,
		.attempt = packet->identity.attempt,
	};

	path.envelope.slid = packet->envelope.dlid;
	path.envelope.dlid = packet->envelope.slid;
	path.envelope.sgid = packet->envelope.dgid;
	path.envelope.dgid = packet->envelope.sgid;
	return path;
}

void mad_answer(const struct mad_arrival *arrival, struct mad *reply, uint16_t status)
{
	const struct mad_path path = mad_return_path(arrival);

	mad_set(reply, MAD_METHOD, METHOD_GET_RESP);
	mad_set(reply, MAD_STATUS, status);
	if (mad_get(reply, MAD_CLASS) == CLASS_SUBN_DIRECTED_ROUTE)
		mad_set(reply, SMP_IS_RETURNING, true);
	mad_send(arrival->hca, arrival->at, &path, reply);
}
