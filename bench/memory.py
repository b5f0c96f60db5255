# SPDX-License-Identifier: MIT
"""What the HCA process and two clients cost while they stand still, as /proc shows it."""

import contextlib
import json
import re
import tempfile
import time
from pathlib import Path
from typing import Callable, Iterator, NamedTuple

from launch import PATIENCE, BenchError, Setup, finish, pinned, run, started

KIB = 1024
MIB = 1024 * KIB
# Seconds. Longer than the ACK timeout that the clients' last request may have started.
SETTLING_TIME = 0.1


class StillFabric(NamedTuple):
    hca: int
    clients: list[int]
    # Lets the clients add their QPs and register their memory, and returns when they have.
    grow: Callable[[], None]


def proc_field(path: str, name: str) -> int:
    match = re.search(rf"^{name}:\s*(\d+)", Path("/proc", path).read_text(), re.MULTILINE)
    if not match:
        raise BenchError(f"/proc/{path} has no {name}")
    return int(match[1])


@contextlib.contextmanager
def still_fabric(setup: Setup, qps: int = 0, region_size: int = 0) -> Iterator[StillFabric]:
    """Yields while two processes, which have used one connection, do nothing."""
    ends = [setup.cpus.server, setup.cpus.client]
    program = [setup.built("bench_footprint"), *ends, qps, region_size]
    with tempfile.TemporaryDirectory(prefix="verbsim-bench-") as folder:
        command = pinned(setup.cpus.hca, [*setup.verbsim("run", folder), "--", *program])
        with started(command) as process:

            def await_stillness() -> None:
                assert process.stdout
                line = process.stdout.readline()
                if line != "still\n":
                    raise BenchError(f"bench_footprint failed:\n{line}{process.stdout.read()}")

            def go_on(stops: int) -> None:
                print("\n" * stops, end="", file=process.stdin, flush=True)

            def grow() -> None:
                go_on(1)
                await_stillness()

            await_stillness()
            status = json.loads(
                run([setup.built("verbsim"), "status", "--json", "--fabric", folder])
            )
            yield StillFabric(status["pid"], [entry["pid"] for entry in status["processes"]], grow)
            # In one write, since the program ends after the first line if it has grown.
            go_on(2)
            finish(process, command)


def owned_bytes(pid: int) -> int:
    """Summed over processes, this counts a shared page once. Files' pages are left out."""
    pages = sum(proc_field(f"{pid}/smaps_rollup", name) for name in ("Pss_Anon", "Pss_Shmem"))
    return (pages + proc_field(f"{pid}/status", "VmPTE")) * KIB


def growth(setup: Setup, qps: int = 0, region_size: int = 0) -> int:
    with still_fabric(setup, qps, region_size) as fabric:
        pids = [fabric.hca, *fabric.clients]
        before = sum(map(owned_bytes, pids))
        fabric.grow()
        return max(0, sum(map(owned_bytes, pids)) - before)


def bytes_per_qp(setup: Setup, connections: int) -> float:
    connections = setup.count(connections)
    return growth(setup, qps=connections) / (2 * connections)


def registration_growth(setup: Setup, mebibytes: int) -> float:
    return growth(setup, region_size=setup.count(mebibytes) * MIB)


def idle_resident_size(setup: Setup) -> float:
    with still_fabric(setup) as fabric:
        return proc_field(f"{fabric.hca}/smaps_rollup", "Rss") * KIB


def context_switches(pid: int) -> int:
    return sum(
        proc_field(f"{pid}/task/{task.name}/status", f"{kind}_ctxt_switches")
        for task in Path(f"/proc/{pid}/task").iterdir()
        for kind in ("voluntary", "nonvoluntary")
    )


def await_sleep(pid: int) -> None:
    """A process that spins switches no context, and must not pass for an idle one."""
    deadline = time.monotonic() + PATIENCE / 10
    while "\nState:\tS" not in Path(f"/proc/{pid}/status").read_text():
        if time.monotonic() > deadline:
            raise BenchError("the idle HCA process never sleeps")
        time.sleep(0.01)


def idle_wake_ups(setup: Setup) -> float:
    seconds = 0.1 if setup.tiny else 1.0
    with still_fabric(setup) as fabric:
        time.sleep(SETTLING_TIME)
        await_sleep(fabric.hca)
        before = context_switches(fabric.hca)
        time.sleep(seconds)
        return (context_switches(fabric.hca) - before) / seconds
