# SPDX-License-Identifier: MIT
"""Programs that use only libibumad: how they find their ports, and how the fabric sees them."""

import unittest

import harness

CLASS = "/sys/class/infiniband_mad"


class UmadTestCase(harness.FabricTestCase):
    def shell(self, script, *options):
        result = self.verbsim("run", *options, "--", "sh", "-ec", script, check=True)
        return result.stdout.split()

    def mad_files(self):
        return {each["label"]: each["mad_files"] for each in self.status()["processes"]}

    def start_server(self, node):
        server = self.spawn("run", "--node", node, "--", "ibping", "-S")
        # Its first agent is for subnet administration, and its second takes the pings.
        harness.wait_until(
            lambda: any(
                each["node"] == node and each["agents"] == 2
                for files in self.mad_files().values()
                for each in files
            )
        )
        return server

    def ping(self, node, lid):
        words = ["ibping", "-f", "-c", 3, "-t", 10000, "-L", lid]
        return self.verbsim("run", "--node", node, "--", *words).stdout


class Nodes(UmadTestCase):
    config = """
[device alpha:first]
ports = 2
[device beta:first]
port_lid = 40
[device alpha:second]
card = connectx-7
"""

    def test_each_node_numbers_its_own_ports(self):
        script = f"cd {CLASS}; ls; cat abi_version umad*/ibdev issm*/port umad0/dev issm0/dev"
        self.assertEqual(
            " ".join(self.shell(script, "--node", "alpha")),
            "abi_version issm0 issm1 issm2 umad0 umad1 umad2 "
            "5 first first second 1 2 1 231:0 231:64",
        )
        self.assertEqual(
            self.shell("ls /dev/infiniband", "--node", "beta"),
            ["issm0", "rdma_cm", "umad0", "uverbs1"],
        )

    def test_a_removed_device_keeps_its_numbers(self):
        script = f"ls {CLASS} /sys/class/infiniband/second/device/infiniband_mad | grep umad"
        self.assertEqual(len(self.shell(script, "--node", "alpha")), 4)
        self.control("device remove alpha:first")
        self.assertEqual(self.shell(script, "--node", "alpha"), ["umad2", "umad2"])

    def test_ibping_between_nodes(self):
        self.start_server("beta")
        self.assertIn("3 packets transmitted, 3 received", self.ping("alpha", 40))

    def test_status_lists_the_server(self):
        self.start_server("beta")
        (files,) = self.mad_files().values()
        port = {"node": "beta", "device": "first", "port": 1}
        self.assertEqual(files, [{**port, "kind": "umad", "agents": 2, "unread": 0}])
        self.assertIn("  on beta:first/1: umad, agents 2, unread 0\n", self.control("status"))

    def test_commands_that_kill_reach_it(self):
        for command in ("process kill process ibping", "process kill on beta:first"):
            server = self.start_server("beta")
            self.control(command)
            self.assertEqual(server.wait(harness.PATIENCE), 137)
        server = self.start_server("beta")
        self.control("node crash beta")
        self.assertEqual(server.wait(harness.PATIENCE), 137)

    def test_a_match_for_qps_spares_it(self):
        server = self.start_server("beta")
        for match in ("type ud", "to alpha:first/1", "tclass 0", "qp 0x11", "on alpha:first/1"):
            result = self.verbsim("process", "kill", *match.split())
            self.assertIn("no process matches", result.stderr, match)
        self.control("process kill on beta:first/1")
        self.assertEqual(server.wait(harness.PATIENCE), 137)


class ManyNodes(UmadTestCase):
    config = "".join(f"[device n{i}:vsim0]\nport_lid = {i}\n" for i in range(1, 1001))

    def test_the_last_node_answers(self):
        self.start_server("n1000")
        self.assertIn("3 received", self.ping("n999", 1000))


class OwnFabric(harness.TestCase):
    def test_an_ordinary_user_gets_no_warning(self):
        with harness.ordinary_user() as user:
            result = harness.verbsim("run", "--", "smpquery", "nodedesc", 2, check=True, **user)
        self.assertIn("vsim1", result.stdout)
        self.assertEqual(result.stderr, "")


if __name__ == "__main__":
    unittest.main()
