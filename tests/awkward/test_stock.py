# SPDX-License-Identifier: MIT
"""Stock programs pass with every habit on."""

import dataclasses
import re
import unittest

import mpi_job
from clients import CLIENTS, ClientTestCase, case_for


class AwkwardTestCase(ClientTestCase):
    run_options = [*ClientTestCase.run_options, "--awkward"]


def awkward_case(name, pattern):
    chosen = [each for each in CLIENTS if re.fullmatch(pattern, each.name)]
    assert chosen, pattern
    return case_for(
        name, [dataclasses.replace(each, goes_direct=False) for each in chosen], AwkwardTestCase
    )


Pingpongs = awkward_case("Pingpongs", r"pingpong\..*")
Perftest = awkward_case("Perftest", r"perftest\.\w+_(lat|bw)")
Rping = awkward_case("Rping", r"rdmacm\.rping")


class Mpi(unittest.TestCase):
    def test_four_nodes_over_ucx(self):
        with mpi_job.Job(mpi_job.ucx(), 1, ["--awkward"]) as job:
            result = job.run()
            self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
            self.assertEqual(result.stdout.splitlines(), mpi_job.expected_output(1))
            self.assertIn("late-reads", job.final_status()["awkward"])


if __name__ == "__main__":
    unittest.main()
