// SPDX-License-Identifier: MIT
#include "emulator/hca/ports/link.h"

#include "common/clock.h"
#include "emulator/fabric/routing.h"
#include "emulator/hca/direct/route.h"
#include "emulator/hca/ports/port_gids.h"
#include "emulator/hca/ports/sweep.h"

enum physical_state link_physical_state(const struct link_end *end)
{
	if (end->state != IBV_PORT_DOWN)
		return PHYSICAL_LINK_UP;
	return end->disabled || fabric_port_at(end)->roce ? PHYSICAL_DISABLED : PHYSICAL_POLLING;
}

/* The device's port at either end of the link, or NULL. */
static struct port *port_on(const struct link_end *end)
{
	return port_of(fabric_port_at(link_leads_to_device(end) ? end->peer : end));
}

struct link_speed link_speed_of(const struct link_end *end)
{
	if (end->cable)
		return end->cable->speed;
	return port_on(end) ? port_on(end)->speed : DEFAULT_LINK_SPEED;
}

void link_set_speed(struct link_end *end, struct link_speed speed)
{
	*(end->cable ? &end->cable->speed : &port_on(end)->speed) = speed;
}

static bool can_train(const struct link_end *end)
{
	const struct port *port = port_of(fabric_port_at(end));

	if (end->disabled || fabric_port_at(end)->attached_to->down)
		return false;
	if (!port)
		return end->peer &&
		       (!end->cable || (end->cable->plug.plugged && !end->cable->is_cut));
	return port->plug.plugged && port->netdev.has_carrier &&
	       port->device->state == DEVICE_WORKING && !port->device->node_crashed;
}

static void announce(struct port *port, enum ibv_port_state old)
{
	if (old == IBV_PORT_ACTIVE) {
		port_announce(port, IBV_EVENT_PORT_ERR);
		port_lose_groups(port);
	} else if (fabric_port_is_active(&port->phy)) {
		/* The built-in manager has forgotten the port, and says so as it brings it back. */
		if (!port->phy.roce && port->phy.subnet->has_manager)
			port_announce(port, IBV_EVENT_CLIENT_REREGISTER);
		port_announce(port, IBV_EVENT_PORT_ACTIVE);
	} else if (old == IBV_PORT_ARMED) {
		routes_review(port->device->hca); /* it has been receiving */
	}
}

static void enter(struct hca *hca, struct link_end *end, enum ibv_port_state state, bool is_quiet)
{
	struct port *port = port_of(fabric_port_at(end));
	const enum ibv_port_state old = end->state;

	if (state == old)
		return;
	if (port && state == IBV_PORT_ACTIVE && !port->phy.roce)
		sweep_if_pending(hca, port->phy.subnet); /* a manager routes before it activates */
	end->state = state;
	if (port && state == IBV_PORT_DOWN)
		port->neighbours.learned = 0;
	if (is_quiet)
		return;
	end->times_downed += state == IBV_PORT_DOWN;
	if (port) {
		announce(port, old);
	} else if (state < old || old == IBV_PORT_DOWN) {
		end->of_switch->port_state_change |= !link_is_managed(fabric_port_at(end));
		hca->mad_hooks->link_changed(hca, end);
	}
}

enum voice {
	AUDIBLE,
	QUIET_PORT, /* only the switches notice */
	SILENT,
};

/* A device's end comes last, since programs act on its event. */
static void enter_both(struct hca *hca, struct link_end *end, enum ibv_port_state state,
		       enum voice voice)
{
	struct link_end *last = link_leads_to_device(end) ? end->peer : end;

	if (last->peer)
		enter(hca, last->peer, state == IBV_PORT_ARMED ? IBV_PORT_ACTIVE : state,
		      voice == SILENT);
	enter(hca, last, state, voice != AUDIBLE);
}

static enum ibv_port_state state_once_trained(const struct link_end *end)
{
	const struct port *port = port_on(end);

	if (!link_is_managed(fabric_port_at(end)))
		return IBV_PORT_INIT;
	return port ? port->held_at : IBV_PORT_ACTIVE;
}

/* Returns whether a cable between switches has gone down or up. */
static bool train(struct hca *hca, struct link_end *end, enum voice voice)
{
	const bool up = can_train(end) && (!end->peer || can_train(end->peer));

	if (up == (end->state != IBV_PORT_DOWN))
		return false;
	if (up && end->peer && voice != SILENT && !hca->mad_hooks->negotiate(hca, end))
		return false;
	enter_both(hca, end, up ? state_once_trained(end) : IBV_PORT_DOWN, voice);
	if (end->cable)
		end->cable->changed_at = voice == SILENT ? 0 : clock_now();
	return end->cable;
}

static void follow_cables(struct hca *hca, struct subnet *subnet)
{
	routing_find_islands(subnet);
	routes_review(hca);
	if (subnet->has_manager)
		sweep_soon(hca, subnet);
}

void link_follow(struct hca *hca, struct link_end *end)
{
	if (train(hca, end, AUDIBLE))
		follow_cables(hca, fabric_port_at(end)->subnet);
}

void link_follow_device(struct port *port)
{
	train(port->device->hca, &port->phy.end, QUIET_PORT);
}

static bool train_cables(struct hca *hca, const struct subnet *subnet, enum voice voice)
{
	bool changed = false;

	list_for_each(struct fabric_switch, each, &subnet->switches, subnet_link) {
		for_each_end(end, each)
			changed |= end->cable && train(hca, end, voice);
	}
	return changed;
}

int links_start(struct hca *hca)
{
	for_each_port(port, hca)
		train(hca, &port->phy.end, SILENT);
	for_each_subnet(subnet, &hca->fabric.topology) {
		/* Ethernet's cables wait for no manager, whatever `sm` says. */
		subnet->has_manager |= subnet_is_all_roce(subnet);
		train_cables(hca, subnet, SILENT);
		routing_find_islands(subnet);
		if (subnet->has_manager && !sweep_now(hca, subnet))
			return ENOMEM;
	}
	return 0;
}

void links_set_switch_down(struct hca *hca, struct fabric_switch *chassis, bool down)
{
	struct subnet *subnet = chassis->management.subnet;

	chassis->down = down;
	if (train_cables(hca, subnet, AUDIBLE))
		follow_cables(hca, subnet);
	list_for_each(struct fabric_port, port, &subnet->ports, link) {
		if (port->attached_to == chassis)
			link_follow(hca, &port->end);
	}
}

void link_set_state(struct hca *hca, struct link_end *end, enum ibv_port_state state)
{
	enter(hca, end, state, false);
	routes_review(hca);
}

void link_set_disabled(struct hca *hca, struct link_end *end, bool disabled)
{
	end->disabled = disabled;
	link_follow(hca, end);
}

void link_retrain(struct hca *hca, struct link_end *end)
{
	link_set_disabled(hca, end, true);
	link_set_disabled(hca, end, false);
}

void link_configure(struct port *port, enum ibv_port_state state)
{
	if (port->phy.end.state != IBV_PORT_DOWN)
		enter_both(port->device->hca, &port->phy.end, state, AUDIBLE);
}
