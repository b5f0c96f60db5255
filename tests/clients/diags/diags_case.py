# SPDX-License-Identifier: MIT
"""Running infiniband-diags, as an ordinary user, on a fabric of leaves and spines."""

import os
import re
import shutil
import signal
from pathlib import Path

import harness

CONFIG = Path(__file__).with_name("leaves.ini")
STREAM = harness.VERBSIM.with_name("faults_stream")
MESSAGE_SIZE = 1000  # of its sends
# Milliseconds, for a tool's -t where no answer will come.
SHORT_WAIT = 20


def with_tools(environment):
    return {**environment, "PATH": environment["PATH"] + ":/usr/sbin"}


def fields(output):
    """The lines "Name:....value" of libibmad's dumps."""
    return dict(re.findall(r"^\s*(\w[\w ]*):?\.{2,}(.*)$", output, re.M))


class FabricView:
    """What `status --json` says. A port goes by (its device's or switch's name, its number)."""

    def __init__(self, status):
        self.switches = {each["name"]: each for each in status["switches"]}
        nodes = [*status["devices"], *status["switches"]]
        self.ports = {
            (node["name"], port["port"]): port for node in nodes for port in node["ports"]
        }

    def lid(self, name, number=1):
        return (self.switches.get(name) or self.ports[name, number])["lid"]

    def peer(self, port):
        peer = self.ports[port]["peer"]
        return peer.get("switch") or peer["device"], peer["port"]

    def links(self):
        """Each that is up, from both of its ends."""
        return {(port, self.peer(port)) for port, it in self.ports.items() if it["state"] != "down"}

    def reachable(self):
        """Names of nodes. No fault in these tests splits the rest of the fabric."""
        return {name for (name, _), _ in self.links()}


class DiagsCase(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        user = cls.enterClassContext(harness.ordinary_user())
        cls.user = {**user, "env": with_tools(user.get("env") or harness.environment())}

    def setUp(self):
        super().setUp()
        if "user" in self.user:
            os.chown(self.scratch, self.user["user"], self.user["group"])
        self.stream_program = shutil.copy(STREAM, self.scratch)
        self.fabric = self.start_fabric("--config", shutil.copy(CONFIG, self.scratch), **self.user)

    def attempt(self, *command):
        return harness.verbsim("run", "--fabric", self.fabric, "--", *command, **self.user)

    def tool(self, *command):
        result = self.attempt(*command)
        self.assertEqual(result.returncode, 0, f"{command}\n{result.stdout}{result.stderr}")
        return result.stdout

    def serve(self, *command):
        """Leaves it running until the test ends."""
        server = self.spawn("run", "--fabric", self.fabric, "--", *command, **self.user)
        self.addCleanup(server.wait, harness.PATIENCE)
        self.addCleanup(server.send_signal, signal.SIGTERM)

    def control(self, command):
        words = command.split()
        return harness.verbsim(*words, "--fabric", self.fabric, check=True, **self.user).stdout

    def view(self):
        return FabricView(harness.status(self.fabric, **self.user))

    def stream(self, count):
        self.tool(self.stream_program, count)

    def perfquery(self, *arguments):
        output = self.tool("perfquery", *arguments)
        return {name: int(value, 0) for name, value in fields(output).items()}
