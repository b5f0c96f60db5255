# SPDX-License-Identifier: MIT
"""ibportstate, as fault scripts use it on a cluster."""

import json
import signal
import unittest

import harness
from diags_case import DiagsCase

FLAP = ["PORT_ERR", "CLIENT_REREGISTER", "PORT_ACTIVE"]


class PortState(DiagsCase):
    def ibportstate(self, end, *operation):
        """@end is a switch's port."""
        self.tool("ibportstate", self.view().lid(end[0]), end[1], *operation)

    def states(self, *ports):
        shown = self.view().ports
        return [(shown[port]["state"], shown[port]["physical_state"]) for port in ports]

    def events(self):
        listed = json.loads(self.control("events --json"))["events"]
        return [event["type"] for event in listed if event["device"] == "vsim1"]

    def start_perftest(self, *arguments):
        """The client, which writes from vsim1 to vsim2."""
        port = harness.unused_tcp_port()
        command = ("ib_write_bw", "-F", "-u", 10, "-p", port, *arguments)
        self.serve(*command, "-d", "vsim2")
        self.control(f"wait listen {port}")
        return self.spawn(
            "run", "--fabric", self.fabric, "--", *command, "-d", "vsim1", "127.0.0.1", **self.user
        )

    def test_a_port_is_disabled_under_traffic_and_enabled_again(self):
        port = "vsim1", 1
        end = self.view().peer(port)
        watch = self.spawn(
            *("run", "--fabric", self.fabric, "--", "ibv_asyncwatch", "-d", "vsim1"), **self.user
        )
        self.addCleanup(watch.send_signal, signal.SIGTERM)
        self.assertIn("async event FD", watch.stdout.readline())
        client = self.start_perftest("--run_infinitely")
        self.control("wait bytes 4MiB")

        self.ibportstate(end, "disable")
        self.assertIn("IBV_EVENT_PORT_ERR", watch.stdout.readline())
        self.assertEqual(self.states(port, end), [("down", "polling"), ("down", "disabled")])
        output = "".join(client.communicate(timeout=harness.PATIENCE))
        self.assertNotEqual(client.returncode, 0, output)
        self.assertIn("Failed status 12", output)
        self.assertIn("transport retry counter exceeded", output)

        self.ibportstate(end, "enable")
        self.assertEqual(self.states(port, end), [("active", "link_up")] * 2)
        self.assertEqual(self.events(), FLAP)
        client = self.start_perftest("-n", 100)
        output = "".join(client.communicate(timeout=harness.PATIENCE))
        self.assertEqual(client.returncode, 0, output)

    def test_traffic_goes_round_a_disabled_uplink(self):
        view = self.view()
        uplinks = [port for port, peer in view.links() if port[0] == "leaf1" and "spine" in peer[0]]
        for uplink in uplinks:
            self.ibportstate(uplink, "disable")
            sent = self.view().ports[uplink]["counters"]["bytes_sent"]
            self.stream(10)
            self.assertEqual(self.view().ports[uplink]["counters"]["bytes_sent"], sent)
            self.ibportstate(uplink, "enable")
        self.assertEqual(self.states(*uplinks), [("active", "link_up")] * 2)

    def test_a_reset_flaps_the_link(self):
        self.ibportstate(self.view().peer(("vsim1", 1)), "reset")
        self.assertEqual(self.events(), FLAP)


if __name__ == "__main__":
    unittest.main()
