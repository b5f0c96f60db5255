# SPDX-License-Identifier: MIT
"""What libverbsim.so brings into other people's processes."""

import re
import subprocess
import unittest
from pathlib import Path

import harness

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parents[1]
HOOKS = {name for path in HERE.glob("hooks/*.txt") for name in path.read_text().split()}

# Exports of libibverbs that read no private data of a device or of its objects.
SAFE_IN_STOCK = re.compile(
    r"""ibv_(
        \w+_str | rate_to_\w+ | copy_\w+_kern
        | get_device_name | get_sysfs_path | read_sysfs_file
        | fork_init | is_fork_initialized | dofork_range | dontfork_range
        | ack_cq_events | ack_async_event
        | free_buf | export_buf_dmabuf_fd  # no emulated device makes an ibv_buf
    )""",
    re.VERBOSE,
)


def output_of(*command):
    return subprocess.check_output(command, text=True)


def exports(library):
    """Maps each symbol to its default version, or to "" if it has none."""
    result = {}
    for line in output_of(
        "nm", "-D", "--defined-only", "--with-symbol-versions", library
    ).splitlines():
        _, kind, symbol = line.split()
        name, _, version = symbol.partition("@@")
        if kind != "A" and "@" not in name:
            result[name] = version
    return result


def public_stock_verbs():
    folder = output_of("pkg-config", "--variable=libdir", "libibverbs").strip()
    return {
        name: version
        for name, version in exports(Path(folder, "libibverbs.so.1")).items()
        if re.match("_?ibv_", name) and "PRIVATE" not in version
    }


class Symbols(unittest.TestCase):
    def setUp(self):
        self.ours = exports(harness.LIBRARY)

    def test_exports_only_verbs_hooks_and_its_own_calls(self):
        self.assertEqual({name for name in self.ours if not re.match("_?ibv_|vsim_", name)}, HOOKS)

    def test_exports_exactly_the_calls_in_the_public_headers(self):
        headers = "".join(path.read_text() for path in SOURCE.glob("*/include/verbsim/*.h"))
        declared = set(re.findall(r"^VSIM_API [^(]*\b(vsim_\w+)\(", headers, re.MULTILINE))
        self.assertTrue(declared)
        self.assertEqual({name for name in self.ours if name.startswith("vsim_")}, declared)

    def test_needs_only_libc(self):
        needed = re.findall(r"NEEDED\s+(\S+)", output_of("objdump", "-p", harness.LIBRARY))
        of_libc_or_sanitizers = re.compile(r"ld-linux|lib(c|(a|ub|t)san)\.so")
        self.assertIn("libc.so.6", needed)
        self.assertEqual([name for name in needed if not of_libc_or_sanitizers.match(name)], [])

    def test_every_stock_verb_is_replaced_at_its_version_or_is_safe(self):
        unsafe = {
            name: version
            for name, version in public_stock_verbs().items()
            if not SAFE_IN_STOCK.fullmatch(name)
        }
        self.assertIn("ibv_open_device", unsafe)
        self.assertEqual({name: self.ours.get(name) for name in unsafe}, unsafe)

    def test_only_the_private_verb_has_no_version(self):
        bare = {name for name, version in self.ours.items() if "ibv_" in name and not version}
        self.assertEqual(bare, {"ibv_query_gid_type"})


if __name__ == "__main__":
    unittest.main()
