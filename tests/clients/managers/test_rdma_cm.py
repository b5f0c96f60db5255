# SPDX-License-Identifier: MIT
"""rdma_cm on a subnet that has no built-in manager."""

import unittest

import harness
from subnet_case import SubnetCase

# outside_manager.c expects this service level, MTU and rate. opensm ignores sl without --qos.
PARTITIONS = "Default=0x7fff,ipoib,sl=3,mtu=3,rate=6:ALL=full;"


class WithoutBuiltInManager(SubnetCase):
    def setUp(self):
        super().setUp()
        self.start("sm=none")

    def bring_up(self):
        pid = self.start_opensm("vsim0", "--qos", partitions=PARTITIONS)
        self.wait_for_subnet()
        return pid

    def test_nothing_resolves_with_no_manager(self):
        self.control("timer-scale 0.01")
        client = self.run_program("ucmatose", "-b", "127.0.0.1", "-s", "127.0.0.2", check=False)
        self.assertIn("RDMA_CM_EVENT_ADDR_ERROR, error: -110", client.stdout)
        member = self.run_program("mckey", "-m", "239.1.1.1", "-b", "127.0.0.1", check=False)
        self.assertIn("Cannot assign requested address", member.stderr)

    def test_ports_that_commands_have_configured_need_no_manager(self):
        for device in self.ports():
            self.control(f"port set {device}/1 state active")
        for suite in ("cm_resolving", "cm_multicast"):
            self.run_program(self.built_program(suite))

    def test_opensm_governs_paths_groups_and_services(self):
        pid = self.bring_up()
        self.run_program(self.built_program("cm_raw_commands"), "registered_service_*")
        self.run_program(self.built_program("cm_outside_manager"), pid)

    def test_stock_programs_run_under_opensm(self):
        self.bring_up()
        self.built_program(harness.RPING_MODULE.name)
        rping = self.built_program(harness.RPING.name)
        for server, client in [
            (f"{rping} -s -C 3", f"{rping} -c -C 3 -I 127.0.0.1 -a 127.0.0.2"),
            ("ucmatose", "ucmatose -b 127.0.0.1 -s 127.0.0.2"),
            ("udaddy", "udaddy -b 127.0.0.1 -s 127.0.0.2"),
        ]:
            harness.verbsim(
                "pair", "--client", client, "--", *server.split(), check=True, **self.options
            )


if __name__ == "__main__":
    unittest.main()
