// SPDX-License-Identifier: MIT
#include "emulator/mad/dispatch.h"

#include <stdlib.h>

#include "emulator/hca/ports/port.h"
#include "emulator/mad/core/mad_layer.h"
#include "emulator/mad/pma/pma.h"
#include "emulator/mad/sa/administrator.h"
#include "emulator/mad/sa/agent.h"
#include "emulator/mad/sa/client.h"
#include "emulator/mad/sa/sm_info.h"
#include "emulator/mad/sma/agent.h"
#include "emulator/mad/sma/manager_watch.h"
#include "emulator/mad/sma/speeds.h"
#include "emulator/mad/sma/traps.h"
#include "emulator/mad/umad/umad.h"

/* Each of these returns whether it has taken the datagram. */

static bool offer_to_cm(const struct mad_arrival *arrival)
{
	struct management *management = arrival->hca->management;
	struct port *port = port_of(arrival->at);

	if (!port || mad_get(arrival->mad, MAD_CLASS) != CLASS_CM)
		return false;
	management->receive(management, port, arrival->packet);
	return true;
}

static bool refuse_request(const struct mad_arrival *arrival)
{
	const uint64_t method = mad_get(arrival->mad, MAD_METHOD);
	struct mad reply = *arrival->mad;

	if (!arrival->at->roce && (method == METHOD_GET || method == METHOD_SET))
		mad_answer(arrival, &reply, STATUS_UNSUPPORTED_ATTRIBUTE);
	return true;
}

/* In Linux's order: the hardware's own agents, and then those that have registered. */
static bool (*const agents[])(const struct mad_arrival *arrival) = {
	sm_info_offer, sa_offer,	sma_offer,  pma_offer,
	offer_to_cm,   sa_client_offer, umad_offer, refuse_request,
};

/* QP 0 checks no key. A switch is a full member of every partition, and 0 names none. */
static bool has_right_keys(struct port *port, const struct packet *packet)
{
	if (packet_is_smp(packet))
		return true;
	if (!port && !(packet->pkey & PARTITION_MASK))
		return false;
	if (port && mad_pkey_index(port, packet->pkey) < 0) {
		port_count_bad_key(port, packet, BAD_PKEY);
		return false;
	}
	if (port && packet->qkey != GSI_QKEY)
		port_count_bad_key(port, packet, BAD_QKEY);
	return packet->qkey == GSI_QKEY;
}

static void receive(struct hca *hca, struct fabric_port *at, const struct packet *packet)
{
	const struct mad_arrival arrival = { hca, at, packet, packet_mad(packet) };

	if (packet->transport != TRANSPORT_UD || !has_right_keys(port_of(at), packet) ||
	    !arrival.mad || mad_get(arrival.mad, MAD_BASE_VERSION) != MAD_BASE_VERSION_1 ||
	    class_is_subnet_management(mad_get(arrival.mad, MAD_CLASS)) != packet_is_smp(packet))
		return;
	for (size_t i = 0; !agents[i](&arrival); i++)
		;
}

static void link_changed(struct hca *hca, struct link_end *end)
{
	trap_link_changed(hca, end);
	sa_link_changed(hca, end);
}

bool mad_layer_start(struct hca *hca)
{
	struct mad_layer *layer = calloc(1, sizeof(*layer));

	if (!layer)
		return false;
	layer->hooks = (struct mad_hooks){
		.receive = receive,
		.link_changed = link_changed,
		.negotiate = speeds_negotiate,
		.capabilities_changed = trap_capabilities_changed,
		.bad_key = trap_bad_key,
		.manager_may_connect = manager_may_connect,
		.lose_device = umad_lose_device,
	};
	hca->mad_hooks = &layer->hooks;
	return sa_start(hca) && sma_start(hca) && umad_start(hca);
}

void mad_layer_stop(struct hca *hca)
{
	if (!hca->mad_hooks)
		return;
	sa_stop(hca);
	sma_stop(hca);
	umad_stop(hca);
	free(mad_layer_of(hca));
	hca->mad_hooks = NULL;
}
