# SPDX-License-Identifier: MIT
"""Rows that compare the cost of some work with that of a tenth as much."""

import tempfile
import time
from pathlib import Path
from typing import Callable

from launch import Command, Setup, run
from row import MILLISECONDS, Peer, Pinning, Row, Target
from timed import step_time

RUNS = 5

Cost = Callable[[Setup, int], float]


def run_time(setup: Setup, option: str, text: str, command: Command) -> float:
    """The shortest `verbsim run` with an option that names a file."""
    times = []
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "input")
        file.write_text(text)
        for _ in range(1 if setup.tiny else RUNS):
            start = time.perf_counter()
            run([*setup.verbsim("run"), option, file, "--", *command])
            times.append(time.perf_counter() - start)
    return min(times)


def devices(setup: Setup, size: int) -> float:
    text = "".join(f"[device d{number}]\nports = 2\n" for number in range(size))
    return run_time(setup, "--config", text, ["ibv_devices"])


def fat_tree(nodes: int) -> str:
    """Each leaf has 20 nodes and 20 uplinks. Five leaves and 20 spines make a pod."""
    leaves = range(max(1, nodes // 20))
    text = "".join(f"[device n{n}:vsim0]\nswitch = leaf{n % len(leaves)}\n" for n in range(nodes))
    pods = [leaves[first : first + 5] for first in leaves[::5]]
    for number, pod in enumerate(pods):
        links = ",".join(f"leaf{leaf}" for leaf in pod)
        text += "".join(f"[switch spine{number}.{n}]\nlinks = {links}\n" for n in range(20))
    for core in range(100):
        links = ",".join(f"spine{number}.{core % 20}" for number in range(len(pods)))
        text += f"[switch core{core}]\nlinks = {links}\n"
    return text


def tree(setup: Setup, size: int) -> float:
    return run_time(setup, "--config", fat_tree(size), ["ibv_devices"])


def rules(setup: Setup, size: int) -> float:
    """No rule drops anything, but every packet meets them all."""
    text = "".join(f"fault add r{number} drop after 1000000\n" for number in range(size))
    traffic = [setup.built("bench_crowd"), 1, 1 if setup.tiny else 100, "qps"]
    return run_time(setup, "--scenario", text, traffic)


def scenario(setup: Setup, size: int) -> float:
    text = "".join(
        f"fault add r{number} drop\nport down vsim0/1\nport up vsim0/1\nfault del r{number}\n"
        "expect exactly qps 0\n"
        for number in range(size // 5)
    )
    return run_time(setup, "--scenario", text, ["ibv_devices"])


def crowd(setup: Setup, size: int, *kind: object) -> float:
    program = [setup.built("bench_crowd"), 1, size, *kind]
    return step_time(setup, [*setup.verbsim("run"), "--", *program])


def growth_row(name: str, work: str, size: int, cost: Cost) -> Row:
    return Row(
        f"grow-{name}",
        work.format(f"{size:,}"),
        MILLISECONDS,
        lambda s: cost(s, s.count(size) // 4 if s.tiny else size),
        Peer(f"with {size // 10:,}", lambda s: cost(s, 5 if s.tiny else size // 10)),
        # In proportion, with room for caches that hold only the smaller.
        Target("≤", 15),
        Pinning.FREE,
    )


ROWS = [
    growth_row("devices", "`ibv_devices` on a new fabric of {} two-port devices", 1000, devices),
    growth_row("tree", "The same on a three-level fat tree of {} nodes", 1000, tree),
    growth_row("rules", "A run that adds {} rules, and sends 200 messages past them", 1000, rules),
    growth_row("scenario", "A run with a scenario of {} commands", 10_000, scenario),
    growth_row(
        "qps",
        "{} QPs at once: made, connected, used and destroyed",
        10_000,
        lambda s, size: crowd(s, size, "qps"),
    ),
    growth_row(
        "regions",
        "{} regions at once: registered and deregistered",
        20_000,
        lambda s, size: crowd(s, size, "regions"),
    ),
    growth_row(
        "processes",
        "{} processes at once, each with a QP that it uses",
        500,
        lambda s, size: crowd(s, size, "processes"),
    ),
    growth_row(
        "status",
        "`verbsim status --json` among {} QPs",
        10_000,
        lambda s, size: crowd(s, size, s.built("verbsim"), "status", "--json"),
    ),
]
