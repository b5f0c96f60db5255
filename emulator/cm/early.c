// SPDX-License-Identifier: MIT
#include "emulator/cm/early.h"

#include <stdlib.h>

#include "common/clock.h"
#include "emulator/cm/racers.h"

#define REVIEW_INTERVAL_NS NS_PER_MS
#define MOST_HELD 256

/* For a racer that never runs. The client gives up after about 70 s. */
#define LONGEST_HOLD_NS (10 * NS_PER_S)

struct early_request {
	struct list link;
	struct timer timer;
	uint64_t deadline;
	struct arrival arrival;
	const struct early_answers *answers;
	struct racers racers;
};

static void forget(struct early_request *early)
{
	struct cm *cm = early->arrival.cm;

	timer_stop(&cm->hca->timers, &early->timer);
	list_remove(&early->link);
	cm->early_count--;
	racers_free(&early->racers);
	free(early);
}

static void answer(struct early_request *early, void (*give)(const struct arrival *arrival))
{
	const struct arrival arrival = early->arrival;

	forget(early);
	give(&arrival);
}

/* More requests do not make for more reviews in a given time. */
static void plan_review(struct early_request *early)
{
	struct cm *cm = early->arrival.cm;

	timer_start(&cm->hca->timers, &early->timer, cm->early_count * REVIEW_INTERVAL_NS);
}

static void review(struct timer *timer)
{
	struct early_request *early = container_of(timer, struct early_request, timer);

	if (clock_now() < early->deadline && racers_review(&early->racers))
		plan_review(early);
	else
		answer(early, early->answers->refuse);
}

/* Zero for a request from another host. */
static struct thread_name sender_of(const struct arrival *arrival)
{
	const struct cm *cm = arrival->cm;
	const struct cm_connection *connection = table_get(
		&cm->connections, arrival_field(arrival, MAD_SENDER_ID) ^ cm->random_id_operand);

	return connection && connection->id ? connection->id->connector : (struct thread_name){ 0 };
}

void cm_hold_or_refuse(const struct arrival *arrival, const struct early_answers *answers)
{
	struct cm *cm = arrival->cm;
	struct early_request *early = cm->early_count < MOST_HELD ? malloc(sizeof(*early)) : NULL;

	if (!early) {
		answers->refuse(arrival);
		return;
	}
	*early = (struct early_request){
		.timer.expire = review,
		.deadline = clock_now() + hca_scale_time(cm->hca, LONGEST_HOLD_NS),
		.arrival = *arrival,
		.answers = answers,
	};
	list_append(&cm->early_requests, &early->link);
	cm->early_count++;
	if (racers_find(&early->racers, cm, sender_of(arrival)))
		plan_review(early);
	else
		answer(early, answers->refuse);
}

void cm_settle_early(struct cm *cm, struct thread_name thread)
{
	list_for_each(struct early_request, early, &cm->early_requests, link) {
		const struct early_answers *answers = early->answers;

		if (answers->has_listener(&early->arrival))
			answer(early, racers_include(&early->racers, thread) ? answers->take :
									       answers->refuse);
	}
}

void cm_withdraw_early(const struct arrival *rejection)
{
	list_for_each(struct early_request, early, &rejection->cm->early_requests, link) {
		const struct arrival *held = &early->arrival;

		if (held->port == rejection->port &&
		    mad_get(&held->mad, MAD_ATTRIBUTE) == MAD_REQ &&
		    mad_get(&held->mad, REQ_GUID) == mad_get(&rejection->mad, REJ_INFO_GUID) &&
		    arrival_field(held, MAD_SENDER_ID) == arrival_field(rejection, MAD_SENDER_ID))
			forget(early);
	}
}

void cm_drop_early(struct cm *cm, const struct device *device)
{
	list_for_each(struct early_request, early, &cm->early_requests, link) {
		if (!device || early->arrival.port->device == device)
			forget(early);
	}
}
