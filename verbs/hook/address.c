/* SPDX-License-Identifier: MIT */
/* The exports for address handles and multicast groups. */
#include "verbs/hook/export.h"

SERVED(struct ibv_ah *, ibv_create_ah, soft_create_ah, NULL, (pd, attr), struct ibv_pd *pd,
       struct ibv_ah_attr *attr);
SERVED_ON_PORT(struct ibv_ah *, ibv_create_ah_from_wc, soft_create_ah_from_wc, NULL,
	       (pd, wc, grh, port), struct ibv_pd *pd, struct ibv_wc *wc, struct ibv_grh *grh,
	       uint8_t port);
SERVED_ON_PORT(int, ibv_init_ah_from_wc, soft_init_ah_from_wc, -1, (context, port, wc, grh, attr),
	       struct ibv_context *context, uint8_t port, struct ibv_wc *wc, struct ibv_grh *grh,
	       struct ibv_ah_attr *attr);
SERVED(int, ibv_destroy_ah, soft_destroy_ah, EOPNOTSUPP, (ah), struct ibv_ah *ah);
REFUSED(int, ibv_resolve_eth_l2_from_gid, -EOPNOTSUPP, (context, attr, mac, vlan),
	struct ibv_context *context, struct ibv_ah_attr *attr, uint8_t *mac, uint16_t *vlan);

SERVED(int, ibv_attach_mcast, soft_attach_mcast, EOPNOTSUPP, (qp, gid, lid), struct ibv_qp *qp,
       const union ibv_gid *gid, uint16_t lid);
SERVED(int, ibv_detach_mcast, soft_detach_mcast, EOPNOTSUPP, (qp, gid, lid), struct ibv_qp *qp,
       const union ibv_gid *gid, uint16_t lid);
