// SPDX-License-Identifier: MIT
#include "emulator/hca/ports/cable.h"

#include <stdlib.h>

#include "emulator/hca/ports/link.h"

static void follow_plug(struct plug *plug)
{
	struct cable *cable = container_of(plug, struct cable, plug);

	link_follow(cable->hca, cable->end);
}

int cables_lay(struct hca *hca, const struct topology_spec *spec)
{
	struct topology *topology = &hca->fabric.topology;

	hca->sweeps = calloc(spec->switch_count, sizeof(*hca->sweeps));
	hca->cables = calloc(spec->cable_count + 1, sizeof(*hca->cables));
	if (!hca->sweeps || !hca->cables || !topology_build(topology, spec))
		return ENOMEM;
	hca->cable_count = spec->cable_count;
	for_each_cable(cable, hca) {
		const struct cable_spec *laid = &spec->cables[cable - hca->cables];

		*cable = (struct cable){
			.hca = hca,
			.end = topology_end(topology, laid->ends[0]),
			.plug = { .follow = follow_plug, .timers = &hca->timers, .plugged = true },
			.speed = laid->speed,
		};
		cable->end->cable = cable->end->peer->cable = cable;
	}
	return 0;
}

void cables_free(struct hca *hca)
{
	topology_free(&hca->fabric.topology);
	free(hca->cables);
	free(hca->sweeps);
}

static void mend(struct cable *cable)
{
	cable->is_cut = false;
	link_enable(cable->end);
}

void cable_plug(struct cable *cable, bool plugged)
{
	if (plugged)
		mend(cable);
	plug_set(&cable->plug, plugged);
}

void cable_flap(struct cable *cable, const struct flap *flap)
{
	plug_flap(&cable->plug, flap);
	mend(cable);
}

void cable_cut(struct cable *cable)
{
	cable->is_cut = true;
	link_follow(cable->hca, cable->end);
}

void cables_heal_all(struct hca *hca)
{
	for_each_cable(cable, hca) {
		if (cable->is_cut) {
			cable->is_cut = false;
			link_follow(hca, cable->end);
		}
	}
}

void switches_clear_counters(struct hca *hca)
{
	for_each_switch(each, &hca->fabric.topology) {
		each->management.corrupt_packets = each->management.long_packets = 0;
		for (uint32_t number = 0; number <= each->spec.port_count; number++)
			link_clear_counters(switch_end(each, number));
	}
}
