# SPDX-License-Identifier: MIT
"""The performance agent: resets, saturation, its statuses, and the counters in sysfs."""

import re
import unittest

import harness
from diags_case import MESSAGE_SIZE, SHORT_WAIT, DiagsCase

FILES = {
    "PortXmitData": "port_xmit_data",
    "PortRcvData": "port_rcv_data",
    "PortXmitPkts": "port_xmit_packets",
    "PortRcvPkts": "port_rcv_packets",
    "PortUnicastXmitPkts": "unicast_xmit_packets",
    "PortUnicastRcvPkts": "unicast_rcv_packets",
    "PortMulticastXmitPkts": "multicast_xmit_packets",
    "PortMulticastRcvPkts": "multicast_rcv_packets",
    "LinkDownedCounter": "link_downed",
    "PortRcvErrors": "port_rcv_errors",
    "PortXmitDiscards": "port_xmit_discards",
}
WORDS = MESSAGE_SIZE // 4


class Counters(DiagsCase):
    def counts(self, device="vsim0"):
        """Those that are not 0. A port's queries to itself move none, so sysfs shows the same."""
        shown = self.perfquery("--extended", "-C", device)
        folder = f"/sys/class/infiniband/{device}/ports/1/counters"
        files = self.tool("cat", *(f"{folder}/{file}" for file in FILES.values())).split()
        self.assertEqual([*map(int, files)], [shown[name] for name in FILES])
        return {name: shown[name] for name in FILES if shown[name]}

    def test_a_reset_takes_the_selected_counters_and_leaves_status_counting(self):
        self.control("port down vsim0/1")
        self.control("port up vsim0/1")
        self.stream(10)
        packets = dict.fromkeys(
            ["PortXmitPkts", "PortRcvPkts", "PortUnicastXmitPkts", "PortUnicastRcvPkts"], 10
        )
        self.assertEqual(
            self.counts(), {"PortXmitData": 10 * WORDS, "LinkDownedCounter": 1, **packets}
        )
        self.tool("perfquery", "--Reset_only", 1, 1, "0x0004")
        self.assertEqual(self.counts(), {"PortXmitData": 10 * WORDS, **packets})
        self.tool("perfquery", "--Reset_only", "--extended", 1, 1, "0x0001")
        self.assertEqual(self.counts(), packets)
        self.assertEqual(self.perfquery("--reset_after_read")["PortXmitPkts"], 10)
        self.assertEqual(self.counts(), {})

        self.stream(10)
        self.assertEqual(self.counts(), {"PortXmitData": 10 * WORDS, **packets})
        self.assertEqual(self.view().ports["vsim0", 1]["counters"]["bytes_sent"], 20 * MESSAGE_SIZE)
        self.control(f"expect exactly bytes {20 * MESSAGE_SIZE}")
        self.control("reset all")
        self.assertEqual(self.counts(), {})

    def test_the_two_ends_of_a_link_are_reset_apart(self):
        self.stream(100)
        leaf = self.view().lid("leaf1")
        self.tool("perfquery", "--Reset_only")
        self.assertGreaterEqual(self.perfquery(leaf, 1)["PortRcvData"], 100 * WORDS)

    def test_all_ports_at_once(self):
        self.control("port down vsim2/1")
        self.control("link cut leaf2 spine1")
        leaf = self.view().lid("leaf2")
        self.assertEqual(self.perfquery("--all_ports", leaf)["LinkDownedCounter"], 2)
        self.tool("ibqueryerrors", "--clear-errors", "--threshold-file", self.lenient())
        self.assertEqual(self.perfquery("--all_ports", leaf)["LinkDownedCounter"], 0)

    def lenient(self):
        return self.write("thresholds", "LinkDownedCounter=10\n")

    def test_a_narrow_counter_stops_at_its_top(self):
        self.control("port flap vsim1/1 for 10us every 20us times 300")
        link = self.view().peer(("vsim1", 1))
        self.control(f"wait event PORT_ACTIVE 300 on vsim1 timeout {harness.PATIENCE}s")
        port = self.view().lid(link[0]), link[1]
        self.assertEqual(self.perfquery(*port)["LinkDownedCounter"], 255)
        self.assertEqual(self.perfquery("--extended", *port)["LinkDownedCounter"], 300)

    def test_a_switch_counts_what_it_cannot_forward(self):
        self.attempt("smpquery", "-t", SHORT_WAIT, "nodeinfo", 999)
        lost = self.view().ports["leaf1", 1]["counters"]["packets_unrouted"]
        self.assertGreater(lost, 0)
        shown = self.perfquery(self.view().lid("leaf1"), 1)
        self.assertEqual(shown["PortRcvSwitchRelayErrors"], lost)

    def test_multicast_is_counted_apart(self):
        self.tool("mckey", "-s", "-m", "239.1.2.3", "-b", "127.0.0.1", "-C", 7)
        counts = self.counts()
        self.assertEqual(counts["PortMulticastXmitPkts"], 7)
        self.assertEqual(counts["PortXmitPkts"], 7 + counts.get("PortUnicastXmitPkts", 0))
        self.assertEqual(
            self.perfquery("-x", self.view().lid("leaf1"), 1)["PortMulticastRcvPkts"], 7
        )

    def test_what_it_lacks_is_refused_with_a_status(self):
        for arguments, status in [([2, 2], "0x1c"), (["--xmtsl", 2, 1], "0xc")]:
            result = self.attempt("perfquery", "--errors", *arguments)
            self.assertNotEqual(result.returncode, 0)
            self.assertEqual(re.findall(r"error status (\w+)", result.stderr), [status])


if __name__ == "__main__":
    unittest.main()
