# SPDX-License-Identifier: MIT
"""Every row gives a figure at a tiny size. Usage: test_every_row.py BUILD_DIR"""

import os
import subprocess
import sys
from pathlib import Path

from rows import ROWS

EXIT_SKIPPED = 77
# Nothing at all is the best result for these.
MAY_BE_ZERO = {"memory-wake-ups", "memory-register"}


def leading_number(cell: str) -> float:
    return float(cell.split()[0].replace(",", ""))


def main() -> None:
    if len(os.sched_getaffinity(0)) < 2:
        sys.exit(EXIT_SKIPPED)
    command = [sys.executable, "-B", str(Path(__file__).with_name("main.py"))]
    options = ["--build", sys.argv[1], "--tiny", "--rounds", "1"]
    output = subprocess.run([*command, *options], stdout=subprocess.PIPE, text=True, check=True)
    lines = [line[2:].split(" | ") for line in output.stdout.splitlines()]
    table = {cells[0]: cells for cells in lines}
    for row in ROWS:
        _, _, _, figure, peer, ratio, _, _ = table[row.name]
        for cell in [figure, peer, ratio] if row.peer else [figure]:
            value = leading_number(cell)
            assert value > 0 or (value == 0 and row.name in MAY_BE_ZERO), table[row.name]


if __name__ == "__main__":
    main()
