// SPDX-License-Identifier: MIT
#include "emulator/cm/early.h"

#include <stdlib.h>

#include "comp/clock.h"

#define LOOK_INTERVAL_NS (20 * NS_PER_MS)
#define MOST_LOOKS 25
#define MOST_HELD 256

struct early_request {
	struct list link;
	struct timer timer;
	struct arrival arrival;
	void (*take)(const struct arrival *arrival);
};

static bool may_yet_listen(const struct cm_id *id, const struct arrival *arrival)
{
	const uint64_t service = mad_get(&arrival->mad, MAD_SERVICE);
	const bool fits = id->state == ID_IDLE ?
				  id->space == service >> SERVICE_PORT_BITS :
				  id->state == ID_BOUND && id_service(id, &id->source) == service;

	return fits && port_is_on_node(arrival->port, id->channel->node);
}

static bool is_expected(const struct arrival *arrival)
{
	table_for_each(struct cm_channel, channel, &arrival->cm->channels) {
		if (list_is_empty(&channel->ids) && port_is_on_node(arrival->port, channel->node))
			return true;
	}
	table_for_each(struct cm_id, id, &arrival->cm->ids) {
		if (may_yet_listen(id, arrival))
			return true;
	}
	return false;
}

static void forget(struct early_request *early)
{
	struct cm *cm = early->arrival.cm;

	timer_stop(&cm->hca->timers, &early->timer);
	list_remove(&early->link);
	cm->early_count--;
	free(early);
}

static void look_again(struct timer *timer)
{
	struct early_request *early = container_of(timer, struct early_request, timer);
	const struct early_request due = *early;

	forget(early);
	due.take(&due.arrival);
}

bool cm_hold_early(const struct arrival *arrival, void (*take)(const struct arrival *arrival))
{
	struct cm *cm = arrival->cm;
	struct early_request *early;

	if (arrival->times_held == MOST_LOOKS || cm->early_count == MOST_HELD ||
	    !is_expected(arrival))
		return false;
	early = malloc(sizeof(*early));
	if (!early)
		return false;
	*early = (struct early_request){ .timer.expire = look_again,
					 .arrival = *arrival,
					 .take = take };
	early->arrival.times_held++;
	list_append(&cm->early_requests, &early->link);
	cm->early_count++;
	timer_start(&cm->hca->timers, &early->timer, hca_scale_time(cm->hca, LOOK_INTERVAL_NS));
	return true;
}

bool cm_holds_copy_of(const struct arrival *arrival)
{
	list_for_each(const struct early_request, early, &arrival->cm->early_requests, link) {
		const struct arrival *held = &early->arrival;

		if (held->port == arrival->port &&
		    gid_equal(&held->way_back.envelope.dgid, &arrival->way_back.envelope.dgid) &&
		    !memcmp(held->mad.bytes, arrival->mad.bytes, MAD_SIZE))
			return true;
	}
	return false;
}

void cm_drop_early(struct cm *cm)
{
	list_for_each(struct early_request, early, &cm->early_requests, link)
		forget(early);
}
