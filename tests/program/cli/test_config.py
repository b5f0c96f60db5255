# SPDX-License-Identifier: MIT
"""The configuration file."""

import json
import re
import unittest

from cli_case import CliTestCase
from harness import VERBSIM, verbsim

CLEAN = "[device a]\nports = 2\nswitch = x, y\nmtu = 1024\nlink = infiniband\n[device n:b]\n"
LIMITS = """max_qp max_qp_wr max_sge max_sge_rd max_cq max_cqe max_mr max_pd max_qp_rd_atom
    max_qp_init_rd_atom max_res_rd_atom max_pkeys vendor_part_id""".split()


class ConfigTestCase(CliTestCase):
    def run_with(self, text, *command, **options):
        return verbsim("run", "--config", self.write("f.ini", text), *command, **options)

    def devices(self, text, *options):
        result = self.run_with(text, *options, "--", VERBSIM, "status", "--json", check=True)
        return json.loads(result.stdout)["devices"]

    def attributes(self, text):
        output = self.run_with(text, "ibv_devinfo", "-v", check=True).stdout
        return dict(re.findall(r"^\s*(\w+):\s+(.*)$", output, re.MULTILINE))


class MeaningTest(ConfigTestCase):
    def test_file_without_sections_gives_the_default_devices(self):
        for text in ("", "# nothing yet"):
            devices = self.devices(text)
            found = [(device["name"], device["ports"][0]["lid"]) for device in devices]
            self.assertEqual(found, [("vsim0", 1), ("vsim1", 2)])

    def test_sections_replace_the_default_devices(self):
        a, b = self.devices(CLEAN)
        self.assertEqual((a["name"], b["node"], b["name"]), ("a", "n", "b"))
        self.assertEqual(
            [(port["lid"], port["mtu"], port["switch"]) for port in a["ports"] + b["ports"]],
            [(1, 1024, "x"), (2, 1024, "y"), (3, 4096, "switch0")],
        )

    def test_program_lists_every_device_of_its_node(self):
        for count in (7, 8, 9, 16, 100):
            names = [f"d{number}" for number in range(count)]
            text = "".join(f"[device {name}]\n[device far:{name}x]\n" for name in names)
            listed = self.run_with(text, "ibv_devices", check=True).stdout
            self.assertEqual(re.findall(r"\bd\d+x?\b(?=\s+\w{16})", listed), names)

    def test_one_switch_serves_all_ports(self):
        (device,) = self.devices("[device a]\nswitch = x\nports = 3")
        self.assertEqual([port["switch"] for port in device["ports"]], ["x"] * 3)

    def test_one_speed_serves_all_ports_or_each_has_its_own(self):
        text = "[device a]\nspeed = 4xndr\nports = 2\n[device b]\nports = 2\nspeed = 2xHDR, 1xSDR"
        speeds = [port["speed"] for device in self.devices(text) for port in device["ports"]]
        self.assertEqual(speeds, ["4xNDR", "4xNDR", "2xHDR", "1xSDR"])
        result = self.run_with("[device a]\nspeed = 4xNDR, 2xHDR", "true")
        self.assertIn("f.ini:2: speed: 2 given, but ports = 1", result.stderr)

    def test_ports_start_in_their_state(self):
        text = "[device a]\nports = 2\nstate = down\n[device b]\nports = 2\nstate = active, DOWN"
        output = self.run_with(text, "--do", "port up a/2", "ibv_devinfo", check=True).stdout
        self.assertEqual(re.findall(r"PORT_(\w+)", output), ["DOWN", "ACTIVE", "ACTIVE", "DOWN"])

    def test_gids_follow_port_guids_and_indexes(self):
        text = (
            "[device a]\nlink = roce\nports = 3\nport_guid = 0x71, auto, 0x73\n"
            "address = 192.0.2.1@4 192.0.2.2, none, auto"
        )
        output = self.run_with(text, "ibv_devinfo", "-v", check=True).stdout
        self.assertEqual(
            re.findall(r"GID\[ *(\d+)\]:\s+(.*),", output),
            [
                ("0", "fe80::71"),
                ("4", "::ffff:192.0.2.1"),
                ("5", "::ffff:192.0.2.2"),
                ("0", "fe80::200:0:0:102"),
                ("0", "fe80::73"),
                ("1", "::ffff:127.0.0.3"),
            ],
        )

    def test_limits_reach_programs(self):
        limits = {key: str(number) for number, key in enumerate(LIMITS, start=11)}
        text = "[device a]\n" + "".join(f"{key} = 0{limits[key]}\n" for key in limits)
        found = self.attributes(text)
        self.assertEqual({key: found[key] for key in limits}, limits)

    def test_ids_and_sizes_reach_programs(self):
        expected = {
            "fw_ver": "16.35 beta",
            "node_guid": "0002:c903:00ab:cd00",
            "sys_image_guid": "0002:c903:00ab:cd03",
            "vendor_id": "0x02c9",
            "hw_ver": "0xA0",
        }
        text = "".join(f"{key} = {value}\n" for key, value in expected.items())
        found = self.attributes(f"[device a]\n{text}max_mr_size = 2 MiB\nmemlock = Unlimited")
        self.assertEqual({key: found[key] for key in expected}, expected)
        self.assertEqual(found["max_mr_size"], "0x200000")

    def test_guid_spellings(self):
        for guid in ("0002C90300AB0100", "0x2c90300ab0100", "00:02:c9:03:00:ab:01:00"):
            found = self.attributes(f"[device a]\nnode_guid = {guid}")
            self.assertEqual(found["node_guid"], "0002:c903:00ab:0100")
            self.assertEqual(found["sys_image_guid"], found["node_guid"])

    def test_assigned_guids_avoid_given_ones(self):
        devices = self.devices("[device a]\n[device b]\n[device c]\nnode_guid = 0200000000000100")
        self.assertEqual(len({device["guid"] for device in devices}), 3)

    def test_longest_names_arrive_whole_and_nodes_may_reuse_one(self):
        nodes, name = ["n" * 62 + "1", "n" * 62 + "2"], "d" * 63
        text = "".join(f"[device {node}:{name}]\n" for node in nodes)
        found = [(d["node"], d["name"]) for d in self.devices(text, "--node", nodes[0])]
        self.assertEqual(found, [(node, name) for node in nodes])

    def test_untidy_files_mean_the_same(self):
        expected = self.devices(CLEAN)
        for text in (
            CLEAN.replace("\n", "\r\n"),
            CLEAN.replace("\n", "\r"),
            "\ufeff" + CLEAN,
            CLEAN.rstrip(),
            CLEAN.replace(" ", "\t"),
            CLEAN.replace("\n", "  \n\n \t"),
            CLEAN.replace(" = ", "="),
            CLEAN.replace("\n", " # a = b\n"),
            CLEAN.replace("\n", "; [device z]\n"),
            CLEAN.replace("\n", f" ;{'é' * 5000}\n"),
            CLEAN.replace("[", "[ ").replace("]", " ]").replace(":", " : "),
            re.sub("device|ports|mtu|infiniband", lambda word: word[0].upper(), CLEAN),
        ):
            with self.subTest(text[:80]):
                self.assertEqual(self.devices(text), expected)

    def test_quoted_values_mean_the_same(self):
        expected = self.devices(CLEAN)
        for form in ('"{}"', "'{}'", '" {} "', '"{}" # it\'s "so"', "'{}';it's", '{} ; "open'):
            for value in (r"(?<== ).*", r"(?<=[=,] )\w+(?=\n)", r"(?<=[=,] )\w+"):
                text = re.sub(value, lambda found: form.format(found[0]), CLEAN)
                if re.search("[#;].*,", text):
                    continue  # the comment would swallow the rest of the list
                with self.subTest(text):
                    self.assertEqual(self.devices(text), expected)

    def test_free_text_keeps_all_but_its_outer_quotes(self):
        for value, meaning in (
            ('"1.2 #3; b" # c', "1.2 #3; b"),
            ('"it\'s"', "it's"),
            ("it's ; it's", "it's"),
            ("'98 build", "'98 build"),
            ("1, 'b'", "1, 'b'"),
            ("'a', 'b'", "'a', 'b'"),
        ):
            self.assertEqual(self.attributes(f"[device a]\nfw_ver = {value}")["fw_ver"], meaning)


class MistakeTest(ConfigTestCase):
    def assert_mistake(self, text, line, cause):
        with self.subTest(text[:80]):
            self.assert_refused(self.run_with(text, "true"), 125, f"f.ini:{line}: ", cause)

    def test_bad_keys(self):
        for text, cause in (
            ("colour = red", 'unknown key "colour"'),
            ("mtu", "expected KEY = VALUE"),
            ("mtu\ncolour = red", "expected KEY = VALUE"),
            ("mtu =", "no value"),
            ('mtu = ""', "no value"),
            ('mtu = "1024', 'the quote that opens "1024 is not closed'),
            ("switch = 'a', 'b\" ; c", "the quote that opens 'b"),
            ('switch = "a"b', "bad switch name"),
            ("mtu = 1500", "none of 256"),
            ("link = ethernet", "neither infiniband nor roce"),
            ("address = 10.0.0.1, 10.0.0.1\nports = 2", "same address and switch"),
            ("state = asleep", "none of down, init, armed and active"),
            ("state = down, down", "2 given, but ports = 1"),
            ("port_guid = 0x0", "neither auto nor a GUID"),
            ("port_guid = 0x1\nports = 2", "1 given, but ports = 2"),
            ("port_guid = 0x0200000000000201\n[device b]", "same GUID as a port of"),
            ("address = 10.0.0.1@2", "only RoCE"),
            ("address = 10.0.0.1@3 10.0.0.2@3\nlink = roce", "cannot have GID index 3"),
            ("address = 10.0.0.1@16\nlink = roce", "needs 17 GID entries"),
            ("address = 10.0.0.256", "not a unicast"),
            ("address = 224.0.0.1\nlink = roce", "not a unicast"),
            ("address = 10.0.0.1, 10.0.0.2\nlink = roce", "2 given, but ports = 1"),
            ("address = ::1, ::1\nlink = roce\nports = 2", "same address and switch"),
            ("ports = 0", "between 1 and 8"),
            ("ports = 257", "between 1 and 8"),
            ("max_qp = -1", "not a whole number"),
            ("max_qp = 1,000", "not a whole number"),
            ("max_qp = 0x", "not a whole number"),
            ("max_qp = 99999999999999999999", "64 bits"),
            ("max_qp_wr = 0x80000000", "between 1 and 2147483647"),
            ("max_inline_data = 1025", "between 0 and 1024"),
            ("memlock = 99999999T", "64 bits"),
            ("memlock = 1.5G", "not a size"),
            ("vendor_err = late 1", 'unknown cause "late"'),
            ("vendor_err = WR_FLUSH_ERR", "needs a code"),
            ("vendor_err = WR_FLUSH_ERR 0x100000000", "over 32 bits"),
            ("vendor_err = WR_FLUSH_ERR 1, wr_flush_err 2", "has two codes"),
            ("node_guid = 12345", "not a GUID"),
            ("node_guid = 0x0", "not between"),
            ("fw_ver = " + "1" * 64, "the most is 63"),
            ("switch = a, b", "2 names, but ports = 1"),
            ("switch = a,", "name is missing"),
            ("switch = rail#1", '"rail#1"'),
            ("switch = " + ",".join("abcdefghi"), "at most 8 ports"),
            ("switch = " + "s" * 4087, "4096 bytes, and the most is 4095"),
            ("mtu = 1024\0", "NUL"),
            ("mtu =\u00a01024", "no-break space"),
        ):
            self.assert_mistake(f"; first\r\n[device a]\n{text}\n", 3, cause)

    def test_bad_sections(self):
        for text, cause in (
            ("mtu = 1024", "before any [device NAME]"),
            ("[devices a]", "unknown section"),
            ("[device a", '"]" is missing'),
            ("[device a] mtu = 1024", "a line of its own"),
            ("[device]", "device name is missing"),
            ("[device :a]", "node name is missing"),
            ("[device a/1]", '"a/1"'),
            ("[device \x1b[2J]", '"?[2J"'),
            (f"[device {'a' * 64}]", "the most is 63"),
            (CLEAN.encode("utf-16"), "UTF-8"),
        ):
            self.assert_mistake(text, 1, cause)

    def test_duplicates(self):
        self.assert_mistake("[device a]\n[device b]\n[device a]", 3, "on line 1")
        self.assert_mistake("[device a]\nmtu = 256\nMTU = 256", 3, "on line 2")
        overlapping = "[device a]\nports=2\nnode_guid=0x10\n[device b]\nnode_guid=0x11"
        self.assert_mistake(overlapping, 5, "on line 3")

    def test_device_limit(self):
        text = "".join(f"[device d{number}]\n" for number in range(1024))
        self.assertEqual(self.devices(text)[-1]["ports"][0]["lid"], 1024)
        self.assert_mistake(text + "[device more]", 1025, "at most 1024 devices")

    def test_unreadable_files(self):
        for path, cause in (
            (self.scratch / "none", "No such file"),
            (self.scratch, "Is a directory"),
            ("/dev/zero", "at most 1 MiB"),
        ):
            self.assert_refused(verbsim("start", "--config", path), 2, path, cause)


if __name__ == "__main__":
    unittest.main()
