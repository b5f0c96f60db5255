# SPDX-License-Identifier: MIT
"""sysfs, /dev and the rdma command, with rxe0 shown."""

import json
import os
import subprocess
from pathlib import Path

import guest
import harness

CLASS = "/sys/class/infiniband"
REAL_ENTRIES = f"""
    cat {CLASS}/rxe0/node_guid {CLASS}/./rxe0/ports/1/state
    readlink {CLASS}/rxe0
    cd {CLASS} && realpath rxe0/ports
    stat -c '%F %t:%T %i %a' /dev/infiniband/uverbs0
    rdma link show rxe0/1
    rdma system
"""


def shell(devices, script):
    words = ["run", "--devices", devices, "--", "sh", "-ec", script]
    return harness.verbsim(*words, check=True).stdout


def plain_shell(script):
    return subprocess.check_output(["sh", "-ec", script], text=True)


class Sysfs(harness.TestCase):
    def test_real_shows_the_host_alone(self):
        script = f"ls {CLASS} /dev/infiniband /sys/devices; rdma link; {REAL_ENTRIES}"
        self.assertEqual(shell("real", script), plain_shell(script))

    def test_all_leaves_real_entries_as_they_are(self):
        self.assertEqual(shell("all", REAL_ENTRIES), plain_shell(REAL_ENTRIES))

    def test_all_lists_both_kinds(self):
        commands = [
            f"ls {CLASS}",
            "ibstat -l",
            "ls /dev/infiniband",
            f"cat {CLASS}/vsim0/subsystem/rxe0/node_guid",
            f"ls {CLASS}/vsim1/device/infiniband_verbs",
            "rdma link",
            "rdma -j link show",
        ]
        answers = shell("all", "; echo ==; ".join(commands)).split("==\n")
        listed, by_ibstat, nodes, guid, uverbs, text, as_json = answers
        devices = [guest.DEVICE, "vsim0", "vsim1"]
        self.assertEqual(listed.split(), devices)
        self.assertEqual(sorted(by_ibstat.split()), devices)
        emulated = ["uverbs8192", "uverbs8193", "umad63", "umad62", "issm63", "issm62"]
        self.assertCountEqual(nodes.split(), [*os.listdir("/dev/infiniband"), *emulated])
        self.assertEqual(guid, Path(CLASS, guest.DEVICE, "node_guid").read_text())
        self.assertEqual(uverbs, "uverbs8193\n")
        self.assertEqual(
            [line.split()[1] for line in text.splitlines()], [f"{name}/1" for name in devices]
        )
        self.assertEqual([link["ifname"] for link in json.loads(as_json)], devices)

    def test_rdma_reports_on_both_kinds(self):
        for words in ("resource", "statistic show", "-details dev"):
            records = json.loads(shell("all", f"rdma -jp {words}"))
            names = [record["ifname"] for record in records]
            self.assertEqual(names, [guest.DEVICE, "vsim0", "vsim1"], words)
            if words == "resource":
                self.assertEqual(list(records[0]), list(records[1]))
        self.assertIn("type GSI", shell("all", "rdma res show qp"))
        self.assertIn("type GSI", shell("all", f"rdma res show qp link {guest.DEVICE}/1"))
        self.assertEqual(shell("all", "rdma res show qp link vsim0/1"), "")

    def test_listing_follows_the_kernel_and_the_choice(self):
        script = f"""
            rdma link add rxe1 type rxe netdev peer0
            echo {CLASS}/rxe*
            VERBSIM_DEVICES=emulated ls {CLASS}
            rdma link delete rxe1
            echo {CLASS}/rxe*
        """
        self.addCleanup(subprocess.run, ["rdma", "link", "delete", "rxe1"], capture_output=True)
        self.assertEqual(
            shell("all", script).splitlines(),
            [f"{CLASS}/rxe0 {CLASS}/rxe1", "vsim0", "vsim1", f"{CLASS}/rxe0"],
        )
