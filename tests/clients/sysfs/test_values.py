# SPDX-License-Identifier: MIT
"""The view says what the fabric's state is, in the kernel's words."""

import unittest

import harness
from view_case import CLASS, PORT, ViewTestCase


class Values(ViewTestCase):
    def assert_holds(self, folder, expected, **options):
        self.assertEqual(dict(zip(expected, self.read(folder, *expected, **options))), expected)

    def test_infiniband_port(self):
        expected = {
            "state": "4: ACTIVE",
            "phys_state": "5: LinkUp",
            "lid": "0x2",
            "sm_lid": "0x1",
            "sm_sl": "0",
            "lid_mask_count": "0",
            "rate": "100 Gb/sec (4X EDR)",
            "link_layer": "InfiniBand",
            "gids/0": "fe80:0000:0000:0000:0200:0000:0000:0201",
            "gids/15": "0000:0000:0000:0000:0000:0000:0000:0000",
            "gid_attrs/types/0": "IB/RoCE v1",
            "gid_attrs/ndevs/0": "lo",
            "pkeys/0": "0xffff",
            "pkeys/127": "0x0000",
        }
        self.assert_holds(f"{CLASS}/vsim1/ports/1", expected)

    def test_configured_roce_device(self):
        expected = {
            "node_type": "1: CA",
            "node_desc": "alpha vsim0",
            "fw_ver": "9.8.7",
            "node_guid": "0011:2233:4455:6600",
            "sys_image_guid": "0011:2233:4455:66ff",
            "device/net/lo/ifindex": "1",
            "device/infiniband_verbs/uverbs2/dev": "231:194",
            "ports/2/link_layer": "Ethernet",
            "ports/2/lid": "0x0",
            "ports/2/gids/1": "0000:0000:0000:0000:0000:ffff:7f00:0502",
            "ports/2/gid_attrs/types/1": "RoCE v2",
            "ports/2/gid_attrs/ndevs/1": "lo",
        }
        self.assert_holds(f"{CLASS}/vsim0", expected, node="alpha")
        self.assertEqual(self.shell(f"ls {PORT}/pkeys", node="alpha"), ["0"])

    def test_changes_show_at_once(self):
        for command, name, value in [
            ("port down :vsim0/1", "state", "1: DOWN"),
            ("port up :vsim0/1", "state", "4: ACTIVE"),
            ("port set :vsim0/1 lid 300", "lid", "0x12c"),
            ("port set :vsim0/1 sm-lid 17", "sm_lid", "0x11"),
            ("port set :vsim0/1 pkey 3 0x8001", "pkeys/3", "0x8001"),
            ("port set :vsim0/1 gid 2 fd00::9", "gids/2", "fd00" + ":0000" * 6 + ":0009"),
            ("device fatal :vsim0", "phys_state", "2: Polling"),
        ]:
            before, after = self.shell(f"cd {PORT}; cat {name}; verbsim {command}; cat {name}")
            self.assertNotEqual(before, value)
            self.assertEqual(after, value)

    def test_an_unused_gid_has_no_attributes(self):
        for table in ("types", "ndevs"):
            result = self.attempt("cat", f"{PORT}/gid_attrs/{table}/1")
            self.assertEqual((result.returncode, result.stdout), (1, ""))
            self.assertIn("Invalid argument", result.stderr)

    def test_each_node_has_only_its_own(self):
        script = f"echo $(ls {CLASS}); echo $(ls /dev/infiniband); echo $(ls {CLASS}/vsim0/ports)"
        either = "rdma_cm umad0 umad1"
        for _ in range(2):
            self.assertEqual(
                self.shell(script), ["vsim0 vsim1", f"issm0 issm1 {either} uverbs0 uverbs1", "1"]
            )
            self.assertEqual(
                self.shell(script, node="alpha"), ["vsim0", f"{either} uverbs2", "1 2"]
            )
        self.assertEqual(self.attempt("test", "-e", f"{CLASS}/vsim1", node="alpha").returncode, 1)

    def test_a_removed_device_vanishes_and_comes_back(self):
        script = f"find {CLASS} /sys/devices/verbsim /dev/infiniband | sort"
        whole = self.shell(script)
        gone = ("vsim0", "uverbs0", "umad0", "issm0")
        self.control("device remove :vsim0")
        self.assertEqual(self.attempt("test", "-e", f"{PORT}/state").returncode, 1)
        self.assertEqual(
            self.shell(script),
            [path for path in whole if not any(name in path for name in gone)],
        )
        self.control("device add :vsim0")
        self.assertEqual(self.shell(script), whole)

    def test_counters_count_both_paths(self):
        names = ["port_xmit_data", "port_xmit_packets", "port_rcv_data", "port_rcv_packets"]
        for rounds, path in enumerate(("auto", "packet"), 1):
            test = f"ibv_rc_pingpong -n 50 -s 1000 -p {harness.unused_tcp_port()} -d"
            client = ["--client", f"{test} vsim1 127.0.0.1"]
            self.verbsim("pair", "--path", path, *client, "--", *test.split(), "vsim0", check=True)
            shown = [int(value) for value in self.read(f"{PORT}/counters", *names)]
            counted = self.status()["devices"][0]["ports"][0]["counters"]
            words = rounds * 50 * 1000 // 4
            self.assertEqual(
                shown, [words, counted["packets_sent"], words, counted["packets_received"]]
            )

    def test_error_counters_follow_faults(self):
        self.control("port down :vsim0/1")
        self.control("port up :vsim0/1")
        self.control("fault add noise corrupt op send times 3")
        test = f"ibv_rc_pingpong -n 5 -d vsim0 -p {harness.unused_tcp_port()}"
        self.verbsim("pair", "--timer-scale", "0.1", "--", *test.split(), check=True)
        shown = self.read(f"{PORT}/counters", "link_downed", "port_rcv_errors")
        self.assertEqual([int(value) for value in shown], [1, 3])

    def test_a_reader_never_gets_half_a_value(self):
        self.control("port flap :vsim0/1 for 1ms every 2ms")
        script = f"""
            import os
            os.fork()
            seen, changes, last = set(), 0, None
            while changes < 50:
                with open("{PORT}/state") as file:
                    value = file.read()
                changes += value != last
                seen.add(last := value)
            os.write(1, b"%a\\n" % sorted(seen))
        """
        self.assertEqual(self.python(script), [str(["1: DOWN\n", "4: ACTIVE\n"])] * 2)


if __name__ == "__main__":
    unittest.main()
