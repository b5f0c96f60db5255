// SPDX-License-Identifier: MIT
#include "emulator/hca/ports/device.h"

#include "emulator/hca/core/capabilities.h"
#include "emulator/hca/core/cq.h"
#include "emulator/hca/core/event.h"
#include "emulator/hca/direct/route.h"
#include "emulator/hca/ports/port.h"
#include "emulator/hca/transport/qp_state.h"
#include "emulator/shared/socket/sysfs_message.h"

void device_init(struct device *device, struct hca *hca, const struct device_spec *spec)
{
	device->hca = hca;
	device->spec = *spec;
	capabilities_settle(&device->spec, &device->shown);
	list_init(&device->contexts);
	list_init(&device->xrc_domains);
	list_init(&device->groups);
	for (uint8_t i = 0; i < spec->attr.phys_port_cnt; i++)
		port_init(&device->ports[i], device, i + 1);
}

static void fail_contexts(struct device *device)
{
	/* As mlx5 does, flush in software, so that a program that only polls finds out. */
	list_for_each(struct context, context, &device->contexts, device_link) {
		for_each_object(struct qp, qp, context, OBJECT_QP) {
			if (qp_behind(qp)->attr.qp_state != IBV_QPS_RESET)
				qp_enter_error(qp_behind(qp));
		}
		store_release(&context->header->failed, true);
		for_each_object(struct cq, cq, context, OBJECT_CQ)
			cq_abandon_batch(cq);
	}
	event_on_device(device, IBV_EVENT_DEVICE_FATAL);
	list_for_each(struct context, context, &device->contexts, device_link)
		context->failed = true;
}

void device_set_state(struct device *device, enum device_state state)
{
	const bool was_working = device->state == DEVICE_WORKING;
	const bool comes_back = !was_working && state == DEVICE_WORKING;

	/* mlx5, too, recovers from a fatal error by removing the device and adding it again. */
	if (state == DEVICE_REMOVED || comes_back) {
		device->hca->management->lose_device(device->hca->management, device);
		device->hca->mad_hooks->lose_device(device);
		fabric_drain(&device->hca->fabric);
	}
	device->generation += comes_back;
	device->state = state;
	for (uint8_t i = 0; i < device->spec.attr.phys_port_cnt; i++)
		port_follow_device(&device->ports[i]);
	routes_review(device->hca);
	if (was_working && state != DEVICE_WORKING)
		fail_contexts(device);
}

uint32_t device_index(const struct device *device)
{
	return sysfs_device_index((uint32_t)(device - device->hca->devices), device->generation);
}
