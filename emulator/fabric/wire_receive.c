// SPDX-License-Identifier: MIT
/* Taking packets from other hosts. Nothing in them is trusted. */
#include "emulator/fabric/wire.h"

#include <netinet/udp.h>

#include "emulator/fabric/host_network.h"

#define MESSAGES_A_CALL 16

/* The kernel hands over a run of datagrams as one message. */
struct message {
	union inet_address from;
	struct iovec piece;
	_Alignas(struct cmsghdr) char controls[4 * CMSG_SPACE(sizeof(int))];
	uint8_t bytes[UINT16_MAX + 1];
};

/* The counter for what is wrong with it, or NULL. */
static uint64_t *check(struct wire *wire, struct packet *packet, struct udp_origin origin,
		       uint8_t *bytes, uint32_t length)
{
	const struct envelope *envelope = &packet->envelope;

	/* Nobody outside may pass for one of the fabric's own ports. */
	if (!wire_allows(wire, &envelope->sgid) || !fabric_is_outside(wire->port, &envelope->sgid))
		return &wire->counters.not_allowed;
	if (length < ICRC_SIZE || !headers_decode(packet, bytes, length - ICRC_SIZE))
		return &wire->counters.malformed;
	if (!icrc_is_right(envelope, origin, bytes, length))
		return &wire->counters.bad_icrc;
	return packet->payload.length > wire->port->mtu ? &wire->counters.oversize : NULL;
}

void wire_take(struct wire *wire, const struct envelope *envelope, struct udp_origin origin,
	       uint8_t *bytes, uint32_t length)
{
	struct packet packet = { .recipient = wire->port,
				 .envelope = *envelope,
				 .crossing = FROM_WIRE,
				 .source_port = origin.port };
	uint64_t *fault = check(wire, &packet, origin, bytes, length);
	const struct payload borrowed = packet.payload;

	if (fault) {
		++*fault;
		return;
	}
	wire->counters.packets_received++;
	/* The copy lays a message's payloads end to end, for one write to the program. */
	if (!fabric_port_is_active(wire->port) ||
	    !payload_alloc(&wire->fabric->payloads, borrowed.length, &packet.payload))
		return;
	if (borrowed.length)
		memcpy(packet.payload.data, borrowed.data, borrowed.length);
	fabric_import(wire->fabric, &packet);
	payload_release(&packet.payload);
}

static bool is_control(const struct cmsghdr *control, int level, int type)
{
	return control->cmsg_level == level && control->cmsg_type == type;
}

/* Returns the size of its datagrams if it has several, or else 0. */
static uint32_t read_controls(struct wire *wire, struct wire_socket *socket, struct msghdr *header,
			      struct envelope *envelope)
{
	uint32_t segment_size = 0;

	for (struct cmsghdr *control = CMSG_FIRSTHDR(header); control;
	     control = CMSG_NXTHDR(header, control)) {
		uint32_t value = *CMSG_DATA(control); /* IPv4's TOS comes as one byte */

		if (control->cmsg_len == CMSG_LEN(sizeof(value)))
			memcpy(&value, CMSG_DATA(control), sizeof(value));
		if (is_control(control, IPPROTO_UDP, UDP_GRO)) {
			segment_size = value;
		} else if (is_control(control, IPPROTO_IP, IP_TOS) ||
			   is_control(control, IPPROTO_IPV6, IPV6_TCLASS)) {
			envelope->traffic_class = (uint8_t)value;
		} else if (is_control(control, IPPROTO_IP, IP_TTL) ||
			   is_control(control, IPPROTO_IPV6, IPV6_HOPLIMIT)) {
			envelope->hop_limit = (uint8_t)value;
		} else if (is_control(control, SOL_SOCKET, SO_RXQ_OVFL)) {
			wire->counters.overflows += value - socket->overflows;
			socket->overflows = value;
		}
	}
	return segment_size;
}

static void take_message(struct wire *wire, struct wire_socket *socket, struct mmsghdr *header,
			 struct message *message)
{
	struct envelope envelope = { .sgid = inet_address_gid(&message->from),
				     .dgid = socket->address,
				     .global = true,
				     .roce = true };
	const uint32_t segment_size = read_controls(wire, socket, &header->msg_hdr, &envelope);
	struct udp_origin origin = { inet_address_port(&message->from), 0 };
	uint32_t done = 0;

	do {
		const uint32_t left = header->msg_len - done;
		const uint32_t length = segment_size && segment_size < left ? segment_size : left;

		wire_take(wire, &envelope, origin, message->bytes + done, length);
		done += length;
		origin.ip_id++;
	} while (done < header->msg_len);
}

void wire_receive(struct wire *wire, struct wire_socket *socket)
{
	static struct message messages[MESSAGES_A_CALL];
	struct mmsghdr headers[MESSAGES_A_CALL];
	int count;

	for (int i = 0; i < MESSAGES_A_CALL; i++) {
		struct message *message = &messages[i];

		message->piece = (struct iovec){ message->bytes, sizeof(message->bytes) };
		headers[i].msg_hdr = (struct msghdr){ .msg_name = &message->from,
						      .msg_namelen = sizeof(message->from),
						      .msg_iov = &message->piece,
						      .msg_iovlen = 1,
						      .msg_control = message->controls,
						      .msg_controllen = sizeof(message->controls) };
	}
	count = recvmmsg(socket->fd, headers, MESSAGES_A_CALL, 0, NULL);
	/* An error keeps the socket readable until it is taken from its queue. */
	if (count < 0)
		wire_read_errors(wire, socket);
	for (int i = 0; i < count; i++) {
		take_message(wire, socket, &headers[i], &messages[i]);
		/* While its bytes are in the cache. */
		fabric_drain(wire->fabric);
	}
}
