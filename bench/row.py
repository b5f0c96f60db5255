# SPDX-License-Identifier: MIT
"""What a row of the report is made of, and measuring one."""

import enum
import operator
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, NamedTuple, Optional

from launch import BenchError, Placement, Setup

Measure = Callable[[Setup], float]


class Unit(NamedTuple):
    name: str
    size: float  # in seconds, bytes or events a second


class Pinning(enum.Enum):
    """Each value describes a placement on CPUs a and b."""

    APART = "ends {a} and {b}; HCA either"
    HCA_WITH_SERVER = "client {b}; server and HCA {a}"
    TWO_HOSTS = "server and its HCA {a}; client and its HCA {b}"
    ONE_CORE = "ends and HCA {a}"
    ONE_PROCESS = "program {b}; HCA either"
    FREE = "all on {a} or {b}"

    def place(self, a: int, b: int) -> Placement:
        if self is Pinning.ONE_CORE:
            return Placement(server=a, client=a, hca=(a,))
        beside_server = self in (Pinning.HCA_WITH_SERVER, Pinning.TWO_HOSTS)
        return Placement(server=a, client=b, hca=(a,) if beside_server else (a, b))


class Target(NamedTuple):
    """A bound on the ratio to the peer or, in a row without one, on the figure in its unit."""

    relation: str
    bound: float

    def is_met_by(self, value: float) -> bool:
        relations = {"≤": operator.le, "<": operator.lt, "≥": operator.ge}
        return bool(relations[self.relation](value, self.bound))


class Peer(NamedTuple):
    name: str
    measure: Measure


class Sample(NamedTuple):
    verbsim: float
    peer: Optional[float]


@dataclass(frozen=True)
class Row:
    name: str
    work: str
    unit: Unit
    measure: Measure
    peer: Optional[Peer]
    target: Target
    pinning: Pinning = Pinning.APART

    def sample(self, build: Path, cpus: tuple[int, int], tiny: bool, peer_first: bool) -> Sample:
        """Measures verbsim and its peer back to back, on the same CPUs."""
        setup = Setup(build, self.pinning.place(*cpus), tiny)
        if not self.peer:
            return Sample(self.measure(setup), None)
        if peer_first:
            return Sample(peer=self.peer.measure(setup), verbsim=self.measure(setup))
        return Sample(self.measure(setup), self.peer.measure(setup))


def claim_two_cpus() -> tuple[int, int]:
    """Confines this process to two CPUs, on different cores if it may use any such pair."""
    first, *others = sorted(os.sched_getaffinity(0))
    if not others:
        raise BenchError("the benchmark needs two CPUs")

    def siblings(cpu: int) -> str:
        path = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        return path.read_text() if path.exists() else str(cpu)

    second = next((cpu for cpu in others if siblings(cpu) != siblings(first)), others[0])
    os.sched_setaffinity(0, {first, second})
    return first, second
