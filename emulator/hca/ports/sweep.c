// SPDX-License-Identifier: MIT
#include "emulator/hca/ports/sweep.h"

#include "emulator/fabric/routing.h"
#include "emulator/hca/direct/lane_count.h"
#include "emulator/hca/direct/route.h"

static struct sweep *sweep_of(struct hca *hca, const struct subnet *subnet)
{
	return &hca->sweeps[subnet - hca->fabric.topology.subnets];
}

bool sweep_now(struct hca *hca, struct subnet *subnet)
{
	bool complete;

	timer_stop(&hca->timers, &sweep_of(hca, subnet)->timer);
	lanes_count_all(hca); /* on the cables that the old tables chose */
	complete = routing_fill_tables(subnet);
	list_for_each(struct fabric_switch, each, &subnet->switches, subnet_link)
		each->port_state_change = false;
	routes_review(hca);
	return complete;
}

static void delay_passed(struct timer *timer)
{
	struct sweep *sweep = container_of(timer, struct sweep, timer);
	struct hca *hca = sweep->hca;

	sweep_now(hca, &hca->fabric.topology.subnets[sweep - hca->sweeps]);
}

void sweep_soon(struct hca *hca, struct subnet *subnet)
{
	struct sweep *sweep = sweep_of(hca, subnet);
	const uint64_t delay = hca->fabric.topology.switches[sweep - hca->sweeps].spec.sm_delay_ns;

	if (!delay) {
		sweep_now(hca, subnet);
	} else if (!timer_is_running(&sweep->timer)) {
		sweep->hca = hca;
		sweep->timer.expire = delay_passed;
		timer_start(&hca->timers, &sweep->timer, hca_scale_time(hca, delay));
	}
}

void sweep_if_pending(struct hca *hca, struct subnet *subnet)
{
	if (timer_is_running(&sweep_of(hca, subnet)->timer))
		sweep_now(hca, subnet);
}

bool subnet_has_outside_manager(const struct subnet *subnet)
{
	if (subnet->has_manager)
		return false;
	list_for_each(const struct fabric_port, phy, &subnet->ports, link) {
		if (port_of(phy)->is_sm)
			return true;
	}
	return false;
}

/* A program that is a manager ignores its own port, and configured flags are shown as given. */
bool port_shows_built_in_manager(const struct port *port)
{
	const uint32_t given = port->device->spec.port_attr.port_cap_flags;

	return port->phy.subnet->has_manager && fabric_port_has_lid(&port->phy, port->phy.sm_lid) &&
	       port->phy.end.state != IBV_PORT_DOWN && !port->is_sm &&
	       (given == DEFAULT_PORT_CAPABILITIES || given & IBV_PORT_SM);
}

const struct fabric_port *subnet_manager_port(const struct subnet *subnet)
{
	if (!subnet->has_manager)
		return NULL;
	list_for_each(const struct fabric_port, phy, &subnet->ports, link) {
		if (port_shows_built_in_manager(port_of(phy)))
			return phy;
	}
	return &container_of(subnet->switches.next, struct fabric_switch, subnet_link)->management;
}
