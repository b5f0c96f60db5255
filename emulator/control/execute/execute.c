// SPDX-License-Identifier: MIT
#include "emulator/control/execute/execute.h"

#include "common/clock.h"
#include "emulator/control/execute/baseline.h"
#include "emulator/control/execute/real_scope.h"
#include "emulator/control/grammar/lookup.h"
#include "emulator/hca/core/names.h"
#include "emulator/hca/core/trace_record.h"
#include "emulator/hca/direct/route.h"
#include "emulator/shared/text/shortage.h"

/* A switch's port stands for the link that it is an end of. */
static int look_up_switch(struct invocation *in, const struct place *place)
{
	const struct link_end *end;

	in->named_switch = lookup_switch(in->hca, place->device, in->problem);
	if (!in->named_switch)
		return -1;
	if (!place->port)
		return 0;
	end = switch_end(in->named_switch, place->port);
	if (!end || !end->peer)
		return problem_set(in->problem, "switch %s has no cable at port %u", place->device,
				   place->port);
	in->cable = end->cable;
	in->port = port_of(fabric_port_at(end->peer));
	in->device = in->port ? in->port->device : NULL;
	return 0;
}

/* Fills in what the command's names stand for, and then makes the command's own check. */
static int look_up(struct invocation *in)
{
	const struct command *command = in->command;
	const struct place *place = command->place.device[0] ? &command->place : &command->match.on;
	const char *need = command_emulator_need(command);

	if (need && lookup_is_real(in->hca, place))
		return problem_set(in->problem,
				   "%s is a real device, and this needs the emulator %s",
				   place->device, need);
	if (command_has(command, COMMAND_TAKES_SWITCH) && lookup_is_switch(in->hca, place)) {
		if (look_up_switch(in, place))
			return -1;
	} else if (command->place.device[0]) {
		in->device = lookup_device(in->hca, place, in->problem);
		if (!in->device)
			return -1;
		in->port = place->port ? port_find(in->device, place->port) : NULL;
	}
	if (selector_init(&in->selector, in->hca, &command->match, in->problem))
		return -1;
	return command->type->check ? command->type->check(in) : 0;
}

int control_check(struct invocation *in)
{
	struct command inner = *in->command;
	int result = look_up(in);

	while (command_descend(&inner, in->problem, &result))
		result = look_up(&(struct invocation){
			.hca = in->hca, .command = &inner, .problem = in->problem });
	return result;
}

int control_execute(struct hca *hca, const char *text, FILE *output, struct problem *problem)
{
	const uint64_t started = clock_now();
	struct command command;
	struct invocation in = {
		.hca = hca, .command = &command, .text = text, .output = output, .problem = problem
	};
	bool changes;
	int result;

	if (command_parse(text, &command, problem) || control_check(&in))
		return -1;
	changes = !command_has(&command, COMMAND_CHANGES_NOTHING);
	if (changes && baseline_ensure(hca, problem))
		return -1;
	if (command_needs_script(&command))
		return problem_set(problem, "only a script can do that");
	if (in.device && in.device->state == DEVICE_REMOVED &&
	    command_has(&command, COMMAND_NEEDS_DEVICE))
		return problem_set(problem, "%s is removed (\"device add\" brings it back)",
				   device_label(in.device).text);
	result = command.type->run(&in);
	if (changes)
		routes_review(hca);
	if (result)
		return -1;
	command_announce_calls(hca, &command);
	if (changes)
		TRACE(hca, .kind = TRACE_COMMAND,
		      .command = { text, started, command_has(&command, COMMAND_IS_SETTING) });
	return 0;
}

int control_perform(struct hca *hca, const char *text, struct problem *problem)
{
	FILE *nowhere = fopencookie(NULL, "w", (cookie_io_functions_t){ 0 });
	int result;

	if (!nowhere)
		return problem_set(problem, HCA_LACKS_MEMORY_WORDS);
	result = control_execute(hca, text, nowhere, problem);
	fclose(nowhere);
	return result;
}
