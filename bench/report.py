# SPDX-License-Identifier: MIT
"""The report, in Markdown."""

import os
import platform
import re
from pathlib import Path
from statistics import median
from typing import Iterable, Sequence

from row import Row, Sample, Unit

HEADINGS = ["Row", "Work", "CPUs", "verbsim", "Peer or floor", "Ratio (range)", "Target", "Result"]


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 or not value else f"{value:#.3g}".rstrip(".")


def quantity(value: float, unit: Unit) -> str:
    return f"{number(value / unit.size)} {unit.name}"


def row_cells(row: Row, samples: Sequence[Sample], cpus: tuple[int, int]) -> list[str]:
    figure = median(sample.verbsim for sample in samples)
    target = f"{row.target.relation} {row.target.bound:,g}"
    if row.peer:
        peer = median(sample.peer for sample in samples if sample.peer)
        ratios = [sample.verbsim / sample.peer for sample in samples if sample.peer]
        judged = figure / peer
        comparison = [
            f"{quantity(peer, row.unit)}, {row.peer.name}",
            f"{number(judged)} ({number(min(ratios))}–{number(max(ratios))})",
            f"{target} ×",
        ]
    else:
        judged = figure / row.unit.size
        comparison = ["", "", f"{target} {row.unit.name}"]
    pinning = row.pinning.value.format(a=cpus[0], b=cpus[1])
    result = "met" if row.target.is_met_by(judged) else "**missed**"
    return [row.name, row.work, pinning, quantity(figure, row.unit), *comparison, result]


def table(lines: Iterable[Sequence[str]]) -> str:
    rule = ["---"] * len(HEADINGS)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (HEADINGS, rule, *lines))


def machine() -> str:
    """Call it before measuring, so that the load is other programs'."""
    cpuinfo = Path("/proc/cpuinfo").read_text()
    model = re.search(r"^model name\s*: (.*)", cpuinfo, re.MULTILINE)
    kind = "virtual CPUs" if " hypervisor" in cpuinfo else "CPUs"
    return (
        f"{model[1] if model else platform.machine()}, {os.cpu_count()} {kind}, "
        f"Linux {platform.release()}, load average {os.getloadavg()[0]:.1f} at the start."
    )


def method(rounds: int) -> str:
    return (
        f"Figures are medians over interleaved rounds ({rounds}), and a round's time is a mean "
        "unless stated. The range is that of single rounds' ratios. A peer's ends run on the same "
        "CPUs as verbsim's, and a relay runs where the HCA process does."
    )
