# SPDX-License-Identifier: MIT
"""`op mad` in rules and conditions, and what a monitor must not do to a verdict."""

import json
import re
import unittest

import harness
from diags_case import CONFIG, MESSAGE_SIZE, SHORT_WAIT, STREAM, with_tools

PATIENT = ["-t", 1000 * harness.PATIENCE]
# Four datagrams: ClassPortInfo and PortCounters, there and back.
QUERY = ["perfquery", *PATIENT, 2]
QUERY_LINE = " ".join(map(str, QUERY))
LEAF1_LID = 7


def run(commands, *program, options=()):
    actions = [f"--do={command}" for command in commands]
    environment = with_tools(harness.environment())
    return harness.verbsim(
        "run", "--config", CONFIG, *options, *actions, "--", *program, env=environment
    )


def warnings(result):
    return re.findall(r"verbsim: warning: (.*)", result.stderr)


class RuleCase(harness.TestCase):
    def assert_passes(self, commands, *program, **options):
        result = run(commands, *program, **options)
        self.assertEqual(result.returncode, 0, f"{commands}\n{result.stderr}")
        return result


class Rules(RuleCase):
    def test_each_part_of_a_match(self):
        counts = {
            "": 8,
            "on vsim0": 4,
            "on vsim1/1": 2,
            "to vsim1": 2,
            "to vsim0": 4,
            "process perfquery": 4,
            "size 256": 8,
            "type ud": 0,
        }
        commands = [
            "expect exactly packets 0",
            "expect exactly bytes 0",
            "expect exactly packets 0 op cm",
        ]
        for number, (match, count) in enumerate(counts.items()):
            commands += [
                f"fault add r{number} delay 1us op mad {match}",
                f"expect exactly hits r{number} {count}",
                f"expect exactly packets {count} op mad {match}",
            ]
        self.assert_passes(commands, "sh", "-ec", f"{QUERY_LINE}; perfquery -t 60000 {LEAF1_LID} 1")

    def test_node(self):
        commands = ["expect exactly packets 2 op mad node node2"]
        harness.verbsim(
            *("run", "--nodes", 2, *(f"--do={command}" for command in commands), "--", *QUERY),
            env=with_tools(harness.environment()),
            check=True,
        )

    def test_a_tool_outlasts_each_action_once(self):
        for action in ("drop", "corrupt", "duplicate", "reorder", "hold for 1ms", "rate 1mbit"):
            with self.subTest(action):
                rule = f"fault add f {action} op mad to vsim1 times 1"
                result = self.assert_passes([rule, "expect exactly hits f 1"], "ibhosts", "-t", 50)
                self.assertEqual(result.stdout.count("Ca\t"), 3)

    def test_a_tool_fails_if_all_is_lost(self):
        result = run(["fault add f drop op mad to vsim1"], "perfquery", "-t", SHORT_WAIT, 2)
        self.assertIn("classportinfo query", result.stdout + result.stderr)

    def test_a_wait(self):
        scenario = self.write("flap", "wait packets 2 op mad\nport down vsim1/1\n")
        result = run([], "perfquery", "-t", SHORT_WAIT, 2, options=["--scenario", scenario])
        self.assertIn("failed: perfquery", result.stdout + result.stderr)

    def test_a_seed_repeats(self):
        def arrivals(seed):
            timeline = self.scratch / "timeline.json"
            options = ["--seed", seed, "--timeline", timeline]
            self.assert_passes(
                ["fault add f duplicate 30% op mad"], "ibtracert", *PATIENT, 1, 2, options=options
            )
            events = json.loads(timeline.read_text())["traceEvents"]
            return [event["name"] for event in events if event.get("cat") in ("mad", "fault")]

        first = arrivals(1)
        self.assertEqual(first, arrivals(1))
        self.assertNotEqual(first, arrivals(2))

    def test_other_traffic_stays_direct(self):
        script = f"{STREAM} 20 >&2; {harness.VERBSIM} status --json"
        result = self.assert_passes(["fault add f drop op mad"], "sh", "-ec", script)
        port = json.loads(result.stdout)["devices"][0]["ports"][0]
        self.assertGreater(port["counters"]["direct_requests"], 0)


class Verdicts(RuleCase):
    def test_datagrams_use_up_no_rule_for_other_traffic(self):
        commands = [
            "fault add f duplicate on vsim0 after 2",
            "expect exactly hits f 1",
            f"expect exactly bytes {4 * MESSAGE_SIZE}",
        ]
        self.assert_passes(commands, "sh", "-ec", f"{QUERY_LINE}; {STREAM} 3")

    def test_a_rule_without_op_mad_says_why_it_missed(self):
        (warning,) = warnings(self.assert_passes(["fault add f drop to vsim1"], *QUERY))
        self.assertIn('management datagrams match only "op mad"', warning)

    def test_a_monitor_hides_no_miss(self):
        commands = ["link cut vsim0/1 vsim2/1"]
        monitor = f"perfquery -t {SHORT_WAIT} 3"
        result = self.assert_passes(commands, "sh", "-c", f"{monitor}; {STREAM} 1")
        self.assertEqual(warnings(result), ["no traffic met the cut between vsim0/1 and vsim2/1"])
        self.assertIn("the traffic went between vsim0/1 and vsim1/1 (2 packets)\n", result.stderr)

    def test_tools_alone_get_no_warning(self):
        commands = ["link cut leaf1 spine1", "link cut vsim0/1 vsim2/1"]
        self.assertEqual(warnings(self.assert_passes(commands, "iblinkinfo")), [])


if __name__ == "__main__":
    unittest.main()
