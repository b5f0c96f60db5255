// SPDX-License-Identifier: MIT
#include "emulator/hca/qp.h"

static struct route route_for(const struct port *port, const struct ibv_ah_attr *address)
{
	struct route route = {
		.slid = port->wire.lid,
		.dlid = address->dlid,
		.sl = address->sl,
		.global = address->is_global,
	};

	if (route.global) {
		route.sgid = port->wire.gids[address->grh.sgid_index];
		route.dgid = address->grh.dgid;
		route.flow_label = address->grh.flow_label;
		route.traffic_class = address->grh.traffic_class;
		route.hop_limit = address->grh.hop_limit;
	}
	return route;
}

struct packet qp_packet(const struct qp *qp, enum packet_op op, uint32_t psn)
{
	struct port *port = qp_port(qp);

	return (struct packet){
		.sender = &port->wire,
		.route = route_for(port, &qp->attr.ah_attr),
		.transport = qp->transport,
		.op = op,
		.dest_qp = qp->attr.dest_qp_num,
		.src_qp = qp->number,
		.psn = psn,
		.pkey = qp_pkey(qp),
	};
}

bool qp_is_aimed_at(const struct qp *qp, const struct port *port)
{
	return qp->attr.ah_attr.dlid == port->wire.lid;
}

static bool pkeys_match(uint16_t a, uint16_t b)
{
	const uint16_t full_member = 0x8000, partition = 0x7fff;

	return (a & partition) && (a & partition) == (b & partition) && ((a | b) & full_member);
}

enum packet_verdict qp_judge(const struct qp *qp, const struct port *port,
			     const struct packet *packet)
{
	if (!qp_is_receiving(qp) || qp_port(qp) != port || packet->transport != qp->transport)
		return PACKET_STRAY;
	if (!pkeys_match(packet->pkey, qp_pkey(qp)))
		return PACKET_BAD_PKEY;
	return packet->route.slid == qp->attr.ah_attr.dlid ? PACKET_WELCOME : PACKET_STRAY;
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
