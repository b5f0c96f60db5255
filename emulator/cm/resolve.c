// SPDX-License-Identifier: MIT
#include "emulator/cm/resolve.h"

#include <infiniband/ib.h>
#include <stdlib.h>

#include "common/clock.h"
#include "emulator/cm/binding.h"
#include "emulator/cm/event.h"
#include "emulator/fabric/host_network.h"
#include "emulator/fabric/wire.h"
#include "emulator/hca/ports/neighbour.h"
#include "emulator/hca/ports/port.h"
#include "emulator/mad/sa/reach.h"
#include "emulator/mad/sma/manager_watch.h"

/* How often a silent neighbour, or the built-in manager, is asked again. */
#define RETRY_INTERVAL_NS (50 * NS_PER_MS)

/* The command names no time-out, and Linux uses this one. */
#define SERVICE_TIMEOUT_MS 2000

struct egress {
	struct port *port; /* NULL if there is none */
	union ibv_gid source;
	int error; /* why a wire that might have served does not, or 0 */
};

static bool may_use(const struct cm_id *id, const struct port *port)
{
	return id->port ? port == id->port : port_is_on_node(port, id->channel->node);
}

static bool may_leave_from(const struct cm_id *id, const struct port *port)
{
	return port->phy.wire && fabric_port_is_active(&port->phy) && may_use(id, port);
}

/* Loopback addresses are hosts only to each other. Elsewhere they go on meaning this node. */
static bool are_of_a_kind(const union ibv_gid *a, const union ibv_gid *b)
{
	return gid_is_ipv4(a) == gid_is_ipv4(b) && gid_is_loopback(a) == gid_is_loopback(b);
}

static struct egress egress_from(struct port *port, const struct cm_id *id,
				 const union ibv_gid *preferred)
{
	const union ibv_gid *to = &id->destination.host;
	struct egress egress = { .source = port_gid_for(port, &id->source, to) };

	if (cm_address_is_any(&id->source) && fabric_port_find_gid(&port->phy, preferred) >= 0)
		egress.source = *preferred;
	if (!fabric_is_outside(&port->phy, to) || !wire_socket_at(port->phy.wire, &egress.source) ||
	    !are_of_a_kind(&egress.source, to))
		return egress;
	egress.error =
		wire_allows(port->phy.wire, to) ? host_route_to(to, &egress.source).error : EACCES;
	egress.port = egress.error ? NULL : port;
	return egress;
}

/* For a destination that no port of the fabric has. It keeps to the id's port and source. */
static struct egress egress_for(const struct cm_id *id)
{
	struct egress best = { 0 };
	union ibv_gid preferred;

	if (list_is_empty(&id->cm->hca->fabric.wires))
		return best;
	preferred = host_route_to(&id->destination.host, NULL).source;
	for_each_port(port, id->cm->hca) {
		const struct egress egress =
			may_leave_from(id, port) ? egress_from(port, id, &preferred) : best;

		if (egress.port && gid_equal(&egress.source, &preferred))
			return egress;
		if (!best.port && (egress.port || egress.error))
			best = egress;
	}
	return best;
}

/* The port's MTU, or less if the route to another host carries no more. */
static enum ibv_mtu mtu_towards(struct port *port, const struct envelope *envelope)
{
	struct host_route route;

	if (!fabric_is_outside(&port->phy, &envelope->dgid))
		return port->mtu;
	route = host_route_to(&envelope->dgid, &envelope->sgid);
	return !route.error && roce_mtu_within(route.mtu) < port->mtu ? roce_mtu_within(route.mtu) :
									port->mtu;
}

/* As in a routing table, a port in the destination's subnet comes first. */
static struct port *port_towards(const struct cm_id *id, struct port *peer)
{
	if (id->port)
		return id->port;
	if (port_is_on_node(peer, id->channel->node))
		return peer;
	for_each_port(port, id->cm->hca) {
		if (port_is_on_node(port, id->channel->node) &&
		    port_address_beside(port, &id->destination.host) &&
		    fabric_try_link(&port->phy, &peer->phy))
			return port;
	}
	for_each_port(port, id->cm->hca) {
		if (port_is_on_node(port, id->channel->node) &&
		    fabric_try_link(&port->phy, &peer->phy))
			return port;
	}
	return NULL;
}

static void leave_from(struct cm_id *id, struct port *port, const union ibv_gid *peer_gid)
{
	if (cm_address_is_any(&id->source))
		id->source.host = port_address(port, &id->destination);
	id->port = port;
	id->path = path_from(port);
	id->path.envelope.sgid = port_gid_for(port, &id->source, peer_gid);
	id->path.envelope.dgid = *peer_gid;
	if (id->source.pkey && port_find_pkey(port, id->source.pkey) >= 0)
		id->path.pkey = id->source.pkey;
}

/* Nobody has to answer for these. */
static bool resolve_locally(struct cm_id *id)
{
	struct port *port = id->port ? id->port : node_first_port(id->cm->hca, id->channel->node);
	union ibv_gid peer_gid = id->destination.host;

	if (port->device->state == DEVICE_REMOVED)
		return false;
	if (cm_address_is_any(&id->destination))
		peer_gid = port_gid_for(port, &id->destination, NULL);
	leave_from(id, port, &peer_gid);
	return true;
}

/* No neighbour is asked, so a host that is absent shows only when the id connects. */
static bool resolve_over_wire(struct cm_id *id)
{
	const struct egress egress = egress_for(id);

	if (egress.error)
		id->resolution_error = egress.error;
	if (!egress.port)
		return false;
	if (cm_address_is_any(&id->source))
		id->source.host = egress.source;
	leave_from(id, egress.port, &id->destination.host);
	return true;
}

/* Only the router is asked, so a peer that is absent or down shows when the id connects. */
static bool resolve_by_router(struct cm_id *id)
{
	const union ibv_gid *to = &id->destination.host;
	struct port *egress = NULL;

	for_each_port(port, id->cm->hca) {
		if (!may_use(id, port))
			continue;
		if (port_address_beside(port, to))
			return false;
		if (!egress && gid_table_routes(&port->phy.gids, to) && fabric_try_port(&port->phy))
			egress = port;
	}
	if (egress)
		leave_from(id, egress, to);
	return egress;
}

static bool find_address(struct cm_id *id)
{
	const struct cm_address *destination = &id->destination;
	struct port *peer, *port;
	union ibv_gid peer_gid;

	if (cm_address_is_any(destination) || cm_address_is_multicast(destination))
		return resolve_locally(id);
	if (!fabric_has_address(id->cm->hca, destination) && resolve_over_wire(id))
		return true;
	peer = port_with_address(id->cm->hca, id->channel->node, destination, id->port);
	port = peer ? port_towards(id, peer) : NULL;
	if (!port || !fabric_try_link(&port->phy, &peer->phy))
		return resolve_by_router(id);
	peer_gid = port_gid_for(peer, destination, NULL);
	if (gid_is_link_local(&peer_gid) &&
	    gid_tables_are_apart(&port->phy.gids, &peer->phy.gids, &peer_gid))
		return false;
	leave_from(id, port, &peer_gid);
	neighbour_learn(port, &peer_gid);
	return true;
}

/* How fast this machine runs a subnet manager must not decide whether an address resolves. */
static bool waits_for_manager(const struct cm_id *id)
{
	const struct port *peer =
		port_with_address(id->cm->hca, id->channel->node, &id->destination, id->port);

	for_each_port(port, id->cm->hca) {
		if (peer && may_use(id, port) && manager_may_connect(port, peer))
			return true;
	}
	return false;
}

static uint16_t pkey_to_ask_for(const struct cm_id *id)
{
	return id->path.pkey | FULL_MEMBER_BIT;
}

/* A port that has failed keeps its GID, so a second port may have that too. NULL if none serves. */
static struct fabric_port *reachable_owner(struct fabric_port *from, const union ibv_gid *gid)
{
	for_each_subnet_port(port, from->subnet) {
		if (fabric_port_find_gid(port, gid) >= 0 && fabric_try_link(from, port))
			return port;
	}
	return NULL;
}

/* RoCE asks nobody, and the built-in manager needs no datagram. */
static bool find_route(struct cm_id *id)
{
	struct envelope *envelope = &id->path.envelope;
	struct fabric_port *phy = &id->port->phy, *peer;
	struct sa_path path = { .pkey = pkey_to_ask_for(id) };

	if (envelope->roce) {
		id->path.mtu = mtu_towards(id->port, envelope);
		id->path.rate = path_rate_within(link_megabits(id->port->speed));
		envelope->traffic_class = id->type_of_service;
		if (id->ack_timeout > 0)
			id->path.lifetime = (uint8_t)(id->ack_timeout - 1);
		return true;
	}
	peer = reachable_owner(phy, &envelope->dgid);
	if (!peer)
		return false;
	path.dlid = peer->lid;
	if (!sa_find_path(phy, peer, &path))
		return false;
	envelope->slid = phy->lid;
	envelope->dlid = path.dlid;
	id->path.mtu = path.mtu;
	id->path.rate = path.rate;
	return true;
}

static void finish_route(struct cm_id *id)
{
	id->has_route = true;
	id->state = ID_ROUTE_RESOLVED;
	cm_event_raise(id, RDMA_CM_EVENT_ROUTE_RESOLVED, 0);
}

static void fail(struct cm_id *id, int error)
{
	enum rdma_cm_event_type type = RDMA_CM_EVENT_ADDR_ERROR;

	if (id->state == ID_RESOLVING_ROUTE)
		type = RDMA_CM_EVENT_ROUTE_ERROR;
	else if (id->state == ID_RESOLVING_SERVICE)
		type = RDMA_CM_EVENT_ADDRINFO_ERROR;
	id->state = id->state == ID_RESOLVING_ROUTE ? ID_ADDRESS_RESOLVED : ID_BOUND;
	cm_event_raise(id, type, -error);
}

static void attempt(struct timer *timer)
{
	struct cm_id *id = container_of(timer, struct cm_id, resolution_timer);
	uint64_t *left = &id->resolution_time_left;

	if (id->state == ID_RESOLVING_ADDRESS && find_address(id)) {
		id->state = ID_ADDRESS_RESOLVED;
		cm_event_raise(id, RDMA_CM_EVENT_ADDR_RESOLVED, 0);
	} else if (id->state == ID_RESOLVING_ROUTE && find_route(id)) {
		finish_route(id);
	} else if (waits_for_manager(id)) {
		timer_start(&id->cm->hca->timers, timer, RETRY_INTERVAL_NS);
	} else if (*left) {
		uint64_t pause = *left < RETRY_INTERVAL_NS ? *left : RETRY_INTERVAL_NS;

		*left -= pause;
		timer_start(&id->cm->hca->timers, timer, pause);
	} else {
		fail(id, id->resolution_error);
	}
}

static void start(struct cm_id *id, enum cm_id_state state, uint32_t timeout_ms)
{
	id->state = state;
	id->resolution_error = ETIMEDOUT;
	id->resolution_time_left = hca_scale_time(id->cm->hca, timeout_ms * NS_PER_MS);
	id->resolution_timer.expire = attempt;
	attempt(&id->resolution_timer);
}

static void attach_deferred_device(struct cm_id *id)
{
	struct port *port = local_port_with_address(id->cm->hca, id->channel->node, &id->source);

	if (port && !binds_no_device(port, &id->source))
		leave_from(id, port, &id->source.host);
}

int cm_resolve_address(struct cm_id *id, const struct cm_address *source,
		       const struct cm_address *destination, uint32_t timeout_ms)
{
	struct cm_address any = cm_address_any(destination->family);

	any.scope = destination->scope;
	any.pkey = destination->pkey;
	if (id->state == ID_IDLE) {
		int error = cm_bind(id, source ? source : &any);

		if (error)
			return error;
	}
	if (id->state != ID_BOUND || id->source.family != destination->family)
		return EINVAL;
	if (!id->port && cm_defers_device(id, &id->source))
		attach_deferred_device(id);
	id->destination = *destination;
	start(id, ID_RESOLVING_ADDRESS, timeout_ms);
	return 0;
}

static int take_path(struct cm_id *id, const struct ib_path_rec_data *record)
{
	const struct path path = path_from_record(id->port, record);

	if (path.mtu < IBV_MTU_256 || path.mtu > IBV_MTU_4096)
		return EINVAL;
	id->path = path;
	finish_route(id);
	return 0;
}

static void path_answered(struct sa_query *query, int error, const struct sa_answer *answer)
{
	struct cm_id *id = container_of(query, struct cm_id, query);
	struct ib_path_rec_data record = { 0 };

	if (!error) {
		memcpy(record.path_rec, answer->records, PATH_RECORD_SIZE);
		error = take_path(id, &record);
	}
	if (error)
		fail(id, error);
}

/* As Linux's cma_query_ib_route(). */
static void ask_for_path(struct cm_id *id, uint32_t timeout_ms)
{
	const bool is_ipv4 = id->source.family == AF_INET;
	struct sa_request request = {
		.method = METHOD_GET,
		.attribute = SA_PATH_RECORD,
		.mask = PATH_BY_SERVICE | PATH_BY_DGID | PATH_BY_SGID | PATH_BY_REVERSIBLE |
			PATH_BY_COUNT | PATH_BY_PKEY |
			(is_ipv4 ? PATH_BY_QOS_CLASS : PATH_BY_TRAFFIC_CLASS),
	};
	uint8_t *record = request.record.bytes;

	field_set(record, PATH_SERVICE, id_service(id, &id->destination));
	field_set_gid(record, PATH_DGID, &id->path.envelope.dgid);
	field_set_gid(record, PATH_SGID, &id->path.envelope.sgid);
	field_set(record, PATH_IS_REVERSIBLE, true);
	field_set(record, PATH_COUNT, 1);
	field_set(record, PATH_PKEY, pkey_to_ask_for(id));
	field_set(record, PATH_QOS_CLASS, is_ipv4 ? id->type_of_service : 0);
	id->state = ID_RESOLVING_ROUTE;
	id->query.done = path_answered;
	sa_query_start(&id->query, id->port, &request, timeout_ms);
}

int cm_resolve_route(struct cm_id *id, uint32_t timeout_ms)
{
	if (id->state != ID_ADDRESS_RESOLVED || !timeout_ms)
		return EINVAL;
	if (id->port->phy.roce || subnet_is_routed_by_fabric(id->port->phy.subnet))
		start(id, ID_RESOLVING_ROUTE, timeout_ms);
	else
		ask_for_path(id, timeout_ms);
	return 0;
}

static int take_services(struct cm_id *id, const struct sa_answer *answer)
{
	uint64_t service;

	if (!answer->count)
		return ENODATA;
	id->services = reallocarray(NULL, answer->count, SERVICE_RECORD_SIZE);
	if (!id->services)
		return ENOMEM;
	for (size_t i = 0; i < answer->count; i++)
		memcpy(id->services + i * SERVICE_RECORD_SIZE,
		       answer->records + i * answer->record_size, SERVICE_RECORD_SIZE);
	id->service_count = (uint32_t)answer->count;
	service = field_get(id->services, SERVICE_ID);
	id->destination = (struct cm_address){
		.family = AF_IB,
		.host = field_get_gid(id->services, SERVICE_GID),
		.port = (uint16_t)service,
		.space = service >> SERVICE_PORT_BITS,
		.pkey = (uint16_t)field_get(id->services, SERVICE_PKEY),
	};
	leave_from(id, id->port, &id->destination.host);
	id->path.pkey = id->destination.pkey;
	id->state = ID_ADDRESS_RESOLVED;
	cm_event_raise(id, RDMA_CM_EVENT_ADDRINFO_RESOLVED, 0);
	return 0;
}

static void services_answered(struct sa_query *query, int error, const struct sa_answer *answer)
{
	struct cm_id *id = container_of(query, struct cm_id, query);

	if (!error)
		error = answer->count && answer->record_size < SERVICE_RECORD_SIZE ?
				EINVAL :
				take_services(id, answer);
	if (error)
		fail(id, error);
}

int cm_resolve_service(struct cm_id *id, const struct cm_resolve_ib_service *service)
{
	struct sa_request request = { .method = SA_GET_TABLE, .attribute = SA_SERVICE_RECORD };

	if (id->state != ID_BOUND || !id->port)
		return EINVAL;
	if (id->port->phy.roce)
		return EOPNOTSUPP;
	if (service->flags & CM_SERVICE_BY_ID) {
		request.mask |= SERVICE_BY_ID;
		field_set(request.record.bytes, SERVICE_ID, service->service_id);
	}
	if (service->flags & CM_SERVICE_BY_NAME) {
		request.mask |= SERVICE_BY_NAME;
		memcpy(request.record.bytes + SERVICE_NAME_AT, service->name,
		       strnlen(service->name, SERVICE_NAME_SIZE - 1));
	}
	id->state = ID_RESOLVING_SERVICE;
	id->query.done = services_answered;
	sa_query_start(&id->query, id->port, &request, SERVICE_TIMEOUT_MS);
	return 0;
}

int cm_set_route(struct cm_id *id, const struct ib_path_rec_data *record)
{
	return id->state == ID_ADDRESS_RESOLVED && record->flags ? take_path(id, record) : EINVAL;
}
