// SPDX-License-Identifier: MIT
/* A pcap file of what each port sent, and what came to it over the wire. */
#include <endian.h>
#include <libdeflate.h>
#include <pcap/pcap.h>
#include <stdlib.h>

#include "common/clock.h"
#include "emulator/fabric/frame.h"
#include "emulator/shared/shm/layout.h"
#include "emulator/trace/trace.h"

#define ERF_ETHERNET 2
#define ERF_INFINIBAND 21
#define ERF_VARYING_LENGTH 0x04
#define ERF_ETHERNET_GAP 2

/* A pcap file has one link type. ERF is the one whose records can be InfiniBand or Ethernet. */
struct erf_header {
	__le64 time; /* seconds, with 32 bits after the point */
	uint8_t type;
	uint8_t flags;
	__be16 record_length;
	__be16 losses;
	__be16 wire_length;
};

struct capture {
	struct sink *sink;
	pcap_t *pcap;
	pcap_dumper_t *dumper;
	uint64_t clock_offset;
	bool headers_only;
	bool erf;
};

static ssize_t write_to_sink(void *sink, const char *bytes, size_t size)
{
	sink_add(sink, bytes, size);
	return (ssize_t)size;
}

static bool has_infiniband(const struct hca *hca)
{
	for_each_port(port, hca) {
		if (!port->phy.roce)
			return true;
	}
	return false;
}

static void close_capture(void *writer)
{
	struct capture *capture = writer;

	if (capture->dumper)
		PCAP(pcap_dump_close)(capture->dumper);
	if (capture->pcap)
		PCAP(pcap_close)(capture->pcap);
	free(capture);
}

static void *open_capture(struct hca *hca, struct sink *sink, const struct trace_request *request)
{
	struct capture *capture = malloc(sizeof(*capture));
	FILE *stream = NULL;

	if (!capture)
		return NULL;
	*capture = (struct capture){
		.sink = sink,
		.clock_offset = clock_wall_offset(),
		.headers_only = request->headers_only,
		.erf = has_infiniband(hca),
	};
	capture->pcap = PCAP(pcap_open_dead_with_tstamp_precision)(
		capture->erf ? DLT_ERF : DLT_EN10MB, UINT16_MAX, PCAP_TSTAMP_PRECISION_NANO);
	if (capture->pcap)
		stream = fopencookie(sink, "w", (cookie_io_functions_t){ .write = write_to_sink });
	if (stream)
		capture->dumper = PCAP(pcap_dump_fopen)(capture->pcap, stream);
	if (!capture->dumper) {
		close_capture(capture);
		return NULL;
	}
	PCAP(pcap_dump_flush)(capture->dumper);
	sink_end_record(sink);
	return capture;
}

/* An Ethernet frame in ERF has its FCS. */
static void dump_as_erf(struct capture *capture, struct pcap_pkthdr header,
			const struct frame *frame, bool roce)
{
	uint8_t record[sizeof(struct erf_header) + ERF_ETHERNET_GAP + MAX_FRAME_SIZE +
		       ETHER_CRC_LEN];
	const uint32_t start = sizeof(struct erf_header) + (roce ? ERF_ETHERNET_GAP : 0);
	const uint32_t trailer = roce ? ETHER_CRC_LEN : 0, wire_length = header.len + trailer;
	struct erf_header erf = {
		.time = htole64((uint64_t)header.ts.tv_sec << 32 |
				((uint64_t)header.ts.tv_usec << 32) / NS_PER_S),
		.type = roce ? ERF_ETHERNET : ERF_INFINIBAND,
		.flags = ERF_VARYING_LENGTH,
		.wire_length = htobe16((uint16_t)wire_length),
	};

	memset(record, 0, start);
	memcpy(record + start, frame->bytes, frame->length);
	header.caplen = start + frame->length;
	if (roce && header.len == frame->length) {
		const __le32 fcs = htole32(libdeflate_crc32(0, frame->bytes, frame->length));

		memcpy(record + start + frame->length, &fcs, sizeof(fcs));
		header.caplen += sizeof(fcs);
	}
	header.len = start + wire_length;
	erf.record_length = htobe16((uint16_t)header.caplen);
	memcpy(record, &erf, sizeof(erf));
	PCAP(pcap_dump)((u_char *)capture->dumper, &header, record);
}

/*
 * Wireshark calls a packet malformed if it is merely cut short, so the headers get a payload of a
 * few zeroes. With none, its guess that a send carries RPC would fail in the same words.
 */
static struct payload stand_in_for(const struct payload *payload)
{
	static char zeroes[16];

	return (struct payload){ .data = zeroes,
				 .length = payload->length < sizeof(zeroes) ? payload->length :
									      sizeof(zeroes) };
}

static void capture_packet(struct capture *capture, const struct packet *packet)
{
	const uint64_t time = packet->sent_at + capture->clock_offset;
	struct pcap_pkthdr header = { .ts = { (time_t)(time / NS_PER_S),
					      (long)(time % NS_PER_S) } };
	struct packet shown = *packet;
	struct frame frame;

	/* A management datagram, such as one of a connection's set-up, is all header. */
	if (capture->headers_only && !packet_is_on_special_qp(packet))
		shown.payload = stand_in_for(&packet->payload);
	frame_encode(&frame, &shown);
	header.caplen = frame.length;
	header.len =
		frame.length + (uint32_t)round_up(packet->payload.length - shown.payload.length, 4);
	if (capture->erf)
		dump_as_erf(capture, header, &frame, packet->envelope.roce);
	else
		PCAP(pcap_dump)((u_char *)capture->dumper, &header, frame.bytes);
	PCAP(pcap_dump_flush)(capture->dumper);
	sink_end_record(capture->sink);
}

static void see(void *writer, const struct trace_record *record)
{
	if (record->kind == TRACE_PACKET_SENT)
		capture_packet(writer, record->packet);
}

const struct trace_format capture_format = {
	.name = "capture",
	.ending = "",
	.library = &late_libpcap,
	.open = open_capture,
	.see = see,
	.close = close_capture,
};
