// SPDX-License-Identifier: MIT
/* Why packets do not get to another host. */
#include "emulator/hca/explain/diagnose_path.h"

#include "emulator/fabric/host_network.h"
#include "emulator/fabric/wire.h"
#include "emulator/hca/queues/send_queue.h"

/* Each of these returns whether it has found the cause. @length is that of a payload. */

static bool is_barred(struct cause *cause, struct wire *wire, const struct envelope *envelope)
{
	const struct wire_socket *socket = wire_socket_at(wire, &envelope->sgid);
	const struct gid_text from = gid_as_address(&envelope->sgid);

	if (envelope->roce_v1)
		return cause_set(
			cause, "wire-source",
			"its sgid_index names the RoCE v1 entry of %s, and the wire carries only RoCE v2",
			from.text);
	if (!wire_allows(wire, &envelope->dgid))
		return cause_set(cause, "wire-peers", "%s is not among the device's peers",
				 gid_as_address(&envelope->dgid).text);
	if (!socket)
		return cause_set(
			cause, "wire-source",
			"its sgid_index names %s, which is not on the wire; the port's address is at another index",
			from.text);
	return socket->fd < 0 &&
	       cause_set(cause, "wire-source", "UDP port %d of %s, its source, is not open: %s",
			 ROCE_V2_PORT, from.text, strerror(socket->error));
}

bool diagnose_missing_route(struct cause *cause, const struct envelope *envelope, int error)
{
	return cause_set(cause, "wire-route", "this host has no route from %s to %s: %s",
			 gid_as_address(&envelope->sgid).text, gid_as_address(&envelope->dgid).text,
			 strerror(error));
}

static bool lacks_route(struct cause *cause, const struct envelope *envelope, uint32_t length)
{
	const struct host_route route = host_route_to(&envelope->dgid, &envelope->sgid);
	const struct gid_text to = gid_as_address(&envelope->dgid);
	const uint32_t fitting = mtu_bytes(roce_mtu_within(route.mtu));

	if (route.error)
		return diagnose_missing_route(cause, envelope, route.error);
	return length > fitting &&
	       cause_set(
		       cause, "wire-mtu",
		       "a packet has %u bytes of payload, but the route to %s has an MTU of %u, which fits an RDMA MTU of %u",
		       length, to.text, route.mtu, fitting);
}

static bool was_turned_back(struct cause *cause, const union ibv_gid *address, int error)
{
	const struct gid_text to = gid_as_address(address);

	if (error == ECONNREFUSED)
		return cause_set(
			cause, "wire-closed",
			"nothing listens on UDP port %d of %s: its fabric has stopped, or lacks wire = on",
			ROCE_V2_PORT, to.text);
	if (error == WIRE_OUT_OF_HOPS)
		return cause_set(
			cause, "wire-route",
			"packets to %s run out of hops at a router; the routes may form a loop",
			to.text);
	if (error == EPERM)
		return cause_set(cause, "wire-route", "this host's firewall drops packets to %s",
				 to.text);
	return error && cause_set(cause, "wire-route", "packets to %s do not get through: %s",
				  to.text, strerror(error));
}

bool diagnose_wire(struct cause *cause, const struct qp *qp)
{
	const struct envelope envelope = qp_packet(qp, PACKET_SEND_ONLY, 0).envelope;
	const struct work *work = oldest_work(qp);
	const uint32_t length = work_has_response(work) ? 0 : work->length;
	struct wire *wire = qp_port(qp)->phy.wire;
	const int trouble = wire_trouble_with(wire, &envelope.dgid, qp->requester.share.last_news);

	/* Another QP's packets may be the ones that are too long. */
	return is_barred(cause, wire, &envelope) ||
	       lacks_route(cause, &envelope, length < qp_mtu(qp) ? length : qp_mtu(qp)) ||
	       (trouble != EMSGSIZE && was_turned_back(cause, &envelope.dgid, trouble));
}

void explain_unsent_packet(const struct packet *packet, int error)
{
	const struct port *port = port_of(packet->sender);
	const struct qp *qp = packet_source(port->device->hca, packet);
	struct cause cause;

	/* A reliable request tries again, and is explained if it fails. */
	if (!qp || (qp_is_reliable(qp) && !(packet_traits(packet) & IS_RESPONSE)))
		return;
	if (is_barred(&cause, port->phy.wire, &packet->envelope) ||
	    lacks_route(&cause, &packet->envelope, packet->payload.length) ||
	    was_turned_back(&cause, &packet->envelope.dgid, error))
		log_explanation(qp->object.context, qp->number, &cause,
				"a packet could not leave this host");
}
