// SPDX-License-Identifier: MIT
#include "emulator/hca/explain/diagnose_path.h"

#include <arpa/inet.h>

#include "emulator/fabric/forwarding.h"
#include "emulator/hca/core/address.h"
#include "emulator/hca/core/names.h"
#include "emulator/hca/queues/send_queue.h"
#include "emulator/shared/text/wording.h"

/* Each of these returns whether it has found the cause. */

struct problem qp_in_words(const struct qp *qp)
{
	const struct process *process = qp->object.context->process;
	struct problem words;

	problem_set(&words, "QP 0x%x of process %d (%s)", qp->number, process->memory.identity.pid,
		    process->name);
	return words;
}

struct problem peer_in_words(const struct qp *qp)
{
	const struct qp *peer = qp_peer(qp);
	struct problem words;

	if (peer)
		return qp_in_words(peer);
	problem_set(&words, "QP 0x%x", qp->attr.dest_qp_num);
	if (qp_peer_is_remote(qp))
		problem_append(&words, " at %s", gid_as_address(&qp->attr.ah_attr.grh.dgid).text);
	return words;
}

static struct problem address_in_words(const struct ibv_ah_attr *address, bool as_gid)
{
	char gid[INET6_ADDRSTRLEN];
	struct problem words;

	if (as_gid)
		problem_set(&words, "GID %s",
			    inet_ntop(AF_INET6, &address->grh.dgid, gid, sizeof(gid)));
	else
		problem_set(&words, "LID %u", address->dlid);
	return words;
}

void remember_departure(const struct qp *qp)
{
	const struct context *context = qp->object.context;

	qp->hca->departures[qp->hca->departure_count++ % DEPARTURE_HISTORY] = (struct departure){
		.program = context->process->name,
		.manner = context->process->exited ? "has exited" :
			  context->closing	   ? "has closed its device" :
						     "has destroyed it",
		.qp_num = qp->number,
		.pid = context->process->memory.identity.pid,
	};
}

/* The fault rule that has struck a packet which is still unacknowledged, or NULL. */
static const char *rule_to_blame(const struct qp *qp)
{
	const struct requester *requester = &qp->requester;

	return psn_diff(requester->struck_psn, requester->oldest_psn) >= 0 ? requester->struck_by :
									     NULL;
}

static bool is_not_configured(struct cause *cause, const struct port *port, const char *whose)
{
	const struct fabric_port *phy = &port->phy;

	cause_set(cause, "port-inactive", "%s port %s is in %s", whose, port_label(port).text,
		  phy->end.state == IBV_PORT_INIT ? "INIT" : "ARMED");
	if (!phy->subnet->has_manager)
		problem_append(&cause->why, ", and waits for a subnet manager (sm = none)");
	return true;
}

static bool is_down(struct cause *cause, const struct port *port, const char *whose)
{
	const struct link_end *end = &port->phy.end;

	if (fabric_port_is_active(&port->phy))
		return false;
	if (port->phy.end.state != IBV_PORT_DOWN)
		return is_not_configured(cause, port, whose);
	cause_set(cause, "port-down", "%s port %s is down", whose, port_label(port).text);
	if (port->device->node_crashed)
		problem_append(&cause->why, ", since its node has crashed");
	else if (port->device->state != DEVICE_WORKING)
		problem_append(&cause->why, ", since its device %s",
			       port->device->state == DEVICE_FAILED ? "has failed" : "was removed");
	else if (port->phy.attached_to->down)
		problem_append(&cause->why, ", since switch %s is",
			       port->phy.attached_to->spec.name);
	else if (!port->netdev.has_carrier)
		problem_append(&cause->why, ", since interface %s %s", port_netdev_name(port),
			       port->netdev.index ? "is" : "does not exist");
	else if (end->disabled || (end->peer && end->peer->disabled))
		problem_append(&cause->why, ", since a management datagram has disabled %s",
			       end->disabled ? "it" : link_end_label(end->peer).text);
	return true;
}

static bool has_lost_gid(struct cause *cause, const struct qp *qp, const char *whose)
{
	const struct ibv_ah_attr *address = &qp->attr.ah_attr;

	/* On InfiniBand the LIDs decide, and packets pass without it. */
	return qp_port(qp)->phy.roce && gid_entry_is_empty(address_source(qp_port(qp), address)) &&
	       cause_set(cause, "gid-gone", "%s sgid_index is %u, and %s no longer has a GID there",
			 whose, address->grh.sgid_index, port_label(qp_port(qp)).text);
}

/* One in the same subnet, if there is one. */
static const struct port *addressed_port(const struct port *own, const struct ibv_ah_attr *address)
{
	const struct port *found = NULL;

	for_each_port(port, own->device->hca) {
		if (port->phy.roce == own->phy.roce && address_leads_to(address, port) &&
		    (!found || port->phy.subnet == own->phy.subnet))
			found = port;
	}
	return found;
}

static int version_of(bool roce_v1)
{
	return roce_v1 ? 1 : 2;
}

static bool stops_at_router(struct cause *cause, const struct port *here, const struct port *there,
			    const struct ibv_ah_attr *address)
{
	const struct envelope envelope = address_envelope(here, address);

	if (!fabric_stops_at_router(&here->phy, &there->phy, &envelope))
		return false;
	cause_set(cause, "other-subnet",
		  "%s reaches %s of %s only through a router, since it is in another subnet, and ",
		  port_label(here).text, gid_as_address(&envelope.dgid).text,
		  port_label(there).text);
	if (gid_is_link_local(&envelope.sgid))
		problem_append(&cause->why, "sgid_index %u is link-local", address->grh.sgid_index);
	else if (gid_is_link_local(&envelope.dgid))
		problem_append(&cause->why, "that dgid is link-local");
	else
		problem_append(&cause->why, "sgid_index %u is RoCE v1", address->grh.sgid_index);
	problem_append(&cause->why, "; both ends need the RoCE v2 GID of a routable address");
	return true;
}

static bool mixes_versions(struct cause *cause, const struct qp *qp, const struct qp *peer)
{
	const struct ibv_ah_attr *ours = &qp->attr.ah_attr, *theirs = &peer->attr.ah_attr;
	const struct envelope envelope = address_envelope(qp_port(qp), ours);

	return !address_takes_version(qp_port(peer), theirs, &envelope) &&
	       cause_set(
		       cause, "gid-type",
		       "its sgid_index %u is RoCE v%d, but the peer, %s, has sgid_index %u, which is RoCE v%d; both ends need GIDs of one type",
		       ours->grh.sgid_index, version_of(envelope.roce_v1), qp_in_words(peer).text,
		       theirs->grh.sgid_index, version_of(!envelope.roce_v1));
}

static bool lacks_version(struct cause *cause, const struct port *here, const struct port *there,
			  const struct ibv_ah_attr *address)
{
	const bool roce_v1 = address_source(here, address)->roce_v1;

	return there->phy.roce &&
	       gid_table_find_version(&there->phy.gids, &address->grh.dgid, roce_v1) < 0 &&
	       cause_set(
		       cause, "gid-type",
		       "its sgid_index %u is RoCE v%d, but %s has %s only as RoCE v%d, at index %d",
		       address->grh.sgid_index, version_of(roce_v1), port_label(there).text,
		       gid_as_address(&address->grh.dgid).text, version_of(!roce_v1),
		       fabric_port_find_gid(&there->phy, &address->grh.dgid));
}

/* The peer's address vector may lead back by a way that the router does not pass. */
static bool answers_stop_at_router(struct cause *cause, const struct qp *qp, const struct qp *peer)
{
	struct cause theirs;

	return stops_at_router(&theirs, qp_port(peer), qp_port(qp), &peer->attr.ah_attr) &&
	       cause_set(cause, theirs.name, "the peer's answers are lost: %s", theirs.why.text);
}

static bool has_no_route(struct cause *cause, const struct port *from, const struct port *to,
			 uint16_t dlid)
{
	struct trip_end end;

	if (from->phy.roce)
		return from->phy.attached_to->island != to->phy.attached_to->island &&
		       cause_set(cause, "no-route", "no working links lead from switch %s to %s",
				 from->phy.attached_to->spec.name, to->phy.attached_to->spec.name);
	end = forwarding_follow(&from->phy, dlid, &(struct trip){ .cargo = CARGO_DATA });
	if (end.port == &to->phy)
		return false;
	cause_set(cause, "no-route", "the route from %s to %s (LID %u) ", port_label(from).text,
		  port_label(to).text, dlid);
	if (end.obstacle == OBSTACLE_STATE)
		problem_append(&cause->why, "crosses %s, whose state is %s",
			       link_end_label(end.last).text,
			       port_state_names.names[end.last->state]);
	else if (end.obstacle == OBSTACLE_NO_ENTRY)
		problem_append(&cause->why,
			       "ends at switch %s, whose table has no entry for that LID",
			       end.last->of_switch->spec.name);
	else if (end.obstacle == OBSTACLE_LOOP)
		problem_append(&cause->why, "goes round in a circle, through switch %s",
			       end.last->of_switch->spec.name);
	else
		problem_append(&cause->why, "leads to %s instead", link_end_label(end.last).text);
	return true;
}

static bool has_no_way(struct cause *cause, const struct port *here,
		       const struct ibv_ah_attr *address)
{
	const struct port *there = addressed_port(here, address);

	if (!there)
		return cause_set(cause, "no-such-address", "no port has %s",
				 address_in_words(address, here->phy.roce).text);
	if (here->phy.subnet != there->phy.subnet)
		return cause_set(cause, "other-switch", "%s is on switch %s, but %s is on %s",
				 port_label(here).text, here->phy.attached_to->spec.name,
				 port_label(there).text, there->phy.attached_to->spec.name);
	if (is_down(cause, there, "the peer's"))
		return true;
	if (has_no_route(cause, here, there, address->dlid) ||
	    has_no_route(cause, there, here, here->phy.lid))
		return true;
	if (fabric_find_cut(&here->phy, &there->phy))
		return cause_set(cause, "link-cut", "the link between %s and %s is cut",
				 port_label(here).text, port_label(there).text);
	if (stops_at_router(cause, here, there, address))
		return true;
	return address->is_global && fabric_port_find_gid(&there->phy, &address->grh.dgid) < 0 &&
	       cause_set(cause, "no-such-address", "LID %u leads to %s, which does not have %s",
			 address->dlid, port_label(there).text,
			 address_in_words(address, true).text);
}

void diagnose_address(struct cause *cause, const struct port *port,
		      const struct ibv_ah_attr *address)
{
	if (!is_down(cause, port, "its own"))
		has_no_way(cause, port, address);
}

void explain_stray_packet(const struct packet *packet)
{
	const struct envelope *envelope = &packet->envelope;
	struct ibv_ah_attr address = { .grh.dgid = envelope->dgid, .is_global = true };
	const struct port *here, *there;
	const struct qp *qp, *peer;
	struct cause cause;
	int index;

	if (!packet->sender)
		return;
	here = port_of(packet->sender);
	qp = packet_source(here->device->hca, packet);
	index = gid_table_find_version(&here->phy.gids, &envelope->sgid, envelope->roce_v1);
	/* A reliable request tries again, and is explained if it fails. */
	if (!qp || qp_is_reliable(qp) || index < 0)
		return;
	address.grh.sgid_index = (uint8_t)index;
	there = addressed_port(here, &address);
	if (!there || !fabric_are_linked(&here->phy, &there->phy))
		return;
	peer = qp_has(qp, QP_DATAGRAM) ? NULL : qp_peer(qp);
	if (stops_at_router(&cause, here, there, &address) ||
	    (peer && qp_is_receiving(peer) && mixes_versions(&cause, qp, peer)) ||
	    lacks_version(&cause, here, there, &address))
		log_explanation(qp->object.context, qp->number, &cause, "a packet was lost");
}

static bool has_departed(struct cause *cause, const struct hca *hca, uint32_t qp_num)
{
	for (uint64_t age = 1; age <= hca->departure_count && age <= DEPARTURE_HISTORY; age++) {
		const struct departure *gone =
			&hca->departures[(hca->departure_count - age) % DEPARTURE_HISTORY];

		if (gone->qp_num == qp_num)
			return cause_set(cause, "peer-gone",
					 "the peer, QP 0x%x, is gone: its process %d (%s) %s",
					 qp_num, gone->pid, gone->program, gone->manner);
	}
	return false;
}

static bool is_not_ready(struct cause *cause, const struct qp *peer)
{
	if (qp_is_receiving(peer))
		return false;
	cause_set(cause, "peer-state", "the peer, %s, is in %s", qp_in_words(peer).text,
		  qp_state_words(peer->attr.qp_state));
	if (peer->attr.qp_state != IBV_QPS_ERR)
		problem_append(&cause->why, ", and takes nothing before RTR");
	else if (peer->failure)
		problem_append(&cause->why, ". It failed because %s", peer->failure);
	return true;
}

static bool is_not_a_match(struct cause *cause, const struct qp *qp, const struct qp *peer,
			   const struct port *there)
{
	const struct packet probe = qp_packet(qp, PACKET_SEND_ONLY, 0);
	const struct problem name = qp_in_words(peer);

	if (peer->transport != qp->transport || !qp_has(peer, QP_RESPONDS))
		return cause_set(cause, "peer-type", "the peer, %s, is of type %s", name.text,
				 qp_type_words(peer->type));
	if (qp_port(peer) != there)
		return cause_set(cause, "peer-port", "the address leads to %s, but %s is on %s",
				 port_label(there).text, name.text, port_label(qp_port(peer)).text);
	if (qp_judge(peer, there, &probe) == PACKET_BAD_PKEY)
		return cause_set(cause, "pkey-mismatch",
				 "its P_Key 0x%04x does not match the peer's 0x%04x", qp_pkey(qp),
				 qp_pkey(peer));
	if (peer->attr.dest_qp_num != qp->number)
		return cause_set(cause, "peer-elsewhere", "the peer, %s, is connected to QP 0x%x",
				 name.text, peer->attr.dest_qp_num);
	if (!address_is_source_of(&peer->attr.ah_attr, &probe.envelope))
		return cause_set(
			cause, "peer-elsewhere",
			"the peer, %s, expects packets from %s, which is not where this QP sends from",
			name.text,
			address_in_words(&peer->attr.ah_attr, qp_port(qp)->phy.roce).text);
	if (peer->attr.ah_attr.is_global &&
	    fabric_port_find_gid(&qp_port(qp)->phy, &peer->attr.ah_attr.grh.dgid) < 0)
		return cause_set(cause, "peer-elsewhere",
				 "the peer, %s, answers to %s, which %s does not have", name.text,
				 address_in_words(&peer->attr.ah_attr, true).text,
				 port_label(qp_port(qp)).text);
	return has_lost_gid(cause, peer, "the peer's") || mixes_versions(cause, qp, peer) ||
	       lacks_version(cause, qp_port(qp), there, &qp->attr.ah_attr) ||
	       answers_stop_at_router(cause, qp, peer);
}

static bool exceeds_port(struct cause *cause, const struct qp *qp, const struct port *port)
{
	return qp_mtu(qp) > port->phy.mtu && oldest_work(qp)->length > port->phy.mtu &&
	       cause_set(cause, "port-mtu", "its path_mtu is %u, but %s passes only %u bytes",
			 qp_mtu(qp), port_label(port).text, port->phy.mtu);
}

static bool disagrees(struct cause *cause, const struct qp *qp, const struct qp *peer)
{
	const struct port *narrower =
		qp_port(qp)->mtu <= qp_port(peer)->mtu ? qp_port(qp) : qp_port(peer);
	const uint32_t expected = peer->responder.expected_psn;

	if (exceeds_port(cause, qp, narrower))
		return true;
	if (psn_diff(expected, qp->requester.oldest_psn) >= 0 &&
	    psn_diff(expected, qp->requester.unsent_psn) <= 0)
		return false;
	return cause_set(
		cause, "psn-mismatch",
		"it sends PSN 0x%06x, but the peer, %s, expects 0x%06x; sq_psn must equal the peer's rq_psn",
		qp->requester.oldest_psn, qp_in_words(peer).text, expected);
}

static bool finds_lasting_cause(struct cause *cause, const struct qp *qp)
{
	const uint32_t peer_number = qp->attr.dest_qp_num;
	const struct qp *peer = qp_peer(qp);
	const struct port *there = addressed_port(qp_port(qp), &qp->attr.ah_attr);

	if (is_down(cause, qp_port(qp), "its own") || has_lost_gid(cause, qp, "its"))
		return true;
	if (qp_peer_is_remote(qp))
		return exceeds_port(cause, qp, qp_port(qp)) || diagnose_wire(cause, qp);
	if (has_no_way(cause, qp_port(qp), &qp->attr.ah_attr))
		return true;
	if (!peer)
		return has_departed(cause, qp->hca, peer_number) ||
		       cause_set(cause, "no-such-qp",
				 "there is no QP 0x%x, which is its dest_qp_num", peer_number);
	return is_not_ready(cause, peer) || is_not_a_match(cause, qp, peer, there) ||
	       disagrees(cause, qp, peer);
}

bool diagnose_obstacle(struct cause *cause, const struct qp *qp)
{
	return finds_lasting_cause(cause, qp) ||
	       (rule_to_blame(qp) &&
		cause_set(cause, "fault-rule",
			  "fault rule \"%s\" struck its packets or their answers",
			  rule_to_blame(qp)));
}

void diagnose_silence(struct cause *cause, const struct qp *qp)
{
	if (diagnose_obstacle(cause, qp))
		return;
	if (qp_peer_is_remote(qp))
		cause_set(
			cause, "wire-silent",
			"the peer, %s, does not answer, and nothing on this host is in the way; look at that QP's state, and at what its host and the network drop",
			peer_in_words(qp).text);
	else
		cause_set(
			cause, "retries-spent",
			"nothing is in the way now, so the peer reached RTR, or the path came back, too late for a retry_cnt of %u and a timeout of %u",
			qp->attr.retry_cnt, qp->attr.timeout);
}
