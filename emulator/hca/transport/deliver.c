// SPDX-License-Identifier: MIT
#include "emulator/hca/transport/transport.h"

#include "emulator/fabric/wire.h"
#include "emulator/hca/direct/lane.h"
#include "emulator/hca/explain/diagnose_path.h"
#include "emulator/hca/queues/migration.h"
#include "emulator/hca/queues/multicast.h"
#include "emulator/hca/transport/respond.h"

/* A third QP's requests would move the responder out of step with its direct sender. */
static void close_lanes_of_others(struct qp *qp, uint32_t sender)
{
	list_for_each(struct lane, lane, &qp->lanes_in, receiver_link) {
		if (lane->sender && lane->sender->number != sender)
			lane_close(lane);
	}
}

static void offer(struct qp *qp, struct port *port, const struct packet *packet)
{
	enum packet_verdict verdict = qp_judge(qp, port, packet);

	if (verdict == PACKET_BAD_PKEY || verdict == PACKET_BAD_QKEY)
		port_count_bad_key(port, packet, verdict == PACKET_BAD_PKEY ? BAD_PKEY : BAD_QKEY);
	if (verdict == PACKET_STRAY && port->phy.roce)
		explain_stray_packet(packet);
	if (!migration_follow(qp, verdict))
		return;
	if (qp->hca->check.findings && packet_subject(packet, port).op != TRAFFIC_ACK)
		atomic_fetch_add(&qp->header->arrivals, 1);
	if (qp_has(qp, QP_DATAGRAM)) {
		respond_to_datagram(qp, packet);
	} else if (packet_traits(packet) & IS_RESPONSE) {
		completer_receive(qp, packet);
	} else {
		close_lanes_of_others(qp, packet->src_qp);
		responder_receive(qp, packet);
	}
}

/* Counts a delivery. @to is NULL for the wire or a switch. */
static void count_up(struct hca *hca, const struct port *to, const struct packet *packet)
{
	struct counter_entry entry = { packet_subject(packet, to), MEASURE_PACKETS, .count = 1 };

	/* Setting a connection up moves no data. */
	entry.bytes = entry.subject.op == TRAFFIC_CM ? 0 : packet->payload.length;
	hca_record(hca, &entry);
}

static bool deliver_to_group(struct port *port, const struct packet *packet)
{
	struct group *group = multicast_group_at(port, &packet->envelope);

	if (!group || packet->dest_qp != MULTICAST_QPN)
		return false;
	count_up(port->device->hca, port, packet);
	list_for_each(struct member, member, &group->members, group_link) {
		if (!member->qp->blocks_loopback || member->qp->number != packet->src_qp)
			offer(member->qp, port, packet);
	}
	return true;
}

bool deliver_packet(struct fabric *fabric, struct fabric_port *phy, const struct packet *packet)
{
	struct hca *hca = container_of(fabric, struct hca, fabric);
	struct port *port = port_of(phy);
	struct qp *qp;

	if (envelope_is_multicast(&packet->envelope))
		return deliver_to_group(port, packet);
	count_up(hca, port, packet);
	qp = port ? qp_by_number(hca, packet->dest_qp) : NULL;
	if (qp)
		offer(qp, port, packet);
	else if (packet->dest_qp == GSI_QPN || packet_is_smp(packet))
		hca->mad_hooks->receive(hca, phy, packet);
	return true;
}

void deliver_to_wire(struct packet *packet)
{
	struct port *from = port_of(packet->sender);

	count_up(from->device->hca, NULL, packet);
	wire_send(from->phy.wire, packet);
}
