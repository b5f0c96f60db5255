# SPDX-License-Identifier: MIT
"""Running checked_job.c under Open MPI on the nodes of examples/cluster.ini."""

import contextlib
import json
import shutil
import tempfile
from pathlib import Path

import harness

CONFIG = Path(__file__).resolve().parents[3] / "examples" / "cluster.ini"
PROGRAM = harness.VERBSIM.parents[1] / "tests/network/nodes" / "checked_job"
NODES = ["node1", "node2", "node3", "node4"]
RANKS_PER_NODE = 2

# A round's messages of 1 MiB between one node's ranks and the other nodes', in each direction.
LEAST_BYTES_A_ROUND = RANKS_PER_NODE**2 * (len(NODES) - 1) * 2**20


def mca(**parameters):
    return [word for name, value in parameters.items() for word in ("--mca", name, value)]


def ucx():
    """A transport: the options of mpirun that choose it."""
    return mca(pml="ucx", osc="ucx")


def libfabric(device="vsim0"):
    """A transport on one rail. Left to choose, ranks take different rails and cannot meet."""
    return [
        *mca(pml="cm", mtl="ofi", osc="pt2pt", mtl_ofi_provider_include="verbs"),
        *("-x", f"FI_VERBS_DEVICE_NAME={device}"),
    ]


def mpirun(transport, *command):
    """The command line that runs command on every node."""
    return [
        *("mpirun", "--host", ",".join(f"{node}:{RANKS_PER_NODE}" for node in NODES)),
        # Only for speed: each node believes that it has all the machine's cores.
        *("--bind-to", "none", *mca(mpi_yield_when_idle="1")),
        *transport,
        *command,
    ]


def variables(folder):
    # Probing the machine's cards takes each process seconds under ASan.
    hwloc = "-pci,-gl,-opencl"
    return {"HOME": folder, "TMPDIR": folder, "SHELL": "/bin/sh", "HWLOC_COMPONENTS": hwloc}


def own_lines(output):
    """Without those of MPI's libraries."""
    return [line for line in output.splitlines() if line.startswith(("rank ", "round "))]


def expected_output(rounds):
    hosts = [node for node in NODES for _ in range(RANKS_PER_NODE)]
    return [
        *(f"rank {i} on {host}, one of {RANKS_PER_NODE} there" for i, host in enumerate(hosts)),
        *(f"round {number} passed" for number in range(1, rounds + 1)),
    ]


class Job:
    """One `verbsim run` of the job, as an ordinary user. Use it in a with statement.

    run_options are for `verbsim run`, such as --path and --do. Pass the job's arguments and
    options to harness.verbsim() or TestCase.spawn(); control() steers its fabric meanwhile.
    """

    def __init__(self, transport, rounds=1, run_options=(), link="infiniband"):
        with contextlib.ExitStack() as resources:
            user = resources.enter_context(harness.ordinary_user())
            self.folder = Path(resources.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
            program = shutil.copy(PROGRAM, self.folder)
            config = self.folder / CONFIG.name
            config.write_text(CONFIG.read_text().replace("]\n", f"]\nlink = {link}\n"))
            for path in (self.folder, config, program):
                shutil.chown(path, user.get("user", self.folder.stat().st_uid))
            self._resources = resources.pop_all()

        verbsim = user.get("program", harness.VERBSIM)
        env = harness.environment(**variables(self.folder))
        self.options = {**user, "cwd": self.folder, "env": env}
        self.fabric = self.folder / "fabric"
        # The fabric ends with the run, so its last status is taken from within.
        script = '"$@"; result=$?; "$0" status --json >status.json; exit $result'
        self.arguments = [
            *("run", "--fabric", self.fabric, "--config", config),
            *("--timeout", f"{harness.PATIENCE - 10}s", *run_options, "--"),
            *("sh", "-c", script, verbsim, *mpirun(transport, program, rounds)),
        ]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._resources.close()

    def run(self):
        return harness.verbsim(*self.arguments, **self.options)

    def control(self, command):
        words = [*command.split(), "--fabric", self.fabric]
        return harness.verbsim(*words, check=True, **self.options).stdout

    def final_status(self):
        """The fabric's `status --json` when mpirun had ended."""
        return json.loads((self.folder / "status.json").read_text())
