# SPDX-License-Identifier: MIT
"""Looking at a fabric and steering it from within a container."""

import json
import os
import signal
import unittest

import harness
from container_case import NO_PROC, PRELOADED, ContainerCase, descendant

PARTY = "containers_party"
OWNER_ADVICE = "run as a user that maps to the fabric's owner"
STATE = "/sys/class/infiniband/vsim0/ports/1/state"


class ControlTest(ContainerCase):
    programs = (PARTY,)

    def inside(self, command, **options):
        return self.finish(self.container("verbsim", *command.split(), **options))[0]

    def watch_events(self):
        watcher = self.client("ibv_asyncwatch", "-d", "vsim0")
        self.assertIn("async event FD", watcher.stdout.readline())
        return watcher

    def assert_ends_with_its_device(self, watcher):
        self.assertIn("IBV_EVENT_DEVICE_FATAL", self.finish(watcher, 1)[0])

    def test_view_and_rdma_follow_a_command_from_another_container(self):
        self.start_hca_inside()
        watcher = self.watch_events()
        self.inside("port down vsim0/1")
        self.assertIn("IBV_EVENT_PORT_ERR", watcher.stdout.readline())
        script = f"cat {STATE}; cd /sys/class/infiniband/vsim1; pwd -P; ls /dev/infiniband"
        self.assertEqual(
            self.finish(self.client("sh", "-ec", script))[0].splitlines(),
            ["1: DOWN", "/sys/devices/verbsim/vsim1/infiniband/vsim1"]
            + ["issm0", "issm1", "rdma_cm", "umad0", "umad1", "uverbs0", "uverbs1"],
        )
        links = json.loads(self.finish(self.client("rdma", "-j", "link"))[0])
        self.assertEqual([link["state"] for link in links], ["DOWN", "ACTIVE"])

    def status_of_watcher(self):
        watcher = self.watch_events()
        (process,) = json.loads(self.inside("status --json"))["processes"]
        self.assertEqual(process["name"], "ibv_asyncwatch")
        with open(f"/proc/{descendant(watcher, 'ibv_asyncwatch')}/status") as status:
            (ids,) = [line.split()[1:] for line in status if line.startswith("NSpid:")]
        return process["pid"], [int(each) for each in ids]

    def test_status_gives_the_pid_that_the_hca_sees(self):
        self.start_hca_outside()
        shown, ids = self.status_of_watcher()
        self.assertEqual(shown, ids[0])

    def test_status_gives_a_hidden_process_its_own_pid(self):
        self.start_hca_inside()
        shown, ids = self.status_of_watcher()
        self.assertEqual(shown, ids[-1])

    def test_rule_matches_a_hidden_process_by_name(self):
        self.start_hca_inside()
        self.inside("fault add f fail ibv_open_device EIO process ibv_devinfo")
        self.watch_events()
        self.assertIn(
            "Failed to open device", self.finish(self.client("ibv_devinfo", "-d", "vsim0"), 1)[1]
        )
        self.inside("expect exactly hits f 1")

    def test_wait_sees_a_tcp_listener_in_a_programs_network(self):
        self.start_hca_inside()
        self.finish(self.container("verbsim", "expect", "listen", "18515"), 123)
        self.client("ibv_rc_pingpong")
        self.inside("wait listen 18515 timeout 30s")

    def test_timeline_keeps_processes_with_the_same_pid_apart(self):
        timeline = self.scratch / "timeline.json"
        hca = self.start_hca_inside(
            "--timeline", "/out/timeline.json", extra=("--bind", self.scratch, "/out")
        )
        starts = [(self.client, PARTY, role) for role in ("first", "second")]
        for party in self.start_parties(*starts):
            self.finish(party)
        os.kill(descendant(hca, "verbsim"), signal.SIGTERM)
        self.finish(hca, 128 + signal.SIGTERM)
        self.assertEqual(list(self.fabric.iterdir()), [])
        events = json.loads(timeline.read_text())["traceEvents"]
        named = [event for event in events if event["name"] == "process_name"]
        self.assertEqual(len({each["pid"] for each in named if each["args"]["name"] == PARTY}), 2)

    def check_stop(self):
        watcher = self.watch_events()
        self.inside("stop")
        self.assertEqual(list(self.fabric.iterdir()), [])
        self.assert_ends_with_its_device(watcher)

    def test_stop_ends_an_hca_outside(self):
        self.start_hca_outside()
        self.check_stop()

    def test_stop_ends_an_hca_in_another_container(self):
        self.start_hca_inside()
        self.check_stop()

    def test_fabric_of_a_killed_container_is_taken_over(self):
        hca = self.start_hca_inside()
        watcher = self.watch_events()
        os.kill(descendant(hca, "verbsim"), signal.SIGKILL)
        self.assert_ends_with_its_device(watcher)
        self.start_hca_inside()
        self.assertEqual(self.finish(self.client("cat", STATE))[0], "4: ACTIVE\n")

    def test_read_only_mount_costs_only_the_stand_in(self):
        self.start_hca_outside()
        output, errors = self.finish(self.client("ibv_devinfo", bind="--ro-bind"))
        self.assertIn("PORT_ACTIVE", output)
        self.assertIn("(Read-only file system), so programs do not get verbsim's rdma", errors)

    def test_missing_proc_is_named(self):
        if harness.SANITIZER_RUNTIME:
            self.skipTest("a sanitizer's runtime needs /proc itself")
        self.start_hca_outside()
        for command in (("verbsim", "status"), (*PRELOADED, "ibv_devices")):
            _, errors = self.finish(self.container(*command, proc=NO_PROC), 1)
            self.assertIn("/proc does not show this process", errors)

    def test_other_owner_gets_advice(self):
        """/usr is root's, and the container's root is an ordinary user."""
        _, errors = self.finish(self.container("verbsim", "status", "--fabric", "/usr"), 2)
        self.assertIn(OWNER_ADVICE, errors)

    def test_program_that_is_shut_out_gets_advice(self):
        self.start_hca_outside()
        self.fabric.chmod(0)
        self.addCleanup(self.fabric.chmod, 0o700)
        shut_out = self.container(*PRELOADED, "ibv_devices", extra=("--cap-drop", "ALL"))
        self.assertIn(OWNER_ADVICE, self.finish(shut_out, 1)[1])


if __name__ == "__main__":
    unittest.main()
