// SPDX-License-Identifier: MIT
#include "emulator/hca/event.h"

#include "comp/clock.h"
#include "comp/token.h"
#include "emulator/hca/event_count.h"

static void remember(struct hca *hca, struct past_event event)
{
	event.time = clock_now() - hca->started;
	hca->history[hca->event_count++ % EVENT_HISTORY] = event;
}

static void post(struct context *context, enum ibv_event_type type, enum event_subject subject,
		 uint32_t element)
{
	struct context_header *header = context->header;
	/* The last slot is kept for the news that the device has failed. */
	uint32_t room = ASYNC_RING_DEPTH - (type != IBV_EVENT_DEVICE_FATAL);

	count_events_read(context);
	if (context->async_tail - load_acquire(&header->async_head) >= room) {
		context->events_lost++;
		return;
	}
	header->async_ring[context->async_tail++ % ASYNC_RING_DEPTH] = (struct async_record){
		.type = (uint8_t)type,
		.subject = (uint8_t)subject,
		.element = element,
	};
	store_release(&header->async_tail, context->async_tail);
	token_give(context->async_token_fd);
}

static void broadcast(struct device *device, enum ibv_event_type type, enum event_subject subject,
		      uint32_t element)
{
	const struct subject about = event_subject(device, NULL, subject, element);

	count_event(device->hca, &about, type);
	remember(device->hca,
		 (struct past_event){
			 .device = device, .type = type, .subject = subject, .element = element });
	list_for_each(struct context, context, &device->contexts, device_link) {
		if (!context->failed)
			post(context, type, subject, element);
	}
}

void event_on_device(struct device *device, enum ibv_event_type type)
{
	broadcast(device, type, SUBJECT_DEVICE, 0);
}

void event_on_port(struct port *port, enum ibv_event_type type)
{
	broadcast(port->device, type, SUBJECT_PORT, port->number);
}

void event_on_object(const struct object *object, enum ibv_event_type type, uint32_t public_number)
{
	struct context *context = object->context;
	enum event_subject subject = object->kind == OBJECT_CQ	? SUBJECT_CQ :
				     object->kind == OBJECT_SRQ ? SUBJECT_SRQ :
								  SUBJECT_QP;
	const struct subject about =
		event_subject(context->device, context, subject, object->handle);

	count_event(context->hca, &about, type);
	remember(context->hca, (struct past_event){ .device = context->device,
						    .type = type,
						    .subject = subject,
						    .element = public_number,
						    .pid = context->process->memory.identity.pid });
	post(context, type, subject, object->handle);
}
