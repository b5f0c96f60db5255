# SPDX-License-Identifier: MIT
"""Reading the cookbook, and running the programs that try it out."""

import re
from pathlib import Path

import harness

ROOT = Path(__file__).resolve().parents[2]
RECIPES = ROOT / "scripts" / "faults"
PAGE = ROOT / "docs" / "cookbook.md"


def program(name):
    return harness.VERBSIM.parent / name


def section(heading):
    return PAGE.read_text().partition(f"\n## {heading}\n")[2].partition("\n## ")[0]


def rows(heading):
    """The cells of a section's table rows that start with code, without the backquotes."""
    return [
        [cell.strip().strip("`") for cell in line.split("|")[1:-1]]
        for line in re.findall(r"^\| `.*", section(heading), re.M)
    ]


def recipe_options(name):
    """With the configuration that the recipe's own comment asks for."""
    recipe = RECIPES / f"{name}.scenario"
    configs = re.findall(r"--config (\S+\.ini)", recipe.read_text())
    return [*(f"--config={ROOT / config}" for config in configs), "--scenario", recipe]


def complaints(result):
    """What verbsim said, other than the library's explanations of failed work."""
    return re.findall(r"^verbsim: (?!vsim\d)(.*)", result.stderr, re.M)
