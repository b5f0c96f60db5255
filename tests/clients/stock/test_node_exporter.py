# SPDX-License-Identifier: MIT
"""Prometheus's node_exporter, a Go program, reads the directory of `verbsim export`."""

import http.client
import json
import os
import re
import tempfile
import time
import unittest

import harness
from stock_case import CLIENT_DEVICE, SERVER_DEVICE, StockTestCase, is_listening

DOWN, ACTIVE = 1, 4
POLLING, LINK_UP = 2, 5

# The counter of `verbsim status` that each metric follows.
TRAFFIC = {
    "port_data_transmitted_bytes_total": "bytes_sent",
    "port_data_received_bytes_total": "bytes_received",
    "port_packets_transmitted_total": "packets_sent",
    "port_packets_received_total": "packets_received",
}


class NodeExporter(StockTestCase):
    def setUp(self):
        super().setUp()
        folder = self.resources.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))
        os.chmod(folder, 0o777)
        self.export = self.start("export", folder)
        self.addCleanup(self.assert_succeeds, self.export)
        self.addCleanup(self.export.terminate)
        self.assertEqual(self.export.stdout.readline(), folder + "\n")

        self.tcp_port = harness.unused_tcp_port()
        self.spawn(
            f"--path.sysfs={folder}",
            f"--web.listen-address=127.0.0.1:{self.tcp_port}",
            "--collector.disable-defaults",
            "--collector.infiniband",
            **{**self.options, "program": "prometheus-node-exporter", "env": {"PATH": os.defpath}},
        )
        harness.wait_until(lambda: is_listening(self.tcp_port), "node_exporter to listen")

    def scrape(self):
        """Each device's metrics, by their names without the collector's prefix."""
        connection = http.client.HTTPConnection("127.0.0.1", self.tcp_port, harness.PATIENCE)
        connection.request("GET", "/metrics")
        text = connection.getresponse().read().decode()
        connection.close()
        self.assertIn('node_scrape_collector_success{collector="infiniband"} 1', text)
        devices = {}
        pattern = r'^node_infiniband_(\w+)\{.*device="(\w+)".*\} (\S+)$'
        for name, device, value in re.findall(pattern, text, re.MULTILINE):
            devices.setdefault(device, {})[name] = float(value)
        return devices

    def link(self, device):
        metrics = self.scrape()[device]
        return metrics["state_id"], metrics["physical_state_id"], metrics["link_downed_total"]

    def test_a_flap_and_a_removal_show_at_once(self):
        self.assertEqual(self.link("vsim0"), (ACTIVE, LINK_UP, 0))
        for flaps in (1, 2, 3):
            self.verbsim("port", "down", "vsim0/1")
            self.assertEqual(self.link("vsim0"), (DOWN, POLLING, flaps))
            self.assertEqual(self.port("vsim0")["state"], "down")
            self.verbsim("port", "up", "vsim0/1")
            self.assertEqual(self.link("vsim0"), (ACTIVE, LINK_UP, flaps))
            self.assertEqual(self.port("vsim0")["state"], "active")
        self.assertEqual(self.link("vsim1"), (ACTIVE, LINK_UP, 0))

        self.verbsim("device", "remove", "vsim1")
        self.assertEqual(list(self.scrape()), ["vsim0"])
        self.verbsim("device", "add", "vsim1")
        self.assertEqual(self.link("vsim1")[0], ACTIVE)

    def test_counters_agree_with_the_status(self):
        self.run_pair("ibv_rc_pingpong -s 4096 -n 100", SERVER_DEVICE, CLIENT_DEVICE)
        devices = self.scrape()
        self.assertEqual(devices[CLIENT_DEVICE]["port_data_transmitted_bytes_total"], 409600)
        for device in (SERVER_DEVICE, CLIENT_DEVICE):
            counters = self.port(device)["counters"]
            for metric, counter in TRAFFIC.items():
                self.assertEqual(devices[device][metric], counters[counter], metric)

    def test_counters_rise_while_nobody_asks_the_fabric(self):
        def received():
            return self.scrape()[SERVER_DEVICE]["port_data_received_bytes_total"]

        def has_settled():
            before = received()
            time.sleep(0.25)
            return received() == before

        self.start_transfer("ibv_rc_pingpong -e -n 2000000000")
        program = json.loads(self.run_program("rdma", "-j", "resource", "show", "ctx"))[0]["pid"]
        for _ in range(2):
            # Nothing tells the HCA process when direct traffic starts again.
            with harness.stopped(program):
                harness.wait_until(has_settled)
                before = received()
            harness.wait_until(lambda: received() > before, "the counter to rise")


if __name__ == "__main__":
    unittest.main()
