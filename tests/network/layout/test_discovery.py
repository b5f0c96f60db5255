# SPDX-License-Identifier: MIT
"""verbsim profile --from, on ibnetdiscover's output."""

import contextlib
import json
import re
import unittest

import harness
from harness import verbsim
from layout_case import EXAMPLE, LayoutCase, by_name, cables, devices_on, places

SITE = """\
#
# Topology file: generated on Mon Mar  3 10:00:00 2031
#
# Initiated from node 00005e0300000010 port 00005e0300000010

vendid=0x2c9
devid=0xd2f0
sysimgguid=0x5e03000000a0
switchguid=0x5e03000000a0(5e03000000a0)
Switch\t41 "S-00005e03000000a0"\t\t# "MF0;sw1:MQM8700/U1" enhanced port 0 lid 5 lmc 0
[1]\t"H-00005e0300000010"[1](5e0300000010) \t\t# "gpu1 HCA-1" lid 11 4xHDR
[2]\t"H-00005e0300000011"[1](5e0300000011) \t\t# "gpu1 HCA-2" lid 12 2xHDR
[33]\t"S-00005e03000000b0"[17]\t\t# "SwitchX -  Mellanox Technologies" lid 6 4xFDR10
[34]\t"S-00005e03000000b0"[18]\t\t# "SwitchX -  Mellanox Technologies" lid 6 4xFDR
[41]\t"H-00005e03000000a8"[1](5e03000000a8) \t\t# "Mellanox Technologies Aggregation Node" lid 7 4xHDR

vendid=0x2c9
devid=0xc738
sysimgguid=0x5e03000000b0
switchguid=0x5e03000000b0(5e03000000b0)
Switch\t36 "S-00005e03000000b0"\t\t# "SwitchX -  Mellanox Technologies" base port 0 lid 6 lmc 0
[3]\t"H-00005e0300000020"[2](5e0300000022) \t\t# "store mlx4_0" lid 21 4xQDR
[17]\t"S-00005e03000000a0"[33]\t\t# "MF0;sw1:MQM8700/U1" lid 5 4xFDR10
[18]\t"S-00005e03000000a0"[34]\t\t# "MF0;sw1:MQM8700/U1" lid 5 4xFDR
[36]\t"R-00005e03000000c0"[1](5e03000000c1) \t\t# "gateway" lid 8 4xQDR

vendid=0x2c9
devid=0xcf09
sysimgguid=0x5e03000000a0
caguid=0x5e03000000a8
Ca\t1 "H-00005e03000000a8"\t\t# "Mellanox Technologies Aggregation Node"
[1](5e03000000a8) \t"S-00005e03000000a0"[41]\t\t# lid 7 lmc 0 "MF0;sw1:MQM8700/U1" lid 5 4xHDR

vendid=0x2c9
devid=0x1003
sysimgguid=0x5e0300000023
caguid=0x5e0300000020
Ca\t2 "H-00005e0300000020"\t\t# "store mlx4_0"
[2](5e0300000022) \t"S-00005e03000000b0"[3]\t\t# lid 21 lmc 0 "SwitchX -  Mellanox Technologies" lid 6 4xQDR

vendid=0x2c9
devid=0x101b
sysimgguid=0x5e0300000010
caguid=0x5e0300000011
Ca\t1 "H-00005e0300000011"\t\t# "gpu1 HCA-2"
[1](5e0300000011) \t"S-00005e03000000a0"[2]\t\t# lid 12 lmc 0 "MF0;sw1:MQM8700/U1" lid 5 2xHDR

vendid=0x2c9
devid=0x101b
sysimgguid=0x5e0300000010
caguid=0x5e0300000010
Ca\t1 "H-00005e0300000010"\t\t# "gpu1 HCA-1"
[1](5e0300000010) \t"S-00005e03000000a0"[1]\t\t# lid 11 lmc 0 "MF0;sw1:MQM8700/U1" lid 5 4xHDR

vendid=0x2c9
devid=0xc839
rtguid=0x5e03000000c0
Rt\t1 "R-00005e03000000c0"\t\t# "gateway"
[1](5e03000000c1) \t"S-00005e03000000b0"[36]\t\t# lid 8 lmc 0 "SwitchX -  Mellanox Technologies" lid 6 4xQDR
"""  # noqa: E501

BACK_TO_BACK = """\
Ca\t1 "H-00005e0300000010"\t\t# "left mlx5_0"
[1](5e0300000010) \t"H-00005e0300000020"[1] (5e0300000020) \t\t# lid 1 lmc 0 "right mlx5_0" lid 2 4xEDR
Ca\t1 "H-00005e0300000020"\t\t# "right mlx5_0"
[1](5e0300000020) \t"H-00005e0300000010"[1] (5e0300000010) \t\t# lid 2 lmc 0 "left mlx5_0" lid 1 4xEDR
"""  # noqa: E501


def each_line(form):
    return lambda text: "".join(form.format(line) + "\n" for line in text.splitlines())


def grouped(text):
    text = re.sub(r"(?m)^(sysimgguid.*)", r"\1\t\t# Chassis 1", text)
    text = re.sub(r"(?m)^(switchguid.*)", r"\1\t# ISR9288 Line 2 Chip 1", text)
    text = re.sub(r'(?m)(^\[\d+\](?=\t)|"S-\w+"\[\d+\])', r"\1[ext 4]", text)
    return f"Chassis 1 (guid 0x5e03000000a0)\n\n# Spine Nodes\n{text}\nNon-Chassis Nodes\n"


VARIANTS = {
    "-g": grouped,
    "-f": lambda text: re.sub(r"(?m)(\dx\w+)$", r"\1 s=4 w=2 v=4", text),
    "spaces": str.expandtabs,
    "no-break spaces": lambda text: text.expandtabs().replace(" ", "\u00a0"),
    "Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "no last newline": str.rstrip,
    "double spacing": each_line("{}\n"),
    "mail": each_line("> > {}"),
    "log": each_line("Mar  3 10:00:01 gpu1 check[412]: {}"),
    "colour": each_line("\x1b[1;32m{}\x1b[0m"),
    "remarks": each_line("{}   <-- look"),
    "curly quotes": lambda text: re.sub(r'"(.*?)"', "\u201c\\1\u201d", text),
    "web page": lambda text: text.replace('"', "&quot;").replace("\n", "<br>"),
    "JSON": lambda text: json.dumps({"stdout": text}) + "\n",
    "report": lambda text: f"Hi,\n```\n[root@gpu1 ~]# ibnetdiscover\n{text}[root@gpu1 ~]#\n```\n",
    "twice": lambda text: text + text,
}


class DiscoveryCase(LayoutCase):
    def profile(self, text, check=True):
        return verbsim("profile", "--from", "-", input=text, check=check, encoding="utf-8")

    def loaded(self, text):
        return self.status(self.profile(text).stdout)


class RoundTripTest(DiscoveryCase):
    def setUp(self):
        super().setUp()
        stack = contextlib.ExitStack()
        self.addCleanup(stack.close)
        self.user = stack.enter_context(harness.ordinary_user())
        self.scratch.chmod(0o755)

    def seen(self, config, *flags):
        """What ibnetdiscover and status show to an ordinary user."""
        path = self.write("f.ini", config)
        path.chmod(0o644)
        script = f"{self.user.get('program', harness.VERBSIM)} status --json && ibnetdiscover $@"
        command = ("run", "--config", path, "--", "sh", "-c", script, "sh", *flags)
        output = verbsim(*command, check=True, **self.user).stdout
        status, end = json.JSONDecoder().raw_decode(output)
        return re.sub("generated on .*", "", output[end:]), status["devices"], status["switches"]

    def assert_round_trip(self, config, *flags):
        first = self.seen(config, *flags)
        result = self.profile(first[0])
        self.assertEqual(result.stderr, "")
        self.assertNotIn("not kept", result.stdout)
        self.assertEqual(self.seen(result.stdout, *flags), first)

    def test_the_default_node(self):
        self.assert_round_trip("")
        self.assert_round_trip("[device b]\nports = 2\n[device a]\ncard = connectx-6\n")

    def test_leaves_and_spines(self):
        self.assert_round_trip(EXAMPLE)

    def test_a_chassis_with_a_link(self):
        config = devices_on("x", 260) + "[switch s]\nlinks = x\n"
        self.assert_round_trip(config, "-g", "-f")

    def test_a_site_shows_what_it_pasted(self):
        def lines(text):
            text = re.sub(r"(?ms)^vendid=0x2c9\ndevid=0x(cf09|c839)\n.*?(\n\n|\Z)", "", text)
            return sorted(re.findall(r'(?m)^(?!#|.*(?:Aggregation|"gateway")).+', text))

        # The agent has no enhanced port 0, and not the attribute by which Mellanox shows FDR10.
        site = SITE.replace("FDR10", "QDR").replace("enhanced", "base")
        self.assertEqual(lines(self.seen(self.profile(site).stdout)[0]), lines(site))


class SiteTest(DiscoveryCase):
    def test_nodes_ports_and_cables(self):
        result = self.profile(SITE)
        status = self.status(result.stdout)
        self.assertEqual(result.stderr, "")
        self.assertEqual(cables(status), ["sw1/33 switch1/17 4xFDR10", "sw1/34 switch1/18 4xFDR"])
        self.assertEqual(
            places(status),
            {
                "gpu1:mlx5_0/1": "sw1/1",
                "gpu1:mlx5_1/1": "sw1/2",
                "store:mlx4_0/1": "elsewhere/1",
                "store:mlx4_0/2": "switch1/3",
            },
        )
        states = [port["state"] for port in status["devices"][2]["ports"]]
        self.assertEqual(states, ["down", "active"])
        self.assertEqual(result.stdout.count("card = connectx-6\n"), 2)
        lost = re.findall(r"; not kept: .* on port (\d+) \(.*(aggregation|router)", result.stdout)
        self.assertEqual(lost, [("41", "aggregation"), ("36", "router")])

    def test_how_it_was_pasted_makes_no_difference(self):
        expected = self.profile(SITE).stdout.split()
        for name, variant in VARIANTS.items():
            with self.subTest(name):
                result = self.profile(variant(SITE))
                self.assertEqual((result.stdout.split(), result.stderr), (expected, ""))

    def titles(self, text):
        return re.findall(r"(?m)^\[\w+ (.*?)\]", self.profile(text).stdout)

    def test_devices_names(self):
        factory = "MT4123 ConnectX6 Mellanox Technologies"
        for first, second, expected in (
            ("gpu1 mlx5_3", "gpu2 ibp12s0", ["gpu1:mlx5_3", "gpu2:ibp12s0"]),
            ("gpu10", "gpu9", ["gpu9:mlx5_0", "gpu10:mlx5_0"]),
            ("gpu1", "gpu1", ["gpu1:mlx5_0", "gpu1:mlx5_1"]),
            ("gpu1 HCA-1", "gpu1 HCA-1", ["gpu1:mlx5_0", "gpu1:mlx5_1"]),
            (factory, factory, ["node1:mlx5_0", "node1:mlx5_1"]),
            ("localhost HCA-3", " HCA-4", ["node1:mlx5_2", "node1:mlx5_3"]),
            ("", 'a "b" \u00e9; #', ["node1:mlx5_0", "node1:mlx5_1"]),
        ):
            with self.subTest(first=first, second=second):
                text = SITE.replace("gpu1 HCA-2", "SECOND").replace("gpu1 HCA-1", first)
                self.assertEqual(self.titles(text.replace("SECOND", second))[2:4], expected)

    def test_cards_with_one_description_are_on_different_hosts(self):
        text = re.sub(r"gpu1 HCA-.|store mlx4_0", "node1 HCA-1", SITE)
        text = text.replace("0010\ncaguid=0x5e0300000011", "0011\ncaguid=0x5e0300000011")
        text = text.replace("devid=0x1003", "devid=0x1017")
        self.assertEqual(self.titles(text)[2:], [f"node{number}:mlx5_0" for number in (1, 2, 3)])

    def test_a_node_name_map_names_the_host(self):
        text = SITE.replace('"store mlx4_0" lid', '"oss3" lid').replace(
            "store mlx4_0", "MT25408 ConnectX Mellanox Technologies"
        )
        self.assertIn("oss3:mlx4_0", self.titles(text))

    def test_switches_names(self):
        for description, expected in (
            ("MF0;core:CS7500/L01/U1", ["core.L01", "sw1"]),
            ("MF0;core:CS7500/S02/U2", ["core.S02.U2", "sw1"]),
            ("rack 4 (top)", ["rack-4-top", "sw1"]),
            ("MF0;sw1:MQM8700/U1", ["sw1", "switch1"]),
        ):
            text = SITE.replace("SwitchX -  Mellanox Technologies", description)
            self.assertEqual(self.titles(text)[:2], expected)

    def test_what_cannot_be_kept_is_said(self):
        for old, new, said in (
            ("lid 11 ", "lid 0 ", "lid 0 of port 1 (it gets a free one"),
            ("lid 11 ", "lid 65535 ", "lid 65535 of port 1 (it gets a free one"),
            ("lid 11 ", "lid 5 ", "lid 5 of port 1 (another port has it)"),
            ("lid 11 lmc 0", "lid 11 lmc 2", "lmc 2 of port 1"),
            ("2xHDR", "4x???", "the speed of port 1"),
            ("(5e0300000011)", "(5e0300000010)", "port_guid = 0000:5e03:0000:0010"),
        ):
            with self.subTest(new):
                config = self.profile(SITE.replace(old, new)).stdout
                self.assertIn(f"; not kept: {said}", config)
                self.run_on(config, "true")

    def test_adapters_back_to_back_reach_each_other(self):
        config = self.profile(BACK_TO_BACK).stdout
        self.assertIn('port 1 is cabled straight to "right mlx5_0"', config)
        self.assertEqual(list(places(self.status(config)).values()), ["cable2/1", "cable2/2"])

    def test_the_switches_alone_give_the_devices(self):
        result = self.profile(SITE[: SITE.index("devid=0xcf09")])
        self.assertIn("5 of its nodes are known only from their neighbours", result.stderr)
        ports = [each["ports"][-1] for each in self.status(result.stdout)["devices"]]
        found = [(port["lid"], port["speed"], port["peer"]["port"]) for port in ports]
        self.assertEqual(found, [(11, "4xHDR", 1), (12, "2xHDR", 2), (21, "4xQDR", 3)])

    def test_ports_after_a_cut_do_not_go_to_the_node_before(self):
        start = SITE.index("[33]\t")
        result = self.profile(SITE[:start] + "...\n" + '[2]\t"S-00005e03000000a0"[9]\n')
        self.assertIn("input:14: no Switch or Ca line says whose port this is", result.stderr)
        self.assertEqual(cables(self.status(result.stdout)), [])

    def test_damaged_lines_are_named(self):
        for old, new, warning in (
            ('a0"[34]', 'a0"[35]', "input:24: this cable contradicts that on line 14"),
            ('b0"[17]', 'xx"[17]', "input:13: this line of ibnetdiscover's is cut short or"),
        ):
            result = self.profile(SITE.replace(old, new))
            self.assertIn(warning, result.stderr)
            self.assertEqual(cables(self.status(result.stdout)), cables(self.loaded(SITE)))

    def test_other_tools_add_to_a_device(self):
        ibstat = "CA '{}'\n\tFirmware version: 20.1.2\n\tNode GUID: 0x00005e03000000{}\n"
        config = self.profile(ibstat.format("mlx5_4", 11) + SITE + ibstat.format("eth", 77)).stdout
        self.assertRegex(config, r"\[device gpu1:mlx5_4\]\n[^[]*fw_ver = 20.1.2\n[^[]*sw1/2\n")
        self.assertEqual(places(self.status(config))["gpu1:eth/1"], "elsewhere/1")

    def test_a_fabric_beyond_the_limit_keeps_its_first_devices(self):
        text = ""
        for switch in range(1, 13):
            text += f'Switch\t254 "S-{switch:016x}"\t\t# "s{switch}" base port 0 lid 0 lmc 0\n'
            for port in range(1, 101):
                guid, name = f"{switch << 16 | port << 4:016x}", f"n{100 * switch + port} HCA-1"
                text += f'[{port}]\t"H-{guid}"[1]({guid})\t\t# "{name}" lid 0 4xHDR{" " * 900}\n'
        result = self.profile(text)
        self.assertIn("at most 1024 devices, so the last 176", result.stderr)
        status = self.status(result.stdout)
        self.assertEqual(status["devices"][-1]["node"], "n1124")
        self.assertIn("s12", by_name(status["switches"]))

    def test_a_long_line_is_read_in_linear_time(self):
        self.assertIn("at most 1 MiB", self.profile("[1](" * 2**21, check=False).stderr)

    def test_output_with_no_links_is_refused(self):
        result = self.profile('Ca\t : 0x00005e0300000010 ports 1 devid 0x101b "a"\n', check=False)
        self.assertEqual(result.returncode, 2)
        self.assertIn("ibnetdiscover without -l or -p", result.stderr)


class PortStateTest(DiscoveryCase):
    def states(self, *ports):
        text = "CA 'a'\n" + "".join(
            f"Port {number}:\nState: {state}\nBase lid: {lid}\nLink layer: InfiniBand\n"
            for number, (state, lid) in enumerate(ports, 1)
        )
        return [(port["state"], port["lid"]) for port in self.loaded(text)["devices"][0]["ports"]]

    def test_a_pasted_port_keeps_its_state(self):
        found = self.states(("Initializing", 7), ("Armed", 8), ("Active", 9), ("Initializing", 0))
        self.assertEqual(found, [("init", 7), ("armed", 8), ("active", 9), ("init", 4)])

    def test_ports_that_all_wait_for_a_lid_have_no_manager(self):
        found = self.states(("Initializing", 65535), ("Down", 65535))
        self.assertEqual(found, [("init", 65535), ("down", 65535)])

    def test_a_live_port_in_init_gives_a_profile_that_works(self):
        profile = self.run_on("[device a]\nsm = none", harness.VERBSIM, "profile", "a").stdout
        port = self.status(profile)["devices"][0]["ports"][0]
        self.assertEqual((port["state"], port["lid"], port["sm_lid"]), ("active", 1, 1))


if __name__ == "__main__":
    unittest.main()
