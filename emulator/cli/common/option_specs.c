// SPDX-License-Identifier: MIT
#include "emulator/cli/common/options.h"

#include <stddef.h>
#include <string.h>

#define FOR_ALL (~0U)
#define FOR_FABRICS (~(FOR(EXPLORE) | FOR(DOCTOR) | FOR(PROFILE) | FOR(RXE) | FOR(HELP)))
#define FIELD(member) offsetof(struct options, member)

const struct subcommand_spec subcommands[SUBCOMMAND_CONTROL] = {
	[SUBCOMMAND_RUN] = { "run", "[OPTION]... -- COMMAND...",
			     "run COMMAND on a fabric, and exit with its status" },
	[SUBCOMMAND_PAIR] = { "pair", "[OPTION]... -- COMMAND...",
			      "run a server and, once it listens, its client" },
	[SUBCOMMAND_EXPLORE] = { "explore", "[OPTION]... -- COMMAND...",
				 "try faults on COMMAND, and report its bugs" },
	[SUBCOMMAND_START] = { "start", "[OPTION]...", "start a fabric, and print its directory" },
	[SUBCOMMAND_STOP] = { "stop", "", "stop a fabric" },
	[SUBCOMMAND_ENV] = { "env", "[--prefix]", "print the variables that programs need" },
	[SUBCOMMAND_EXPORT] = { "export", "[OPTION]... DIR",
				"keep DIR in step with a node's sysfs" },
	[SUBCOMMAND_SSH] = { "ssh", "[OPTION]... NODE [COMMAND]...",
			     "run COMMAND on a node, as ssh would" },
	[SUBCOMMAND_DOCTOR] = { "doctor", "", "say what works on this host, and why not" },
	[SUBCOMMAND_PROFILE] = { "profile", "DEVICE | --from FILE",
				 "print a configuration that imitates a real device" },
	[SUBCOMMAND_RXE] = { "rxe", "add|del INTERFACE | list",
			     "manage the kernel's Soft-RoCE devices" },
	[SUBCOMMAND_HELP] = { "help", "[TOPIC]", "explain one topic, with an example" },
};

const struct option_spec option_specs[] = {
	{ "--fabric", "DIR|new", OPTION_TEXT, FOR_FABRICS, FIELD(fabric),
	  "the fabric's directory (default $VERBSIM_FABRIC, or new)" },
	{ "--config", "FILE", OPTION_TEXT, FOR_PROGRAMS | FOR(START), FIELD(config),
	  "the devices of a new fabric (default vsim0 and vsim1)" },
	{ "--card", "NAME|FILE", OPTION_TEXT, FOR_PROGRAMS | FOR(START), FIELD(card),
	  "a new fabric's devices play a real card, such as connectx-7" },
	{ "--set", "KEY=VALUE", OPTION_LIST, FOR_PROGRAMS | FOR(START), FIELD(settings),
	  "a key for every device of a new fabric; repeatable" },
	{ "--nodes", "N", OPTION_TEXT, FOR_PROGRAMS | FOR(START), FIELD(nodes),
	  "a new fabric has node1 to nodeN, with one device each" },
	{ "--node", "NAME", OPTION_TEXT, FOR_PROGRAMS | FOR(ENV) | FOR(EXPORT), FIELD(node),
	  "the node that programs are on" },
	{ "--devices", "KIND", OPTION_TEXT, FOR_RUNS | FOR(ENV), FIELD(devices),
	  "programs see emulated (the default), real or all devices" },
	{ "--path", "auto|packet", OPTION_SETTING, FOR_PROGRAMS | FOR(START), FIELD(path),
	  "packet turns the direct path off" },
	{ "--do", "'CONTROL'", OPTION_LIST, FOR_PROGRAMS | FOR(START), FIELD(setup),
	  "a control command to run first; repeatable" },
	{ "--scenario", "FILE", OPTION_TEXT, FOR_PROGRAMS, FIELD(scenario),
	  "control commands, one a line, to run beside the program" },
	{ "--seed", "N", OPTION_SETTING, FOR_PROGRAMS | FOR(START), FIELD(seed),
	  "repeats the decisions that faults make by chance" },
	{ "--timer-scale", "X", OPTION_SETTING, FOR_PROGRAMS | FOR(START), FIELD(timer_scale),
	  "multiplies retry, RNR and rdma_cm timers, as in 0.01" },
	{ "--awkward", "[=HABIT,...]", OPTION_CHOICE, FOR_PROGRAMS | FOR(START), FIELD(awkward),
	  "the device does the least convenient legal thing" },
	{ "--check", "off|warn|fail", OPTION_SETTING, FOR_PROGRAMS | FOR(START), FIELD(check),
	  "look for misuse of verbs; add ,no-FINDING to leave one out" },
	{ "--quiet", "", OPTION_FLAG, FOR_PROGRAMS | FOR(START), FIELD(quiet),
	  "do not explain failures on programs' standard error" },
	{ "--capture", "FILE.pcap", OPTION_TEXT, FOR_RUNS | FOR(START), FIELD(capture),
	  "record every packet, for Wireshark" },
	{ "--headers-only", "", OPTION_FLAG, FOR_RUNS | FOR(START), FIELD(headers_only),
	  "leave programs' data out of the capture" },
	{ "--timeline", "FILE.json", OPTION_TEXT, FOR_RUNS | FOR(START), FIELD(timeline),
	  "record requests, faults and events, for Perfetto" },
	{ "--record", "FILE.json", OPTION_TEXT, FOR_RUNS, FIELD(record),
	  "at the end, write what the run did: call sites, traffic, errors" },
	{ "--timeout", "TIME", OPTION_TEXT, FOR_PROGRAMS, FIELD(timeout),
	  "after TIME, such as 10s, print the status and end the run" },
	{ "--client", "'COMMAND'", OPTION_TEXT, FOR(PAIR) | FOR(EXPLORE), FIELD(client),
	  "pair's client, for sh (default COMMAND 127.0.0.1 or node1)" },
	{ "--patient", "", OPTION_FLAG, FOR(PAIR), FIELD(patient),
	  "when one side of pair fails, let the other take its time" },
	{ "--pair", "", OPTION_FLAG, FOR(EXPLORE), FIELD(pair),
	  "explore COMMAND as pair runs it; --client implies this" },
	{ "--faults", "FAMILY,...", OPTION_TEXT, FOR(EXPLORE), FIELD(faults),
	  "of calls, links, processes, packets, races (default all)" },
	{ "--budget", "TIME", OPTION_TEXT, FOR(EXPLORE), FIELD(budget),
	  "explore for TIME, with pairs of faults if that allows" },
	{ "--out", "DIR", OPTION_TEXT, FOR(EXPLORE), FIELD(out),
	  "for explore's report (default verbsim-explore)" },
	{ "--known", "FILE.json", OPTION_TEXT, FOR(EXPLORE), FIELD(known),
	  "an earlier report, whose findings do not fail explore" },
	{ "--jobs", "N", OPTION_TEXT, FOR(EXPLORE), FIELD(jobs),
	  "trials side by side (default one for each CPU)" },
	{ "--prefix", "", OPTION_FLAG, FOR(ENV), FIELD(prefix),
	  "make env print \"env NAME=VALUE...\", not exports" },
	{ "--detach", "", OPTION_FLAG, FOR(EXPORT), FIELD(detach),
	  "export returns once DIR is ready, and the fabric keeps it" },
	{ "--watch", "", OPTION_FLAG, FOR(CONTROL), FIELD(watch),
	  "make status repeat, with rates, until the fabric ends" },
	{ "--interval", "TIME", OPTION_TEXT, FOR(CONTROL), FIELD(interval),
	  "between the repeats of --watch (default 1s)" },
	{ "--from", "FILE", OPTION_TEXT, FOR(PROFILE), FIELD(from),
	  "profile pasted ibv_devinfo -v, ibstat or show_gids output" },
	{ "--help", "", OPTION_FLAG, FOR_ALL, FIELD(help), "print this text" },
	{ "--version", "", OPTION_FLAG, FOR_ALL, FIELD(version), "print the version" },
};

const size_t option_count = sizeof(option_specs) / sizeof(option_specs[0]);
_Static_assert(sizeof(option_specs) <= MAX_OPTIONS * sizeof(option_specs[0]), "too many options");

const char *const device_kinds[] = { "emulated", "real", "all", NULL };

const struct option_spec *find_option(const char *word)
{
	size_t length;

	if (!strcmp(word, "-h"))
		word = "--help";
	length = strcspn(word, "=");
	for (size_t i = 0; i < option_count; i++) {
		if (!strncmp(word, option_specs[i].name, length) && !option_specs[i].name[length])
			return &option_specs[i];
	}
	return NULL;
}
