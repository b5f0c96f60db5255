# SPDX-License-Identifier: MIT
"""The other programs of infiniband-diags, as docs/fabric.md lists them."""

import re
import unittest

import harness
from diags_case import SHORT_WAIT, DiagsCase


def names_in(output):
    return {*re.findall(r"""["'](\w+)["']""", output)}


class Others(DiagsCase):
    def test_the_default_device_is_the_first_by_name(self):
        names = [f"card{number}" for number in range(12)]
        config = self.write("many.ini", "".join(f"[device {name}]\n" for name in names))
        script = "ls -U /sys/class/infiniband; ibaddr"
        result = harness.verbsim("run", "--config", config, "sh", "-c", script, **self.user)
        *listed, address = result.stdout.splitlines()
        self.assertEqual(listed, names)
        self.assertIn("LID start 0x1 ", address)

    def test_lists_of_nodes(self):
        view = self.view()
        self.assertEqual(names_in(self.tool("ibswitches")), {*view.switches})
        self.assertEqual(names_in(self.tool("ibhosts")), view.reachable() - {*view.switches})
        self.assertEqual(names_in(self.tool("ibnodes")), view.reachable())
        self.assertEqual(self.tool("ibrouters"), "")

    def test_forwarding_tables(self):
        view = self.view()
        table = self.tool("ibroute", view.lid("leaf2"))
        self.assertEqual(names_in(table), view.reachable())
        self.assertRegex(table, rf"0x{view.lid('vsim1'):04x} 00{view.peer(('vsim1', 1))[1]} ")
        self.assertEqual(self.tool("dump_fts").count("valid lids dumped"), len(view.switches))

    def test_a_port_by_its_guid(self):
        port = self.view().ports["vsim2", 2]
        guid = "0x" + port["guid"].replace(":", "")
        self.assertIn(f"LID start {port['lid']:#x} ", self.tool("ibaddr", "--Guid", guid))

    def test_a_raw_attribute(self):
        words = self.tool("smpdump", "--Direct", "0,1", "0x10").split()
        self.assertEqual(bytes.fromhex("".join(words[:3])), b"leaf1\0")

    def test_ibsysstat(self):
        self.serve("ibsysstat", "--Server", "-C", "vsim1")
        ask = ["ibsysstat", "-t", SHORT_WAIT, self.view().lid("vsim1"), "cpu"]
        harness.wait_until(lambda: "cpu 0: model" in self.attempt(*ask).stdout, "an answer")

    def test_classes_without_an_agent_are_refused_at_once(self):
        for command in (["vendstat", "-N", 2], ["ibccquery", "CongestionInfo", 2]):
            result = self.attempt(*command, "--errors", "-t", 2000 * harness.PATIENCE)
            self.assertIn("error status 0xc", result.stderr)


if __name__ == "__main__":
    unittest.main()
