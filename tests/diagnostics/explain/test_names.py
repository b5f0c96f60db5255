# SPDX-License-Identifier: MIT
"""Every explanation that the source can give has a case here, and a place in the manual."""

import re
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]

FOLDERS = "emulator/cm emulator/control emulator/fault emulator/hca emulator/server verbs".split()
# Its causes are those of `status`, and are no explanations.
STALLS = ROOT / "emulator/control/report/stall.c"
NAME = r'"([a-z]+(?:-[a-z]+)*)"'
GIVEN = rf'\b(?:cause_set|refuse|REFUSE\w*|qp_fail_because)\([^";]*{NAME},|#define BAD_\w+ {NAME}'
CHECKS = r"explains|\w+_fails|peer_refuses|write_times_out"


def names_in(files, pattern):
    return {
        match[match.lastindex] for path in files for match in re.finditer(pattern, path.read_text())
    }


class Names(unittest.TestCase):
    def setUp(self):
        sources = [path for folder in FOLDERS for path in (ROOT / folder).rglob("*.[ch]")]
        self.given = names_in(set(sources) - {STALLS}, GIVEN)
        self.assertLessEqual({"key-bounds", "bad-bind", "bad-argument", "not-ready"}, self.given)

    def test_each_has_a_case(self):
        cases = [*HERE.glob("*.c"), *(ROOT / "tests/network").glob("*/*.c")]
        tried = names_in(cases, rf'\b(?:{CHECKS})\([^;]*?{NAME},\s*(?:"|why)')
        tried |= names_in(
            (ROOT / "tests/network/wire").glob("*.py"), rf"\bassert_explains\(\s*{NAME}"
        )
        self.assertEqual(self.given - tried, set())

    def test_the_manual_lists_exactly_these(self):
        section = (ROOT / "docs" / "debugging.md").read_text().split("### Names")[1].split("\n#")[0]
        self.assertEqual(set(re.findall(r"`([a-z]+(?:-[a-z]+)+)`", section)), self.given)


if __name__ == "__main__":
    unittest.main()
