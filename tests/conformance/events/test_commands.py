# SPDX-License-Identifier: MIT
"""The output of `events`, and the message for each way to get a control command wrong."""

import json
import unittest

import harness

HISTORY = 4096
PORT = "DEV/PORT, such as vsim0/1"
QP_MATCH = "one each of on, to, node, process, qp, tclass or type"

MISTAKES = {
    "port": 'expected down|up|flap|failover|set after "port" at the end',
    "device melt vsim0": 'expected fatal|remove|add after "device", not "melt"',
    "qp error": 'expected fatal after "qp", not "error"',
    "cq fatal": 'expected error after "cq", not "fatal"',
    "events all": 'expected the end of the command, not "all"',
    "port down vsim0": f'expected {PORT}, not "vsim0"',
    "port down vsim0/0": f'expected {PORT}, not "vsim0/0"',
    "port down vsim0/3": "vsim0 has no port 3 (it has 2 ports)",
    "port down vsim9/1": 'no device "vsim9" (this fabric has vsim0, alpha:twin and beta:twin)',
    "device fatal vsim0/1": 'expected a device, such as vsim0, not "vsim0/1"',
    "device add twin": 'several nodes have a device "twin": name one, as in '
    "alpha:twin or beta:twin",
    "port flap vsim0/1": 'expected "for" and a time at the end',
    "port flap vsim0/1 for": "expected a time such as 200ms at the end",
    "port flap vsim0/1 for 5": 'the time "5" needs a unit: ns, us, ms, s, min or h',
    "port flap vsim0/1 for 0s": 'the time after "for" must be above zero and below a century',
    "port flap vsim0/1 for 2s every 2s": 'the time after "every" must be longer than the one '
    'after "for", and below two centuries',
    "port flap vsim0/1 for 1s times 0": 'expected a count from 1 to 4294967295, not "0"',
    "port flap vsim0/1 for 1s times 2 times 3": 'expected the end of the command, not "times"',
    "port set vsim0/1 width 1": 'expected state, lid, sm-lid, mtu, speed, pkey or gid, not "width"',
    "port set vsim0/1 speed": "expected a speed such as 4xNDR at the end",
    "port set vsim0/1 speed 3xHDR": '"3xHDR" is not a speed such as 4xNDR: '
    "1x, 2x, 4x, 8x or 12x, then SDR, DDR, QDR, FDR10, FDR, EDR, HDR, NDR or XDR",
    "port set vsim0/1 lid 0xc000": 'expected a LID from 1 to 49151, not "0xc000"',
    "port set vsim0/1 lid 2": "another port has LID 2",
    "port set vsim0/1 sm-lid 0": 'expected a LID from 1 to 49151, not "0"',
    "port set vsim0/1 mtu 1500": 'expected an MTU of 256, 512, 1024, 2048 or 4096, not "1500"',
    "port set vsim0/1 pkey 128 1": 'expected an index from 0 to 127, not "128"',
    "port set vsim0/1 pkey 4 1": "no P_Key index 4 (the table has 4 entries)",
    "port set vsim0/1 pkey 1 65536": 'expected a P_Key from 0 to 65535, not "65536"',
    "port set vsim0/1 gid 16 none": "no GID index 16 (the table has 16 entries)",
    "port set vsim0/1 gid 32 none": 'expected an index from 0 to 31, not "32"',
    "port set vsim0/1 gid 1 nowhere": 'expected an IPv4 or IPv6 address, not "nowhere"',
    "qp fatal": f"expected {QP_MATCH} at the end",
    "qp fatal cq send": f'expected {QP_MATCH}, not "cq"',
    "qp fatal qp 1 qp 2": f'expected {QP_MATCH}, not "qp"',
    "qp fatal qp 0x1000000": 'expected a QP number from 1 to 16777215, not "0x1000000"',
    "qp fatal on": "expected DEV or DEV/PORT, such as vsim0/1 at the end",
    "qp fatal to alpha:twin/2": "alpha:twin has no port 2 (it has 1 port)",
    "qp fatal node": "expected a node's name at the end",
    "qp fatal node gamma": 'no node "gamma" (this fabric has alpha and beta)',
    "qp fatal process": "expected a process's name at the end",
    "qp fatal on vsim0": "no QP outside RESET matches (see verbsim status)",
    "cq error": "expected one each of on, to, node, process, qp, cq, tclass or type at the end",
    "cq error cq both": 'expected send or recv, not "both"',
    "cq error on vsim0": "no CQ matches (see verbsim status)",
    "cq error qp 7": "no CQ matches (see verbsim status)",
}


class Commands(harness.FabricTestCase):
    config = "[device vsim0]\nports = 2\nmax_pkeys = 4\n[device alpha:twin]\n[device beta:twin]\n"

    def events(self):
        return json.loads(self.control("events --json"))

    def assert_refused(self, command, message):
        result = self.verbsim(*command.split())
        self.assertEqual((result.returncode, result.stderr), (2, f"verbsim: {message}\n"))

    def test_each_mistake_is_named_and_changes_nothing(self):
        before = self.status()
        for command, message in MISTAKES.items():
            with self.subTest(command):
                self.assert_refused(command, message)
        self.assertEqual(self.status(), before)
        self.assertEqual({key: value for key, value in self.events().items() if value}, {})

    def test_removed_device_takes_no_commands_until_it_is_added(self):
        self.control("device remove vsim0")
        for command in ("device fatal vsim0", "port down vsim0/1"):
            self.assert_refused(command, 'vsim0 is removed ("device add" brings it back)')

    def test_status_follows_the_device_and_remembers_a_port_that_is_down(self):
        self.control("port down vsim0/2")
        for verb, expected in (
            ("fatal", ["failed", "down", "down"]),
            ("remove", ["removed", "down", "down"]),
            ("add", ["working", "active", "down"]),
        ):
            self.control(f"device {verb} vsim0")
            device = self.status()["devices"][0]
            self.assertEqual([part["state"] for part in (device, *device["ports"])], expected)

    def test_events_lists_what_happened_oldest_first_with_nobody_listening(self):
        self.control("port down vsim0/2")
        self.control("device fatal beta:twin")
        self.assertRegex(
            self.control("events"),
            r"\A +\d+\.\d{6} vsim0: PORT_ERR on port 2\n +\d+\.\d{6} beta:twin: DEVICE_FATAL\n\Z",
        )
        first, second = self.events()["events"]
        self.assertLess(first.pop("time"), second.pop("time"))
        self.assertEqual(first, {"type": "PORT_ERR", "node": "", "device": "vsim0", "port": 2})
        self.assertEqual(second, {"type": "DEVICE_FATAL", "node": "beta", "device": "twin"})

    def test_events_names_each_kind_of_port_event(self):
        for command in ("down {}", "up {}", "set {} lid 9", "set {} sm-lid 9", "set {} pkey 1 1"):
            self.control("port " + command.format("vsim0/1"))
        self.control("port set vsim0/1 gid 1 ::1")
        self.assertEqual(
            " ".join(event["type"] for event in self.events()["events"]),
            "PORT_ERR CLIENT_REREGISTER PORT_ACTIVE LID_CHANGE SM_CHANGE PKEY_CHANGE GID_CHANGE",
        )

    def test_events_keeps_the_newest_and_counts_the_rest(self):
        forgotten = 3 * 1400 - HISTORY
        self.control("port flap vsim0/1 for 1us times 1400")
        harness.wait_until(lambda: self.events()["forgotten"] == forgotten, "the last flap")
        events = self.events()["events"]
        self.assertEqual((len(events), events[-1]["type"]), (HISTORY, "PORT_ACTIVE"))
        self.assertEqual(events, sorted(events, key=lambda event: event["time"]))
        heading, *lines = self.control("events").splitlines()
        self.assertEqual(heading, f"({forgotten} earlier events are no longer kept)")
        self.assertEqual(len(lines), HISTORY)


if __name__ == "__main__":
    unittest.main()
