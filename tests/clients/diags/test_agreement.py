# SPDX-License-Identifier: MIT
"""The administrators' tools say what `status` says, before and after faults."""

import re
import unittest

import harness
from diags_case import MESSAGE_SIZE, SHORT_WAIT, DiagsCase, fields

MESSAGES = 200
LANE_RATES = {"QDR": "10.0", "EDR": "25.78125"}
PHYSICAL_STATES = {"link_up": "LinkUp", "polling": "Polling"}
# Each with its name in status, and how many of those it counts as one.
TRAFFIC_COUNTERS = {
    "PortXmitData": ("bytes_sent", 4),
    "PortRcvData": ("bytes_received", 4),
    "PortXmitPkts": ("packets_sent", 1),
    "PortRcvPkts": ("packets_received", 1),
}
ERROR_COUNTERS = {
    "PortRcvErrors": "packets_corrupt",
    "PortXmitDiscards": "packets_unsent",
    "PortRcvSwitchRelayErrors": "packets_unrouted",
}


def counters_by_port(output):
    """Of ibqueryerrors."""
    found, node = {}, None
    for line in output.splitlines():
        if heading := re.match(r'(?:Errors|Data Counters) for .*"(\w+)"', line):
            node = heading[1]
        elif port := re.match(r"\s+GUID \w+ port (\d+):", line):
            counts = re.findall(r"\[(\w+) == (\d+)", line)
            found[node, int(port[1])] = {name: int(count) for name, count in counts}
    return found


class Agreement(DiagsCase):
    def check_ibnetdiscover(self, view):
        end = r"(?:CA|SW) +(\d+) +(\d+) \w+"
        line = rf"{end} (\w+) (\w+) - {end} \( '(\w+)' - '(\w+)' \)"
        links = set()
        for lid, number, width, rate, _, peer_number, name, peer in re.findall(
            line, self.tool("ibnetdiscover", "--ports")
        ):
            port = name, int(number)
            links.add((port, (peer, int(peer_number))))
            self.assertEqual((int(lid), width + rate), (view.lid(*port), view.ports[port]["speed"]))
        self.assertEqual(links, view.links())

    def check_iblinkinfo(self, view):
        line = r'^\w+ " *(\w+)" +\d* +(\d+)\[ *\] ==\( *(?:(\d+)X +(\S+) Gbps)? +(\w+)/ *(\w+)\)'
        shown = {
            (name, int(number)): (state.lower(), physical, lanes, rate)
            for name, number, lanes, rate, state, physical in re.findall(
                line, self.tool("iblinkinfo", "--line"), re.M
            )
        }
        expected = {}
        for (name, number), port in view.ports.items():
            lanes, rate = port["speed"].split("x")
            is_up = port["state"] != "down"
            if is_up or name in view.reachable() & view.switches.keys():
                speed = (lanes, LANE_RATES[rate]) if is_up else ("", "")
                physical = PHYSICAL_STATES[port["physical_state"]]
                expected[name, number] = (port["state"], physical, *speed)
        self.assertEqual(shown, expected)

    def check_smpquery(self, view):
        for number in (1, 2):
            port = view.ports["vsim2", number]
            info = fields(self.tool("smpquery", "portinfo", view.lid("vsim2", 1), number))
            self.assertEqual(
                (info["LinkState"].lower(), int(info["Lid"]), int(info["SMLid"])),
                (port["state"], port["lid"], port["sm_lid"]),
            )
        node = fields(self.tool("smpquery", "nodeinfo", view.lid("leaf2")))
        leaf = view.switches["leaf2"]
        self.assertEqual(int(node["Guid"], 16), int(leaf["guid"].replace(":", ""), 16))
        self.assertEqual(int(node["NumPorts"]), len(leaf["ports"]))

    def check_manager(self, view):
        sm_lid = view.ports["vsim0", 1]["sm_lid"]
        self.assertRegex(self.tool("sminfo"), rf"sm lid {sm_lid} .* SMINFO_MASTER")
        records = [fields(text) for text in self.tool("saquery").split("NodeRecord dump")[1:]]
        self.assertEqual(
            {(record["NodeDescription"], int(record["lid"], 0)) for record in records},
            {(name, view.lid(name, number)) for (name, number), _ in view.links()},
        )

    def check_route(self):
        """Traffic takes the way that ibtracert shows. Returns its switches."""
        view = self.view()
        output = self.tool("ibtracert", view.lid("vsim0"), view.lid("vsim1"))
        hops = re.findall(r'^\[(\d+)\] -> .*\}\[(\d+)\] lid .* "(\w+)"', output, re.M)
        exits, node = [], "vsim0"
        for out, entry, next_node in hops:
            exits.append((node, int(out)))
            self.assertEqual(view.peer(exits[-1]), (next_node, int(entry)))
            node = next_node
        before = self.view()
        self.stream(MESSAGES)
        after = self.view()
        for port, now in after.ports.items():
            sent = now["counters"]["bytes_sent"] - before.ports[port]["counters"]["bytes_sent"]
            self.assertEqual(sent, MESSAGES * MESSAGE_SIZE if port in exits else 0, port)
        return [name for name, _ in exits[1:]]

    def check_traffic_counters(self):
        """The queries cross the links too, so status is read before and after them."""
        before = self.view()
        shown = counters_by_port(self.tool("ibqueryerrors", "--counters"))
        shown["vsim1", 1] = self.perfquery(before.lid("vsim1"), 1)
        shown["leaf2", 1] = self.perfquery("--extended", before.lid("leaf2"), 1)
        after = self.view()
        for port, _ in after.links():
            for name, (key, unit) in TRAFFIC_COUNTERS.items():
                least, most = (
                    view.ports[port]["counters"][key] // unit for view in (before, after)
                )
                self.assertTrue(least <= shown[port][name] <= most, (port, name, least, most))
                self.assertLess((most - least) * unit, MESSAGES * MESSAGE_SIZE // 4)

    def check_errors(self):
        """Returns those that ibqueryerrors reports."""
        view = self.view()
        result = self.attempt("ibqueryerrors")
        shown = counters_by_port(result.stdout)
        self.assertEqual(result.returncode, int(bool(shown)), result.stdout + result.stderr)
        self.assertIn(f"Summary: {len(view.reachable())} nodes checked", result.stdout)
        for port, it in view.ports.items():
            for name, key in ERROR_COUNTERS.items():
                if key in it["counters"] and port[0] in view.reachable():
                    self.assertEqual(shown.get(port, {}).get(name, 0), it["counters"][key], port)
        return shown

    def check_all(self):
        view = self.view()
        self.check_ibnetdiscover(view)
        self.check_iblinkinfo(view)
        self.check_smpquery(view)
        self.check_manager(view)
        route = self.check_route()
        self.check_traffic_counters()
        self.assertTrue(self.pings("vsim1"))
        return route

    def pings(self, device, number=1, wait=1000 * harness.PATIENCE):
        lid = self.view().lid(device, number)
        return "1 received" in self.attempt("ibping", "-f", "-c1", "-t", wait, lid).stdout

    def serve_pings(self, device, number=1):
        self.serve("ibping", "--Server", "-C", device, "-P", number)
        harness.wait_until(lambda: self.pings(device, number, wait=SHORT_WAIT), "ibping's server")

    def test_failed_links_on_the_direct_path(self):
        self.serve_pings("vsim1")
        self.serve_pings("vsim2", 2)
        _, spine, _ = self.check_all()
        self.assertEqual(self.check_errors(), {})
        self.assertGreater(self.view().ports["vsim0", 1]["counters"]["direct_requests"], 0)

        self.control("port down vsim2/2")
        self.control(f"link cut leaf1 {spine}")
        self.assertNotIn(spine, self.check_all())
        self.assertFalse(self.pings("vsim2", 2, wait=SHORT_WAIT))
        downed = {port for port, it in self.check_errors().items() if "LinkDownedCounter" in it}
        self.assertEqual({name for name, _ in downed}, {"leaf1", "leaf2", spine})

    def test_a_failed_spine_and_a_bad_link_on_the_packet_path(self):
        self.control("path packet")
        self.serve_pings("vsim1")
        _, spine, _ = self.check_all()

        self.control(f"switch down {spine}")
        self.control("port set vsim1/1 speed 1xQDR")
        self.control("fault add noise corrupt to vsim1 op send times 2")
        self.stream(1)
        self.assertNotIn(spine, self.check_all())
        self.assertEqual(self.check_errors()["vsim1", 1], {"PortRcvErrors": 2})
        self.assertEqual(self.view().ports["vsim0", 1]["counters"]["direct_requests"], 0)


if __name__ == "__main__":
    unittest.main()
