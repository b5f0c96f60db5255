# SPDX-License-Identifier: MIT
"""A fabric of two leaves that an ordinary user runs, and what saquery prints on it."""

import contextlib
import os
import re
import shutil
import tempfile
from pathlib import Path

import harness

# The second leaf's uplink is slower than the ports.
LEAVES = """
[device vsim0]
switch = leaf1
[device vsim1]
switch = leaf2
[device vsim2]
switch = leaf2
mtu = 2048
[switch spine]
links = leaf1, leaf2 4xFDR
"""


def parse_records(text):
    """A dictionary for each record. Its lines with no name are under "rows"."""
    records = []
    for line in text.splitlines():
        if re.match(r"\S.* dump:?$", line):
            records.append({"rows": []})
        elif records and (field := re.match(r"\s+(\w[\w ]*):?\.\.+(.*)", line)):
            records[-1].setdefault(field[1], field[2])
        elif records and re.match(r"\s+\d", line):
            records[-1]["rows"].append(line.split())
    return records


class SubnetCase(harness.TestCase):
    def setUp(self):
        super().setUp()
        stack = contextlib.ExitStack()
        self.addCleanup(stack.close)
        self.user = stack.enter_context(harness.ordinary_user())
        self.home = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        self.home.chmod(0o777)

    def start(self, *settings, config=LEAVES):
        """Later calls of the other methods are about this fabric."""
        folder = Path(tempfile.mkdtemp(dir=self.home))
        folder.chmod(0o777)
        (folder / "fabric.ini").write_text(config)
        (folder / "fabric.ini").chmod(0o644)
        options = [word for setting in settings for word in ("--set", setting)]
        fabric = self.start_fabric(
            "--fabric", folder / "fabric", "--config", folder / "fabric.ini", *options, **self.user
        )
        variables = harness.environment(
            VERBSIM=self.user.get("program", harness.VERBSIM),
            VERBSIM_FABRIC=fabric,
            TMPDIR=folder,
            OSM_TMP_DIR=folder,
            OSM_CACHE_DIR=folder,
            PATH=os.environ["PATH"] + ":/usr/sbin",
        )
        self.folder, self.fabric = folder, fabric
        self.options = {**self.user, "env": variables}

    def control(self, command):
        return harness.verbsim(*command.split(), check=True, **self.options).stdout

    def run_program(self, *command, check=True):
        return harness.verbsim("run", "--", *command, check=check, **self.options)

    def built_program(self, name):
        """A copy that the user can reach."""
        copy = Path(shutil.copy(harness.VERBSIM.with_name(name), self.home))
        copy.chmod(0o755)
        return copy

    def records(self, query):
        return parse_records(self.run_program("saquery", "-C", "vsim0", *query.split()).stdout)

    def status(self):
        return harness.status(self.fabric, **self.options)

    def ports(self):
        return {device["name"]: device["ports"][0] for device in self.status()["devices"]}

    def start_opensm(self, device="vsim0", partitions="Default=0x7fff,ipoib:ALL=full;"):
        """Returns its process id."""
        conf, pid_file = self.folder / "partitions.conf", self.folder / "opensm.pid"
        conf.write_text(partitions + "\n")
        conf.chmod(0o644)
        command = ["opensm", "-F", "/dev/null", "-f", self.folder / "opensm.log", "-P", conf]
        command += ["-J", pid_file, "-g", "0x" + self.ports()[device]["guid"]]
        self.spawn("run", "--", *command, **self.options)
        pid = int(harness.wait_until(lambda: pid_file.exists() and pid_file.read_text()))
        self.addCleanup(lambda: harness.is_running(pid) and harness.kill_and_wait(pid))
        return pid

    def wait_for_subnet(self):
        def is_up():
            status = self.status()
            ends = [port for each in status["devices"] + status["switches"] for port in each["ports"]]
            return all(end["state"] == "active" for end in ends if end["peer"])

        harness.wait_until(is_up, "every link to be active")
        harness.wait_until(
            lambda: not self.run_program("saquery", "-c", check=False).returncode, "the SA"
        )
