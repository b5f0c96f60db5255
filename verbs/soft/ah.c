// SPDX-License-Identifier: MIT
#include "verbs/soft/ah.h"

#include "verbs/soft/pd.h"

#define IP_VERSION_6 6

struct ibv_ah *soft_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct request request = { .op = OP_CREATE_AH, .ah = { *attr, pd->handle } };
	struct reply reply;
	struct soft_ah *ah = pd_create_object(pd, &request, &reply, sizeof(*ah));

	if (!ah)
		return NULL;
	ah->ah = (struct ibv_ah){ pd->context, pd, reply.handle };
	ah->domain = to_soft_pd(pd)->domain;
	ah->attr = *attr;
	if (!attr->is_global)
		ah->attr.grh = (struct ibv_global_route){ 0 };
	return &ah->ah;
}

int soft_destroy_ah(struct ibv_ah *ah)
{
	return pd_destroy_object(ah->pd, OBJECT_AH, ah->handle, to_soft_ah(ah));
}

/* Fills in the way back to the sender, and returns the address that it sent to. */
static union ibv_gid read_header(const struct ibv_grh *received, struct ibv_global_route *back)
{
	union grh_space header;
	uint32_t first_word;

	memcpy(&header, received, sizeof(header));
	first_word = be32toh(header.grh.version_tclass_flow);
	if (first_word >> 28 != IP_VERSION_6) {
		back->dgid = gid_from_ipv4(header.ipv4.saddr);
		back->hop_limit = header.ipv4.ttl;
		back->traffic_class = header.ipv4.tos;
		return gid_from_ipv4(header.ipv4.daddr);
	}
	back->dgid = header.grh.sgid;
	back->hop_limit = header.grh.hop_limit;
	back->traffic_class = (uint8_t)(first_word >> 20);
	back->flow_label = first_word & 0xfffff;
	return header.grh.dgid;
}

/* A group's address is not the port's, so any of the port's that can answer will do. */
static bool can_answer_as(const union ibv_gid *own, const union ibv_gid *addressed)
{
	if (!gid_is_multicast(addressed))
		return gid_equal(own, addressed);
	return !gid_is_zero(own) && gid_is_ipv4(own) == gid_is_ipv4(addressed);
}

int soft_init_ah_from_wc(struct ibv_context *context, uint8_t port_num, struct ibv_wc *wc,
			 struct ibv_grh *grh, struct ibv_ah_attr *attr)
{
	struct request request = { .op = OP_QUERY_PORT, .handle = port_num };
	union ibv_gid addressed;
	struct reply reply;
	int error;

	*attr = (struct ibv_ah_attr){
		.dlid = wc->slid,
		.sl = wc->sl,
		.src_path_bits = wc->dlid_path_bits,
		.is_global = !!(wc->wc_flags & IBV_WC_GRH),
		.port_num = port_num,
	};
	if (!attr->is_global)
		return 0;
	addressed = read_header(grh, &attr->grh);
	error = context_call(to_soft_context(context), &request, &reply, NULL);
	for (; !error && attr->grh.sgid_index < MAX_GIDS; attr->grh.sgid_index++) {
		if (can_answer_as(&reply.port.gids[attr->grh.sgid_index], &addressed))
			return 0;
	}
	errno = error ? error : ENOENT;
	return -1;
}

struct ibv_ah *soft_create_ah_from_wc(struct ibv_pd *pd, struct ibv_wc *wc, struct ibv_grh *grh,
				      uint8_t port_num)
{
	struct ibv_ah_attr attr;

	return soft_init_ah_from_wc(pd->context, port_num, wc, grh, &attr) ?
		       NULL :
		       soft_create_ah(pd, &attr);
}
