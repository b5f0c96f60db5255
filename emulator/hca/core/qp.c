// SPDX-License-Identifier: MIT
#include "emulator/hca/core/qp.h"

#include <stdlib.h>

#include "emulator/hca/core/address.h"

/* As in emulator/cm/mad.h. */
#define FIRST_CM_ATTRIBUTE 0x10

static struct packet packet_to(const struct qp *qp, const struct ibv_ah_attr *address,
			       uint32_t dest_qp, uint32_t psn)
{
	struct port *port = qp_port(qp);

	return (struct packet){
		.sender = &port->phy,
		.program = qp->object.context->process->name,
		.envelope = address_envelope(port, address),
		.transport = qp->transport,
		.dest_qp = dest_qp & PSN_MASK,
		.src_qp = qp->number,
		.psn = psn,
		.pkey = qp_pkey(qp),
		.migrated = qp->attr.path_mig_state == IBV_MIG_MIGRATED,
	};
}

struct packet qp_packet(const struct qp *qp, enum packet_op op, uint32_t psn)
{
	struct packet packet = packet_to(qp, &qp->attr.ah_attr, qp->attr.dest_qp_num, psn);

	packet.op = op;
	return packet;
}

struct packet qp_datagram(const struct qp *qp, const struct destination *destination, uint32_t psn)
{
	struct packet packet = packet_to(qp, &destination->address, destination->qp_num, psn);

	packet.op = PACKET_SEND_ONLY;
	packet.qkey = destination->qkey & CONTROLLED_QKEY ? qp->attr.qkey : destination->qkey;
	return packet;
}

static void resume_turns(struct timer *timer)
{
	qp_schedule(container_of(timer, struct qp, pace_timer));
}

void qp_pace(struct qp *qp, uint64_t ns)
{
	qp->pace_timer.expire = resume_turns;
	timer_start(&qp->hca->timers, &qp->pace_timer, ns);
}

enum traffic_op traffic_op_of_request(unsigned int traits)
{
	if (traits & (IS_READ | IS_ATOMIC))
		return traits & IS_READ ? TRAFFIC_READ : TRAFFIC_ATOMIC;
	return traits & IS_WRITE ? TRAFFIC_WRITE : TRAFFIC_SEND;
}

static enum traffic_op traffic_op_of(const struct packet *packet)
{
	const unsigned int traits = packet_traits(packet);

	if (packet_is_on_special_qp(packet))
		return packet_is_cm(packet) ? TRAFFIC_CM : TRAFFIC_MAD;
	if (traits & IS_RESPONSE)
		return traits & IS_READ ? TRAFFIC_READ_RESPONSE : TRAFFIC_ACK;
	return traffic_op_of_request(traits);
}

static enum cm_message cm_message_of(const struct packet *packet)
{
	const uint8_t *header = (const uint8_t *)packet->payload.data;
	uint64_t index;

	if (!packet_is_cm(packet))
		return MESSAGE_NONE;
	index = field_get(header, MAD_ATTRIBUTE) - FIRST_CM_ATTRIBUTE + MESSAGE_REQ;
	if (index > MESSAGE_SIDR + 1)
		return MESSAGE_NONE;
	return index < MESSAGE_SIDR ? (enum cm_message)index : MESSAGE_SIDR;
}

struct subject packet_subject(const struct packet *packet, const struct port *to)
{
	struct subject subject = {
		.to = to,
		.op = traffic_op_of(packet),
		.message = cm_message_of(packet),
		.tclass = packet->envelope.global ? packet->envelope.traffic_class : 0,
		.has_tclass = true,
		.size = packet->payload.length,
		.has_size = true,
	};
	const struct port *from = port_of(packet->sender);

	/* A rule for a program's datagrams must not break the set-up of its connections. */
	if (!packet_is_on_special_qp(packet))
		subject.type = traffic_type_of(packet->transport);
	if (!from)
		return subject;
	subject.device = from->device;
	subject.program = packet->program;
	subject.qp_num = packet->src_qp;
	subject.port = from->number;
	return subject;
}

void qp_note_failure(struct qp *qp, const char *name, const char *why)
{
	free(qp->failure);
	qp->failure = why ? strdup(why) : NULL;
	qp->failure_name = name;
}

static bool pkeys_match(uint16_t a, uint16_t b)
{
	return (a & PARTITION_MASK) && (a & PARTITION_MASK) == (b & PARTITION_MASK) &&
	       ((a | b) & FULL_MEMBER_BIT);
}

static bool plays_role_for(const struct qp *qp, const struct packet *packet)
{
	if (packet->transport != qp->transport)
		return false;
	if (packet_traits(packet) & IS_RESPONSE)
		return qp_has(qp, QP_RELIABLE_REQUESTER);
	return qp_has(qp, QP_RESPONDS);
}

static bool came_by_alternate(const struct qp *qp, const struct port *port,
			      const struct packet *packet)
{
	return port->number == qp->attr.alt_port_num &&
	       pkeys_match(packet->pkey, port->pkeys[qp->attr.alt_pkey_index]) &&
	       address_is_source_of(&qp->attr.alt_ah_attr, &packet->envelope);
}

enum packet_verdict qp_judge(const struct qp *qp, const struct port *port,
			     const struct packet *packet)
{
	if (!qp_is_receiving(qp) || port->device != qp_device(qp) || !plays_role_for(qp, packet))
		return PACKET_STRAY;
	if (qp->attr.path_mig_state == IBV_MIG_ARMED && packet->migrated)
		return came_by_alternate(qp, port, packet) ? PACKET_MIGRATES : PACKET_BAD_MIGRATION;
	if (qp_port(qp) != port)
		return PACKET_STRAY;
	if (!pkeys_match(packet->pkey, qp_pkey(qp)))
		return PACKET_BAD_PKEY;
	if (qp_has(qp, QP_DATAGRAM))
		return packet->qkey == qp->attr.qkey ? PACKET_WELCOME : PACKET_BAD_QKEY;
	if (!address_is_source_of(&qp->attr.ah_attr, &packet->envelope) ||
	    !address_takes_version(port, &qp->attr.ah_attr, &packet->envelope))
		return PACKET_STRAY;
	return qp->attr.path_mig_state == IBV_MIG_REARM && !packet->migrated ? PACKET_ARMS :
									       PACKET_WELCOME;
}

uint32_t qp_send_batch(struct qp *qp, struct packet model, const struct message_ops *ops,
		       const struct payload *batch, uint32_t offset, uint32_t length)
{
	const bool solicited = model.solicited, ack_request = model.ack_request;
	const uint32_t mtu = qp_mtu(qp);
	uint32_t done = 0;

	do {
		uint32_t size = batch->length - done < mtu ? batch->length - done : mtu;
		bool last = offset + done + size == length;

		model.op = message_op(ops, offset + done == 0, last);
		model.solicited = solicited && last;
		model.ack_request = ack_request && done + size == batch->length;
		model.payload = payload_slice(batch, done, size);
		fabric_send(&qp->hca->fabric, &model);
		payload_release(&model.payload);
		model.psn = psn_add(model.psn, 1);
		done += size;
	} while (done < batch->length);
	return model.psn;
}

void qp_identify(struct qp *qp)
{
	struct process *process = qp->object.context->process;
	const uint64_t connection = identity_of(process->identity, process->qp_connections++);

	qp->identity = (struct packet_identity){
		.flow = identity_of(connection, (uint64_t)(qp_device(qp) - qp->hca->devices)),
		.first_psn = qp->requester.next_psn,
	};
	memset(qp->completions_judged, 0, sizeof(qp->completions_judged));
	memset(qp->requests_judged, 0, sizeof(qp->requests_judged));
}

void hca_set_seed(struct hca *hca, uint64_t value)
{
	hca->seed.value = value;
	memset(hca->seed.departed, 0, sizeof(hca->seed.departed));
	table_for_each(struct process, process, &hca->processes)
		process_identify(process);
	table_for_each(struct qp, qp, &hca->qps) {
		if (qp_is_receiving(qp))
			qp_identify(qp);
	}
}
