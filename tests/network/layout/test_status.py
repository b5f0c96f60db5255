# SPDX-License-Identifier: MIT
"""The topology in status: as text, as JSON and for Graphviz."""

import json
import subprocess
import unittest
from xml.etree import ElementTree

import harness
from harness import VERBSIM, verbsim
from layout_case import EXAMPLE, LayoutCase, by_name

FAULTS = ["switch down spine2", "port down leaf1/5", "port set node8:vsim0/1 state init"]
IN_A_ROW = "[device a]\nswitch = x\n[device b]\nswitch = y\n[switch s]\nlinks = x, y\n"


class TextTest(LayoutCase):
    def test_a_lone_switch_shows_only_when_something_is_amiss(self):
        self.assertEqual(len(self.shown("").splitlines()), 4)
        self.assertIn("\nswitch switch0: down,", self.shown("", after=["switch down switch0"]))
        self.assertIn("switch0: no subnet manager\n", self.shown("[switch switch0]\nsm = none"))

    def test_a_small_fabric_lists_its_cables(self):
        text = self.shown(EXAMPLE, after=FAULTS)
        for part in (
            "port 1: active, LID 5, MTU 4096, switch leaf2/1;",
            "subnet of spine1: managed by the built-in manager\nswitch spine1: up, LID 9,",
            "\n  port 1: down, 4xNDR, to leaf1/5;",
            "\n  port 2: active, 4xNDR, to leaf1/6;",
            "\nswitch spine2: down,",
            "4 links to devices, 4 to switches, 3 not active\n  port 4: init, 4xNDR, to node8:",
        ):
            self.assertIn(part, text)

    def test_a_large_one_lists_only_what_is_not_active(self):
        config = "[switch x]\n[switch s]\nlinks = " + ",".join("x" * 65)
        text = self.shown(config, after=["port down s/9"])
        ports = [line for line in text.splitlines() if ", to " in line]
        self.assertEqual(
            [line.split(",")[0] for line in ports], ["  port 11: down", "  port 9: down"]
        )


class JsonTest(LayoutCase):
    def test_states_and_peers(self):
        status = self.status(EXAMPLE, after=FAULTS)
        switches = by_name(status["switches"])
        self.assertEqual([each["state"] for each in switches.values()], ["up", "down", "up", "up"])
        self.assertEqual(
            [(port["state"], port["physical_state"]) for port in switches["leaf2"]["ports"][3:7]],
            [
                ("init", "link_up"),
                ("active", "link_up"),
                ("active", "link_up"),
                ("down", "polling"),
            ],
        )
        self.assertEqual(
            switches["leaf2"]["ports"][3]["peer"], {"node": "node8", "device": "vsim0", "port": 1}
        )
        expected = {
            "state": "init",
            "physical_state": "link_up",
            "peer": {"switch": "leaf2", "port": 4},
            "guid": "0200000000000801",
            "sm_lid": 1,
            "subnet": "spine1",
        }
        port = status["devices"][7]["ports"][0]
        self.assertEqual({key: port[key] for key in expected}, expected)

    def test_each_hop_counts_what_crosses_it(self):
        fabric = self.start_fabric("--config", self.write("f.ini", IN_A_ROW))
        write = f"ib_write_bw -F -n 5 -s 1000 -p {harness.unused_tcp_port()} -d".split()
        client = " ".join([*write, "a", "127.0.0.1"])
        verbsim("pair", "--fabric", fabric, "--client", client, "--", *write, "b", check=True)
        counts = {
            f"{switch['name']}/{port['port']}": (
                port["counters"]["bytes_received"],
                port["counters"]["bytes_sent"],
            )
            for switch in harness.status(fabric)["switches"]
            for port in switch["ports"]
        }
        entries, exits = ("x/1", "s/1", "y/2"), ("x/2", "s/2", "y/1")
        self.assertEqual(
            counts, dict.fromkeys(entries, (5000, 0)) | dict.fromkeys(exits, (0, 5000))
        )

    def test_a_program_that_holds_issm_is_the_manager(self):
        script = f"exec 3<>/dev/infiniband/issm1 && {VERBSIM} status --json && {VERBSIM} status"
        output = self.run_on(IN_A_ROW + "sm = none", "--", "bash", "-c", script).stdout
        (subnet,) = json.JSONDecoder().raw_decode(output)[0]["subnets"]
        self.assertEqual(subnet["manager"], "program")
        self.assertEqual(subnet["manager_port"], {"node": "", "device": "b", "port": 1})
        self.assertIn("subnet of s: managed by a program on b/1\n", output)


class GraphTest(LayoutCase):
    def drawn(self, config, form, **how):
        graph = self.shown(config, "--dot", **how)
        result = subprocess.run(["dot", f"-T{form}"], input=graph, capture_output=True, text=True)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return result.stdout

    def test_faults_show_and_spines_are_on_top(self):
        config = EXAMPLE.replace("links = leaf1, leaf1, leaf2, leaf2", "", 1)
        config += "[switch leaf1]\nlinks = spine1\n[switch leaf2]\nlinks = spine1\n"
        faults = ["switch down spine2", FAULTS[2], "link cut node1:vsim0/1 node2:vsim0/1"]
        graph = json.loads(self.drawn(config, "json", after=faults))
        nodes = by_name(graph["objects"])
        self.assertEqual(len(nodes), 12)
        labels = sorted(edge.get("label", "") for edge in graph["edges"])
        self.assertEqual(labels, [""] * 9 + ["cut"] + ["down"] * 4 + ["init"])
        self.assertEqual([name for name in nodes if "color" in nodes[name]], ["switch spine2"])
        spine, leaf, device = (
            float(nodes[name]["pos"].split(",")[1])
            for name in ("switch spine1", "switch leaf1", "device node1:vsim0")
        )
        self.assertTrue(spine > leaf > device)

    def test_names_and_descriptions_are_drawn_as_they_are(self):
        description = "a\\N &lt; {b|c} <d> \\"
        config = f"[device graph]\nlink = roce\nswitch = graph\nnode_desc = '{description}'\n"
        texts = ElementTree.fromstring(self.drawn(config, "svg")).findall(".//{*}text")
        self.assertEqual([text.text for text in texts], ["graph", "graph", description, "1"])

    def test_it_goes_with_no_other_form(self):
        for other in ("--json", "--watch"):
            result = verbsim("status", "--dot", other)
            self.assertEqual(result.returncode, 2)
            self.assertIn(other, result.stderr)


if __name__ == "__main__":
    unittest.main()
