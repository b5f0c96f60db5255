// SPDX-License-Identifier: MIT
#include "emulator/cm/path.h"

#include <endian.h>
#include <infiniband/sa.h>

#include "emulator/hca/ports/port.h"

#define SELECTOR_EXACTLY (SELECT_EXACTLY << SELECTED_BITS)
#define SELECTED_VALUE 0x3f
#define SL_MASK 0xf
#define FLOW_LABEL_MASK 0xfffff

struct path path_from(const struct port *port)
{
	return (struct path){
		.envelope = {
			.sgid = port->phy.gids.entries[0].gid,
			.slid = port->phy.lid,
			.hop_limit = port->phy.roce ? ROCE_HOP_LIMIT : 0,
			.global = port->phy.roce,
			/* rdma_cm prefers v2. */
			.roce_v1 = port->phy.roce && !(port->device->spec.gid_types & ROCE_V2),
			.roce = port->phy.roce,
		},
		.mtu = port->mtu,
		.rate = path_rate_within(link_megabits(port->speed)),
		.pkey = port->pkeys[0],
		.lifetime = PACKET_LIFETIME,
	};
}

struct path path_of_reply(const struct port *port, const struct packet *packet)
{
	const struct envelope *came = &packet->envelope;
	struct path path = path_from(port);
	int pkey_index = port_find_pkey(port, packet->pkey);

	path.envelope.dlid = came->slid;
	path.envelope.sl = came->sl;
	if (came->global) {
		path.envelope.global = true;
		path.envelope.roce_v1 = came->roce_v1;
		path.envelope.sgid = came->dgid;
		path.envelope.dgid = came->sgid;
		path.envelope.traffic_class = came->traffic_class;
	}
	if (pkey_index >= 0)
		path.pkey = port->pkeys[pkey_index];
	return path;
}

struct ib_uverbs_ah_attr path_address_vector(const struct path *path, const struct port *port)
{
	const struct envelope *envelope = &path->envelope;
	int gid_index = gid_table_find_version(&port->phy.gids, &envelope->sgid, envelope->roce_v1);
	struct ib_uverbs_ah_attr vector = {
		.dlid = envelope->dlid,
		.sl = envelope->sl,
		.static_rate = path->rate,
		.is_global = envelope->global,
		.port_num = port->number,
	};

	if (envelope->global) {
		vector.grh = (struct ib_uverbs_global_route){
			.flow_label = envelope->flow_label,
			.sgid_index = (uint8_t)gid_index, /* one that has gone is refused on use */
			.hop_limit = envelope->hop_limit,
			.traffic_class = envelope->traffic_class,
		};
		memcpy(vector.grh.dgid, &envelope->dgid, sizeof(vector.grh.dgid));
	}
	return vector;
}

struct ib_path_rec_data path_record(const struct path *path, uint64_t service)
{
	const struct envelope *envelope = &path->envelope;
	const struct ibv_path_record record = {
		.service_id = htobe64(service),
		.dgid = envelope->dgid,
		.sgid = envelope->sgid,
		.dlid = htobe16(envelope->dlid),
		.slid = htobe16(envelope->slid),
		.flowlabel_hoplimit = htobe32(envelope->flow_label << 8 | envelope->hop_limit),
		.tclass = envelope->traffic_class,
		.reversible_numpath = IBV_PATH_RECORD_REVERSIBLE,
		.pkey = htobe16(path->pkey),
		.qosclass_sl = htobe16(envelope->sl),
		.mtu = SELECTOR_EXACTLY | path->mtu,
		.rate = SELECTOR_EXACTLY | path->rate,
		.packetlifetime = SELECTOR_EXACTLY | path->lifetime,
	};
	struct ib_path_rec_data data = {
		.flags = IB_PATH_GMP | IB_PATH_PRIMARY | IB_PATH_BIDIRECTIONAL,
	};

	memcpy(data.path_rec, &record, sizeof(record));
	return data;
}

struct ib_user_path_rec path_unpacked(const struct path *path, bool is_resolved)
{
	const struct envelope *envelope = &path->envelope;
	struct ib_user_path_rec record = { 0 };

	if (is_resolved) {
		record = (struct ib_user_path_rec){
			.dlid = htobe16(envelope->dlid),
			.slid = htobe16(envelope->slid),
			.flow_label = htobe32(envelope->flow_label),
			.hop_limit = envelope->hop_limit,
			.traffic_class = envelope->traffic_class,
			.reversible = true,
			.numb_path = 1,
			.sl = envelope->sl,
			.mtu_selector = SELECT_EXACTLY,
			.mtu = path->mtu,
			.rate_selector = SELECT_EXACTLY,
			.rate = path->rate,
			.packet_life_time_selector = SELECT_EXACTLY,
			.packet_life_time = path->lifetime,
		};
	}
	memcpy(record.dgid, &envelope->dgid, sizeof(record.dgid));
	memcpy(record.sgid, &envelope->sgid, sizeof(record.sgid));
	record.pkey = htobe16(path->pkey);
	return record;
}

struct path path_from_record(const struct port *port, const struct ib_path_rec_data *data)
{
	struct path path = path_from(port);
	struct envelope *envelope = &path.envelope;
	struct ibv_path_record record;

	memcpy(&record, data->path_rec, sizeof(record));
	envelope->dgid = record.dgid;
	envelope->sgid = record.sgid;
	envelope->dlid = be16toh(record.dlid);
	envelope->flow_label = be32toh(record.flowlabel_hoplimit) >> 8 & FLOW_LABEL_MASK;
	envelope->hop_limit = (uint8_t)be32toh(record.flowlabel_hoplimit);
	envelope->traffic_class = record.tclass;
	envelope->sl = be16toh(record.qosclass_sl) & SL_MASK;
	envelope->global |= envelope->hop_limit > 1;
	path.pkey = be16toh(record.pkey);
	path.mtu = record.mtu & SELECTED_VALUE;
	path.rate = record.rate & SELECTED_VALUE;
	path.lifetime = record.packetlifetime & SELECTED_VALUE;
	return path;
}
