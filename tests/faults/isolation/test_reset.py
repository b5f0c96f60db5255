# SPDX-License-Identifier: MIT
"""reset all, against every control command. The tests run in a network namespace of their own."""

import json
import re

import harness
from harness import ip

CONFIG = (
    "[device ib0]\n[device ib1]\n[device roce0]\nlink = roce\nswitch = ethernet\n[device ib2]\n"
    "[device far:ib3]\n"
)
STARTED_WITH = [
    *("--path", "packet", "--seed", "7", "--timer-scale", "0.5", "--awkward", "--quiet"),
    *("--check", "fail"),
    *("--do", "port down ib0/1"),
    *("--do", "port set ib1/1 lid 9"),
    *("--do", "link cut ib0/1 ib1/1"),
    *("--do", "switch down ethernet"),
    *("--do", "device remove ib2"),
    *("--do", "node crash far"),
    *("--do", "fault add loss drop 5%"),
]

# For each form in --help, commands that change a plain fabric, or else one STARTED_WITH the above.
CHANGES_PLAIN = {
    "port down": ["port down ib0/1"],
    "port flap": ["port flap ib0/1 for 900s", "port flap roce0/1 for 900s move-gid"],
    "port set": [
        "port set ib0/1 lid 7; port set ib1/1 lid 1; port set ib0/1 lid 2",
        "port set ib0/1 state armed",
        "port set ib0/1 sm-lid 5",
        "port set ib0/1 mtu 256",
        "port set ib0/1 speed 1xSDR",
        "port set ib0/1 pkey 1 0x8001",
        "port set roce0/1 gid 1 none; port set roce0/1 gid 2 192.0.2.9",
    ],
    "device fatal": ["device fatal ib0"],
    "device remove": ["port down ib0/1; device remove ib0"],
    "node crash": ["node crash far"],
    "link cut": ["link cut ib0/1 ib1/1"],
    "switch down": ["switch down switch0"],
    "fault add": ["fault add loss drop"],
    "path packet": ["path packet"],
    "timer-scale": ["timer-scale 2"],
    "awkward": ["awkward all"],
    "check": ["check warn"],
    "quiet on": ["quiet on"],
    "seed": ["seed 1"],
}
CHANGES_STARTED = {
    "port up": ["port up ib0/1"],
    "device add": ["device add ib2"],
    "node boot": ["node boot far"],
    "link heal": ["link heal ib1/1 ib0/1"],
    "switch up": ["switch up ethernet"],
    "fault release": ["fault release loss"],
    "fault del": ["fault del loss"],
    "reset": ["reset"],
    "path auto": ["path auto; awkward none; check off; seed 8; timer-scale 1"],
    "quiet off": ["quiet off"],
}
CHANGE_NOTHING = {
    "status",
    "events",
    "activity",
    "fault list",
    "wait",
    "expect",
    "sleep",
    "baseline",
}
CHANGE_ONLY_PROGRAMS = {"port failover", "qp fatal", "cq error", "srq error", "process kill"}

READ_PORTS = (
    "cd /sys/class/infiniband; grep -s . */ports/1/{sm_lid,gids/[0-3],pkeys/[01],counters/*}"
)


class ResetTest(harness.FabricTestCase):
    config = CONFIG

    def restart(self, *options, config=CONFIG):
        self.fabric = self.start_fabric("--config", self.write("other.ini", config), *options)
        self.env = harness.environment(VERBSIM_FABRIC=self.fabric)

    def state(self):
        files = self.verbsim("run", "--", "bash", "-c", READ_PORTS).stdout
        self.assertIn("/gids/0:", files)
        return {**self.status(), "counts_kept": None, "files": files}

    def assert_undoes(self, changes):
        self.control("reset all")
        start = self.state()
        for commands in sum(changes.values(), []):
            with self.subTest(commands):
                for command in commands.split("; "):
                    self.control(command)
                self.assertNotEqual(self.state(), start)
                self.control("reset all")
                self.assertEqual(self.state(), start)
                self.assertEqual(self.control("events"), "")

    def test_every_command_is_covered(self):
        usage = self.verbsim("--help").stdout
        forms = usage[usage.index("\n  status") : usage.index("\n  MATCH:")]
        names = re.findall(r"(?m)^  ([a-z-]+(?: [a-z]+(?= |$))?)", forms)
        covered = {*CHANGES_PLAIN, *CHANGES_STARTED, *CHANGE_NOTHING, *CHANGE_ONLY_PROGRAMS}
        self.assertEqual(
            set(names), covered, "teach emulator/control/execute/baseline.c, and this test"
        )

    def test_a_plain_fabric(self):
        start = self.state()
        self.assert_undoes(CHANGES_PLAIN)
        self.assertEqual(self.state(), start)

    def test_what_the_options_set_is_part_of_the_start(self):
        self.restart(*STARTED_WITH)
        start = self.status()
        self.assert_undoes(CHANGES_STARTED)
        self.assertEqual({**self.status(), "counts_kept": 0}, {**start, "counts_kept": 0})

    def test_the_options_of_run_count_only_if_it_made_the_fabric(self):
        script = f"{harness.VERBSIM} reset all && {harness.VERBSIM} status --json"
        for fabric, path in (("new", "packet"), (self.fabric, "auto")):
            options = ("--fabric", fabric, "--path", "packet")
            result = self.verbsim("run", *options, "--", "sh", "-c", script, check=True)
            self.assertEqual(json.loads(result.stdout)["path"], path)

    def test_a_flap_of_the_start_begins_again(self):
        self.restart("--do", "port flap ib0/1 for 1ms every 2ms")
        self.control("port up ib0/1")
        self.control("reset all")
        self.control("wait event PORT_ACTIVE 2 timeout 60s")

    def test_plain_reset_leaves_ports_and_counts(self):
        self.control("port down ib0/1")
        self.control("reset")
        self.assertEqual(self.status()["devices"][0]["ports"][0]["state"], "down")
        self.control("expect event PORT_ERR")

    def pingpong(self, *options):
        port = harness.unused_tcp_port()
        command = ("ibv_rc_pingpong", "-d", "ib0", "-n", "20", "-p", port)
        return self.verbsim("pair", *options, "--", *command)

    def test_counts_start_again(self):
        start = self.state()
        self.assertEqual(self.pingpong().returncode, 0)
        self.control("expect packets 40")
        self.control("reset all")
        self.assertEqual(self.state(), start)
        for count in ("packets", "bytes", "completions SUCCESS", "calls ibv_post_send"):
            self.control(f"expect exactly {count} 0")

    def test_a_rule_of_the_start_may_reset(self):
        self.restart("--do", "fault add again do 'reset all' op send")
        self.assertEqual(self.pingpong().returncode, 0)

    def test_a_fault_of_the_start_has_missed_only_if_it_never_hit(self):
        reset = f"{harness.VERBSIM} reset all"
        pair = f"{harness.VERBSIM} pair -- ibv_rc_pingpong -n 1 -p {harness.unused_tcp_port()}"
        rules = ("--do", "fault add hit delay 1us", "--do", "fault add miss drop op atomic")
        script = f"{reset} && {pair} 2>/dev/null && {reset}"
        result = self.verbsim("run", "--fabric", "new", *rules, "sh", "-c", script, check=True)
        self.assertEqual(re.findall(r'rule "(\w+)"', result.stderr), ["miss"])

    def test_a_runs_expectations_cover_all_of_it(self):
        self.control("port flap ib1/1 for 1ms")
        lines = ["port down ib0/1", "reset all", "port down ib0/1", "reset all", "port down ib0/1"]
        lines += ["wait event PORT_ERR 1 timeout 1s", "expect exactly event PORT_ERR 3"]
        self.verbsim("run", "--scenario", self.write("s", "\n".join(lines)), "true", check=True)

    def test_programs_get_the_events_of_what_changes(self):
        watcher = self.spawn("run", "--", "stdbuf", "-oL", "ibv_asyncwatch", "-d", "ib0")
        watcher.stdout.readline()
        for command in ("port set ib0/1 lid 7", "port down ib0/1", "reset all", "reset all"):
            self.control(command)
        self.control("port set ib0/1 sm-lid 3")
        events = [re.search(r"IBV_EVENT_(\w+)", watcher.stdout.readline())[1] for _ in range(6)]
        self.assertEqual(
            events,
            "LID_CHANGE PORT_ERR LID_CHANGE CLIENT_REREGISTER PORT_ACTIVE SM_CHANGE".split(),
        )

    def test_a_port_keeps_following_its_interface(self):
        ip("link add eth0 type veth peer name peer", "address add 192.0.2.1/24 dev eth0")
        ip("link set peer up", "link set eth0 up")
        self.restart(config="[device roce0]\nnetdev = eth0\n")
        self.control("port set roce0/1 gid 3 192.0.2.9")
        ip("address del 192.0.2.1/24 dev eth0", "address add 192.0.2.2/24 dev eth0")
        ip("link set eth0 mtu 9000")
        harness.wait_until(lambda: self.status()["devices"][0]["ports"][0]["mtu"] == 4096)
        self.control("reset all")
        self.assertEqual(re.findall(r"ffff:c000:(\w+)", self.state()["files"]), ["0202"])
        self.assertEqual(self.status()["devices"][0]["ports"][0]["mtu"], 4096)


if __name__ == "__main__":
    harness.main_in_own_network()
