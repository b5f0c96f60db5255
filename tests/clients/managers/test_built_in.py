# SPDX-License-Identifier: MIT
"""sminfo and saquery against the built-in manager, held to `verbsim status` and to opensm."""

import re
import unittest

import harness
from subnet_case import SubnetCase

SMINFO = re.compile(r"guid 0x(\w+), activity count (\d+) priority (\d+) state \d+ SMINFO_(\w+)")
STATES = {"Down": "down", "Initialize": "init", "Armed": "armed", "Active": "active"}


def numbers(records, *names):
    return sorted(tuple(int(record[name], 0) for name in names) for record in records)


class BuiltInManager(SubnetCase):
    def sminfo(self, *arguments):
        guid, activity, priority, state = SMINFO.search(
            self.run_program("sminfo", *arguments).stdout
        ).groups()
        return int(guid, 16), int(activity), int(priority), state

    def test_sminfo_shows_a_living_master_wherever_is_sm_shows(self):
        self.start()
        seat = int(self.ports()["vsim0"]["guid"], 16)
        guid, first, priority, state = self.sminfo("-C", "vsim1")
        self.assertEqual((guid, priority, state), (seat, 15, "MASTER"))
        guid, second, *_ = self.sminfo("-C", "vsim1", "-D", "0,1,3,1,1")
        self.assertEqual(guid, seat)
        self.assertGreater(second, first)
        self.assertEqual(numbers(self.records("SMIR"), "GUID", "SMState"), [(seat, 3)])
        self.assertEqual(numbers(self.records("-s"), "EndPortLid"), [(1,)])
        self.assertNotEqual(self.run_program("sminfo", "2", check=False).returncode, 0)

        self.control("port down vsim0/1")
        spine = self.status()["switches"][0]
        self.assertEqual(self.sminfo("-C", "vsim1")[0], int(spine["guid"], 16))

    def test_opensm_stands_by(self):
        self.start()
        self.start_opensm("vsim1")
        harness.wait_until(lambda: self.manager_state("vsim1") == "STANDBY", "it to stand by")
        self.assertEqual({port["sm_lid"] for port in self.ports().values()}, {1})

    def assert_records_show(self, *names):
        """The devices and switches with these names, and nothing else."""
        status = self.status()
        nodes = {each["name"]: each for each in status["switches"]}
        nodes.update({d["name"]: {**d, **d["ports"][0]} for d in status["devices"]})
        lids = {name: nodes[name]["lid"] for name in names}
        ends = [(lids[name], end) for name in names for end in nodes[name]["ports"]]

        self.assertEqual(
            {r["NodeDescription"]: (int(r["lid"]), r["port_guid"]) for r in self.records("NR")},
            {name: (lids[name], "0x" + nodes[name]["guid"]) for name in names},
        )
        self.assertEqual(
            {
                (int(r["EndPortLid"]), int(r["PortNum"])): STATES[r["LinkState"]]
                for r in self.records("PIR")
                if r["PortNum"] != "0"
            },
            {(lid, end["port"]): end["state"] for lid, end in ends},
        )
        self.assertEqual(
            numbers(self.records("-x"), "FromLID", "FromPort", "ToPort", "ToLID"),
            sorted(
                (lid, end["port"], far["port"], lids[far.get("switch") or far["device"]])
                for lid, end in ends
                if end["state"] != "down" and (far := end["peer"])
            ),
        )
        active = [lids[name] for name in names if nodes[name]["state"] in ("up", "active")]
        self.assertEqual(
            numbers(self.records("-p"), "slid", "dlid"),
            sorted((source, destination) for source in active for destination in active),
        )

    def test_records_follow_faults(self):
        self.start()
        everything = ["vsim0", "vsim1", "vsim2", "leaf1", "leaf2", "spine"]
        self.assert_records_show(*everything)
        self.control("port set vsim1/1 lid 77")
        self.control("port set vsim2/1 state init")
        self.assert_records_show(*everything)
        self.control("port down vsim1/1")
        self.assert_records_show("vsim0", "vsim2", "leaf1", "leaf2", "spine")
        self.control("switch down spine")
        self.assert_records_show("vsim0", "leaf1")

    def test_components_pick_records(self):
        self.start()
        self.control("port set vsim1/1 pkey 33 0x8005")
        leaf = next(each["lid"] for each in self.status()["switches"] if each["name"] == "leaf2")
        guid = self.ports()["vsim1"]["guid"]

        def only(query):
            (record,) = self.records(query)
            return record

        self.assertEqual(only("NR 2")["NodeDescription"], "vsim1")
        self.assertEqual(only(f"PIR {leaf}/3")["LinkSpeedExtActive"], "14.0625 Gbps")
        self.assertEqual(only(f"LR {leaf} 3")["FromPort"], "2")
        self.assertEqual(only(f"SWIR {leaf}")["LinearFDBTop"], "0x6")
        self.assertEqual(only("GIR 2/0")["GUID 0"], "0x" + guid)
        self.assertEqual(only("PKTR 2/1/1")["rows"][0][:2], ["0x0000", "0x8005"])
        self.assertEqual(only(f"LFTR {leaf}/0")["rows"][1:4], [["1", "3"], ["2", "1"], ["3", "2"]])
        self.assertEqual(only(f"MFTR {leaf}/0/0")["LID"], str(leaf))
        self.assertEqual(only(f"SL2VL {leaf}/1/2")["OutPort"], "2")
        self.assertEqual(only(f"VLAR {leaf}/1/3")["Block"], "3")
        self.assertEqual(only("--src-to-dst vsim0:vsim2")["mtu"], "0x84")
        self.assertEqual(only("MCMR --mlid 0xc000")["MGID"], "ff12:401b:ffff::ffff:ffff")
        for query in ("NR 99", "-S", "-I", "MCMR --qkey 1", "PR --slid 1 --dlid 2 --rate 0x90"):
            self.assertEqual(self.records(query), [], query)

    def snapshot(self):
        """With names for LIDs, which each manager chooses for itself."""
        names = {record["lid"]: record["NodeDescription"] for record in self.records("NR")}
        fields = {
            "NR": ("lid", "node_type", "num_ports", "node_guid", "port_guid", "port_num"),
            "-x": ("FromLID", "FromPort", "ToPort", "ToLID"),
            "-p": ("slid", "dlid", "sgid", "dgid", "pkey", "sl", "mtu", "rate", "num_path_revers"),
            "-g": ("MGID", "Mlid", "Mtu", "pkey", "Rate", "SL"),
            "-s": ("EndPortLid", "PortNum"),
            "PIR": ("EndPortLid", "PortNum", "LinkState", "LinkWidthActive"),
            "GIR": ("LID", "Block", "GUID 0"),
            "SL2VL": ("LID", "InPort", "OutPort"),
            "SWIR": ("LID", "LinearFDBCap", "LinearFDBTop"),
            "SMIR": ("LID", "GUID", "SMState"),
        }

        def value(record, name):
            is_lid = name.lower().endswith("lid") and name != "Mlid"
            return names[record[name]] if is_lid else record[name]

        return {
            query: sorted(
                [value(record, name) for name in wanted] for record in self.records(query)
            )
            for query, wanted in fields.items()
        }

    def test_opensm_gives_the_same_answers(self):
        self.start()
        built_in = self.snapshot()
        self.start("sm=none")
        self.start_opensm()
        self.wait_for_subnet()
        for query, records in self.snapshot().items():
            self.assertCountEqual(map(tuple, records), map(tuple, built_in[query]), query)

    def test_all_paths_of_a_large_fabric_are_refused(self):
        self.start(config="".join(f"[device vsim{number}]\n" for number in range(400)))
        refused = self.run_program("saquery", "-C", "vsim0", "-p", check=False)
        self.assertIn("SA_ERR_NO_RESOURCES", refused.stderr)
        nodes = len(self.records("NR"))
        self.assertGreater(nodes, 400)
        self.assertEqual(len(self.records("PR --slid 1")), nodes)


if __name__ == "__main__":
    unittest.main()
