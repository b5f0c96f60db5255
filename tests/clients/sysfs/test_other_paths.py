# SPDX-License-Identifier: MIT
"""Outside the view, the hooks change nothing."""

import os
import signal
import subprocess
import sys
import unittest

import harness
from view_case import CLASS, ViewTestCase

# Prints the outcome of many calls on many paths, some of them named much as the view's are.
PROBE = """
import glob, os, sys
os.chdir(sys.argv[1])
for name in ("sys/class/infiniband", "dev/infiniband", "verbsim", "verbsim-view/node-/dev"):
    os.makedirs(name)
    with open(f"{name}/file", "w") as file:
        file.write(name)
os.symlink("sys/class", "link")
os.symlink("loop", "loop")
here = os.open(".", os.O_RDONLY)
reading = [
    lambda path: os.stat(path).st_mode,
    lambda path: os.lstat(path, dir_fd=here).st_mode,
    lambda path: os.access(path, os.W_OK),
    lambda path: open(path).read(),
    lambda path: sorted(os.listdir(path)),
    lambda path: sorted(glob.glob(path + "/*")),
    os.readlink,
    os.listxattr,
]
changing = [
    lambda path: os.fstat(os.open(path + "-new", os.O_CREAT | os.O_WRONLY, 0o640)).st_mode,
    lambda path: os.rename(path + "-new", path + "-newer"),
    lambda path: os.chmod(path, 0o700),
    os.mkdir,
    os.unlink,
    os.rmdir,
]
ours = ["sys/class/infiniband", "sys/class/infiniband/file", "link/infiniband/file/",
        "dev/infiniband/rdma_cm", "verbsim/../verbsim/file", "verbsim-view/node-/dev/file",
        "loop", "loop/infiniband", "missing/infiniband", "infiniband/" + "x" * 5000,
        "x/" * 3000 + "infiniband", ""]
hosts = ["/dev/null", "/dev/infinibandit", "/dev/null/infiniband", "/sys/infiniband",
         "/sys/class/net/../infiniband_x", "/sys/class/net/lo/../infiniband", "/sys/class/net"]
for paths, calls in ((hosts, reading), (ours, reading + changing)):
    for call in calls:
        for path in paths:
            try:
                print(call(path))
            except OSError as error:
                print(error.strerror)
"""


class OtherPaths(ViewTestCase):
    def probe(self, name, prefix):
        (self.scratch / name).mkdir()
        command = [*prefix, sys.executable, "-c", PROBE, self.scratch / name]
        return subprocess.check_output(command, env=self.env, timeout=harness.PATIENCE)

    def prefix(self):
        return ["sh", "-c", self.control("env") + 'exec "$@"', "sh"]

    def test_calls_end_the_same_and_never_wait_for_the_hca(self):
        prefix, hca = self.prefix(), self.status()["pid"]
        os.kill(hca, signal.SIGSTOP)
        self.addCleanup(os.kill, hca, signal.SIGCONT)
        plain = self.probe("plain", [])
        self.assertIn(b"Too many levels", plain)
        self.assertEqual(self.probe("hooked", prefix).splitlines(), plain.splitlines())

    def test_the_hosts_entries_stay(self):
        for parent, added in {
            "/dev": ["infiniband"],
            "/sys/class": ["infiniband", "infiniband_mad", "infiniband_verbs"],
            "/sys/bus/pci/devices": [],
        }.items():
            self.assertCountEqual(self.shell(f"ls -A {parent}"), {*os.listdir(parent), *added})

    def test_without_a_fabric_there_is_no_view(self):
        script = f"ls /dev /sys/class {CLASS} 2>&1 || :"
        plain = subprocess.check_output(["sh", "-c", script], env=self.env, text=True)
        self.assertEqual(self.output("env", "VERBSIM_FABRIC=", "sh", "-c", script), plain)

    def test_a_fabric_that_cannot_be_found_has_no_view(self):
        for fabric in (self.scratch, ".", CLASS):
            script = f"cd {CLASS}; VERBSIM_FABRIC={fabric} ls vsim0"
            result = self.attempt("sh", "-c", script)
            self.assertEqual(result.returncode, 2)
            self.assertIn("No such file", result.stderr)


if __name__ == "__main__":
    unittest.main()
