// SPDX-License-Identifier: MIT
#include "emulator/fabric/frame.h"

#include <endian.h>
#include <limits.h>
#include <netinet/udp.h>
#include <zlib.h>

#define LRH_SIZE 8
#define ICRC_SIZE 4
#define VCRC_SIZE 2
#define WORD_SIZE 4
#define NEXT_IS_BTH 2
#define NEXT_IS_GRH 3
#define ROCE_V2_PORT 4791
#define FIRST_FLOW_PORT 0xc000
#define VCRC_POLYNOMIAL 0xd008 /* 0x100b, low bit first */

/* The extended transport headers, in their order on the wire. */
enum extension {
	DETH = 1 << 0,
	XRCETH = 1 << 1,
	RETH = 1 << 2,
	ATOMIC_ETH = 1 << 3,
	AETH = 1 << 4,
	ATOMIC_ACK_ETH = 1 << 5,
	IMMDT = 1 << 6,
	IETH = 1 << 7,
};

static unsigned int extensions_of(const struct packet *packet)
{
	const unsigned int traits = packet_traits(packet);
	unsigned int found = 0;

	if (packet->op == PACKET_READ_RESPONSE_MIDDLE)
		return 0;
	if (traits & IS_RESPONSE)
		return traits & IS_ATOMIC ? AETH | ATOMIC_ACK_ETH : AETH;
	found |= packet->transport == TRANSPORT_UD ? DETH : 0;
	found |= packet->transport == TRANSPORT_XRC ? XRCETH : 0;
	found |= (traits & (IS_WRITE | IS_READ)) && (traits & IS_FIRST) ? RETH : 0;
	found |= traits & IS_ATOMIC ? ATOMIC_ETH : 0;
	found |= traits & HAS_IMMEDIATE ? IMMDT : 0;
	return found | (traits & HAS_INVALIDATE ? IETH : 0);
}

/* Each put_ function returns the place after what it wrote. This one is big-endian. */
static uint8_t *put_number(uint8_t *at, uint64_t value, unsigned int size)
{
	while (size--)
		*at++ = (uint8_t)(value >> size * CHAR_BIT);
	return at;
}

static uint32_t padding_of(const struct packet *packet)
{
	return -packet->payload.length % WORD_SIZE;
}

static uint8_t *put_bth(uint8_t *at, const struct packet *packet)
{
	*at++ = (uint8_t)(packet->transport + packet->op);
	*at++ = (uint8_t)(packet->solicited << 7 | packet->migrated << 6 | padding_of(packet) << 4);
	at = put_number(at, packet->pkey, 2);
	at = put_number(at, packet->dest_qp, 4);
	*at++ = (uint8_t)(packet->ack_request << 7);
	return put_number(at, packet->psn, 3);
}

static uint8_t *put_extensions(uint8_t *at, const struct packet *packet)
{
	const unsigned int present = extensions_of(packet);

	if (present & DETH)
		at = put_number(put_number(at, packet->qkey, 4), packet->src_qp, 4);
	if (present & XRCETH)
		at = put_number(at, packet->xrc_srq & PSN_MASK, 4);
	if (present & (RETH | ATOMIC_ETH))
		at = put_number(put_number(at, packet->remote.addr, 8), packet->remote.lkey, 4);
	if (present & RETH)
		at = put_number(at, packet->remote.length, 4);
	if (present & ATOMIC_ETH)
		at = put_number(put_number(at, packet->swap_add, 8),
				packet->op == PACKET_COMPARE_SWAP ? packet->compare : 0, 8);
	if (present & AETH)
		at = put_number(put_number(at, packet->syndrome, 1), packet->msn, 3);
	if (present & ATOMIC_ACK_ETH)
		at = put_number(at, packet->swap_add, 8);
	/* Verbs give immediate data in network order, but a key in host order. */
	if (present & (IMMDT | IETH))
		at = put_number(
			at, present & IMMDT ? be32toh(packet->immediate) : packet->immediate, 4);
	return at;
}

static bool is_ipv4(const struct envelope *envelope)
{
	return envelope->roce && gid_is_ipv4(&envelope->dgid);
}

static uint32_t link_header_size(const struct envelope *envelope)
{
	return envelope->roce ? ETHER_HDR_LEN : LRH_SIZE;
}

/* Of the GRH, or of the IP header. */
static uint32_t network_header_size(const struct envelope *envelope)
{
	if (is_ipv4(envelope))
		return sizeof(struct iphdr);
	return envelope->global ? sizeof(struct ibv_grh) : 0;
}

/* Ports have no MAC address, so it follows from the IP address, as a multicast group's does. */
static uint8_t *put_mac(uint8_t *at, const union ibv_gid *gid)
{
	const uint32_t low = (uint32_t)be64toh(gid->global.interface_id);
	uint64_t mac = UINT64_C(0x020000000000) | low;

	if (gid_is_multicast(gid))
		mac = gid_is_ipv4(gid) ? UINT64_C(0x01005e000000) | (low & 0x7fffff) :
					 UINT64_C(0x333300000000) | low;
	return put_number(at, mac, ETHER_ADDR_LEN);
}

static uint8_t *put_ethernet(uint8_t *at, const struct envelope *envelope)
{
	at = put_mac(put_mac(at, &envelope->dgid), &envelope->sgid);
	return put_number(at, is_ipv4(envelope) ? ETHERTYPE_IP : ETHERTYPE_IPV6, 2);
}

/* @length runs to the end of the ICRC. All traffic is on virtual lane 0. */
static uint8_t *put_lrh(uint8_t *at, const struct envelope *envelope, uint32_t length)
{
	*at++ = 0;
	*at++ = (uint8_t)(envelope->sl << 4 | (envelope->global ? NEXT_IS_GRH : NEXT_IS_BTH));
	at = put_number(at, envelope->dlid, 2);
	at = put_number(at, length / WORD_SIZE, 2);
	return put_number(at, envelope->slid, 2);
}

static uint8_t *put_network_header(uint8_t *at, const struct envelope *envelope, uint32_t following)
{
	const union grh_space header = envelope_network_header(envelope, following);
	const uint32_t size = network_header_size(envelope);

	return mempcpy(at, (const uint8_t *)&header + sizeof(header) - size, size);
}

static void put_udp(uint8_t *at, uint16_t source_port, uint32_t length)
{
	const struct udphdr header = { .source = htobe16(source_port),
				       .dest = htobe16(ROCE_V2_PORT),
				       .len = htobe16((uint16_t)length) };

	memcpy(at, &header, sizeof(header));
}

uint16_t frame_flow_port(const struct packet *packet)
{
	const uint32_t label = packet->envelope.flow_label & 0xfffff;

	return (uint16_t)(FIRST_FLOW_PORT | (label ? label ^ label >> 14 : packet->src_qp));
}

/* Also works out the frame's offsets and length. */
static void encode_headers(struct frame *frame, const struct packet *packet, uint16_t source_port)
{
	const struct envelope *envelope = &packet->envelope;
	const uint32_t network_end = link_header_size(envelope) + network_header_size(envelope);
	uint8_t *at;
	uint32_t end;

	frame->transport = network_end + (envelope->roce ? sizeof(struct udphdr) : 0);
	at = put_extensions(put_bth(frame->bytes + frame->transport, packet), packet);
	frame->payload = (uint32_t)(at - frame->bytes);
	end = frame->payload + packet->payload.length + padding_of(packet) + ICRC_SIZE;
	frame->length = end + (envelope->roce ? 0 : VCRC_SIZE);

	at = envelope->roce ? put_ethernet(frame->bytes, envelope) :
			      put_lrh(frame->bytes, envelope, end);
	at = put_network_header(at, envelope, end - network_end);
	if (envelope->roce)
		put_udp(at, source_port, end - network_end);
}

/* Sets to ones the fields that switches and routers may change. */
static void mask_network_header(uint8_t *header, const struct envelope *envelope)
{
	if (is_ipv4(envelope)) {
		header[offsetof(struct iphdr, tos)] = UINT8_MAX;
		header[offsetof(struct iphdr, ttl)] = UINT8_MAX;
		put_number(header + offsetof(struct iphdr, check), UINT16_MAX, 2);
	} else {
		put_number(header, (uint32_t)(header[0] | 0x0f) << 24 | 0xffffff, 4);
		header[offsetof(struct ibv_grh, hop_limit)] = UINT8_MAX;
	}
}

/* Over the first @length bytes. RoCE counts an LRH of ones in place of its Ethernet header. */
static uint32_t invariant_crc(const struct frame *frame, const struct envelope *envelope,
			      uint32_t length)
{
	const uint32_t start = link_header_size(envelope) - LRH_SIZE;
	const uint32_t congestion_byte = frame->transport + 4;
	uint8_t masked[MAX_FRAME_SIZE - MAX_MTU];

	memcpy(masked, frame->bytes, frame->payload);
	masked[start] |= 0xf0; /* the virtual lane */
	masked[congestion_byte] = UINT8_MAX;
	if (envelope->global) {
		memset(masked + start, UINT8_MAX, LRH_SIZE);
		mask_network_header(masked + start + LRH_SIZE, envelope);
	}
	if (envelope->roce)
		put_number(masked + frame->transport - sizeof(uint16_t), UINT16_MAX, 2);
	return (uint32_t)crc32(crc32(0, masked + start, frame->payload - start),
			       frame->bytes + frame->payload, length - frame->payload);
}

/* What @byte adds to the VCRC when @later bytes follow it. */
static uint16_t vcrc_share(uint16_t byte, unsigned int later)
{
	for (unsigned int bit = 0; bit < (later + 1) * CHAR_BIT; bit++)
		byte = byte >> 1 ^ (byte & 1 ? VCRC_POLYNOMIAL : 0);
	return byte;
}

/* A word at a time, since @length is whole words. */
static uint16_t variant_crc(const uint8_t *bytes, uint32_t length)
{
	static uint16_t shares[WORD_SIZE][UINT8_MAX + 1];
	uint16_t crc = UINT16_MAX;

	for (uint16_t byte = 1; !shares[0][UINT8_MAX]; byte++) {
		for (unsigned int later = 0; later < WORD_SIZE; later++)
			shares[later][byte] = vcrc_share(byte, later);
	}
	for (const uint8_t *at = bytes; at < bytes + length; at += WORD_SIZE)
		crc = shares[3][at[0] ^ (uint8_t)crc] ^ shares[2][at[1] ^ crc >> CHAR_BIT] ^
		      shares[1][at[2]] ^ shares[0][at[3]];
	return (uint16_t)~crc;
}

/* IPv4 lets it stay zero, and IPv6 does not. The addresses lie just before the UDP header. */
static void put_udp_checksum(struct frame *frame)
{
	const uint32_t udp = frame->transport - sizeof(struct udphdr);
	uint32_t sum = IPPROTO_UDP + frame->length - udp;

	for (uint32_t i = udp - 2 * sizeof(union ibv_gid); i < frame->length; i += 2)
		sum += (uint32_t)frame->bytes[i] << CHAR_BIT | frame->bytes[i + 1];
	put_number(frame->bytes + udp + offsetof(struct udphdr, check),
		   UINT16_MAX - sum % UINT16_MAX, 2);
}

void frame_encode(struct frame *frame, const struct packet *packet, uint16_t source_port)
{
	const struct envelope *envelope = &packet->envelope;
	uint8_t *at;

	encode_headers(frame, packet, source_port);
	at = frame->bytes + frame->payload;
	if (packet->payload.length)
		at = mempcpy(at, packet->payload.data, packet->payload.length);
	at = put_number(at, 0, padding_of(packet));
	/* Both CRCs travel low byte first. */
	at = put_number(
		at,
		__builtin_bswap32(invariant_crc(frame, envelope, (uint32_t)(at - frame->bytes))),
		ICRC_SIZE);
	if (!envelope->roce)
		put_number(at,
			   __builtin_bswap16(variant_crc(frame->bytes, frame->length - VCRC_SIZE)),
			   VCRC_SIZE);
	else if (!is_ipv4(envelope))
		put_udp_checksum(frame);
}
