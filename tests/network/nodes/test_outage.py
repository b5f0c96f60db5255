# SPDX-License-Identifier: MIT
"""The four-node MPI job, when a rail goes away in mid-transfer."""

import unittest

import harness
import mpi_job

ROUNDS = 2
TIMED_OUT = 124
RAIL_FAILS = """
wait bytes 2MiB on node2:vsim1
switch down rail1
"""


class OutageTestCase(harness.TestCase):
    def run_job(self, transport, scenario, *options):
        self.scratch.chmod(0o755)
        path = self.write("outage.scenario", RAIL_FAILS + scenario)
        path.chmod(0o644)
        with mpi_job.Job(transport, ROUNDS, ["--scenario", path, *options]) as job:
            # UCX ends a job with abort(), which is not for a sanitizer to report as a fault.
            environment = job.options["env"]
            environment["ASAN_OPTIONS"] = environment.get("ASAN_OPTIONS", "") + ":handle_abort=0"
            result = job.run()
        self.assertNotIn(path.name, result.stderr, "a line of the scenario failed")
        return result

    def survives_a_short_one(self, transport):
        scenario = """
            sleep 100ms
            switch up rail1
            expect event PORT_ERR 4
            expect exactly completions RETRY_EXC_ERR 0
        """
        result = self.run_job(transport, scenario, "--timer-scale", "0.25")
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        self.assertEqual(mpi_job.own_lines(result.stdout), mpi_job.expected_output(ROUNDS))

    def ends_on_a_long_one(self, transport):
        scenario = "expect completions RETRY_EXC_ERR 1"
        result = self.run_job(transport, scenario, "--timer-scale", "0.05")
        self.assertNotIn(result.returncode, (0, TIMED_OUT), result.stdout + result.stderr)
        self.assertNotIn(f"round {ROUNDS} passed", result.stdout)
        self.assertIn("is down, since switch rail1 is", result.stderr)


class Ucx(OutageTestCase):
    def test_short_outage(self):
        self.survives_a_short_one(mpi_job.ucx())

    def test_long_outage(self):
        self.ends_on_a_long_one(mpi_job.ucx())


class Libfabric(OutageTestCase):
    def test_short_outage(self):
        self.survives_a_short_one(mpi_job.libfabric("vsim1"))

    def test_long_outage(self):
        self.ends_on_a_long_one(mpi_job.libfabric("vsim1"))


if __name__ == "__main__":
    unittest.main()
