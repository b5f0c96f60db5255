# SPDX-License-Identifier: MIT
"""An MPI job on a fabric that opensm has brought up, while the spine that it uses fails."""

import shutil
import unittest

import harness
import mpi_job
from subnet_case import SubnetCase

ROUNDS = 2
CONFIG = "".join(
    f"[device {node}:vsim0]\nswitch = leaf{1 + index % 2}\n"
    for index, node in enumerate(mpi_job.NODES)
) + "".join(f"[switch spine{number}]\nlinks = leaf1, leaf2\n" for number in (1, 2))
SPINE_FAILS = """
wait bytes 4MiB on node2:vsim0
switch down spine1
expect exactly completions RETRY_EXC_ERR 0
"""


class Job(SubnetCase):
    def bytes_through(self, name):
        (spine,) = [each for each in self.status()["switches"] if each["name"] == name]
        return sum(port["counters"]["bytes_received"] for port in spine["ports"])

    def test_it_survives_the_loss_of_a_spine(self):
        self.start("sm=none", config=CONFIG)
        self.assertEqual({port["state"] for port in self.ports().values()}, {"init"})
        self.start_opensm("node1:vsim0", "-s", 0)
        self.wait_for_subnet()

        program = shutil.copy(mpi_job.PROGRAM, self.home)
        scenario = self.home / "spine.scenario"
        scenario.write_text(SPINE_FAILS)
        scenario.chmod(0o644)
        self.options["env"].update(mpi_job.variables(self.folder))
        result = harness.verbsim(
            *("run", "--scenario", scenario, "--"),
            *mpi_job.mpirun(mpi_job.ucx(), program, ROUNDS),
            check=True,
            **self.options,
        )
        self.assertEqual(mpi_job.own_lines(result.stdout), mpi_job.expected_output(ROUNDS))

        # The job used the spine that failed, and lost packets there, which went again by the other.
        leaves = [each for each in self.status()["switches"] if each["name"].startswith("leaf")]
        lost = sum(port["counters"]["packets_unsent"] for each in leaves for port in each["ports"])
        self.assertGreater(lost, 0)
        self.assertGreater(self.bytes_through("spine1"), 2**20)
        self.assertGreater(self.bytes_through("spine2"), self.bytes_through("spine1") + 2**20)


if __name__ == "__main__":
    unittest.main()
