// SPDX-License-Identifier: MIT
#include "emulator/hca/ports/neighbour.h"

#include "common/clock.h"
#include "emulator/fabric/host_network.h"
#include "emulator/hca/core/address.h"
#include "emulator/hca/core/refusal.h"
#include "emulator/hca/explain/diagnose_path.h"

/* That of rdma_addr_find_l2_eth_by_grh(). */
#define RESOLUTION_TIMEOUT_NS NS_PER_S

static bool is_known(const struct neighbours *neighbours, const union ibv_gid *address)
{
	for (uint64_t i = 0; i < neighbours->learned && i < MAX_NEIGHBOURS; i++) {
		if (gid_equal(&neighbours->addresses[i], address))
			return true;
	}
	return false;
}

void neighbour_learn(struct port *port, const union ibv_gid *address)
{
	struct neighbours *neighbours = &port->neighbours;

	if (port->phy.roce && !is_known(neighbours, address))
		neighbours->addresses[neighbours->learned++ % MAX_NEIGHBOURS] = *address;
}

/* Whoever answers learns the asker's address from the question. */
static bool is_answered(struct port *port, const struct ibv_ah_attr *address)
{
	for_each_port(peer, port->device->hca) {
		if (peer->phy.roce && address_leads_to(address, peer) &&
		    !gid_tables_are_apart(&port->phy.gids, &peer->phy.gids, &address->grh.dgid) &&
		    fabric_try_link(&port->phy, &peer->phy)) {
			neighbour_learn(peer, &address_source(port, address)->gid);
			return true;
		}
	}
	return false;
}

/* No packet is sent, so another host is taken to answer if this one has a route to it. */
static int ask_over_wire(struct cause *cause, const struct port *port,
			 const struct ibv_ah_attr *address)
{
	const struct envelope envelope = address_envelope(port, address);

	if (host_route_to(&envelope.dgid, &envelope.sgid).error != ENETUNREACH)
		return 0;
	diagnose_missing_route(cause, &envelope, ENETUNREACH);
	/* With no route, IPv4 assumes that the address is on the link, and asks there in vain. */
	return gid_is_ipv4(&envelope.dgid) ? ETIMEDOUT : ENETUNREACH;
}

static int ask(struct cause *cause, struct port *port, const struct ibv_ah_attr *address)
{
	if (fabric_try_port(&port->phy) && fabric_is_outside(&port->phy, &address->grh.dgid))
		return ask_over_wire(cause, port, address);
	/* For another subnet only the router is asked. */
	if ((fabric_port_is_active(&port->phy) &&
	     gid_table_routes(&port->phy.gids, &address->grh.dgid)) ||
	    is_answered(port, address))
		return 0;
	fabric_try_address(&port->phy, &address->grh.dgid);
	diagnose_address(cause, port, address);
	return ETIMEDOUT;
}

int neighbour_resolve(struct device *device, const struct ibv_ah_attr *address)
{
	struct port *port = port_find(device, address->port_num);
	const union ibv_gid *wanted = &address->grh.dgid;
	struct cause cause;
	int error;

	if (!port->phy.roce || gid_is_multicast(wanted) || address_leads_to(address, port) ||
	    !address_needs_ip(address_source(port, address), wanted) ||
	    is_known(&port->neighbours, wanted))
		return 0;
	error = ask(&cause, port, address);
	if (error)
		return refuse(device->hca, error, cause.name,
			      "the neighbour %s cannot be reached: %s", gid_as_address(wanted).text,
			      cause.why.text);
	neighbour_learn(port, wanted);
	return 0;
}

int neighbour_await(struct hca *hca, int error, uint64_t waited_ns)
{
	if (error != ETIMEDOUT || waited_ns >= hca_scale_time(hca, RESOLUTION_TIMEOUT_NS))
		return error;
	refusal_forget(hca);
	return EINPROGRESS;
}
