// SPDX-License-Identifier: MIT
#include "emulator/cli/stand_ins/stand_ins.h"

#include <getopt.h>
#include <stdlib.h>

#include "common/list.h"
#include "emulator/cli/fabric/stand_in.h"
#include "emulator/cli/stand_ins/rdma_print.h"
#include "emulator/cli/stand_ins/rdma_records.h"
#include "emulator/cli/stand_ins/rdma_resources.h"
#include "emulator/shared/host/host_rdma.h"
#include "emulator/shared/socket/endpoint.h"
#include "emulator/shared/socket/sysfs_message.h"

#define USAGE                                                                            \
	"rdma [-d] [-j] [-p] link [show [DEV[/PORT]]] | dev [show [DEV]] | "             \
	"resource [show [DEV | qp|cm_id|cq|mr|pd|ctx|srq [FILTER VALUE]...]] | "         \
	"statistic [show | qp show | qp mode | mode [supported]] [link [DEV[/PORT]]] | " \
	"statistic show mr [mrn N]"

typedef int reader(json_t *records, const char *only, struct problem *problem);

struct invocation {
	const struct rdma_object *object; /* NULL asks for help */
	reader *read;
	const char *only;
	struct rdma_filter filter; /* has a kind only for a list of resources */
	struct rdma_style style;
	char **words; /* those that are not options */
	int word_count;
	bool wants_driver_details; /* which only a real device has */
	bool with_host;
};

struct rdma_object {
	const char *name;
	/* Takes the words after the name, which end in NULL. */
	int (*parse)(struct invocation *invocation, char **words, struct problem *problem);
	reader *read;
	enum rdma_heading heading;
	bool has_details;
};

static int refuse(const char *word, struct problem *problem)
{
	return problem_set(problem,
			   "rdma: verbsim's stand-in does not know \"%.200s\"; it has only: " USAGE,
			   word);
}

/* Moves past the next word if it abbreviates @whole. */
static bool take(char ***words, const char *whole)
{
	const bool fits = **words && rdma_abbreviates(**words, whole);

	*words += fits;
	return fits;
}

/* "show" may be left out only at the end. */
static bool take_show(char ***words)
{
	return !**words || take(words, "show") || take(words, "list");
}

static int parse_place(struct invocation *invocation, char **words, struct problem *problem)
{
	invocation->only = *words;
	return *words && words[1] ? refuse(words[1], problem) : 0;
}

static int parse_show(struct invocation *invocation, char **words, struct problem *problem)
{
	return take_show(&words) ? parse_place(invocation, words, problem) :
				   refuse(*words, problem);
}

static int parse_link(struct invocation *invocation, char **words, struct problem *problem)
{
	if (*words && !take(&words, "link"))
		return refuse(*words, problem);
	return parse_place(invocation, words, problem);
}

static int parse_list(struct invocation *invocation, const struct rdma_kind *kind, char **words,
		      struct problem *problem)
{
	struct rdma_filter *filter = &invocation->filter;

	*filter = (struct rdma_filter){ .kind = kind, .words = words };
	if (rdma_filter_check(filter, problem))
		return -1;
	invocation->only = filter->place;
	invocation->style.heading = rdma_kind_is_on_links(kind) ? HEADING_LINK : HEADING_DEVICE;
	return 0;
}

static int parse_resource(struct invocation *invocation, char **words, struct problem *problem)
{
	const struct rdma_kind *kind;

	if (!take_show(&words))
		return refuse(*words, problem);
	kind = *words ? rdma_kind_named(*words) : NULL;
	if (kind)
		return parse_list(invocation, kind, words + 1, problem);
	return *words && words[1] ? refuse(*words, problem) :
				    parse_place(invocation, words, problem);
}

static int parse_qp_statistic(struct invocation *invocation, char **words, struct problem *problem)
{
	invocation->style.heading = HEADING_LINK;
	if (take(&words, "mode")) {
		invocation->read = rdma_read_counter_modes;
		return parse_link(invocation, words, problem);
	}
	invocation->read = rdma_read_nothing;
	if (!take_show(&words) || (*words && !take(&words, "link")))
		return refuse(*words, problem);
	invocation->only = *words;
	return *words ? rdma_filter_check(
				&(struct rdma_filter){ &rdma_qp_counters, .words = words + 1 },
				problem) :
			0;
}

static int parse_statistic(struct invocation *invocation, char **words, struct problem *problem)
{
	const bool shows = take_show(&words);

	if (take(&words, "mr"))
		return parse_list(invocation, &rdma_mr_counters, words, problem);
	if (shows)
		return parse_link(invocation, words, problem);
	if (take(&words, "qp"))
		return parse_qp_statistic(invocation, words, problem);
	if (!take(&words, "mode"))
		return refuse(*words, problem);
	invocation->read = rdma_read_nothing;
	if (take(&words, "show"))
		return parse_place(invocation, words, problem);
	take(&words, "supported");
	return parse_link(invocation, words, problem);
}

static const struct rdma_object objects[] = {
	{ "dev", parse_show, rdma_read_devices, HEADING_INDEX, true },
	{ "link", parse_show, rdma_read_links, HEADING_LINK, true },
	{ "resource", parse_resource, rdma_read_summaries, HEADING_INDEX, false },
	{ "statistic", parse_statistic, rdma_read_counters, HEADING_COUNTERS, false },
};

static const struct rdma_object *object_named(const char *word)
{
	/* iproute2 takes "s" for "system", not for "statistic". */
	if (rdma_abbreviates(word, "system"))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(objects); i++) {
		if (rdma_abbreviates(word, objects[i].name))
			return &objects[i];
	}
	return NULL;
}

/* @words ends in NULL. */
static int parse_words(struct invocation *invocation, char **words, struct problem *problem)
{
	const struct rdma_object *object;

	if (!*words || rdma_abbreviates(*words, "help"))
		return 0;
	object = object_named(*words);
	if (!object)
		return refuse(*words, problem);
	if (*++words && rdma_abbreviates(*words, "help"))
		return 0;
	invocation->object = object;
	invocation->read = object->read;
	invocation->style.heading = object->heading;
	return object->parse(invocation, words, problem);
}

static int parse(struct invocation *invocation, int argc, char **argv, struct problem *problem)
{
	static const struct option names[] = {
		{ "details", no_argument, NULL, 'd' },
		{ "json", no_argument, NULL, 'j' },
		{ "pretty", no_argument, NULL, 'p' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int option;

	opterr = false;
	while ((option = getopt_long_only(argc, argv, "djph", names, NULL)) != -1) {
		if (option == '?')
			return refuse(optopt ? (char[]){ '-', optopt, '\0' } : argv[optind - 1],
				      problem);
		if (option == 'h')
			return 0;
		invocation->wants_driver_details |= option == 'd' && invocation->style.details;
		invocation->style.details |= option == 'd';
		invocation->style.json |= option == 'j';
		invocation->style.pretty |= option == 'p';
	}
	invocation->words = argv + optind;
	invocation->word_count = argc - optind;
	return parse_words(invocation, invocation->words, problem);
}

static int read_emulated(const struct invocation *invocation, json_t *records,
			 struct problem *problem)
{
	if (invocation->filter.kind)
		return rdma_read_resources(records, &invocation->filter, problem);
	if (invocation->read(records, invocation->only, problem))
		return -1;
	return invocation->style.details && invocation->object->has_details ?
		       rdma_add_details(records, problem) :
		       0;
}

/* The options are spelt again, since iproute2 takes no long one after a single dash. */
static int show_real(const struct invocation *invocation, json_t *records, struct problem *problem)
{
	const struct rdma_style *style = &invocation->style;
	const char *start[] = { RDMA_STAND_IN, style->json ? "-j" : NULL,
				style->pretty ? "-p" : NULL, style->details ? "-d" : NULL,
				invocation->wants_driver_details ? "-d" : NULL };
	const size_t size = (invocation->word_count + 1) * sizeof(char *);
	const char **argv = alloca(sizeof(start) + size), **next = argv;

	for (size_t i = 0; i < ARRAY_SIZE(start); i++) {
		if (start[i])
			*next++ = start[i];
	}
	memcpy(next, invocation->words, size);
	return rdma_real_show(argv, style->json ? records : NULL, problem);
}

static int gather(const struct invocation *invocation, json_t *records, struct problem *problem)
{
	json_t *emulated;
	int result;

	if (invocation->with_host && !invocation->only && show_real(invocation, records, problem))
		return -1;
	emulated = json_array();
	result = read_emulated(invocation, emulated, problem);
	json_array_extend(records, emulated);
	json_decref(emulated);
	return result;
}

static int show(const struct invocation *invocation, struct problem *problem)
{
	json_t *records = json_array();
	int result = 0;

	if (!invocation->object)
		puts("Usage: " USAGE "\nThis is verbsim's stand-in for iproute2's rdma.");
	else if (gather(invocation, records, problem))
		result = -1;
	else
		rdma_print(records, &invocation->style);
	json_decref(records);
	if (fflush(stdout) || ferror(stdout))
		return problem_set(problem, "rdma: cannot write to standard output");
	return result;
}

static bool devices_are(const char *choice)
{
	const char *chosen = getenv(ENDPOINT_DEVICES_VARIABLE);

	return chosen && !strcmp(chosen, choice);
}

/* Beside the kernel's devices, the stand-in keeps only the listings that have emulated ones. */
static int serve(int argc, char **argv, struct problem *problem)
{
	struct invocation invocation = { .with_host = devices_are("all") && host_has_rdma() };
	char **as_given = alloca((argc + 1) * sizeof(*argv));
	int refused;

	memcpy(as_given, argv, (argc + 1) * sizeof(*argv));
	refused = parse(&invocation, argc, argv, problem);
	if (devices_are("real") ||
	    (invocation.with_host &&
	     (refused || !invocation.object ||
	      (invocation.only && host_has_entry(SYSFS_CLASS_PATH, invocation.only)))))
		return rdma_real_become(as_given, problem);
	return refused ? -1 : show(&invocation, problem);
}

int rdma_tool_main(int argc, char **argv)
{
	struct problem problem;

	if (!serve(argc, argv, &problem))
		return EXIT_SUCCESS;
	fprintf(stderr, "%s\n", problem.text);
	return EXIT_FAILURE;
}
