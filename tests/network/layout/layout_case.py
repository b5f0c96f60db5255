# SPDX-License-Identifier: MIT
"""What the tests of a fabric's layout share."""

import json
from pathlib import Path

import harness
from harness import VERBSIM, verbsim

EXAMPLE = (Path(__file__).parents[3] / "examples/leaf-spine.ini").read_text()


def by_name(items):
    return {item["name"]: item for item in items}


def cables(status):
    """Each cable between switches, once, as its ends and its speed."""
    return sorted(
        f"{switch['name']}/{port['port']} {peer['switch']}/{peer['port']} {port['speed']}"
        for switch in status["switches"]
        for port in switch["ports"]
        if "switch" in (peer := port["peer"] or {})
        and (switch["name"], port["port"]) < (peer["switch"], peer["port"])
    )


def places(status):
    """The switch's port of each device's port."""
    return {
        f"{device['node']}:{device['name']}/{port['port']}".lstrip(":"): (
            port["peer"] and "{switch}/{port}".format(**port["peer"])
        )
        for device in status["devices"]
        for port in device["ports"]
    }


def devices_on(switch, count):
    return "".join(f"[device n{number}:d]\nswitch = {switch}\n" for number in range(count))


class LayoutCase(harness.TestCase):
    def run_on(self, config, *arguments, check=True):
        return verbsim("run", "--config", self.write("f.ini", config), *arguments, check=check)

    def shown(self, config, *flags, after=(), options=()):
        commands = [word for command in after for word in ("--do", command)]
        return self.run_on(config, *options, *commands, "--", VERBSIM, "status", *flags).stdout

    def status(self, config, **how):
        return json.loads(self.shown(config, "--json", **how))
