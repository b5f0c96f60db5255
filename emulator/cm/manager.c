// SPDX-License-Identifier: MIT
/* Giving an HCA its connection manager. */
#include "emulator/cm/cm.h"

#include <stdlib.h>

#include "emulator/base/chance.h"
#include "emulator/cm/early.h"
#include "emulator/cm/event.h"
#include "emulator/cm/id.h"
#include "emulator/cm/port_group.h"
#include "emulator/hca/ports/port_gids.h"

#define NUMBER_QUARANTINE 4096
#define NEVER_ZERO (UINT32_C(1) << 31)

static void lose_device(struct management *management, struct device *device)
{
	struct cm *cm = container_of(management, struct cm, management);

	cm_drop_early(cm, device);
	table_for_each(struct cm_id, id, &cm->ids) {
		if (id->port && id->port->device == device && id->state != ID_DEVICE_REMOVED)
			cm_id_lose_device(id);
	}
	port_groups_drop(cm, device);
}

/*
 * As Linux's cma_netdev_change(), for the ids that are bound to the bond's own interface. An AF_IB
 * id has no interface, and a wildcard listener no port.
 */
static void fail_over(struct management *management, const struct port *port)
{
	struct cm *cm = container_of(management, struct cm, management);
	const uint32_t bond = port_interface(port, 0).index;

	table_for_each(struct cm_id, id, &cm->ids) {
		const struct gid_entry *source;

		if (id->port != port || id->source.family == AF_IB ||
		    id->state == ID_DEVICE_REMOVED || id->state == ID_SET_ASIDE)
			continue;
		source = gid_table_at(&port->phy.gids,
				      (uint32_t)fabric_port_find_gid(&port->phy, &id->source.host));
		if (port_interface(port, source->interface).index == bond)
			cm_event_raise(id, RDMA_CM_EVENT_ADDR_CHANGE, 0);
	}
}

bool cm_start(struct hca *hca)
{
	struct cm *cm = calloc(1, sizeof(*cm));

	if (!cm)
		return false;
	cm->hca = hca;
	list_init(&cm->early_requests);
	list_init(&cm->groups);
	cm->random_id_operand = (uint32_t)secret_number() | NEVER_ZERO;
	cm->ids.quarantine = cm->memberships.quarantine = NUMBER_QUARANTINE;
	cm->connections.quarantine = NUMBER_QUARANTINE;
	cm->management = (struct management){ cm_receive, lose_device, port_groups_lose,
					      port_groups_follow_pkeys, fail_over };
	hca->management = &cm->management;
	return true;
}

void cm_stop(struct hca *hca)
{
	struct cm *cm = cm_of(hca);

	cm_drop_early(cm, NULL);
	port_groups_drop(cm, NULL);
	census_free(&cm->census);
	table_free(&cm->channels);
	table_free(&cm->ids);
	table_free(&cm->connections);
	table_free(&cm->memberships);
	hca->management = NULL;
	free(cm);
}
