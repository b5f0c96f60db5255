/* SPDX-License-Identifier: MIT */
/* The path from a port to a peer, in the forms that packets, QPs and programs need. */
#ifndef VSIM_CM_PATH_H
#define VSIM_CM_PATH_H

#include "emulator/hca/core/hca.h"
#include "emulator/mad/sa/records.h"
#include "emulator/shared/socket/cm_message.h"

#define ROCE_HOP_LIMIT 64

struct path {
	struct envelope envelope; /* with GIDs even where packets carry none */
	enum ibv_mtu mtu;
	enum ibv_rate rate;
	uint16_t pkey;
	uint8_t lifetime;
};

/* It has no destination yet. */
struct path path_from(const struct port *port);

/* Back to where @packet came from. */
struct path path_of_reply(const struct port *port, const struct packet *packet);

struct ib_uverbs_ah_attr path_address_vector(const struct path *path, const struct port *port);

/* @service is what the record is for. */
struct ib_path_rec_data path_record(const struct path *path, uint64_t service);
struct path path_from_record(const struct port *port, const struct ib_path_rec_data *data);

/* The record with a member for each field. Until it @is_resolved, it has only GIDs and a P_Key. */
struct ib_user_path_rec path_unpacked(const struct path *path, bool is_resolved);

#endif
