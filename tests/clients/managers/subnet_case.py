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
DEFAULT_PARTITIONS = "Default=0x7fff,ipoib:ALL=full;"


def full_name(entry, key="name"):
    return ":".join(filter(None, (entry["node"], entry[key])))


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
        return {full_name(device): device["ports"][0] for device in self.status()["devices"]}

    def spawn_program(self, *command, **options):
        return self.spawn("run", "--", *command, **{**self.options, **options})

    def holder_of_issm(self, device):
        for process in self.status()["processes"]:
            for file in process["mad_files"]:
                if (full_name(file, "device"), file["kind"]) == (device, "issm"):
                    return process["pid"]
        return None

    def start_opensm(self, device="vsim0", *arguments, partitions=DEFAULT_PARTITIONS, settings=""):
        """Returns its process id. Each has files of its own, as on different hosts."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        folder.chmod(0o777)
        for name, text in ("partitions.conf", partitions), ("opensm.conf", settings):
            (folder / name).write_text(text + "\n")
            (folder / name).chmod(0o644)
        node = device.rpartition(":")[0]
        self.spawn(
            *("run", *(("--node", node) if node else ()), "--", "opensm"),
            *("-F", folder / "opensm.conf", "-P", folder / "partitions.conf"),
            *("-f", folder / "opensm.log", "-g", "0x" + self.ports()[device]["guid"], *arguments),
            **{
                **self.options,
                "env": {**self.options["env"], "OSM_TMP_DIR": folder, "OSM_CACHE_DIR": folder},
            },
        )
        pid = harness.wait_until(lambda: self.holder_of_issm(device), "opensm to open its port")
        self.addCleanup(lambda: harness.is_running(pid) and harness.kill_and_wait(pid))
        return pid

    def manager_state(self, device):
        """Of the manager on that device, such as "MASTER". None while it does not answer."""
        lid = self.ports()[device]["lid"]
        state = re.search(r"SMINFO_(\w+)", self.run_program("sminfo", lid, check=False).stdout)
        return state and state[1]

    def wait_for_subnet(self):
        def is_up():
            status = self.status()
            nodes = status["devices"] + status["switches"]
            return all(
                end["state"] in ("active", "down") for each in nodes for end in each["ports"]
            )

        harness.wait_until(is_up, "every link to be active")
        harness.wait_until(
            lambda: not self.run_program("saquery", "-c", check=False).returncode, "the SA"
        )
