// SPDX-License-Identifier: MIT
#include "emulator/control/execute.h"

#include "emulator/control/lookup.h"
#include "emulator/control/report.h"
#include "emulator/hca/device.h"
#include "emulator/hca/grant.h"
#include "emulator/hca/lane.h"
#include "emulator/hca/port.h"
#include "emulator/hca/qp_state.h"
#include "emulator/hca/srq.h"

static int change_setting(struct port *port, const struct command *command, struct problem *problem)
{
	uint32_t index = command->set.index, value = command->set.value;
	uint32_t pkeys = port->device->spec.attr.max_pkeys;

	if (port->wire.roce &&
	    (command->set.setting == SETTING_LID || command->set.setting == SETTING_SM_LID))
		return problem_set(problem, "%s is a RoCE device, which has no LIDs",
				   device_label(port->device).text);
	switch (command->set.setting) {
	case SETTING_LID:
		if (!port_set_lid(port, (uint16_t)value))
			return problem_set(problem, "another port has LID %u", value);
		break;
	case SETTING_SM_LID:
		port_set_sm_lid(port, (uint16_t)value);
		break;
	case SETTING_MTU:
		port_set_mtu(port, value);
		break;
	case SETTING_PKEY:
		if (index >= pkeys)
			return problem_set(problem, "no P_Key index %u (the table has %u entries)",
					   index, pkeys);
		port_set_pkey(port, index, (uint16_t)value);
		break;
	case SETTING_GID:
		port_set_gid(port, index, &command->set.gid);
		break;
	}
	return 0;
}

static int change_port(struct device *device, const struct command *command,
		       struct problem *problem)
{
	struct port *port = port_find(device, command->place.port);

	if (command->kind == COMMAND_PORT_SET)
		return change_setting(port, command, problem);
	if (command->kind == COMMAND_PORT_FLAP)
		port_flap(port, command->flap.down_ns, command->flap.period_ns,
			  command->flap.times);
	else
		port_plug(port, command->kind == COMMAND_PORT_UP);
	return 0;
}

static int change_device(struct hca *hca, const struct command *command, struct problem *problem)
{
	struct device *device = lookup_device(hca, &command->place, problem);

	if (!device)
		return -1;
	if (command->kind == COMMAND_DEVICE_ADD)
		device_set_state(device, DEVICE_WORKING);
	else if (command->kind == COMMAND_DEVICE_REMOVE)
		device_set_state(device, DEVICE_REMOVED);
	else if (device->state == DEVICE_REMOVED)
		return problem_set(problem, "%s is removed (\"device add\" brings it back)",
				   device_label(device).text);
	else if (command->kind == COMMAND_DEVICE_FATAL)
		device_set_state(device, DEVICE_FAILED);
	else
		return change_port(device, command, problem);
	return 0;
}

static int fail_qps(struct hca *hca, const struct selector *selector, struct problem *problem)
{
	bool found = false;

	table_for_each(struct qp, qp, &hca->qps) {
		if (qp->attr.qp_state != IBV_QPS_RESET && selector_takes_qp(selector, qp)) {
			qp_fail(qp, IBV_EVENT_QP_FATAL);
			found = true;
		}
	}
	return found ? 0 : problem_set(problem, "no QP outside RESET matches (see verbsim status)");
}

static bool fail_cqs_of_qps(struct hca *hca, const struct selector *selector)
{
	bool found = false;

	table_for_each(struct qp, qp, &hca->qps) {
		if (!selector_takes_qp(selector, qp))
			continue;
		if (qp->send_cq && selector->match->cq != CQ_RECV) {
			cq_fail(qp->send_cq);
			found = true;
		}
		if (qp->recv_cq && selector->match->cq != CQ_SEND) {
			cq_fail(qp->recv_cq);
			found = true;
		}
	}
	return found;
}

static bool fail_cqs_of_contexts(struct hca *hca, const struct selector *selector)
{
	bool found = false;

	table_for_each(struct context, context, &hca->contexts) {
		if (!selector_takes_context(selector, context))
			continue;
		table_for_each(struct cq, cq, &context->objects[OBJECT_CQ]) {
			if (!cq->object.destroyed) {
				cq_fail(cq);
				found = true;
			}
		}
	}
	return found;
}

static int fail_srqs(struct hca *hca, const struct selector *selector, struct problem *problem)
{
	bool found = false;

	if (selector_needs_qp(selector)) {
		table_for_each(struct qp, qp, &hca->qps) {
			if (qp->srq && selector_takes_qp(selector, qp)) {
				srq_fail(qp->srq);
				found = true;
			}
		}
	} else {
		table_for_each(struct srq, srq, &hca->srqs) {
			if (selector_takes_context(selector, srq->object.context)) {
				srq_fail(srq);
				found = true;
			}
		}
	}
	return found ? 0 : problem_set(problem, "no SRQ matches (see verbsim status)");
}

static int fail_objects(struct hca *hca, const struct command *command, struct problem *problem)
{
	struct selector selector;

	if (selector_init(&selector, hca, &command->match, problem))
		return -1;
	if (command->kind == COMMAND_QP_FATAL)
		return fail_qps(hca, &selector, problem);
	if (command->kind == COMMAND_SRQ_ERROR)
		return fail_srqs(hca, &selector, problem);
	if (selector_needs_qp(&selector) ? !fail_cqs_of_qps(hca, &selector) :
					   !fail_cqs_of_contexts(hca, &selector))
		return problem_set(problem, "no CQ matches (see verbsim status)");
	return 0;
}

int control_execute(struct hca *hca, const char *text, FILE *output, struct problem *problem)
{
	struct command command;

	if (command_parse(text, &command, problem))
		return -1;
	switch (command.kind) {
	case COMMAND_STATUS:
		lanes_count_all(hca);
		return report_status(hca, command.json, output, problem);
	case COMMAND_EVENTS:
		return report_events(hca, command.json, output, problem);
	case COMMAND_PATH_AUTO:
	case COMMAND_PATH_PACKET:
		grant_allow(hca, command.kind == COMMAND_PATH_AUTO);
		return 0;
	case COMMAND_TIMER_SCALE:
		hca->timer_scale = command.timer_scale;
		return 0;
	case COMMAND_QP_FATAL:
	case COMMAND_CQ_ERROR:
	case COMMAND_SRQ_ERROR:
		return fail_objects(hca, &command, problem);
	default:
		return change_device(hca, &command, problem);
	}
}
