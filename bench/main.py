# SPDX-License-Identifier: MIT
"""Measures verbsim beside its peers and the bare mechanisms, and prints a Markdown table."""

import argparse
import os
import sys
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Sequence

import report
import rxe
from launch import BenchError
from row import Row, Sample, claim_two_cpus
from rows import ROWS


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help="a name, or a pattern like '*-lat'")
    parser.add_argument("--rounds", type=int, default=4, metavar="N", help="default: 4")
    parser.add_argument("--rxe", action="store_true", help="compare with Soft-RoCE, in a guest")
    parser.add_argument("--list", action="store_true", help="name the rows, and measure nothing")
    parser.add_argument("--tiny", action="store_true", help="only try the rows, at a tiny size")
    parser.add_argument("--build", type=Path, default=Path("build"), help=argparse.SUPPRESS)
    options = parser.parse_intermixed_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    for pattern in options.rows:
        if not select_rows([pattern], options.rxe):
            parser.error(f'no row matches "{pattern}" (--list names them)')
    return options


def select_rows(patterns: Sequence[str], beside_rxe: bool) -> list[Row]:
    rows = rxe.ROWS if beside_rxe else ROWS
    return [row for row in rows if any(fnmatchcase(row.name, pattern) for pattern in patterns)]


def measure_rounds(
    rows: Sequence[Row], cpus: tuple[int, int], options: argparse.Namespace
) -> dict[str, list[Sample]]:
    """Leaves out a row once it has failed, so that one fault does not cost the whole run."""
    samples: dict[str, list[Sample]] = {row.name: [] for row in rows}
    for index in range(options.rounds):
        for row in [row for row in rows if row.name in samples]:
            try:
                sample = row.sample(options.build.resolve(), cpus, options.tiny, index % 2 == 1)
            except (BenchError, OSError) as error:
                print(f"bench: {row.name}: {error}", file=sys.stderr)
                del samples[row.name]
                continue
            samples[row.name].append(sample)
            figures = [report.quantity(value, row.unit) for value in sample if value is not None]
            print(f"round {index + 1}: {row.name}: {' against '.join(figures)}", file=sys.stderr)
    return samples


def main() -> None:
    options = parse_options()
    rows = select_rows(options.rows or ["*"], options.rxe)
    if options.list:
        print("\n".join(f"{row.name:20}{row.work}" for row in rows))
        return
    if options.rxe:
        rxe.require_device()
    # Inside another fabric, the peers would load the library and the rows would share an HCA.
    for name in ("VERBSIM_FABRIC", "VERBSIM_NODE", "LD_PRELOAD"):
        os.environ.pop(name, None)

    cpus = claim_two_cpus()
    machine = report.machine()
    samples = measure_rounds(rows, cpus, options)
    lines = [report.row_cells(row, samples[row.name], cpus) for row in rows if row.name in samples]
    if lines:
        method = "The sizes were tiny." if options.tiny else report.method(options.rounds)
        print(f"{report.table(lines)}\n\n{machine}\n{method}")
    failed = [row.name for row in rows if row.name not in samples]
    if failed:
        raise BenchError(f"no figure for {', '.join(failed)}")


if __name__ == "__main__":
    try:
        main()
    except BenchError as failure:
        sys.exit(f"bench: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)
