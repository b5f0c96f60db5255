# SPDX-License-Identifier: MIT
"""Stock programs and shell scripts that read the view."""

import unittest

import harness
from view_case import CLASS, PORT, ViewTestCase

CARD = "/sys/devices/verbsim/vsim0"


class Tools(ViewTestCase):
    def test_ibstat(self):
        self.control("port down vsim1/1")
        self.assertRegex(
            self.output("ibstat"),
            r"(?s)CA 'vsim0'.*State: Active.*Base lid: 1\n.*CA 'vsim1'.*State: Down.*Base lid: 2\n",
        )

    def test_ibstatus(self):
        self.assertRegex(
            self.output("ibstatus", node="alpha"), r"(?s)'vsim0' port 1 .*'vsim0' port 2 .*Ethernet"
        )

    def test_ibv_devinfo(self):
        self.assertRegex(self.output("ibv_devinfo"), r"board_id:\s+verbsim")

    def test_ucx(self):
        self.assertRegex(self.output("ucx_info", "-d"), r"rc_verbs\n#\s+Device: vsim1:1")

    def test_hwloc(self):
        self.assertRegex(
            self.output("lstopo-no-graphics", "-v", "--only", "osdev"),
            r'OpenFabrics.*Port1LID=0x2 .*"vsim1"',
        )

    def test_ls(self):
        self.assertRegex(
            self.output("ls", "-l", "/dev/infiniband", CLASS, PORT),
            r"(?ms)^crw-rw-rw-[^\n]* 231, 193 [^\n]* uverbs1$.*^l[^\n]* vsim0 -> .*"
            r"^-r--r--r--[^\n]* state$",
        )

    def test_the_hosts_directories_list_the_view_once(self):
        for parent, name in (("/sys/class", "infiniband"), ("/dev", "infiniband")):
            self.assertEqual(self.shell(f"ls -l {parent} | grep -c '^d.* {name}$'"), ["1"])
            self.assertEqual(self.shell(f"cd {parent}; echo infiniban?"), [name])

    def test_find(self):
        self.assertEqual(
            self.shell("find /dev -maxdepth 2 -type c -name 'uverbs*' | sort"),
            ["/dev/infiniband/uverbs0", "/dev/infiniband/uverbs1"],
        )
        self.assertEqual(self.shell(f"find {CLASS}/vsim1/ -name lid -execdir cat {{}} +"), ["0x2"])

    def test_grep_and_cp(self):
        self.assertEqual(self.shell(f"grep -rsl ACTIVE {PORT} || :"), [f"{PORT}/state"])
        self.output("cp", "-r", f"{PORT}/gids", self.scratch)
        self.assertEqual((self.scratch / "gids/0").read_text().split(), self.read(PORT, "gids/0"))

    def test_attributes_are_not_hard_links(self):
        script = f"stat -c %h {PORT}/gid_attrs/types/* | sort -u"
        self.assertEqual(self.shell(script), ["1"])

    def test_shells(self):
        script = f"""
            echo {CLASS}/*/ports/*/lid
            test -d {PORT}; test -L {CLASS}/vsim0; test -c /dev/infiniband/rdma_cm
            test -w /dev/infiniband/uverbs0; test ! -w {PORT}/state; test ! -e {PORT}/../2
            read -r state <{PORT}/state; echo "$state"
            cd {PORT}; sh -c pwd; env pwd -P; cat ../../node_type
            cd -P ../../device; echo *
            cd -P ../..; env pwd -P; cat ../class/infiniband/vsim1/ports/1/lid
        """
        for shell in ("sh", "bash"):
            self.assertEqual(
                self.shell(script, shell),
                [
                    f"{PORT}/lid {CLASS}/vsim1/ports/1/lid",
                    "4: ACTIVE",
                    PORT,
                    f"{CARD}/infiniband/vsim0/ports/1",
                    "1: CA",
                    "index infiniband infiniband_mad infiniband_verbs net numa_node",
                    "/sys/devices",
                    "0x2",
                ],
            )

    def test_readlink(self):
        paths = [f"{CLASS}/vsim0/device", f"{CLASS}/vsim0/subsystem", "/dev//./infiniband/.."]
        self.assertEqual(self.output("readlink", "-f", *paths).split(), [CARD, CLASS, "/dev"])

    def test_python(self):
        script = f"""
            import os, pathlib, subprocess
            print(*sorted(os.listdir("{CLASS}")))
            print(*sorted(pathlib.Path("{CLASS}").glob("*/device/net/*")))
            print(subprocess.check_output(["cat", "lid"], cwd="{PORT}"))
            print(os.read(os.open("sys/class/infiniband/vsim1/ports/1/lid", 0,
                                  dir_fd=os.open("/", 0)), 9))
        """
        self.assertEqual(
            self.python(script),
            [
                "vsim0 vsim1",
                f"{CLASS}/vsim0/device/net/lo {CLASS}/vsim1/device/net/lo",
                r"b'0x1\n'",
                r"b'0x2\n'",
            ],
        )

    def test_nothing_can_be_changed(self):
        snapshot = f"find {CARD} -printf '%p %m %U %y\\n' | sort; cat {PORT}/lid"
        before = self.shell(snapshot)
        for command in [
            "echo 7 >lid",
            f"echo 7 >>{PORT}/lid",
            "echo 7 | tee lid",
            "touch new",
            "truncate -s 0 lid",
            "mkdir new",
            "mkfifo new",
            "ln -s lid new",
            "ln lid new",
            "mv lid new",
            f"mv lid {self.scratch}",
            "chmod 666 lid",
            "chown 1 lid",
            "rm -f lid",
            "rm -rf gids",
        ]:
            result = self.attempt("sh", "-c", f"cd {PORT} && {command}")
            self.assertNotEqual(result.returncode, 0, command)
            self.assertRegex(result.stderr, "Permission denied|Operation not permitted")
        self.assertEqual(self.shell(snapshot), before)

    def test_an_ordinary_user_of_a_copied_installation(self):
        with harness.ordinary_user() as user:
            script = f"cd {PORT}; cat lid; rdma link show vsim1"
            result = harness.verbsim("run", "sh", "-c", script, check=True, **user)
        self.assertRegex(result.stdout, r"\A0x1\nlink vsim1/1 ")


if __name__ == "__main__":
    unittest.main()
