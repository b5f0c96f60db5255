# SPDX-License-Identifier: MIT
"""Each recipe does to a correct program what the cookbook says."""

import errno
import unittest

import cookbook
import harness

STREAM = cookbook.program("faults_stream")

SURVIVED = ["port-flap", "unused-port-flap", "lossy-link", "slow-receiver", "late-reads"]

# What the stream, which never recovers, then reports.
FATAL = {
    "partition": "transport retry counter exceeded",
    "failed-rail": "transport retry counter exceeded",
    "moving-gid": "transport retry counter exceeded",
    "device-removal": f"Flushed|{errno.EIO} != 0",
    "failing-registration": "Cannot allocate memory",
}


def run(recipe, *command):
    return harness.verbsim("run", *cookbook.recipe_options(recipe), "--seed=1", "--", *command)


class RecipeTest(harness.TestCase):
    def test_every_recipe_is_listed_and_run(self):
        shipped = {path.stem for path in cookbook.RECIPES.glob("*.scenario")}
        against_bugs = {row[2] for row in cookbook.rows("Bugs that recipes find")}
        self.assertEqual({row[0] for row in cookbook.rows("Recipes")}, shipped)
        self.assertEqual({*SURVIVED, *FATAL, *against_bugs}, shipped)

    def test_retries_hide_some(self):
        for recipe in SURVIVED:
            with self.subTest(recipe):
                result = run(recipe, STREAM, 120)
                self.assertEqual(result.returncode, 0, result.stderr)

    def test_the_others_reach_the_program(self):
        for recipe, symptom in FATAL.items():
            with self.subTest(recipe):
                result = run(recipe, STREAM, 120)
                self.assertEqual(result.returncode, 1, result.stderr)
                self.assertRegex(result.stderr, symptom)
                self.assertEqual(cookbook.complaints(result), [])

    def test_each_fails_a_run_that_it_did_nothing_to(self):
        for path in cookbook.RECIPES.glob("*.scenario"):
            with self.subTest(path.stem):
                self.assertEqual(run(path.stem, "true").returncode, 123)

    def test_the_stock_pingpong_survives_a_flap(self):
        pingpong = ["ibv_rc_pingpong", "-e", "-n", 200, "-p", harness.unused_tcp_port()]
        harness.verbsim("pair", *cookbook.recipe_options("port-flap"), "--", *pingpong, check=True)


if __name__ == "__main__":
    unittest.main()
