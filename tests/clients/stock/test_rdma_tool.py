# SPDX-License-Identifier: MIT
"""`rdma resource` and `rdma statistic`, about stock programs whose objects are known."""

import json
import re
import unittest

import harness
from stock_case import CLIENT_DEVICE, SERVER_DEVICE, StockTestCase, is_listening


class RdmaTestCase(StockTestCase):
    def rdma(self, words):
        return self.run_program("rdma", *words.split()).splitlines()

    def records(self, words):
        return json.loads(self.run_program("rdma", "-j", *words.split()))

    def serve(self, command):
        """Starts a pingpong's server on vsim1, and returns once it has made its objects."""
        tcp_port = harness.unused_tcp_port()
        server = self.start_program(*command.split(), "-d", "vsim1", "-p", tcp_port)
        harness.wait_until(lambda: is_listening(tcp_port), "the server to listen")
        return server


class Resources(RdmaTestCase):
    def test_each_kind(self):
        self.serve("ibv_srq_pingpong -q 2 -r 100 -s 3000")
        (context,) = self.records("resource show ctx")
        owner = f"pid {context['pid']} comm ibv_srq_pingpon "
        with open(f"/proc/{context['pid']}/comm") as comm:
            self.assertEqual(comm.read(), "ibv_srq_pingpon\n")
        qp = "rqpn 0 type RC state INIT rq-psn 0 sq-psn 0 path-mig-state MIGRATED pdn 0"
        for kind, lines in {
            "ctx": ["dev vsim1 ctxn 0"],
            "pd": ["dev vsim1 pdn 0 users 4 ctxn 0"],
            "mr": ["dev vsim1 mrn 0 mrlen 3000 pdn 0"],
            "cq": ["dev vsim1 cqn 0 cqe 127 users 4 adaptive-moderation off ctxn 0"],
            "srq": ["dev vsim1 srqn 0 type BASIC lqpn 17-18 pdn 0"],
            "qp": [f"link vsim1/1 lqpn {number} {qp}" for number in (17, 18)],
            "cm_id": [],
        }.items():
            self.assertEqual(self.rdma(f"res show {kind}"), [f"{line} {owner}" for line in lines])

        summary = [
            "1000000: vsim0: pd 0 cq 0 qp 0 cm_id 0 mr 0 ctx 0 srq 0 ",
            "1000001: vsim1: pd 1 cq 1 qp 2 cm_id 0 mr 1 ctx 1 srq 1 ",
        ]
        self.assertEqual(self.rdma("resource"), summary)
        self.assertEqual(self.rdma("-d r l vsim1"), summary[1:])
        self.assertIn('        "lqpn": [ "17-18" ],', self.rdma("-jp res show srq"))
        self.assertIs(self.records("res show cq")[0]["adaptive-moderation"], False)
        self.assertEqual(self.rdma("stat show mr"), ["dev vsim1 mrn 0 "])
        self.assertEqual(self.rdma("stat mr mrn 1"), [])

    def test_filters(self):
        self.serve("ibv_srq_pingpong -q 3")
        self.serve("ibv_ud_pingpong")
        pid = self.records("res show qp")[-1]["pid"]
        for words, numbers in {
            "link vsim1": [17, 18, 19, 20],
            "link vsim1/1 lqpn 17,19-20": [17, 19, 20],
            "link vsim1/-": [],
            "link vsim0/": [],
            "lqpn 17-19 type ud": [],
            f"pid {pid}": [20],
            "ty uc,RC": [17, 18, 19],
            "state init pdn 1": [20],
            "state RTS": [],
            "rqpn 0": [17, 18, 19],
        }.items():
            found = [record["lqpn"] for record in self.records(f"res show qp {words}")]
            self.assertEqual(found, numbers, words)
        self.assertEqual(self.records("res show srq lqpn 17,19")[0]["lqpn"], ["17", "19"])
        self.assertEqual(self.records("res show srq lqpn 20"), [])
        self.assertEqual([len(self.rdma(f"res show pd dev vsim{n}")) for n in (0, 1)], [0, 2])

    def test_xrc(self):
        self.serve("ibv_xsrq_pingpong")
        types = [record["type"] for record in self.records("res show qp")]
        self.assertCountEqual(types, ["XRC_TGT", "XRC_INI"])
        self.assertRegex(self.rdma("res show srq")[0], "^dev vsim1 srqn 0 type XRC pdn 0 cqn ")

    def test_connections(self):
        self.start_program("rping", "-s", "-a", "0.0.0.0", "-p", "7000")
        listeners = harness.wait_until(lambda: self.rdma("res show cm_id state listen"))
        self.assertEqual(
            [re.sub(r"(cm-idn|pid) \d+", r"\1 N", line) for line in listeners],
            [
                f"link {device}/- cm-idn N state LISTEN ps TCP pid N comm rping "
                "src-addr 0.0.0.0:7000 "
                for device in ("vsim0", "vsim1")
            ],
        )
        self.start_program("rping", "-c", "-a", "127.0.0.1", "-p", "7000")
        harness.wait_until(lambda: len(self.records("res show qp state RTS")) == 2)
        (client,) = self.records("res show cm_id dst-port 7000")
        (server,) = self.records("res show cm_id src-port 7000 qp-type RC")
        self.assertEqual((client["state"], client["dst-addr"]), ("CONNECT", "127.0.0.1:7000"))
        self.assertEqual(client["src-addr"], server["dst-addr"])
        (qp,) = self.records(f"res show qp lqpn {client['lqpn']}")
        self.assertEqual((qp["rqpn"], qp["pid"]), (server["lqpn"], client["pid"]))

    def test_objects_go_with_their_program_or_device(self):
        server = self.serve("ibv_rc_pingpong")
        server.terminate()
        self.finish(server)
        harness.wait_until(lambda: not self.rdma("res show qp"))
        self.serve("ibv_rc_pingpong")
        self.assertEqual([record["pdn"] for record in self.records("res show pd")], [1])
        self.verbsim("device", "remove", "vsim1")
        self.assertEqual([record["ifname"] for record in self.records("res")], ["vsim0"])
        self.verbsim("device", "add", "vsim1")
        self.assertEqual(self.rdma("res show qp"), [])


class Statistics(RdmaTestCase):
    fabric_options = ["--set", "hw_counters=on"]

    def test_counters_are_those_of_sysfs(self):
        self.hurry_perftest()
        self.run_pair("ib_write_bw -s 64 -n 50", SERVER_DEVICE, CLIENT_DEVICE)
        client, server = self.records("statistic")
        self.assertEqual((client["rx_write_requests"], server["rx_write_requests"]), (0, 50))
        script = "cd /sys/class/infiniband/vsim1/ports/1/hw_counters; grep . *"
        files = dict(line.split(":") for line in self.run_program("sh", "-c", script).split())
        del files["lifespan"]
        counters = {name: int(value) for name, value in files.items()}
        self.assertEqual(server, {"ifname": "vsim1", "port": 1, **counters})

        fields = [f"{name} {server[name]} " for name in list(server)[2:]]
        self.assertEqual(self.rdma("stat show link vsim1/1"), ["link vsim1/1 " + "".join(fields)])
        self.assertEqual(
            self.rdma("-p st s l vsim1"), ["link vsim1/1 ", *(f"    {field}" for field in fields)]
        )


if __name__ == "__main__":
    unittest.main()
