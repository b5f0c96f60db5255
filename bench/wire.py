# SPDX-License-Identifier: MIT
"""Figures between two fabrics on the wire, and those of TCP on the same link.

Each measurement makes its own network namespaces, so it needs no privilege and no free port.
"""

import contextlib
import tempfile
from pathlib import Path
from typing import Callable, ContextManager, Iterator, NamedTuple

import stock
from launch import BenchError, Command, Setup
from launch import find_figure, installed, run, run_pair, started


class Host(NamedTuple):
    holder: int  # a process in its network namespace
    address: str

    def ip(self, arguments: str) -> None:
        run([*entry_to(self.holder), installed("ip"), *arguments.split()])


# Yields the server's host and the client's.
Link = Callable[[], ContextManager[tuple[Host, Host]]]


@contextlib.contextmanager
def namespace(maker: Command) -> Iterator[int]:
    """Yields a process that holds the namespace which the given `unshare` makes."""
    with started([*maker, "--net", "sh", "-c", "echo made; exec cat"]) as holder:
        assert holder.stdout
        line = holder.stdout.readline()
        if line != "made\n":
            raise BenchError(f"cannot make a network namespace: {line}")
        yield holder.pid


def first_namespace() -> ContextManager[int]:
    return namespace([installed("unshare"), "--map-root-user"])


def entry_to(holder: int) -> Command:
    """From outside the user namespace."""
    return [*move_to(holder), "--user", "--preserve-credentials"]


def move_to(holder: int) -> Command:
    return [installed("nsenter"), f"--target={holder}", "--net"]


@contextlib.contextmanager
def loopback() -> Iterator[tuple[Host, Host]]:
    with first_namespace() as holder:
        # A TCP client's source is 127.0.0.1 too.
        server, client = Host(holder, "127.0.0.2"), Host(holder, "127.0.0.1")
        server.ip("link set lo up")
        yield server, client


@contextlib.contextmanager
def veth() -> Iterator[tuple[Host, Host]]:
    with first_namespace() as near, namespace([*entry_to(near), "unshare"]) as far:
        hosts = Host(near, "192.0.2.1"), Host(far, "192.0.2.2")
        hosts[0].ip(f"link add name eth0 type veth peer name eth0 netns {far}")
        for host in hosts:
            host.ip(f"address add {host.address}/24 dev eth0")
            host.ip("link set eth0 mtu 1500 up")
        yield hosts


def configuration(folder: str, host: Host) -> Command:
    path = Path(folder, f"{host.address}.ini")
    path.write_text(f"[device roce0]\nlink = roce\naddress = {host.address}\nwire = on\n")
    return ["--config", path]


def run_perftest(setup: Setup, link: Link, command: Command) -> str:
    """The server is on the fabric of `verbsim pair`, and the client starts another on its CPU."""
    command = [*command, "-x", 1]
    with link() as (server, client), tempfile.TemporaryDirectory(prefix="verbsim-bench-") as folder:
        first = [*entry_to(server.holder), *setup.verbsim("pair"), *configuration(folder, server)]
        second = [*move_to(client.holder), *setup.verbsim("run"), *configuration(folder, client)]
        elsewhere = [*stock.WITHOUT_LIBRARY, *second, "--", *command, server.address]
        return run_pair(setup, first, command, elsewhere)


def run_qperf(setup: Setup, link: Link, test: str, size: int) -> str:
    with link() as (server, client):
        return run_pair(
            setup,
            [*entry_to(server.holder), *setup.verbsim("pair")],
            [*stock.WITHOUT_LIBRARY, installed("qperf")],
            [
                *stock.WITHOUT_LIBRARY,
                *move_to(client.holder),
                installed("qperf"),
                *stock.qperf_request(server.address, test, size),
            ],
        )


def write_bandwidth(setup: Setup, link: Link, size: int, count: int) -> float:
    command = stock.rate_command(setup, "write", size, count)
    return stock.rate_in(run_perftest(setup, link, command)) * size


def send_latency(setup: Setup, link: Link, count: int) -> float:
    return stock.latency_in(run_perftest(setup, link, stock.latency_command(setup, "send", count)))


def tcp_bandwidth(setup: Setup, link: Link, size: int) -> float:
    return stock.tcp_bandwidth_in(run_qperf(setup, link, "tcp_bw", size))


def tcp_latency(setup: Setup, link: Link) -> float:
    """Half a round trip of 8 bytes."""
    return find_figure(r"latency += +(\S+) ns", run_qperf(setup, link, "tcp_lat", 8)) * 1e-9
