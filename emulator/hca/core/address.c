// SPDX-License-Identifier: MIT
#include "emulator/hca/core/address.h"

#include "emulator/hca/core/refusal.h"

#define MAX_SL 15

#define BAD_ADDRESS "bad-address"

int address_check(struct device *device, const struct ibv_ah_attr *address)
{
	struct port *port = port_find(device, address->port_num);
	const uint8_t index = address->grh.sgid_index;
	struct hca *hca = device->hca;
	const struct gid_entry *source;

	if (!port)
		return refuse(hca, EINVAL, BAD_ADDRESS,
			      "the address has port_num %u, and the ports are 1 to %u",
			      address->port_num, device->spec.attr.phys_port_cnt);
	if (address->sl > MAX_SL)
		return refuse_over_limit(hca, "sl", address->sl, "the highest", MAX_SL);
	if (!address->is_global)
		return port->phy.roce ?
			       refuse(hca, EINVAL, BAD_ADDRESS,
				      "on RoCE an address needs is_global, a dgid and an sgid_index") :
			       0;
	if (index < MAX_GIDS && !gid_entry_is_empty(&port->phy.parked_gids[index]))
		fabric_try_port(&port->phy);
	source = gid_table_at(&port->phy.gids, index);
	if (gid_entry_is_empty(source))
		return refuse(hca, index < device->spec.gid_tbl_len ? ENODATA : EINVAL, BAD_ADDRESS,
			      "port %u has no GID at sgid_index %u", port->number, index);
	if (port->phy.roce && address_needs_ip(source, &address->grh.dgid) &&
	    gid_is_ipv4(&source->gid) != gid_is_ipv4(&address->grh.dgid))
		return refuse(hca, EINVAL, BAD_ADDRESS,
			      "the GID at sgid_index %u is IPv%d, and the dgid is not", index,
			      gid_is_ipv4(&source->gid) ? 4 : 6);
	return 0;
}

struct envelope address_envelope(const struct port *port, const struct ibv_ah_attr *address)
{
	struct envelope envelope = {
		.slid = port->phy.lid | (address->src_path_bits & ((1U << port->phy.lmc) - 1)),
		.dlid = address->dlid,
		.sl = address->sl & MAX_SL,
		.global = address->is_global,
		.roce = port->phy.roce,
	};

	if (envelope.global) {
		const struct gid_entry *source = address_source(port, address);

		envelope.sgid = source->gid;
		envelope.roce_v1 = source->roce_v1;
		envelope.dgid = address->grh.dgid;
		envelope.flow_label = address->grh.flow_label;
		envelope.traffic_class = address->grh.traffic_class;
		envelope.hop_limit = address->grh.hop_limit;
	}
	return envelope;
}

bool address_leads_to(const struct ibv_ah_attr *address, const struct port *port)
{
	return port->phy.roce ? fabric_port_find_gid(&port->phy, &address->grh.dgid) >= 0 :
				fabric_port_has_lid(&port->phy, address->dlid);
}

bool address_takes_version(const struct port *port, const struct ibv_ah_attr *address,
			   const struct envelope *envelope)
{
	const struct gid_entry *source = address_source(port, address);

	return source->roce_v1 == envelope->roce_v1 || gid_entry_is_empty(source);
}

bool address_is_source_of(const struct ibv_ah_attr *address, const struct envelope *envelope)
{
	return envelope->roce ? gid_equal(&address->grh.dgid, &envelope->sgid) :
				address->dlid == envelope->slid;
}
