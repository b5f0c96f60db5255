# SPDX-License-Identifier: MIT
"""The stock opensm as the only manager of a fabric of leaves and spines."""

import json
import re
import signal
import unittest

import harness
from subnet_case import SubnetCase

SPINES = """
[device vsim0]
switch = leaf1
[device vsim1]
switch = leaf2
[device vsim2]
switch = leaf2
[switch spine1]
links = leaf1, leaf2
[switch spine2]
links = leaf1, leaf2
"""
UPLINKS = {"spine1": 2, "spine2": 3}
# A standby asks for the master every 10 s by default, and gives up after 4 tries.
IMPATIENT = "sminfo_polling_timeout 200\npolling_retry_number 1"
# So that only a trap can tell it of a fault.
NO_SWEEPS = ("-s", 0)


class Opensm(SubnetCase):
    def setUp(self):
        super().setUp()
        self.start("sm=none", config=SPINES)

    def bring_up(self, *arguments, **files):
        pid = self.start_opensm("vsim0", *NO_SWEEPS, *arguments, **files)
        self.wait_for_subnet()
        return pid

    def stream(self, **options):
        """Sends from vsim0 to vsim1."""
        return self.run_program(self.built_program("faults_stream"), 10, **options)

    def route(self):
        """The switches on the way from vsim0 to vsim1."""
        lids = [self.ports()[name]["lid"] for name in ("vsim0", "vsim1")]
        return re.findall(r'switch port.*"(\w+)"', self.run_program("ibtracert", *lids).stdout)

    def event_types(self, device):
        events = json.loads(self.control("events --json"))["events"]
        return [event["type"] for event in events if event["device"] == device]

    def test_ports_wait_in_init_until_it_configures_them(self):
        for port in self.ports().values():
            self.assertEqual((port["state"], port["lid"], port["sm_lid"]), ("init", 0xFFFF, 0))
        self.assertEqual(self.status()["subnets"][0]["manager"], "none")
        self.bring_up("--lmc", 2)
        ports = self.ports()
        self.assertEqual(
            {
                (port["state"], port["lmc"], port["lid"] % 4, port["sm_lid"])
                for port in ports.values()
            },
            {("active", 2, 0, ports["vsim0"]["lid"])},
        )
        self.assertEqual(len({port["lid"] for port in ports.values()}), len(ports))
        self.assertEqual(self.status()["subnets"][0]["manager_port"]["device"], "vsim0")
        self.assertEqual(self.event_types("vsim1")[-1], "PORT_ACTIVE")
        self.stream()

    def test_a_trap_makes_it_route_round_a_spine(self):
        self.bring_up()
        _, spine, _ = self.route()
        self.control(f"switch down {spine}")
        self.stream()
        self.assertEqual(self.route(), ["leaf1", ({"spine1", "spine2"} - {spine}).pop(), "leaf2"])

    def test_nothing_routes_round_a_spine_while_it_is_stopped(self):
        pid = self.bring_up()
        _, spine, _ = self.route()
        with harness.stopped(pid):
            self.stream()
            self.control(f"switch down {spine}")
            self.control("timer-scale 0.01")
            failed = self.stream(check=False)
            self.assertNotEqual(failed.returncode, 0)
            self.assertIn("transport retry counter exceeded", failed.stderr)
            self.assertIn(f"crosses leaf1/{UPLINKS[spine]}, whose state is down", failed.stderr)
            self.control("timer-scale 1")
        self.stream()

    def test_it_brings_back_a_port_that_flaps(self):
        self.bring_up()
        before = self.ports()["vsim1"]["lid"]
        self.control("port down vsim1/1")
        self.control("port up vsim1/1")
        self.wait_for_subnet()
        self.assertEqual(self.ports()["vsim1"]["lid"], before)
        self.stream()

    def test_its_partitions_govern_the_traffic(self):
        guids = {name: "0x" + port["guid"] for name, port in self.ports().items()}
        self.bring_up(partitions=f"Default=0x7fff:ALL=limited,SELF=full,{guids['vsim2']}=full;")
        pkey = self.run_program("cat", "/sys/class/infiniband/vsim1/ports/1/pkeys/0").stdout
        self.assertEqual(pkey, "0x7fff\n")
        self.control("timer-scale 0.01")

        def pingpong(server, client):
            command = f"ibv_rc_pingpong -n 5 -p {harness.unused_tcp_port()} -d"
            arguments = ("--client", f"{command} {client} 127.0.0.1", "--", *command.split())
            return harness.verbsim("pair", *arguments, server, **self.options)

        self.assertEqual(pingpong("vsim1", "vsim2").returncode, 0)
        self.assertIn("P_Key", pingpong("vsim1", "vsim1").stderr)

    def test_each_routing_engine_gives_routes_that_work(self):
        for engine in ("updn", "dnup", "ftree"):
            with self.subTest(engine):
                self.start("sm=none", config=SPINES)
                self.bring_up("-R", engine)
                self.assertEqual(len(self.route()), 3)
                self.stream()

    def test_a_standby_takes_over_from_a_master_that_is_killed(self):
        master = self.bring_up("--priority", 1)
        self.start_opensm("vsim2", *NO_SWEEPS, settings=IMPATIENT)
        harness.wait_until(lambda: self.manager_state("vsim2") == "STANDBY", "it to stand by")
        before = self.ports()
        watch = self.spawn_program("ibv_asyncwatch", "-d", "vsim1")
        self.addCleanup(watch.send_signal, signal.SIGTERM)
        self.assertIn("async event FD", watch.stdout.readline())

        harness.kill_and_wait(master)
        seen = {re.search(r"IBV_EVENT_(\w+)", watch.stdout.readline())[1] for _ in range(2)}
        self.assertEqual(seen, {"SM_CHANGE", "CLIENT_REREGISTER"})
        harness.wait_until(lambda: self.manager_state("vsim2") == "MASTER", "it to be the master")
        self.wait_for_subnet()
        for name, port in self.ports().items():
            self.assertEqual(
                (port["lid"], port["sm_lid"]), (before[name]["lid"], before["vsim2"]["lid"])
            )
        self.assertNotIn("PORT_ERR", self.event_types("vsim1"))
        self.control(f"switch down {self.route()[1]}")
        self.stream()

    def test_a_manager_of_higher_priority_is_handed_the_subnet(self):
        self.bring_up()
        self.start_opensm("vsim2", *NO_SWEEPS, "--priority", 1)
        harness.wait_until(lambda: self.manager_state("vsim0") == "STANDBY", "the handover")
        harness.wait_until(
            lambda: self.status()["subnets"][0]["manager_port"]["device"] == "vsim2", "its sweep"
        )
        self.stream()


if __name__ == "__main__":
    unittest.main()
