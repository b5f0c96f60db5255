# SPDX-License-Identifier: MIT
"""Each buggy program passes on a quiet fabric. The cookbook's recipe fails it, but not its twin."""

import unittest

import cookbook
import harness

SEEDS = range(3)

SYMPTOMS = {
    "no_poll_after_arming": "no event came",
    "buffer_reused_early": "the message was overwritten",
    "one_event_per_edge": "an event is still unread",
    "port_number_ignored": "the link is down",
    "cached_gid_index": "cannot connect from GID 1",
    "too_many_reads": "remote invalid request error",
    "no_rnr_retries": "RNR retry counter exceeded",
}


class BugTest(harness.TestCase):
    def test_the_cookbook_lists_every_program(self):
        sources = {path.stem for path in (cookbook.ROOT / "tests/faults/bugs").glob("*.c")}
        self.assertEqual({row[0] for row in cookbook.rows("Bugs that recipes find")}, sources)

    def test_only_the_bug_under_its_recipe_fails(self):
        for name, _, recipe in cookbook.rows("Bugs that recipes find"):
            with self.subTest(name):
                program = cookbook.program(f"bug_{name}")
                options = cookbook.recipe_options(recipe)
                harness.verbsim("run", *options[:-2], "--", program, check=True)
                for seed in SEEDS:
                    command = ["run", *options, "--seed", seed, "--", program]
                    buggy = harness.verbsim(*command)
                    self.assertEqual(buggy.returncode, 1, buggy.stderr)
                    self.assertIn(SYMPTOMS[name], buggy.stderr)
                    harness.verbsim(*command, "fixed", check=True)


if __name__ == "__main__":
    unittest.main()
