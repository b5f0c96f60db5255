# SPDX-License-Identifier: MIT
"""verbsim export: a node's sysfs in a real directory."""

import json
import os
import shutil
import signal
import stat
import threading
import time
import unittest
from pathlib import Path

import harness
from view_case import ViewTestCase

PORT = "class/infiniband/vsim0/ports/1"
AI_NODES = Path(__file__).parents[3] / "examples/ai-nodes.ini"

# Prints the links and the readable files at and below each path, as the hooks show them.
DESCRIBE = """
import json, os, sys
def describe(path):
    if os.path.islink(path):
        return os.readlink(path)
    if os.path.isdir(path):
        entries = {name: describe(f"{path}/{name}") for name in os.listdir(path)}
        return {name: entry for name, entry in entries.items() if entry is not None}
    try:
        return open(path, "rb").read().hex()
    except OSError:
        return None
print(json.dumps([describe(path) for path in sys.argv[1:]]))
"""


class ExportTestCase(ViewTestCase):
    def setUp(self):
        super().setUp()
        self.folder = self.scratch / "sys"

    def export(self, *options, **popen_options):
        process = self.spawn("export", *options, self.folder, **popen_options)
        self.assertEqual(process.stdout.readline(), f"{self.folder}\n")
        return process

    def value(self, path):
        return (self.folder / path).read_text().rstrip("\n")

    def files(self):
        return sorted(str(path.relative_to(self.folder)) for path in self.folder.rglob("*"))

    def assert_ends(self, process, status=0, cause=""):
        _, errors = process.communicate(timeout=harness.PATIENCE)
        self.assertEqual(process.returncode, status, errors)
        self.assertIn(cause, errors)
        self.assertEqual(bool(errors), bool(cause), errors)

    def assert_refused(self, cause, *words):
        self.assert_ends(self.spawn("export", *words), 2, cause)


class Content(ExportTestCase):
    def assert_matches_the_hooks(self, node):
        tops = ["class/infiniband", "class/infiniband_mad", "class/infiniband_verbs"]
        tops += [f"devices/{name}" for name in os.listdir(self.folder / "devices")]
        exported, hooked = (
            self.output("python3", "-c", DESCRIBE, *(f"{root}/{top}" for top in tops), node=node)
            for root in (self.folder, "/sys")
        )
        self.assertEqual(json.loads(exported), json.loads(hooked))

    def test_it_has_what_the_hooks_show(self):
        self.export("--node", "alpha")
        self.assertEqual(self.value("class/infiniband/vsim0/fw_ver"), "9.8.7")
        self.assert_matches_the_hooks("alpha")

    def test_pci_functions(self):
        self.env["VERBSIM_FABRIC"] = str(self.start_fabric("--config", AI_NODES))
        self.export()
        self.assertEqual(len(os.listdir(self.folder / "class/infiniband")), 8)
        self.assertEqual(self.value("class/infiniband/mlx5_7/device/vendor"), "0x15b3")
        self.assertEqual([name for name in self.files() if not (self.folder / name).exists()], [])
        self.assert_matches_the_hooks("node1")

    def test_a_command_shows_when_it_returns(self):
        self.export()
        for command, name, value in [
            ("port down :vsim0/1", "state", "1: DOWN"),
            ("port up :vsim0/1", "state", "4: ACTIVE"),
            ("port set :vsim0/1 lid 77", "lid", "0x4d"),
            ("port set :vsim0/1 pkey 1 0x8005", "pkeys/1", "0x8005"),
            ("port set :vsim0/1 gid 1 fe80::7", "gids/1", "fe80" + ":0000" * 6 + ":0007"),
            ("reset all", "counters/link_downed", "0"),
        ]:
            self.control(command)
            self.assertEqual(self.value(f"{PORT}/{name}"), value, command)
        self.assert_matches_the_hooks("")

    def test_a_timer_shows_without_a_command(self):
        self.export()
        self.control("port flap :vsim0/1 for 300ms")
        harness.wait_until(lambda: self.value(f"{PORT}/state") == "4: ACTIVE", "the port's return")
        self.assertEqual(self.value(f"{PORT}/counters/link_downed"), "1")

    def test_it_is_not_behind_the_hooks(self):
        self.env["VERBSIM_FABRIC"] = str(self.start_fabric("--config", AI_NODES))
        self.export()
        state = "class/infiniband/mlx5_0/ports/1/state"
        script = f"""
            for flap in 1 2 3; do
                verbsim port flap node1:mlx5_0/1 for 2ms
                until grep -q ACTIVE /sys/{state}; do :; done
                cat {self.folder}/{state}
            done
        """
        self.assertEqual(self.shell(script), ["4: ACTIVE"] * 3)

    def test_a_device_goes_and_comes_back(self):
        self.export()
        before = self.files()
        self.control("device remove vsim1")
        self.assertEqual([name for name in self.files() if "vsim1" in name], [])
        self.control("device add vsim1")
        self.assertEqual(self.files(), before)

    def test_a_reader_gets_whole_values(self):
        seen, done = set(), threading.Event()

        def read():
            while not done.is_set():
                try:
                    seen.add((self.folder / PORT / "state").read_text())
                except OSError as error:
                    seen.add(str(error))

        self.export()
        reader = threading.Thread(target=read)
        reader.start()
        self.addCleanup(done.set)
        for command, value in [("down", "1: DOWN\n"), ("up", "4: ACTIVE\n")] * 20:
            self.control(f"port {command} :vsim0/1")
            harness.wait_until(lambda: value in seen, "the reader")
        done.set()
        reader.join()
        self.assertEqual(seen, {"1: DOWN\n", "4: ACTIVE\n"})

    def test_others_may_read_it_whatever_the_umask(self):
        self.env["VERBSIM_FABRIC"] = str(self.start_fabric(umask=0o077))
        self.export()
        for path, mode in (PORT, 0o755), (f"{PORT}/state", 0o444):
            self.assertEqual(stat.S_IMODE((self.folder / path).stat().st_mode), mode)

    def test_an_idle_fabric_stays_asleep(self):
        def sleeps_for_three_intervals():
            before = switches.read_text()
            time.sleep(0.3)
            return switches.read_text() == before

        self.export()
        written = (self.folder / PORT / "state").stat().st_ctime_ns
        switches = Path(f"/proc/{self.status()['pid']}/schedstat")
        self.assertTrue(json.loads(self.control("activity --json"))["idle"])
        harness.wait_until(sleeps_for_three_intervals)
        self.assertEqual((self.folder / PORT / "state").stat().st_ctime_ns, written)


class Lifetime(ExportTestCase):
    def test_a_signal_ends_it(self):
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            process = self.export(preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
            process.send_signal(number)
            self.assert_ends(process)
            self.assertEqual(self.files(), [])

    def test_a_second_signal_ends_it_while_the_hca_is_stopped(self):
        process = self.export(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
        with harness.stopped(self.status()["pid"]):
            process.send_signal(signal.SIGTERM)
            process.send_signal(signal.SIGHUP)
            self.assert_ends(process)
            self.assertEqual(self.files(), [])

    def test_it_ends_with_the_fabric(self):
        process = self.export()
        self.control("stop")
        self.assertEqual(self.files(), [])
        self.assert_ends(process)

    def test_either_process_clears_up_for_the_other(self):
        harness.kill_and_wait(self.export().pid)
        harness.wait_until(lambda: not os.listdir(self.folder), "the files to go")
        process = self.export()
        harness.kill_and_wait(self.status()["pid"])
        self.assert_ends(process)
        self.assertEqual(self.files(), [])

    def test_what_a_killed_fabric_left_is_taken_over(self):
        self.verbsim("export", "--detach", self.folder, check=True)
        harness.kill_and_wait(self.status()["pid"])
        self.assertEqual(self.value(f"{PORT}/state"), "4: ACTIVE")
        self.export("--fabric", self.start_fabric("--card", "connectx-7"))
        self.assertEqual([name for name in self.files() if "vsim" in name], [])

    def test_in_a_script_of_a_run(self):
        script = f"""
            verbsim export --detach detached/sys
            mkfifo ready
            verbsim export sys >ready &
            read -r line <ready
            verbsim port down node2:vsim0/1
            cat detached/sys/{PORT}/state sys/{PORT}/state
        """
        options = "--fabric", "new", "--nodes", "2", "--node", "node2"
        result = self.verbsim("run", *options, "sh", "-ec", script, cwd=self.scratch, check=True)
        self.assertEqual((result.stdout, result.stderr), ("detached/sys\n" + "1: DOWN\n" * 2, ""))
        self.assertEqual(self.files() + os.listdir(self.scratch / "detached/sys"), [])

    def test_removing_the_directory_ends_it(self):
        process = self.export()
        shutil.rmtree(self.folder)
        self.status()
        self.assert_ends(process, 2, "has been removed")

    def test_a_removed_file_is_not_made_again(self):
        self.verbsim("export", "--detach", self.folder, check=True)
        (self.folder / PORT / "state").unlink()
        self.assertEqual(self.verbsim("port", "down", ":vsim0/1", check=True).stderr, "")
        self.assertEqual(self.files(), [])

    def test_refusals(self):
        self.assert_refused("takes one directory")
        self.assert_refused("takes one directory", self.folder, self.folder)
        self.assert_refused('"beta"', "--node", "beta", self.folder)
        self.assert_refused("no fabric is live", "--fabric", self.scratch / "none", self.folder)
        self.assertFalse(self.folder.exists())
        self.assert_refused("Not a directory", self.write("file", ""))
        self.export()
        self.assert_refused("in use by another export", self.folder)
        self.assertEqual(self.value(f"{PORT}/state"), "4: ACTIVE")


class UsersFiles(ExportTestCase):
    def plant(self, name):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.write_text("mine\n")
        path.chmod(0o444)

    def test_a_name_that_is_taken_is_refused(self):
        for name in (f"{PORT}/state", "devices", ".verbsim-export"):
            self.plant(name)
            before = self.files()
            self.assert_refused("is in the way, and export did not make it", self.folder)
            self.assertEqual((self.files(), self.value(name)), (before, "mine"))
            shutil.rmtree(self.folder)

    def test_other_files_stay(self):
        self.plant("notes")
        process = self.export()
        self.plant("devices/verbsim/vsim1/notes")
        self.control("device remove vsim1")
        self.control("device add vsim1")
        self.assertEqual(self.value("class/infiniband/vsim1/device/notes"), "mine")
        process.terminate()
        self.assert_ends(process)
        kept = [name for name in self.files() if not (self.folder / name).is_dir()]
        self.assertEqual(kept, ["devices/verbsim/vsim1/notes", "notes"])

    def test_a_file_that_the_user_has_replaced_stays(self):
        process = self.export()
        state = (self.folder / PORT / "state").resolve()
        self.plant(state)
        self.control("port down :vsim0/1")
        self.assert_ends(process, 2, "ports/1/state is in the way")
        self.assertEqual(state.read_text(), "mine\n")

    def test_edits_and_links_outlast_a_killed_export(self):
        self.verbsim("export", "--detach", self.folder, check=True)
        harness.kill_and_wait(self.status()["pid"])
        edited, link = (
            self.folder / PORT / "lid"
        ).resolve(), self.folder / "class/infiniband/vsim1"
        edited.chmod(0o644)
        edited.write_text("0x7\n")
        edited.chmod(0o444)
        link.unlink()
        link.symlink_to("mine")
        self.assert_refused("is in the way", "--fabric", self.start_fabric(), self.folder)
        kept = {self.folder / name for name in self.files() if not (self.folder / name).is_dir()}
        self.assertEqual({path.name for path in kept}, {"lid", "vsim1"})
        self.assertEqual((edited.read_text(), os.readlink(link)), ("0x7\n", "mine"))

    def test_the_failure_of_a_detached_export_is_reported_once(self):
        def fail_export():
            shutil.rmtree(self.folder, ignore_errors=True)
            self.assertEqual(self.verbsim("port", "up", ":vsim0/1").stderr, "")
            self.verbsim("export", "--detach", self.folder, check=True)
            self.plant((self.folder / PORT / "state").resolve())

        warning = "verbsim: warning: a detached export has ended: .*/state is in the way.*\n$"
        down = "port down :vsim0/1"
        for words in down.split(), ["run", "--do", down, "true"]:
            fail_export()
            self.assertRegex(self.verbsim(*words, check=True).stderr, warning)
        fail_export()
        self.verbsim("run", "--do", down, "no-such-program")
        self.assertRegex(self.verbsim("stop", check=True).stderr, warning)

    def test_a_link_to_elsewhere_is_not_followed(self):
        process = self.export()
        saved = (self.folder / "devices").rename(self.scratch / "saved")
        (self.folder / "devices").symlink_to(saved)
        before = sorted(saved.rglob("*"))
        process.terminate()
        self.assert_ends(process)
        self.assertEqual(sorted(saved.rglob("*")), before)


if __name__ == "__main__":
    unittest.main()
