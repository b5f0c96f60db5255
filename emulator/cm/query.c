// SPDX-License-Identifier: MIT
/* What a program can ask about an id. */
#include "emulator/cm/id.h"

#include <assert.h>
#include <endian.h>
#include <infiniband/ib.h>

#include "emulator/cm/handshake.h"
#include "emulator/hca/ports/device.h"
#include "emulator/hca/ports/port.h"

static struct cm_address as_gid(const struct cm_id *id, const struct cm_address *address,
				const union ibv_gid *gid)
{
	return (struct cm_address){
		.family = AF_IB,
		.host = *gid,
		.port = address->port,
		.space = id_service(id, address) >> SERVICE_PORT_BITS,
		.pkey = id->path.pkey,
	};
}

static struct rdma_ucm_query_addr_resp describe_ends(const struct cm_id *id, bool as_gids)
{
	const struct envelope *envelope = &id->path.envelope;
	const struct cm_address source =
		as_gids ? as_gid(id, &id->source, &envelope->sgid) : id->source;
	const struct cm_address destination =
		as_gids ? as_gid(id, &id->destination, &envelope->dgid) : id->destination;
	struct rdma_ucm_query_addr_resp ends = { 0 };

	ends.src_size = cm_address_write(&source, &ends.src_addr);
	ends.dst_size = cm_address_write(&destination, &ends.dst_addr);
	if (id->port) {
		ends.node_guid = id->port->device->spec.attr.node_guid;
		ends.ibdev_index = device_index(id->port->device);
		ends.port_num = id->port->number;
		ends.pkey = htobe16(id->path.pkey);
	}
	return ends;
}

int cm_query(const struct cm_id *id, uint32_t option, struct cm_reply *reply)
{
	union cm_response *response = &reply->response;

	switch (option) {
	case RDMA_USER_CM_QUERY_ADDR:
	case RDMA_USER_CM_QUERY_GID:
		response->addresses = describe_ends(id, option == RDMA_USER_CM_QUERY_GID);
		reply->length = sizeof(response->addresses);
		return 0;
	case RDMA_USER_CM_QUERY_PATH:
		response->paths.count = id->has_route;
		response->paths.primary = path_record(&id->path, id_service(id, &id->destination));
		reply->length = sizeof(response->paths) -
				(id->has_route ? 0 : sizeof(response->paths.primary));
		return 0;
	default:
		return ENOSYS;
	}
}

int cm_query_service(const struct cm_id *id, uint32_t index, struct cm_reply *reply)
{
	struct cm_services *services = &reply->response.services;

	static_assert(CM_SERVICE_RECORD_SIZE == SERVICE_RECORD_SIZE, "programs get it as it came");
	if (index >= id->service_count)
		return ENODATA;
	services->count = id->service_count;
	memcpy(services->record, id->services + (size_t)index * SERVICE_RECORD_SIZE,
	       SERVICE_RECORD_SIZE);
	reply->length = sizeof(*services);
	return 0;
}

struct rdma_ucm_query_route_resp cm_query_route(const struct cm_id *id)
{
	const struct rdma_ucm_query_addr_resp ends = describe_ends(id, false);
	struct rdma_ucm_query_route_resp route = {
		.node_guid = ends.node_guid,
		.num_paths = id->has_route,
		.port_num = ends.port_num,
		.ibdev_index = ends.ibdev_index,
	};

	/* As in Linux, an AF_IB address is cut short. */
	memcpy(&route.src_addr, &ends.src_addr, sizeof(route.src_addr));
	memcpy(&route.dst_addr, &ends.dst_addr, sizeof(route.dst_addr));
	if (id->port)
		route.ib_route[0] = path_unpacked(&id->path, id->has_route);
	return route;
}

static int attr_for_init(const struct cm_id *id, struct ib_uverbs_qp_attr *attr)
{
	const struct cm_connection *connection = id->connection;
	int pkey_index = port_find_pkey(id->port, id->path.pkey);

	if (pkey_index < 0)
		return ENOENT;
	attr->qp_attr_mask |= IBV_QP_PKEY_INDEX | IBV_QP_PORT;
	attr->pkey_index = (uint16_t)pkey_index;
	attr->port_num = id->port->number;
	if (id_is_datagram(id)) {
		attr->qp_attr_mask |= IBV_QP_QKEY;
		attr->qkey = cm_qkey(id);
		return 0;
	}
	attr->qp_attr_mask |= IBV_QP_ACCESS_FLAGS;
	if (connection)
		attr->qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
	if (connection && connection->responder_resources)
		attr->qp_access_flags |= IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC;
	return 0;
}

static void attr_for_rtr(const struct cm_connection *connection, struct ib_uverbs_qp_attr *attr)
{
	attr->qp_attr_mask |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	attr->ah_attr = path_address_vector(&connection->path, connection->port);
	attr->path_mtu = connection->path.mtu;
	attr->dest_qp_num = connection->peer_qpn;
	attr->rq_psn = connection->receive_psn;
	if (qp_type_has(connection->qp_type, QP_RELIABLE_RESPONDER)) {
		attr->qp_attr_mask |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
		attr->max_dest_rd_atomic = connection->responder_resources;
	}
}

static void attr_for_rts(const struct cm_connection *connection, struct ib_uverbs_qp_attr *attr)
{
	const int16_t chosen_timeout = connection->id->ack_timeout;

	attr->qp_attr_mask |= IBV_QP_SQ_PSN;
	attr->sq_psn = connection->send_psn;
	if (!qp_type_has(connection->qp_type, QP_RELIABLE))
		return;
	attr->qp_attr_mask |= IBV_QP_TIMEOUT;
	attr->timeout = chosen_timeout < 0 ? connection->ack_timeout : (uint8_t)chosen_timeout;
	if (!qp_type_has(connection->qp_type, QP_SENDS))
		return;
	attr->qp_attr_mask |= IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
	attr->retry_cnt = connection->retry_count;
	attr->rnr_retry = connection->rnr_retry_count;
	attr->max_rd_atomic = connection->initiator_depth;
}

int cm_query_qp_attr(const struct cm_id *id, uint32_t state, struct ib_uverbs_qp_attr *attr)
{
	const struct cm_connection *connection = id->connection;

	if (!id->port || state > IBV_QPS_ERR)
		return EINVAL;
	*attr = (struct ib_uverbs_qp_attr){ .qp_attr_mask = IBV_QP_STATE, .qp_state = state };
	if (!connection || id_is_datagram(id))
		return attr_for_init(id, attr);
	if (connection->state < CONNECTION_REQ_SENT || connection->state > CONNECTION_ESTABLISHED)
		return EINVAL;
	if (state == IBV_QPS_INIT)
		return attr_for_init(id, attr);
	if (connection->state == CONNECTION_REQ_SENT ||
	    (state != IBV_QPS_RTR && state != IBV_QPS_RTS))
		return EINVAL;
	(state == IBV_QPS_RTR ? attr_for_rtr : attr_for_rts)(connection, attr);
	return 0;
}
