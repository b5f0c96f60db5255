# SPDX-License-Identifier: MIT
"""The [switch] sections of a configuration."""

import itertools
import unittest

from layout_case import LayoutCase, by_name, cables, devices_on, places

TWO_LEAVES = "[device a]\nswitch = x\n[device b]\nswitch = y\n"


class CableTest(LayoutCase):
    def test_sections_may_come_in_any_order(self):
        sections = ("[device a]\nswitch = x\n", "[switch x]\n", "[switch s]\nlinks = x\n")
        for order in itertools.permutations(sections):
            status = self.status("".join(order))
            self.assertEqual((cables(status), places(status)), (["s/1 x/2 4xEDR"], {"a/1": "x/1"}))

    def test_what_both_switches_list_is_one_cable(self):
        for here, there, expected in (
            ("links = y", "links = x", ["x/2 y/2 4xEDR"]),
            ("links = y, y", "", ["x/2 y/2 4xEDR", "x/3 y/3 4xEDR"]),
            ("links = y", "links = x, x", ["x/2 y/2 4xEDR", "x/3 y/3 4xEDR"]),
            ("links = y/7", "links = x/9 1xSDR", ["x/9 y/7 1xSDR"]),
            ("port 5 = y/6", "PORT6 = 'x/5'", ["x/5 y/6 4xEDR"]),
            ("links = y/7", "port 8 = x", ["x/2 y/7 4xEDR", "x/3 y/8 4xEDR"]),
            ("links = y, y/7", "links = x\nport 8 = x", ["x/2 y/8 4xEDR", "x/3 y/7 4xEDR"]),
            (
                "links = y 4xHDR, y 4xNDR",
                "links = x, x 4xHDR",
                ["x/2 y/2 4xHDR", "x/3 y/3 4xNDR"],
            ),
            ("port 3 = x/4\nport 4 = x/3", "", ["x/3 x/4 4xEDR"]),
        ):
            with self.subTest(here=here, there=there):
                status = self.status(f"{TWO_LEAVES}[switch x]\n{here}\n[switch y]\n{there}")
                self.assertEqual(cables(status), expected)

    def test_free_numbers_go_to_devices_and_then_to_cables(self):
        status = self.status(
            "[switch s]\nlinks = x, x/1\n[switch x]\nports = 8\n"
            "[device a]\nswitch = x\n[device b]\nports = 2\nswitch = x/2, x\n"
        )
        self.assertEqual(places(status), {"a/1": "x/3", "b/1": "x/2", "b/2": "x/4"})
        self.assertEqual(cables(status), ["s/1 x/5 4xEDR", "s/2 x/1 4xEDR"])
        self.assertEqual(len(by_name(status["switches"])["x"]["ports"]), 8)

    def test_a_cable_is_as_fast_as_its_subnet_unless_a_switch_is_slower(self):
        status = self.status(
            f"{TWO_LEAVES}speed = 4xNDR\n[device c]\nspeed = 4xXDR\n"
            "[switch s]\nlinks = x, y\n[switch t]\nspeed = 4xHDR\nlinks = s, u, x 1xSDR\n"
            "[switch u]\nspeed = 4xFDR\n"
        )
        speeds = [cable.split()[2] for cable in cables(status)]
        self.assertEqual(speeds, ["4xNDR", "4xNDR", "4xHDR", "4xFDR", "1xSDR"])

    def test_switches_with_no_links_are_separate_subnets(self):
        status = self.status(f"{TWO_LEAVES}[switch x]\nsm = none\n[switch z]\nlinks = y\n")
        subnets = [(each["switches"], each["manager"]) for each in status["subnets"]]
        self.assertEqual(subnets, [(["x"], "none"), (["z", "y"], "built-in")])

    def test_one_switch_speaks_for_its_subnet(self):
        status = self.status(f"{TWO_LEAVES}[switch x]\n[switch s]\nlinks = x, y\nsm = none\n")
        self.assertEqual([each["ports"][0]["state"] for each in status["devices"]], ["init"] * 2)

    def test_a_file_of_switches_gets_the_default_devices(self):
        for text, home in (
            ("[switch x]\n[switch s]\nlinks = x", "x"),
            ("[switch s]\nlinks = switch0", "switch0"),
            ("[switch s]\n[switch switch0]", "switch0"),
        ):
            expected = {"vsim0/1": f"{home}/1", "vsim1/1": f"{home}/2"}
            self.assertEqual(places(self.status(text)), expected)

    def test_roce_takes_no_port_of_a_switch(self):
        status = self.status("[device a]\nswitch = x/7\n", options=["--set", "link=roce"])
        self.assertEqual(places(status), {"a/1": None})


class IdentityTest(LayoutCase):
    def test_what_is_given_is_kept_and_the_rest_avoids_it(self):
        status = self.status(
            "[switch s]\nlid = 1\nnode_guid = 0200:0001:0000:0003\nlinks = x, y\n"
            f"{TWO_LEAVES}port_lid = 3\nnode_guid = 0200:0001:0000:0001\n"
        )
        switches = [(each["lid"], each["guid"][-1]) for each in status["switches"]]
        self.assertEqual(switches, [(1, "3"), (4, "4"), (5, "5")])
        self.assertEqual([each["ports"][0]["lid"] for each in status["devices"]], [2, 3])

    def test_descriptions_and_ids_reach_programs(self):
        config = (
            "[device a]\nnode_desc = 'gpu1 HCA-1'\n[switch switch0]\nnode_desc = MF0;top:X/U1\n"
            "vendor_id = 0x2c9\ndevice_id = 0xd2f0\nsys_image_guid = 0x77\n"
        )
        script = (
            "cat /sys/class/infiniband/a/node_desc; smpquery -D nodedesc 0;"
            "smpquery -D nodedesc 0,1; smpquery -D nodeinfo 0,1"
        )
        self.assertRegex(
            self.run_on(config, "--", "sh", "-c", script).stdout,
            r"(?s)\Agpu1 HCA-1\n.*\.gpu1 HCA-1\n.*\.MF0;top:X/U1\n"
            r".*SystemGuid:\.+0x0+77\n.*DevId:\.+0xd2f0\n.*VendorId:\.+0x0002c9",
        )


class ChassisTest(LayoutCase):
    def parts(self, status):
        return {
            each["name"]: (each["chassis"], len(each["ports"]))
            for each in status["switches"]
            if each["name"].startswith("x")
        }

    def test_a_link_counts_as_a_port(self):
        status = self.status(devices_on("x", 253) + "[switch s]\nlinks = x\n")
        self.assertEqual(self.parts(status), {"x": (None, 254)})
        status = self.status(devices_on("x", 254) + "[switch s]\nlinks = x/1\n")
        self.assertEqual(self.parts(status), {"x": (None, 3), "x.L1": ("x", 254), "x.L2": ("x", 2)})
        self.assertIn("s/1 x/1 4xEDR", cables(status))
        self.assertEqual({each["ports"][0]["switch"] for each in status["devices"]}, {"x"})

    def test_cables_that_do_not_fit_go_on_leaves(self):
        edges = "".join(f"[switch e{number}]\nlinks = x\n" for number in range(300))
        config = f"{edges}[switch x]\n[device a]\nswitch = e0\n[device b]\nswitch = e299\n"
        self.assertEqual(
            self.parts(self.status(config)), {"x": (None, 2), "x.L1": ("x", 254), "x.L2": ("x", 48)}
        )
        self.assertIn('"x.L2"', self.run_on(config, "--", "ibtracert", "1", "2").stdout)

    def test_a_leaf_avoids_a_name_that_is_taken(self):
        status = self.status("[switch x]\nports = 300\n[switch x.L1]\n")
        self.assertEqual(
            self.parts(status),
            {"x": (None, 2), "x.L1": (None, 0), "x.L2": ("x", 254), "x.L3": ("x", 48)},
        )


class MistakeTest(LayoutCase):
    def assert_mistake(self, text, line, cause):
        with self.subTest(text[:200]):
            result = self.run_on(text, "true", check=False)
            self.assertEqual(result.returncode, 125, result.stderr)
            self.assertIn(f"f.ini:{line}: ", result.stderr)
            self.assertIn(cause, result.stderr)

    def test_bad_keys(self):
        for key, cause in (
            ("links = laef1", 'no switch "laef1" (did you mean leaf1?)'),
            ("links = core", "add [switch core]"),
            ("links = s", "this switch itself"),
            ("links = leaf1,", "name is missing"),
            ("links = leaf1 leaf1", "Commas separate cables"),
            ("links = leaf1/0", "must be 1 to 254"),
            ("links = leaf1/7", "port 7 of leaf1 is taken by the device at"),
            ("links =", "links has no value"),
            ("port 255 = leaf1", "not between 1 and 254"),
            ("port 1 = leaf1, leaf1", "one cable"),
            ("link = leaf1", "did you mean links?"),
            ("mtu = 1024", 'unknown key "mtu" of a switch'),
            ("lid = 49152", "not between 0 and 49151"),
            ("lid = 9", "9 is taken by the device on line 3"),
            ("node_guid = 0200:0000:0000:0101", "taken by device n:a"),
            ("sm = opensm", "neither built-in nor none"),
            ("chassis = leaf1", "no cables join s to leaf1"),
            ("chassis = s", "itself a part"),
            ("[link roce]", "belongs after a device's keys"),
            ("[switch s]", "already declared on line 4"),
            ("[switch a b]", "bad switch name"),
        ):
            start = "[device n:a]\nswitch = leaf1/7\nport_lid = 9\n[switch s]\n"
            self.assert_mistake(start + key, 5, cause)

    def test_lines_that_contradict_each_other(self):
        for text, line, cause in (
            ("[switch x]\nlinks = y\nlinks = y", 7, "already set on line 6"),
            ("[switch x]\nport 2 = y\nport 2 = y", 7, "already set on line 6"),
            ("[switch x]\nport 2 = y/3\n[switch y]\nport 3 = x/4", 8, "taken by the cable at"),
            ("[switch x]\nlinks = y 4xHDR\n[switch y]\nlinks = x 4xNDR", 8, "4xHDR on line 6"),
            ("[switch x]\nports = 2\nlinks = y, y", 6, "its devices and cables need 3"),
            ("[switch x]\nports = 2\nport 3 = y", 7, "x has no port 3"),
            ("[switch x]\nlid = 7\n[switch y]\nlid = 7", 8, "the switch on line 6"),
            ("[switch x]\nnode_guid = 0x7\n[switch y]\nnode_guid = 0x7", 8, "taken by switch x"),
            ("[device c]\nports = 2\nswitch = x/5", 7, "give one for each"),
        ):
            self.assert_mistake(TWO_LEAVES + text, line, cause)

    def test_an_address_serves_once_in_a_subnet(self):
        text = TWO_LEAVES.replace("]\n", "]\naddress = 192.0.2.1\n")
        self.run_on(text, "true")
        self.assert_mistake(text + "[switch s]\nlinks = x, y", 5, "same address and subnet")

    def test_limits(self):
        lone = "".join(f"[switch s{number}]\n" for number in range(8193))
        self.assert_mistake(lone, 8193, "at most 8192 switches")
        chain = "".join(f"[switch s{n}]\nlinks = s{n + 1}\n" for n in range(2048))
        self.assert_mistake(chain + "[switch s2048]", 4096, "join at most 2048 switches")
        bundles = "".join(
            f"[switch s{n}]\nlinks = {','.join([f's{n + 1}'] * 100)}\n" for n in range(164)
        )
        self.assert_mistake(bundles + "[switch s164]", 328, "at most 16384 cables")


if __name__ == "__main__":
    unittest.main()
