// SPDX-License-Identifier: MIT
#include "emulator/fabric/frame.h"

#include <endian.h>
#include <limits.h>
#include <netinet/udp.h>

#include "emulator/fabric/big_endian.h"
#include "emulator/fabric/icrc.h"
#include "emulator/fabric/mad.h"

#define ETHERTYPE_ROCE_V1 0x8915
#define VCRC_SIZE 2
#define MANAGEMENT_LANE 15
#define NEXT_IS_BTH 2
#define NEXT_IS_GRH 3
#define FIRST_FLOW_PORT 0xc000
#define VCRC_POLYNOMIAL 0xd008 /* 0x100b, low bit first */
#define VCRC_STRIDE 16

static uint32_t link_header_size(const struct envelope *envelope)
{
	return envelope->roce ? ETHER_HDR_LEN : LRH_SIZE;
}

/* Of the GRH, or of the IP header. */
static uint32_t network_header_size(const struct envelope *envelope)
{
	if (envelope_is_ipv4(envelope))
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
	if (envelope->roce_v1)
		return put_number(at, ETHERTYPE_ROCE_V1, 2);
	return put_number(at, envelope_is_ipv4(envelope) ? ETHERTYPE_IP : ETHERTYPE_IPV6, 2);
}

/* @length runs to the end of the ICRC. All data is on virtual lane 0. */
static uint8_t *put_lrh(uint8_t *at, const struct packet *packet, uint32_t length)
{
	const struct envelope *envelope = &packet->envelope;

	*at++ = packet_is_smp(packet) ? MANAGEMENT_LANE << 4 : 0;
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

/* It spreads flows over paths. */
static uint16_t source_port_of(const struct packet *packet)
{
	const uint32_t label = packet->envelope.flow_label & 0xfffff;

	if (packet->source_port)
		return packet->source_port;
	return (uint16_t)(FIRST_FLOW_PORT | (label ? label ^ label >> 14 : packet->src_qp));
}

/* Also works out the frame's offsets and length. */
static void encode_headers(struct frame *frame, const struct packet *packet)
{
	const struct envelope *envelope = &packet->envelope;
	const uint32_t network_end = link_header_size(envelope) + network_header_size(envelope);
	uint8_t *at;
	uint32_t end;

	frame->transport = network_end + (envelope_has_udp(envelope) ? sizeof(struct udphdr) : 0);
	at = headers_encode(frame->bytes + frame->transport, packet);
	frame->payload = (uint32_t)(at - frame->bytes);
	end = frame->payload + packet->payload.length + padding_for(packet->payload.length) +
	      ICRC_SIZE;
	frame->length = end + (envelope->roce ? 0 : VCRC_SIZE);

	at = envelope->roce ? put_ethernet(frame->bytes, envelope) :
			      put_lrh(frame->bytes, packet, end);
	at = put_network_header(at, envelope, end - network_end);
	if (envelope_has_udp(envelope))
		put_udp(at, source_port_of(packet), end - network_end);
}

static uint32_t invariant_crc(struct frame *frame, const struct packet *packet)
{
	const struct udp_origin origin = { .port = source_port_of(packet) };
	const uint32_t length =
		frame->length - frame->transport - (packet->envelope.roce ? 0 : VCRC_SIZE);

	return icrc_continue(packet->envelope.global ?
				     icrc_start_global(&packet->envelope, origin, length) :
				     icrc_start_local(frame->bytes),
			     frame->bytes + frame->transport, length - ICRC_SIZE);
}

/* What @byte adds to the VCRC when @later bytes follow it. */
static uint16_t vcrc_share(uint16_t byte, unsigned int later)
{
	for (unsigned int bit = 0; bit < (later + 1) * CHAR_BIT; bit++)
		byte = byte >> 1 ^ (byte & 1 ? VCRC_POLYNOMIAL : 0);
	return byte;
}

static uint16_t vcrc_shares[VCRC_STRIDE][UINT8_MAX + 1];

/* Only the first two of @count bytes depend on @crc, so a CPU looks up the rest side by side. */
static inline uint16_t vcrc_step(uint16_t crc, const uint8_t *bytes, unsigned int count)
{
	uint16_t rest = 0;

#pragma GCC unroll 16
	for (unsigned int i = 2; i < count; i++)
		rest ^= vcrc_shares[count - 1 - i][bytes[i]];
	return rest ^ vcrc_shares[count - 1][bytes[0] ^ (uint8_t)crc] ^
	       vcrc_shares[count - 2][bytes[1] ^ crc >> CHAR_BIT];
}

/* @length is whole words. */
static uint16_t variant_crc(const uint8_t *bytes, uint32_t length)
{
	uint16_t crc = UINT16_MAX;
	uint32_t done = 0;

	for (uint16_t byte = 1; !vcrc_shares[0][UINT8_MAX]; byte++) {
		for (unsigned int later = 0; later < VCRC_STRIDE; later++)
			vcrc_shares[later][byte] = vcrc_share(byte, later);
	}
	for (; length - done >= VCRC_STRIDE; done += VCRC_STRIDE)
		crc = vcrc_step(crc, bytes + done, VCRC_STRIDE);
	for (; done < length; done += WORD_SIZE)
		crc = vcrc_step(crc, bytes + done, WORD_SIZE);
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

void frame_encode(struct frame *frame, const struct packet *packet)
{
	const struct envelope *envelope = &packet->envelope;
	uint8_t *at;

	encode_headers(frame, packet);
	at = frame->bytes + frame->payload;
	if (packet->payload.length)
		at = mempcpy(at, packet->payload.data, packet->payload.length);
	at = put_number(at, 0, padding_for(packet->payload.length));
	at = icrc_put(at, invariant_crc(frame, packet));
	/* The VCRC travels low byte first too. */
	if (!envelope->roce)
		put_number(at,
			   __builtin_bswap16(variant_crc(frame->bytes, frame->length - VCRC_SIZE)),
			   VCRC_SIZE);
	else if (envelope_has_udp(envelope) && !envelope_is_ipv4(envelope))
		put_udp_checksum(frame);
}
