/* SPDX-License-Identifier: MIT */
/* A packet's addresses: the LRH and any GRH, or the IP header of RoCE v2. */
#ifndef VSIM_SHARED_SHM_ENVELOPE_H
#define VSIM_SHARED_SHM_ENVELOPE_H

#include <infiniband/verbs.h>
#include <netinet/ip.h>
#include <stdbool.h>

#define NEXT_HEADER_BTH 0x1b
#define IP_VERSION_6 6U

#define BTH_SIZE 12
#define ICRC_SIZE 4

#define LINK_LOCAL_PREFIX UINT64_C(0xfe80000000000000)
#define MAX_UNICAST_LID 0xbfff
#define PERMISSIVE_LID 0xffff
#define MULTICAST_QPN 0xffffff

/* In place of the SL, a completion on RoCE tells the kind of packet, as mlx5's does. */
#define SL_ROCE_V1 0
#define SL_ROCE_V2_IPV6 1
#define SL_ROCE_V2_IPV4 2

struct envelope {
	union ibv_gid sgid;
	union ibv_gid dgid;
	uint32_t flow_label;
	uint16_t slid;
	uint16_t dlid;
	uint8_t sl;
	uint8_t traffic_class;
	uint8_t hop_limit;
	bool global;
	bool roce_v1; /* a GRH follows the Ethernet header, in place of IP and UDP */
	bool roce;
};

static inline bool envelope_equal(const struct envelope *a, const struct envelope *b)
{
	/* The only padding comes after the last field. */
	return !memcmp(a, b, offsetof(struct envelope, roce) + sizeof(a->roce));
}

/* The first 40 bytes of a datagram's receive. */
union grh_space {
	struct ibv_grh grh;
	struct {
		uint8_t unused[sizeof(struct ibv_grh) - sizeof(struct iphdr)];
		struct iphdr ipv4;
	};
};

static inline bool gid_is_zero(const union ibv_gid *gid)
{
	return !gid->global.subnet_prefix && !gid->global.interface_id;
}

static inline bool gid_equal(const union ibv_gid *a, const union ibv_gid *b)
{
	return !memcmp(a, b, sizeof(*a));
}

static inline bool gid_is_ipv4(const union ibv_gid *gid)
{
	return !gid->global.subnet_prefix && !gid->raw[8] && !gid->raw[9] && gid->raw[10] == 0xff &&
	       gid->raw[11] == 0xff;
}

static inline union ibv_gid gid_from_ipv4(__be32 address)
{
	union ibv_gid gid = { .raw = { [10] = 0xff, [11] = 0xff } };

	memcpy(&gid.raw[12], &address, sizeof(address));
	return gid;
}

static inline bool gid_is_multicast(const union ibv_gid *gid)
{
	return gid->raw[0] == 0xff || (gid_is_ipv4(gid) && gid->raw[12] >> 4 == 0xe);
}

static inline bool gid_is_link_local(const union ibv_gid *gid)
{
	return gid->raw[0] == 0xfe && (gid->raw[1] & 0xc0) == 0x80;
}

static inline bool gid_is_loopback(const union ibv_gid *gid)
{
	const union ibv_gid ipv6 = { .raw[15] = 1 };

	return gid_is_ipv4(gid) ? gid->raw[12] == IN_LOOPBACKNET : gid_equal(gid, &ipv6);
}

static inline bool lid_is_multicast(uint16_t lid)
{
	return lid > MAX_UNICAST_LID && lid != PERMISSIVE_LID;
}

static inline bool envelope_has_udp(const struct envelope *envelope)
{
	return envelope->roce && !envelope->roce_v1;
}

static inline bool envelope_is_ipv4(const struct envelope *envelope)
{
	return envelope_has_udp(envelope) && gid_is_ipv4(&envelope->dgid);
}

static inline bool envelope_is_multicast(const struct envelope *envelope)
{
	return envelope->roce ? gid_is_multicast(&envelope->dgid) :
				lid_is_multicast(envelope->dlid);
}

/* What a receive's completion gives as the SL. */
static inline uint8_t envelope_reported_sl(const struct envelope *envelope)
{
	if (!envelope->roce)
		return envelope->sl;
	if (envelope->roce_v1)
		return SL_ROCE_V1;
	return gid_is_ipv4(&envelope->dgid) ? SL_ROCE_V2_IPV4 : SL_ROCE_V2_IPV6;
}

/* The GRH or IP header of a global packet, with @following bytes after it. */
union grh_space envelope_network_header(const struct envelope *envelope, uint32_t following);

/* The header of a global datagram with @length bytes of payload. */
union grh_space envelope_grh(const struct envelope *envelope, uint32_t length, bool has_immediate);

struct gid_text {
	char text[INET6_ADDRSTRLEN];
};

/* As an IPv4 address, if it is one. */
struct gid_text gid_as_address(const union ibv_gid *gid);

/* Reads an IPv4 or IPv6 address. */
bool gid_parse(const char *text, union ibv_gid *gid);

/* 0 for a header whose own checksum is right. */
uint16_t ipv4_checksum(const struct iphdr *header);

#endif
