# SPDX-License-Identifier: MIT
"""A trial tells a program that hangs from one that waits or is slow."""

import os
import platform
import shutil
import signal
import socket
import threading
import time
import unittest

import harness
from trial_case import PLANTED, TrialCase, functions, run


class Hangs(TrialCase):
    def hang(self, kind, words, **options):
        result = self.trial(words, **options)
        self.assertIsNotNone(result["hang"], result)
        self.assertEqual((result["hang"]["kind"], result["status"]), (kind, None))
        self.assertEqual(result["crashes"], [])
        return result["hang"]

    def test_blocked_threads_have_their_calls_and_stacks(self):
        hang = self.hang("blocked", run(PLANTED, "block"))
        first, second = hang["threads"]
        self.assertEqual((first["state"], first["call"]), ("blocked", "futex"))
        self.assertIn("block", functions(first))
        self.assertIn("await_completion", functions(second))
        self.assertEqual([each["process"] for each in hang["processes"]], ["trial_planted"])
        self.assertIn("devices", hang["status"])

    def test_blocked_though_the_checker_would_look_in_later(self):
        self.hang("blocked", ["run", "--check", "fail", "--", PLANTED, "block"], stall=5)

    def test_blocked_on_a_connection_within_the_trial(self):
        self.hang("blocked", run(PLANTED, "block_on_tcp"))

    def test_a_program_may_be_named_after_verbsim(self):
        program = shutil.copy(PLANTED, self.scratch / "verbsim-test")
        self.hang("blocked", run(program, "block"))

    def test_blocked_in_rdma_cm(self):
        self.hang("blocked", run("rping", "-s"))

    def test_blocked_on_a_umad_device(self):
        self.hang("blocked", run("ibping", "-S"))

    def test_a_management_datagram_that_will_time_out_is_no_hang(self):
        waiter = harness.VERBSIM.with_name("umad_waiter")
        self.assert_passes(self.trial(run(waiter, 300)))
        self.assert_passes(self.trial(run(waiter, 2001), stall=1))

    def test_without_ptrace_a_hang_has_no_stacks(self):
        hang = self.hang("blocked", run(PLANTED, "block"), refuse="ptrace")
        self.assertEqual([thread["frames"] for thread in hang["threads"]], [[], []])

    def test_spinning(self):
        hang = self.hang("spinning", run(PLANTED, "spin"), spin=0.25)
        self.assertIn("spin", functions(hang["threads"][0]))

    def test_napping_meets_the_stall_limit(self):
        self.hang("stalled", run(PLANTED, "nap_for_ever"), stall=0.05)

    def test_a_monitor_hides_no_stall(self):
        # One of its queries is answered, and the other waits for a time-out.
        monitor = "while :; do /usr/sbin/perfquery 2; /usr/sbin/perfquery -t 50 99; done"
        self.hang("stalled", run("sh", "-c", f"{monitor} & {PLANTED} block"), stall=0.4)

    def test_progress_meets_only_the_total_limit(self):
        self.hang("endless", run(PLANTED, "work_for_ever"), spin=0.4, stall=0.4, total=0.8)

    def test_a_wait_that_ends_by_itself_is_not_blocked(self):
        for act in ("poll", "alarm", "timerfd", "socket_time_out", "corked_byte"):
            with self.subTest(act):
                self.assert_passes(self.trial(run(PLANTED, f"await_{act}")))

    @unittest.skipUnless(platform.machine() == "x86_64", "only there is an alarm seen")
    def test_an_alarm_with_no_handler_ends_a_wait(self):
        result = self.trial(run(PLANTED, "await_deadly_alarm"))
        self.assertEqual((result["status"], result["hang"]), (128 + signal.SIGALRM, None))
        self.hang("stalled", run(PLANTED, "block_with_alarm"), stall=0.4)
        self.hang("blocked", run(PLANTED, "block_after_alarm"))

    def test_a_wake_up_just_after_a_look_is_seen(self):
        fifo = self.scratch / "fifo"
        os.mkfifo(fifo)
        script = f"read line <>{fifo}; sleep 0.2"
        self.assert_passes(self.trial(run("sh", "-c", script), wake=str(fifo)))

    def test_a_wait_for_a_scenario_is_no_hang(self):
        scenario = "wait calls ibv_create_cq 1\nsleep 800ms\nport down vsim0/1\n"
        self.assert_passes(self.trial(run(PLANTED, "await_event"), scenario=scenario, stall=0.4))

    def test_a_wait_for_a_server_outside_is_not_blocked(self):
        def answer_late():
            with server.accept()[0] as connection:
                time.sleep(0.3)
                connection.send(b"\n")

        with socket.create_server(("127.0.0.1", 0)) as server:
            threading.Thread(target=answer_late, daemon=True).start()
            script = f"read </dev/tcp/127.0.0.1/{server.getsockname()[1]}"
            self.assert_passes(self.trial(run("bash", "-c", script), isolated=False))

    def test_the_side_that_is_left_of_a_pair_hangs(self):
        hang = self.hang("blocked", ["pair", "--client", "exit 3", "--", PLANTED, "serve_nobody"])
        self.assertEqual([each["process"] for each in hang["processes"]], ["trial_planted"])
        self.assertEqual([(each["process"], each["status"]) for each in hang["gone"]], [("sh", 3)])

    def test_the_side_that_is_left_of_a_pair_is_slow(self):
        result = self.trial(["pair", "--client", "exit 3", "--", PLANTED, "serve_slowly"])
        self.assertEqual((result["status"], result["hang"]), (3, None))
        self.assertNotIn("ending the server", result["output"])

    def test_a_wait_for_the_cpu_counts_for_no_limit(self):
        cpu = str(min(os.sched_getaffinity(0)))
        hog = ["-c", cpu, "sh", "-c", "while :; do :; done"]
        for _ in range(5):
            # The scheduler may share a CPU out by session, and the trial has one of its own.
            self.spawn(*hog, program="taskset", start_new_session=True)
        # It computes for 0.1 s, with a sixth of the CPU at most.
        result = self.trial(run("taskset", "-c", cpu, PLANTED, "compute"), spin=0.5, stall=0.5)
        self.assert_passes(result)
        self.assertLess(result["own_seconds"], result["seconds"] / 2)


if __name__ == "__main__":
    unittest.main()
