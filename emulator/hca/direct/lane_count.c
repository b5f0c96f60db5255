// SPDX-License-Identifier: MIT
#include "emulator/hca/direct/lane_count.h"

#include "emulator/fabric/forwarding.h"

static struct tallied take_news(struct lane *lane, enum lane_tally kind)
{
	struct tally *shared = &lane->header->tally[kind];
	const struct tallied before = lane->counted[kind];
	const struct tallied now = { load_relaxed(&shared->requests),
				     load_relaxed(&shared->packets), load_relaxed(&shared->bytes) };

	lane->counted[kind] = now;
	return (struct tallied){ now.requests - before.requests, now.packets - before.packets,
				 now.bytes - before.bytes };
}

void lane_start_counting(struct lane *lane)
{
	for (enum lane_tally kind = 0; kind < TALLIES; kind++)
		take_news(lane, kind);
}

static void carry(const struct lane *lane, const struct qp *from, const struct qp *to,
		  enum traffic_op op, uint64_t packets, uint64_t bytes)
{
	struct counter_entry entry = { qp_subject(from), MEASURE_PACKETS, 0, packets, bytes };
	struct fabric_port *sender = &qp_port(from)->phy, *receiver = &qp_port(to)->phy;
	const struct traffic load = { .packets = packets, .bytes = bytes };

	traffic_add(&sender->end.sent, load);
	traffic_add(&receiver->end.received, load);
	forwarding_count(sender,
			 qp_has(from, QP_DATAGRAM) ? lane->path.envelope.dlid :
						     from->attr.ah_attr.dlid,
			 load);
	entry.subject.to = qp_port(to);
	entry.subject.op = op;
	hca_record(from->hca, &entry);
}

static void complete(const struct qp *qp, enum cq_role role, uint64_t count)
{
	struct counter_entry entry = { qp_subject(qp), MEASURE_COMPLETIONS, IBV_WC_SUCCESS, count,
				       0 };

	entry.subject.cq = role;
	hca_record(qp->hca, &entry);
}

static void count_news(const struct lane *lane, enum lane_tally kind, struct tallied news)
{
	const struct qp *requester = lane->sender, *responder = lane->receiver;

	qp_port(requester)->direct_requests += news.requests;
	if (kind == TALLY_READS) {
		qp_port(responder)->hw.rx_read_requests += (uint32_t)news.requests;
		carry(lane, requester, responder, TRAFFIC_READ, news.requests, 0);
		carry(lane, responder, requester, TRAFFIC_READ_RESPONSE, news.packets, news.bytes);
		return;
	}
	carry(lane, requester, responder, kind == TALLY_SENDS ? TRAFFIC_SEND : TRAFFIC_WRITE,
	      news.packets, news.bytes);
	if (qp_is_reliable(requester))
		carry(lane, responder, requester, TRAFFIC_ACK, news.requests, 0);
	if (kind != TALLY_SENDS)
		qp_port(responder)->hw.rx_write_requests += (uint32_t)news.requests;
	if (kind != TALLY_WRITES)
		complete(responder, CQ_RECV, news.requests);
}

void lane_count(struct lane *lane)
{
	struct requester *requester = &lane->sender->requester;
	struct qp *receiver = lane->receiver;
	uint64_t requests = 0, packets = 0;

	for (enum lane_tally kind = 0; kind < TALLIES; kind++) {
		const struct tallied news = take_news(lane, kind);

		if (news.requests || news.packets || news.bytes)
			count_news(lane, kind, news);
		requests += news.requests;
		packets += news.packets;
	}
	/* Only a corrupt tally shows packets while the ring has work. It must not move the PSNs. */
	if (!packets || !list_is_empty(&requester->works))
		return;
	requester_set_psn(requester, psn_add(requester->next_psn, (uint32_t)packets));
	if (qp_has(receiver, QP_CONNECTED))
		receiver->responder.expected_psn = requester->next_psn;
	receiver->responder.msn += (uint32_t)requests;
}

void count_direct_completions(struct qp *qp)
{
	uint64_t news;

	if (qp_has(qp, QP_XRC) || !qp->header)
		return;
	news = load_relaxed(&qp->header->direct_completions) - qp->direct_completions;
	qp->direct_completions += news;
	complete(qp, CQ_SEND, news);
}

void lanes_count_qp(struct qp *qp)
{
	list_for_each(struct lane, lane, &qp->lanes_out, sender_link)
		lane_count(lane);
	list_for_each(struct lane, lane, &qp->lanes_in, receiver_link) {
		if (lane->sender)
			lane_count(lane);
	}
}

void lanes_count_all(struct hca *hca)
{
	table_for_each(struct lane, lane, &hca->lanes) {
		if (lane->sender)
			lane_count(lane);
	}
}
