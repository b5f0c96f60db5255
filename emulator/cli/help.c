// SPDX-License-Identifier: MIT
#include "emulator/cli/help.h"

#include <stdlib.h>
#include <string.h>

#include "emulator/cli/common/report.h"
#include "emulator/control/execute/commands.h"

#define LINE_WIDTH 80

/* Only the prose. Usage lines and options come from the parsers' own tables. */
static const struct help_topic {
	const char *name;
	const char *manual_page;
	const char *text;
	const char *example; /* lines for a shell */
} help_topics[] = {
	{ "run", "verbsim(1)",
	  "Runs COMMAND on a fabric: the one that --fabric or $VERBSIM_FABRIC names, or\n"
	  "else a new one that ends with the run. Exits with the command's status, 123 if a\n"
	  "check, an expect or a scenario failed, 124 on a time-out, and 125 if verbsim\n"
	  "itself failed.\n",
	  "  verbsim run -- ibv_devinfo\n" },
	{ "pair", "verbsim(1)",
	  "Runs COMMAND as a server and, once it listens, as its client with 127.0.0.1\n"
	  "added. Exits as run does, with the status of the side that failed first.\n",
	  "  verbsim pair -- ibv_rc_pingpong\n" },
	{ "explore", "verbsim(1)",
	  "Runs COMMAND undisturbed, and then once for each fault that it could meet. A\n"
	  "crash, a hang, a misuse, a leak or a needless failure is a finding, with a line\n"
	  "that repeats it. With --scenario, that file is the only trial. Exits with 123 if\n"
	  "there are new findings, and 125 if COMMAND does not pass undisturbed.\n",
	  "  verbsim explore --faults races --out found --pair -- ibv_rc_pingpong -n 10\n" },
	{ "start", "verbsim(1)",
	  "Starts a fabric that lasts until verbsim stop, and prints its directory.\n",
	  "  export VERBSIM_FABRIC=$(verbsim start --fabric new)\n"
	  "  verbsim run -- ibv_devices\n"
	  "  verbsim stop\n" },
	{ "stop", "verbsim(1)",
	  "Stops a live fabric. Programs that still use it see their devices fail.\n",
	  "  fabric=$(verbsim start --fabric new)\n"
	  "  verbsim stop --fabric \"$fabric\"\n" },
	{ "env", "verbsim(1)",
	  "Prints the variables that put a program on a live fabric without verbsim run.\n",
	  "  $(verbsim env --prefix) ibv_devices\n" },
	{ "export", "verbsim-sysfs(7)",
	  "Keeps DIR in step with a node's /sys, for programs that no preload reaches, such\n"
	  "as node_exporter --path.sysfs DIR. Prints DIR once it is ready, and removes its\n"
	  "files when the fabric ends or a signal comes. What a control command changes is\n"
	  "in DIR when the command returns.\n",
	  "  verbsim export --detach sys\n"
	  "  cat sys/class/infiniband/vsim0/ports/1/state\n" },
	{ "ssh", "verbsim(1)",
	  "Runs COMMAND on this machine, as a program of NODE. It makes no connection.\n"
	  "Exits with the command's status, or 255.\n",
	  "  verbsim run --fabric new --nodes 2 -- verbsim ssh node2 hostname\n" },
	{ "doctor", "verbsim-host(7)",
	  "Tries what the emulator and real devices need of this host, and says what is\n"
	  "missing.\n",
	  "  verbsim doctor\n" },
	{ "profile", "verbsim-host(7)",
	  "Prints a configuration with the limits of a real device, for --config. With\n"
	  "--from, it reads pasted ibv_devinfo -v, ibstat or show_gids output instead, from\n"
	  "FILE or, for -, standard input.\n",
	  "  verbsim profile mlx5_0 > card.ini\n"
	  "  verbsim profile --from report.txt > cluster.ini\n" },
	{ "rxe", "verbsim-host(7)",
	  "Adds, deletes or lists the kernel's Soft-RoCE devices. Adding and deleting need\n"
	  "root.\n",
	  "  verbsim rxe list\n" },
	{ "help", "verbsim(1)",
	  "Explains one topic, or lists them. verbsim --help lists every command and\n"
	  "option.\n",
	  "  verbsim help fault\n" },
	{ "config", "verbsim-config(5)",
	  "--config FILE gives a new fabric its devices, each in a section [device NAME] or\n"
	  "[device NODE:NAME]. Every key is optional. Common keys are link, ports, switch\n"
	  "and mtu.\n",
	  "  printf '%s\\n' '[device vsim0]' 'link = roce' 'ports = 2' > roce.ini\n"
	  "  verbsim run --fabric new --config roce.ini -- ibv_devinfo\n" },
	{ "card", "verbsim-cards(7)",
	  "--card NAME makes a new fabric's devices play connectx-6, connectx-7, e810,\n"
	  "broadcom or soft-roce, or the card in a file. --set KEY=VALUE then sets a key on\n"
	  "every device, such as link=roce or without=srq.\n",
	  "  verbsim run --fabric new --card connectx-7 --set link=roce -- ibv_devinfo\n" },
	{ "scenario", "verbsim-scenario(5)",
	  "--scenario FILE runs control commands, one a line, beside the program. The lines\n"
	  "before the first wait or sleep are in force when it starts. A line that fails\n"
	  "makes the run exit with 123.\n",
	  "  printf '%s\\n' 'wait packets 100' 'port flap vsim0/1 for 10ms' > flap.scenario\n"
	  "  verbsim pair --scenario flap.scenario -- ibv_rc_pingpong\n" },
	{ "nodes", "verbsim-nodes(7)",
	  "A node is an emulated host, with its own name, addresses and devices. --nodes N\n"
	  "makes node1 to nodeN, and --node NAME chooses the one that a program is on.\n",
	  "  verbsim run --fabric new --nodes 2 --node node2 -- hostname\n" },
	{ "capture", "verbsim-traces(7)",
	  "--capture records every packet, for Wireshark. --headers-only leaves the data\n"
	  "out.\n",
	  "  verbsim pair --capture run.pcap -- ibv_rc_pingpong\n" },
	{ "record", "verbsim-traces(7)",
	  "--record writes what a run did as JSON: how its commands ended, each process's\n"
	  "call sites and leftovers, the connections, and the last packets and events.\n",
	  "  verbsim pair --record run.json -- ibv_rc_pingpong\n" },
	{ "timeline", "verbsim-traces(7)",
	  "--timeline records requests, faults and events, for Perfetto.\n",
	  "  verbsim pair --timeline run.json -- ibv_rc_pingpong\n" },
	{ "status", "verbsim-commands(7)",
	  "Shows devices, switches and each process's objects. --watch repeats it, with rates.\n"
	  "--dot prints the topology for Graphviz: verbsim status --dot | dot -Tsvg > fabric.svg\n",
	  "  verbsim status --json\n" },
	{ "events", "verbsim-commands(7)",
	  "Lists asynchronous events, explanations of failures and the checker's findings.\n",
	  "  verbsim events\n" },
	{ "activity", "verbsim-commands(7)",
	  "Says whether the fabric has anything left to do, and counts its progress.\n",
	  "  verbsim activity --json\n" },
	{ "port", "verbsim-commands(7)",
	  "Fails, restores or changes a port. Every open context of its device gets the\n"
	  "event.\n",
	  "  verbsim port down vsim0/1\n"
	  "  verbsim port up vsim0/1\n" },
	{ "device", "verbsim-commands(7)",
	  "Fails or unplugs a device, or brings it back. Contexts that were open stay\n"
	  "failed.\n",
	  "  verbsim device remove vsim1\n"
	  "  verbsim device add vsim1\n" },
	{ "link", "verbsim-commands(7)",
	  "Stops or restores the traffic between two ports. Both stay active, with no\n"
	  "event.\n",
	  "  verbsim link cut vsim0/1 vsim1/1\n" },
	{ "switch", "verbsim-commands(7)",
	  "Takes every port of a switch down, or brings them back.\n",
	  "  verbsim switch down switch0\n" },
	{ "qp", "verbsim-commands(7)", "Moves each matching QP to ERR, with IBV_EVENT_QP_FATAL.\n",
	  "  verbsim qp fatal on vsim0\n" },
	{ "process", "verbsim-faults(7)",
	  "Kills each matching program of the fabric, with SIGKILL.\n",
	  "  verbsim process kill on vsim1\n" },
	{ "node", "verbsim-faults(7)",
	  "Silences a node's ports and then kills its programs, so that peers are not told;\n"
	  "or brings its ports back.\n",
	  "  verbsim run --fabric new --nodes 2 -- \\\n"
	  "      sh -c 'verbsim node crash node2; verbsim status; verbsim node boot node2'\n" },
	{ "cq", "verbsim-commands(7)",
	  "Fails each matching CQ as an overrun would, and moves its QPs to ERR.\n",
	  "  verbsim cq error on vsim0\n" },
	{ "srq", "verbsim-commands(7)", "Fails each matching SRQ, and moves its QPs to ERR.\n",
	  "  verbsim srq error on vsim0\n" },
	{ "fault", "verbsim-faults(7)",
	  "A fault is a named rule: an action on the packets, calls or events that match.\n",
	  "  verbsim pair --do 'fault add lossy drop after 10 times 1' -- ibv_rc_pingpong\n" },
	{ "reset", "verbsim-faults(7)",
	  "Undoes faults, so that the next test can use the same fabric.\n", "  verbsim reset\n" },
	{ "baseline", "verbsim-commands(7)",
	  "Makes the fabric's present state the one that reset all returns to.\n",
	  "  verbsim baseline\n" },
	{ "wait", "verbsim-faults(7)",
	  "Returns once a condition holds. Exits with 123 if it times out.\n",
	  "  verbsim wait qps 2 state RTS timeout 10s\n" },
	{ "expect", "verbsim-faults(7)",
	  "Checks a condition, and exits with 123 if it does not hold. In --do, it is\n"
	  "checked when the program has ended.\n",
	  "  verbsim pair --do 'expect exactly completions RETRY_EXC_ERR 0' -- ibv_rc_pingpong\n" },
	{ "sleep", "verbsim-faults(7)", "Pauses a scenario.\n", "  verbsim sleep 10ms\n" },
	{ "path", "verbsim-commands(7)",
	  "packet sends all traffic as packets. auto lets programs copy directly where no\n"
	  "fault or trace needs packets.\n",
	  "  verbsim path packet\n" },
	{ "timer-scale", "verbsim-faults(7)",
	  "Multiplies the retry, RNR and rdma_cm timers, so that a time-out comes sooner.\n",
	  "  verbsim timer-scale 0.01\n" },
	{ "awkward", "verbsim-faults(7)",
	  "Makes devices do the least convenient legal thing, which exposes a program's\n"
	  "races.\n",
	  "  verbsim pair --awkward -- ibv_rc_pingpong\n" },
	{ "check", "verbsim-checker(7)",
	  "Looks for misuse of verbs. With fail, an error makes run and pair exit with 123.\n",
	  "  verbsim pair --check fail -- ibv_rc_pingpong\n" },
	{ "quiet", "verbsim-commands(7)",
	  "Stops or resumes the explanations of failures on programs' standard error.\n",
	  "  verbsim quiet on\n" },
	{ "seed", "verbsim-faults(7)", "Repeats the decisions that faults make by chance.\n",
	  "  verbsim seed 42\n" },
	{ 0 },
};

static void print_entry(const char *name, const char *arguments, int width, const char *help)
{
	const char *gap = strncmp(arguments, "[=", 2) ? " " : "";

	printf("  %s%s%-*s %s\n", name, gap, width + 1 - (int)(strlen(name) + strlen(gap)),
	       arguments, help);
}

/* Those that apply to any of @mask's subcommands. */
static void print_options(unsigned int mask)
{
	puts("\nOptions:");
	for (const struct option_spec *spec = option_specs; spec < option_specs + option_count;
	     spec++) {
		if (spec->subcommands & mask)
			print_entry(spec->name, spec->argument, 20, spec->help);
	}
}

static void print_subcommands(void)
{
	puts("Usage: verbsim SUBCOMMAND [OPTION]...\n"
	     "Runs RDMA programs on a private fabric of software HCAs.\n\nSubcommands:");
	for (enum subcommand i = SUBCOMMAND_RUN; i < SUBCOMMAND_CONTROL; i++)
		print_entry(subcommands[i].name, subcommands[i].arguments, 30, subcommands[i].help);
}

static void print_everything(void)
{
	print_subcommands();
	puts("\nControl commands, as subcommands for a live fabric or in --do:");
	grammar_print_usage(stdout);
	print_options(~0U);
	puts("\nrun and pair exit with the command's status, 123 if a check, an expect or a scenario\n"
	     "failed, 124 on a time-out, and 125 when verbsim itself fails. ssh exits with the command's\n"
	     "status, or 255. The others exit with 2 on a usage or file error.");
}

static void print_topic_names(const char *heading, bool of_control_commands)
{
	int column = LINE_WIDTH;

	printf("\n%s", heading);
	for (const struct help_topic *topic = help_topics; topic->name; topic++) {
		if (grammar_knows(topic->name) != of_control_commands)
			continue;
		if (column + (int)strlen(topic->name) >= LINE_WIDTH)
			column = printf("\n ");
		column += printf(" %s", topic->name);
	}
	putchar('\n');
}

static void print_overview(void)
{
	print_subcommands();
	print_topic_names("Topics, for verbsim help TOPIC:", false);
	print_topic_names("Topics on control commands, which inspect or break a live fabric:",
			  true);
	puts("\nverbsim --help lists every command and option.");
}

/* The grammar's lines for @noun, then its definitions of the terms that they use, such as MATCH. */
static void print_forms(const char *noun)
{
	struct problem forms = { "" };
	char *usage = NULL, *rest, *line;
	size_t size;
	FILE *text = open_memstream(&usage, &size);
	bool is_used = false;

	if (!text)
		return;
	grammar_print_usage(text);
	rest = fclose(text) ? NULL : usage;
	puts("Usage:");
	while ((line = strsep(&rest, "\n")) && *line) {
		line += strspn(line, " ");
		if (strcspn(line, " ") == strlen(noun) && !strncmp(line, noun, strlen(noun))) {
			printf("  verbsim %s\n", line);
			problem_append(&forms, "%s ", line);
		}
	}
	while ((line = strsep(&rest, "\n")) && *line) {
		const char *term = line + strlen("  ");

		if (*term != ' ') {
			is_used = memmem(forms.text, strlen(forms.text), term, strcspn(term, ":"));
			if (is_used)
				putchar('\n');
		}
		if (is_used)
			puts(line);
	}
	puts("\nGive it to a live fabric (--fabric DIR or $VERBSIM_FABRIC), or in a scenario.\n");
	free(usage);
}

static void print_topic(const struct help_topic *topic)
{
	enum subcommand i = SUBCOMMAND_RUN;

	while (i < SUBCOMMAND_CONTROL && strcmp(subcommands[i].name, topic->name) != 0)
		i++;
	if (i < SUBCOMMAND_CONTROL)
		printf("Usage: verbsim %s%s%s\n\n", topic->name,
		       *subcommands[i].arguments ? " " : "", subcommands[i].arguments);
	else if (grammar_knows(topic->name))
		print_forms(topic->name);
	fputs(topic->text, stdout);
	if (i < SUBCOMMAND_CONTROL)
		print_options(1U << i);
	printf("\nExample:\n%s\nMore in %s.\n", topic->example, topic->manual_page);
}

static int explain(const char *name)
{
	struct problem problem;

	problem_set(&problem, "no help on \"%.200s\"; the topics are", name);
	for (const struct help_topic *topic = help_topics; topic->name; topic++) {
		if (!strcasecmp(topic->name, name)) {
			print_topic(topic);
			return EXIT_SUCCESS;
		}
		problem_append(&problem, "%s %s", topic == help_topics ? "" : ",", topic->name);
	}
	return report_failure(EXIT_USAGE, &problem);
}

/* Later words are ignored, so that "help port down" explains port. */
int help_main(const struct options *options)
{
	if (options->command.count)
		return explain(options->command.words[0]);
	print_overview();
	return EXIT_SUCCESS;
}

int help_option_main(const struct options *options)
{
	if (options->subcommand == SUBCOMMAND_CONTROL)
		return explain(options->command.words[0]);
	if (options->subcommand != SUBCOMMAND_NONE)
		return explain(subcommands[options->subcommand].name);
	print_everything();
	return EXIT_SUCCESS;
}

void help_list_topics(void)
{
	for (const struct help_topic *topic = help_topics; topic->name; topic++)
		puts(topic->name);
}
