// SPDX-License-Identifier: MIT
#include "emulator/cli/explore/learn.h"

#include "emulator/cli/common/report.h"
#include "emulator/cli/explore/baseline.h"
#include "emulator/cli/explore/console.h"

static const struct experiment undisturbed;

static json_t *run_once(struct bench *bench, struct problem *problem)
{
	struct errand errand = { 0 };
	json_t *result = NULL;

	if (bench_start(bench, &errand, problem))
		return NULL;
	while (!bench_collect(bench, &errand, &result, problem)) {
		console_progress("running the command undisturbed");
		if (bench_interruption()) {
			bench_cancel(bench, true);
			*problem->text = '\0';
			break;
		}
	}
	return result;
}

static bool has_passed(const json_t *result)
{
	const enum trial_outcome outcome = judge(NULL, &undisturbed, result).outcome;

	return commands_passed(result) && (outcome == OUTCOME_PASSED || outcome == OUTCOME_MISUSE);
}

/*
 * A record needs the packet path, on which a buffer is read later than on the direct path. That
 * can be enough to make a misuse fail a program that otherwise passes, which is a finding.
 */
static bool fails_only_when_watched(struct bench *bench, const struct invocation *invocation,
				    const json_t *result)
{
	struct problem ignored;
	json_t *plain;
	bool passes;

	if (judge(NULL, &undisturbed, result).outcome != OUTCOME_MISUSE)
		return false;
	bench->words = invocation->plain.words;
	plain = run_once(bench, &ignored);
	bench->words = invocation->trial.words;
	passes = commands_passed(plain);
	json_decref(plain);
	return passes;
}

static void explain_failure(const json_t *result, const char *when, struct problem *problem)
{
	const struct verdict verdict = judge(NULL, &undisturbed, result);

	console_output(text_of(result, "output"));
	problem_set(problem, "the command must pass undisturbed, but %s", when);
	if (verdict.outcome == OUTCOME_CRASH)
		problem_append(problem, "%s", verdict.title);
	else if (json_is_object(json_object_get(result, "hang")))
		problem_append(problem,
			       text_is(json_object_get(result, "hang"), "kind", "blocked") ?
				       "it hangs" :
				       "it outlasts --timeout");
	else
		problem_append(problem, "it exits with status %lld", count_of(result, "status"));
}

static void give_up_isolation(struct bench *bench, const char *why)
{
	console_clear();
	if (bench->jobs > 1)
		report("running one trial at a time, since their TCP ports could collide: %s", why);
	bench->is_isolated = false;
	bench->jobs = 1;
}

/* A program may need the host's network, as for a service or the address of an interface. */
static json_t *run_first(struct bench *bench, struct problem *problem)
{
	json_t *isolated = run_once(bench, problem), *on_host;

	if (!isolated || !bench->is_isolated || has_passed(isolated) ||
	    judge(NULL, &undisturbed, isolated).outcome == OUTCOME_MISUSE)
		return isolated;
	bench->is_isolated = false;
	on_host = run_once(bench, problem);
	bench->is_isolated = true;
	if (on_host && !has_passed(on_host)) {
		json_decref(on_host);
		return isolated;
	}
	json_decref(isolated);
	/* If it passes in isolation now, it merely fails now and then. */
	isolated = on_host ? run_once(bench, problem) : NULL;
	if (isolated && !has_passed(isolated)) {
		give_up_isolation(bench, "the command fails in a network namespace of its own");
		json_decref(isolated);
		return on_host;
	}
	if (isolated)
		problem_set(problem,
			    "the command must pass undisturbed, but it failed the first time");
	json_decref(isolated);
	json_decref(on_host);
	return NULL;
}

static int check_runs(struct bench *bench, const struct invocation *invocation, json_t *runs[2],
		      struct problem *problem)
{
	bool is_cut_short = false;
	struct problem cause;

	for (int i = 0; i < 2; i++) {
		runs[i] = i ? run_once(bench, problem) : run_first(bench, problem);
		if (!runs[i])
			return -1;
		if (has_passed(runs[i]))
			continue;
		is_cut_short = true;
		if (!fails_only_when_watched(bench, invocation, runs[i])) {
			explain_failure(runs[i], i ? "the second time " : "", problem);
			return -1;
		}
	}
	if (!json_array_size(json_object_get(json_object_get(runs[0], "record"), "processes")) &&
	    !sum_of(json_object_get(runs[0], "record"), "mads"))
		return problem_set(
			problem,
			"the command makes no RDMA call that verbsim can see, so there is nothing to explore");
	if (!is_cut_short && baseline_check_alike(json_object_get(runs[0], "record"),
						  json_object_get(runs[1], "record"), &cause))
		return problem_set(problem, "two undisturbed runs must be alike, but %s",
				   cause.text);
	return 0;
}

json_t *learn(struct bench *bench, const struct invocation *invocation, struct problem *problem)
{
	const uint64_t timeout_ns = invocation->options->timeout_ns;
	json_t *runs[2] = { NULL, NULL }, *kept = NULL;
	struct problem cause;

	bench->words = invocation->trial.words;
	bench->limits = (struct trial_limits){ .total_ns = timeout_ns };
	bench->is_isolated = true;
	if (trial_check_isolation(&cause))
		give_up_isolation(bench, cause.text);
	if (!check_runs(bench, invocation, runs, problem)) {
		/* The longer run gives the safer limits, and one that passed has seen more. */
		const bool second = has_passed(runs[0]) != has_passed(runs[1]) ?
					    has_passed(runs[1]) :
					    number_of(runs[1], "own_seconds") >
						    number_of(runs[0], "own_seconds");

		kept = json_incref(runs[second]);
		baseline_merge(json_object_get(kept, "record"),
			       json_object_get(runs[!second], "record"));
		json_object_set(json_object_get(kept, "record"), "output",
				json_object_get(kept, "output"));
		bench->limits = trial_limits_from(kept);
		if (timeout_ns)
			bench->limits.total_ns = timeout_ns;
	}
	json_decref(runs[0]);
	json_decref(runs[1]);
	return kept;
}
