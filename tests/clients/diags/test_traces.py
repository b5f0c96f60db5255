# SPDX-License-Identifier: MIT
"""Management datagrams in captures, timelines, records and explorations."""

import json
import os
import subprocess
import unittest

import harness
from diags_case import CONFIG, STREAM, with_tools

TOOLS = "smpquery -t 60000 -D nodeinfo 0,1; smpquery -t 60000 portinfo 2; perfquery -t 60000 2"
NAMES = [
    f"{kind} {method}({attribute})"
    for kind, attribute in [
        ("SubnDirected", "NodeInfo"),
        ("Subn", "PortInfo"),
        ("PerfMgt", "ClassPortInfo"),
        ("PerfMgt", "PortCounters"),
    ]
    for method in ("Get", "GetResp")
]


class Traces(harness.TestCase):
    def trace(self, option, script, *options):
        file = self.scratch / "trace"
        arguments = ["--config", CONFIG, option, file, *options, "--", "sh", "-ec", script]
        harness.verbsim("run", *arguments, env=with_tools(harness.environment()), check=True)
        return file

    def test_wireshark_decodes_them(self):
        capture = self.trace("--capture", TOOLS, "--headers-only")
        names = "lrh.vl lrh.slid lrh.dlid bth.destqp deth.srcqp deth.q_key mad.attributeid".split()
        command = [
            "tshark",
            "-nr",
            capture,
            "-Tfields",
            *(f"-einfiniband.{name}" for name in names),
        ]
        outside = {"PATH": os.environ["PATH"], "HOME": str(self.scratch)}
        output = subprocess.check_output([*command, "-e_ws.expert"], env=outside, text=True)
        rows = [[int(word, 0) for word in line.split()] for line in output.splitlines()]
        self.assertEqual(rows.count([15, 0xFFFF, 0xFFFF, 0, 0, 0, 0x11]), 2, output)
        self.assertIn([15, 1, 2, 0, 0, 0, 0x15], rows)
        self.assertEqual(rows[-1], [0, 2, 1, 1, 1, 0x80010000, 0x12])

    def test_a_timeline_names_them(self):
        timeline = self.trace("--timeline", TOOLS, "--do=fault add f delay 1us op mad times 1")
        events = json.loads(timeline.read_text())["traceEvents"]
        marks = {event["name"]: event["args"] for event in events if event.get("cat") == "mad"}
        self.assertLessEqual({*NAMES}, {*marks})
        request, reply = (
            marks["SubnDirected Get(NodeInfo)"],
            marks["SubnDirected GetResp(NodeInfo)"],
        )
        self.assertEqual((request["from"], request["process"]), ("vsim0/1", "smpquery"))
        self.assertEqual((reply["from"], reply["status"]), ("leaf1", 0))
        self.assertEqual(request["transaction"], reply["transaction"])
        (hit,) = [event["args"] for event in events if event.get("cat") == "fault"]
        self.assertEqual((hit["op"], hit["mad"]), ("mad", NAMES[0]))

    def test_a_record_counts_them(self):
        record = json.loads(self.trace("--record", TOOLS).read_text())
        self.assertEqual([record["mads"][name] for name in NAMES], [1] * len(NAMES))
        steps = [(step["label"], step["lost"]) for step in record["sequence"]]
        self.assertEqual(steps[:2], [(f"mad {name}", False) for name in NAMES[:2]])

    def test_they_push_nothing_out_of_a_sequence(self):
        record = json.loads(
            self.trace("--record", f"{STREAM} 1; ibnetdiscover; iblinkinfo").read_text()
        )
        self.assertGreater(sum(record["mads"].values()), 128)
        self.assertEqual(len(record["sequence"]), 128)
        self.assertRegex(record["sequence"][0]["label"], "^send psn")

    def explore(self, family, script):
        out = self.scratch / "out"
        arguments = ["--out", out, "--faults", family, "--", "sh", "-ec", script]
        environment = with_tools(harness.environment())
        harness.verbsim("explore", *arguments, env=environment, cwd=self.scratch, check=True)
        return json.loads((out / "report.json").read_text())

    def test_explore_loses_a_tools_datagrams(self):
        report = self.explore("links", "perfquery -t 50 2")
        self.assertEqual([trial["outcome"] for trial in report["trials"]], ["tolerated"] * 3)

    def test_explore_flaps_no_port_under_them(self):
        report = self.explore("packets", f"perfquery -t 60000 2; {STREAM} 1")
        self.assertIn("passed", {trial["outcome"] for trial in report["trials"]})
        self.assertIn("management datagram", " ".join(row["why"] for row in report["untried"]))


if __name__ == "__main__":
    unittest.main()
