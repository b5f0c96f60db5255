# SPDX-License-Identifier: MIT
"""What the cables between switches count, and what commands do to them."""

import unittest
from pathlib import Path

import harness

HERE = Path(__file__).resolve().parent
TWO_SPINES = (HERE / "two_spines.ini").read_text()


def pingpong(first, second):
    program = f"ibv_rc_pingpong -n 50 -s 5000 -p {harness.unused_tcp_port()} -d"
    return ("--client", f"{program} {second} localhost", "--", *program.split(), first)


class Cables(harness.FabricTestCase):
    config = TWO_SPINES + "[device vsim2]\nswitch = leaf1\n"

    def ports(self):
        switches = self.status()["switches"]
        return {f"{s['name']}/{port['port']}": port for s in switches for port in s["ports"]}

    def down(self):
        return {place for place, port in self.ports().items() if port["state"] == "down"}

    def counts(self, name):
        return {place: port["counters"][name] for place, port in self.ports().items()}

    def test_both_paths_count_alike_along_the_route(self):
        counts = []
        for path in ("auto", "packet"):
            self.control("reset all")
            self.verbsim("pair", "--path", path, *pingpong("vsim0", "vsim1"), check=True)
            counts.append((self.counts("bytes_sent"), self.counts("bytes_received")))
            direct = self.status()["devices"][0]["ports"][0]["counters"]["direct_requests"]
            self.assertEqual(direct > 0, path == "auto")
        self.assertEqual(counts[0], counts[1])
        sent = {place: count for place, count in counts[0][0].items() if count}
        there, back = "leaf1/3 spine1/2 leaf2/1".split(), "leaf2/3 spine2/1 leaf1/1".split()
        self.assertEqual(sent, dict.fromkeys(there + back, 50 * 5000))

    def test_a_switchs_port_stands_for_the_device_behind_it(self):
        self.control("port down leaf2/1")
        self.assertEqual(self.status()["devices"][1]["ports"][0]["state"], "down")
        self.control("port up vsim1/1")
        self.assertEqual(self.ports()["leaf2/1"]["state"], "active")

    def test_a_cable_that_is_out_stays_out_when_its_switch_returns(self):
        for command in ("link cut leaf1/3 spine1", "switch down spine1", "switch up spine1"):
            self.control(command)
        self.assertEqual(self.down(), {"leaf1/3", "spine1/1"})

    def test_reset_heals_cuts_and_leaves_ports_down(self):
        for command in ("port down leaf1/3", "link cut leaf1 spine1", "link cut leaf2 spine2"):
            self.control(command)
        self.control("reset")
        self.assertEqual(self.down(), {"leaf1/3", "spine1/1"})

    def test_reset_all_brings_back_a_cut_of_the_start(self):
        config = ("--config", HERE / "two_spines.ini", "--do", "link cut leaf2 spine2")
        fabric = self.start_fabric(*config)
        start = harness.status(fabric)["switches"]
        for command, is_as_at_start in (("reset", False), ("reset all", True), ("reset", False)):
            harness.verbsim(*command.split(), "--fabric", fabric, check=True)
            self.assertEqual(harness.status(fabric)["switches"] == start, is_as_at_start, command)

    def test_reset_all_clears_the_errors_of_a_switch(self):
        lid = str(self.status()["switches"][0]["lid"])
        perfquery = ("run", "--", "/usr/sbin/perfquery", "-t", "20", lid, "0")
        self.control("fault add noise corrupt op mad times 1")
        self.verbsim(*perfquery)
        self.assertRegex(self.verbsim(*perfquery[:3], lid, "0").stdout, r"PortRcvErrors:\.+1\n")
        self.control("reset all")
        self.assertRegex(self.verbsim(*perfquery[:3], lid, "0").stdout, r"PortRcvErrors:\.+0\n")

    def test_a_switch_counts_its_links_to_roce_devices(self):
        fabric = self.start_fabric("--config", HERE / "two_spines_roce.ini")
        harness.verbsim("port", "down", "vsim0/1", "--fabric", fabric, check=True)
        text = harness.verbsim("status", "--fabric", fabric, check=True).stdout
        self.assertRegex(text, "switch leaf1: .*; 1 link to devices, 2 to switches, 1 not active\n")

    def test_reset_all_undoes_each_command(self):
        start = self.status()["switches"]
        for command in (
            "switch down spine1",
            "switch down leaf1",
            "link cut leaf2 spine2",
            "port flap leaf1/3 for 1h",
            "port set spine1/1 speed 1xSDR",
            "port set vsim0/1 state init",
            f"port set vsim0/1 lid {start[0]['lid']}",
        ):
            with self.subTest(command):
                self.control(command)
                self.assertNotEqual(self.status()["switches"], start)
                self.control("reset all")
                self.assertEqual(self.status()["switches"], start)

    def test_each_mistake_is_named(self):
        for command, message in {
            "port down leaf1/9": "switch leaf1 has no cable at port 9",
            "link cut leaf1 leaf2": "no cable joins leaf1 and leaf2",
            "link cut leaf1/4 spine1": "no cable joins leaf1 and spine1 at those ports",
            "link cut leaf1 vsim0/1": "leaf1 is a switch, and vsim0 is not",
            "link cut leaf1 spin1": 'no switch "spin1" (this fabric has spine1, ',
            "link cut spin1 leaf1": 'no switch "spin1" (this fabric has spine1, ',
            "link cut vsim0 vsim1": "expected two of DEV/PORT",
            "port set leaf1/3 lid 9": "only the speed of its ports can be set",
            "port flap leaf1/3 for 1s move-gid": "move-gid needs a device's port",
            "port set vsim0/1 state asleep": "down, init, armed",
        }.items():
            with self.subTest(command):
                result = self.verbsim(*command.split())
                self.assertEqual(result.returncode, 2)
                self.assertIn(message, result.stderr)

    def test_a_failed_spine_has_missed_if_no_traffic_left_its_leaf(self):
        fault = ("pair", "--do", "switch down spine1")
        within = self.verbsim(*fault, *pingpong("vsim0", "vsim2"), check=True)
        self.assertIn("none met the failed link between spine1/1 and leaf1/3", within.stderr)
        across = self.verbsim(*fault, *pingpong("vsim0", "vsim1"), check=True)
        self.assertNotIn("warning", across.stderr)

    def test_traffic_that_a_split_stops_has_met_it(self):
        faults = ("--do", "switch down spine1", "--do", "switch down spine2")
        result = self.verbsim("pair", "--timer-scale=0.01", *faults, *pingpong("vsim0", "vsim1"))
        self.assertIn("has no entry for that LID", result.stderr)
        self.assertNotIn("none met", result.stderr)


class Unmanaged(harness.TestCase):
    def test_reset_all_returns_to_what_commands_had_configured(self):
        config = self.scratch / "fabric.ini"
        config.write_text("[device a:vsim0]\nsm = none\n[device b:vsim1]\n")
        fabric = self.start_fabric("--config", config, "--do", "port set vsim1/1 state active")
        start = harness.status(fabric)["devices"]
        for command in ("device fatal vsim1", "node crash b", "reset all"):
            harness.verbsim(*command.split(), "--fabric", fabric, check=True)
        self.assertEqual(harness.status(fabric)["devices"], start)

    def test_roce_needs_no_manager(self):
        fabric = self.start_fabric("--config", HERE / "two_spines_roce.ini", "--set", "sm=none")
        switches = harness.status(fabric)["switches"]
        self.assertEqual({port["state"] for each in switches for port in each["ports"]}, {"active"})

    def test_reset_all_clears_port_state_change(self):
        script = '"$0" port down vsim1/1; "$0" reset all; /usr/sbin/smpquery -D switchinfo 0,1'
        run = ("run", "--set", "sm=none", "--", "sh", "-c", script, harness.VERBSIM)
        result = harness.verbsim(*run, check=True)
        self.assertRegex(result.stdout, r"StateChange:\.+0\n")


class Chain(harness.FabricTestCase):
    config = "[device vsim0]\nswitch = s0\n[device vsim1]\nswitch = s99\n" + "".join(
        f"[switch s{number}]\nlinks = s{number + 1}\n" for number in range(99)
    )

    def test_a_route_through_every_switch_is_no_circle(self):
        self.verbsim("pair", *pingpong("vsim0", "vsim1"), check=True)


class Chassis(harness.FabricTestCase):
    config = "".join(f"[device vsim{number}]\n" for number in range(600))

    def test_more_ports_than_a_switch_can_number_are_still_one_switch(self):
        self.verbsim("pair", *pingpong("vsim0", "vsim599"), check=True)
        self.control("switch down switch0")
        ports = [device["ports"][0] for device in self.status()["devices"]]
        self.assertEqual({(port["switch"], port["state"]) for port in ports}, {("switch0", "down")})
        self.control("switch up switch0")
        self.verbsim("pair", *pingpong("vsim300", "vsim599"), check=True)


if __name__ == "__main__":
    unittest.main()
