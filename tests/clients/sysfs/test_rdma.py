# SPDX-License-Identifier: MIT
"""The stand-in for iproute2's rdma, and how it gets on PATH."""

import json
import subprocess
import unittest

import harness
from view_case import ViewTestCase

LINK = (
    "link vsim{}/1 subnet_prefix fe80:0000:0000:0000 lid {} sm_lid 1 lmc 0 "
    "state {} physical_state {} netdev lo "
)
FIRST_LINK = LINK.format(0, 1, "ACTIVE", "LINK_UP")


class Output(ViewTestCase):
    def test_links(self):
        self.control("port down vsim1/1")
        for words in ("link", "link show", "link list", "l s"):
            self.assertEqual(
                self.shell(f"rdma {words}"), [FIRST_LINK, LINK.format(1, 2, "DOWN", "POLLING")]
            )

    def test_choosing_a_device_or_port(self):
        for choice, links in (("vsim0", ["vsim0/1", "vsim0/2"]), ("vsim0/2", ["vsim0/2"])):
            lines = self.shell(f"rdma link show {choice}", node="alpha")
            self.assertEqual([line.split()[1] for line in lines], links)

    def test_json(self):
        link = {"ifindex": 1000002, "ifname": "vsim0", "port": 1, "state": "ACTIVE"}
        link.update(physical_state="LINK_UP", netdev="lo", netdev_index=1)
        for words in ("link show -j", "-j link", "-jp link", "--json -pretty link show"):
            text = self.output("rdma", *words.split(), node="alpha")
            self.assertEqual(json.loads(text), [link, {**link, "port": 2}])
            self.assertEqual(text.count("\n") > 1, "p" in words)

    def test_devices(self):
        self.assertEqual(
            self.shell("rdma dev", node="alpha"),
            [
                "1000002: vsim0: node_type ca fw 9.8.7 node_guid 0011:2233:4455:6600 "
                "sys_image_guid 0011:2233:4455:66ff "
            ],
        )
        (device,) = json.loads(self.output("rdma", "-j", "dev", "show", "vsim1"))
        self.assertEqual((device["ifindex"], device["ifname"]), (1000001, "vsim1"))

    def test_details(self):
        self.assertEqual(self.shell("rdma -d link show vsim0")[0], FIRST_LINK + "netdev_index 1 ")
        self.assertRegex(self.shell("rdma -d link")[1], "^    caps: <.*, SYS_IMAGE_GUID, .*>$")
        (roce,) = json.loads(self.output("rdma", "-dj", "link", "show", "vsim0/1", node="alpha"))
        self.assertNotIn("caps", roce)

        line, caps = self.shell("rdma -details dev show vsim1")
        self.assertEqual(line, self.shell("rdma dev show vsim1")[0] + "adaptive-moderation off ")
        (device,) = json.loads(self.output("rdma", "-djp", "dev", "show", "vsim1"))
        self.assertEqual(caps, f"    caps: <{', '.join(device['caps'])}>")
        self.assertIn("XRC", device["caps"])
        without = "verbsim run --fabric new --set without=xrc -- rdma -d dev"
        self.assertNotIn("XRC", self.shell(without)[1])

    def test_resources_are_the_node_s_own(self):
        script = "ibv_asyncwatch | { read -r line; rdma res; verbsim run --node alpha rdma res; }"
        with self.spawn("run", "--", "sh", "-c", script) as run:
            lines = [run.stdout.readline().split() for _ in range(3)]
            run.terminate()
        self.assertEqual(
            [(words[0], words[words.index("ctx") + 1]) for words in lines],
            [("1000000:", "1"), ("1000001:", "0"), ("1000002:", "0")],
        )

    def test_a_port_without_hardware_counters(self):
        self.assertEqual(self.shell("rdma statistic"), ["link vsim0/1 ", "link vsim1/1 "])

    def test_no_counter_is_optional_or_bound_to_a_qp(self):
        script = """
            for words in qp "qp show link vsim0/1 lqpn 17" mode "mode supported link vsim1"; do
                rdma stat $words && rdma -j stat $words
            done
            rdma -p stat qp mode link vsim1
        """
        self.assertEqual(self.shell(script), ["[]"] * 4 + ["link vsim1/1 mode qp auto off "])

    def test_device_that_comes_back_has_a_new_index(self):
        def indexes():
            devices = json.loads(self.output("rdma", "-j", "dev"))
            return {device["ifname"]: device["ifindex"] for device in devices}

        before = indexes()
        self.control("device remove vsim1")
        self.control("device add vsim1")
        after = indexes()
        self.assertEqual(after["vsim0"], before["vsim0"])
        self.assertGreater(after["vsim1"], max(before.values()))

    def test_no_devices(self):
        self.control("device remove alpha:vsim0")
        self.assertEqual(self.shell("rdma link; rdma -j link", node="alpha"), ["[]"])

    def test_refusals(self):
        for words, cause in [
            ("link show vsim", 'Wrong device name: this node has no "vsim"'),
            ("link show vsim0/2", "Wrong device name"),
            ("dev show vsim0/1", "Wrong device name"),
            ("link add rxe0 type rxe netdev lo", 'stand-in does not know "add"'),
            ("link show vsim0 more", '"more"'),
            ("system", '"system"'),
            ("s", '"s"'),
            ("-r link", '"-r"'),
            ("resource show vsim", "Wrong device name"),
            ("resource show qp link vsim0/2", "Wrong device name"),
            ("resource show cq dev vsim0/1", "Wrong device name"),
            ("resource show cq link vsim0", "Unsupported filter option: link; cq has dev users"),
            ("resource show qp pid", "No filter data was supplied to filter option pid"),
            ("resource show qp lqpn 0x11", "lqpn filter accepts"),
            ("statistic show link vsim0/2", "Wrong device name"),
            ("statistic qp bind", '"bind"'),
            ("statistic qp show link vsim0/2", "Wrong device name"),
            ("statistic qp show link vsim0 state RTS", "Unsupported filter option: state"),
            ("statistic mode link vsim", "Wrong device name"),
            ("statistic set link vsim0/1", '"set"'),
            ("statistic mr pid 1", "Unsupported filter option: pid"),
        ]:
            result = self.attempt("rdma", *words.split())
            self.assertEqual((result.returncode, result.stdout), (1, ""))
            self.assertIn(cause, result.stderr)


class Path(ViewTestCase):
    def first_line(self, script):
        text = subprocess.check_output(["sh", "-c", script], env=self.env, text=True)
        return text.splitlines()[0]

    def test_env(self):
        self.assertEqual(self.first_line('eval "$(verbsim env)"; rdma link'), FIRST_LINK)
        self.env["PATH"] = f"/usr/bin:/bin:{harness.VERBSIM.parent}"
        self.assertEqual(self.first_line("$(verbsim env --prefix) rdma link"), FIRST_LINK)

    def test_a_space_in_path_does_not_break_a_bare_prefix(self):
        self.env["PATH"] += ":/Program Files"
        script = "$(verbsim env --prefix) ls /sys/class/infiniband"
        self.assertEqual(self.first_line(script), "vsim0")

    def test_a_nested_run_adds_nothing(self):
        self.assertEqual(
            self.output("verbsim", "run", "printenv", "PATH"), self.output("printenv", "PATH")
        )

    def test_without_a_path(self):
        del self.env["PATH"]
        self.assertEqual(self.shell("rdma link | head -1"), [FIRST_LINK])

    def test_a_colon_in_the_fabric_gets_a_warning(self):
        fabric = self.scratch / "a:b"
        result = self.verbsim("run", "--fabric", fabric, "printenv", "PATH", check=True)
        self.assertEqual(result.stdout, self.env["PATH"] + "\n")
        self.assertIn('cannot hold the ":"', result.stderr)


class RealDevices(ViewTestCase):
    def run_real(self, *command, path):
        env = {**self.env, "PATH": path}
        return self.verbsim("run", "--devices", "real", "--", *command, env=env)

    def test_the_next_rdma_on_path_gets_the_words(self):
        self.write("rdma", '#!/bin/sh\necho "real $*"; exit 3').chmod(0o755)
        result = self.run_real("rdma", "link", "show", "-j", path=str(self.scratch))
        self.assertEqual((result.returncode, result.stdout), (3, "real link show -j\n"))

    def test_a_folder_of_that_name_is_passed_over(self):
        self.write("rdma", "#!/bin/sh\necho real").chmod(0o755)
        (self.scratch / "first/rdma").mkdir(parents=True)
        result = self.run_real("rdma", "link", path=f"{self.scratch}/first:{self.scratch}")
        self.assertEqual((result.returncode, result.stdout), (0, "real\n"), result.stderr)

    def test_its_absence_is_explained(self):
        result = self.run_real("rdma", "link", path=str(self.scratch))
        self.assertEqual(result.returncode, 1)
        self.assertIn("iproute2's rdma, which is not on PATH", result.stderr)

    def test_there_is_no_view(self):
        result = self.run_real("ls", "/sys/devices", "/sys/devices/verbsim", path=self.env["PATH"])
        self.assertIn("system", result.stdout.split())
        self.assertNotIn("verbsim", result.stdout.split())
        self.assertIn("No such file", result.stderr)


if __name__ == "__main__":
    unittest.main()
